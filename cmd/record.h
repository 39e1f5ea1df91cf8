/* What record and doctor share. */
#pragma once

#include "cmd/cli/command.h"

#define DEFAULT_FREQUENCY 499
#define LARGEST_STACK_KIB 128

/* What both say when the program was built with RECORD=0. */
static inline struct error *error_no_recorder(void)
{
    return error_hint(error_new(ERROR_SYSTEM, "this build of perfport has no recorder"),
                      "record with a Linux build that was made without RECORD=0, or with perf");
}
