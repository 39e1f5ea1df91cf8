/* What libFuzzer calls. Each *_fuzzer.c is one target; `make fuzz` builds and runs them. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A broken promise is a finding, like a crash. */
#define REQUIRE(condition) ((condition) ? (void)0 : abort())
