/* Names for the events of a recording that has none: an old pipe, or one whose perf was killed. */
#pragma once

#include <stdint.h>

/* The name that `perf list` uses, where there is one. The caller frees it. */
char *event_default_name(uint32_t type, uint64_t config);
