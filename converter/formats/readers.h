/* For formats.c: how each foreign format is recognized and read. */
#pragma once

#include "converter/formats/foreign.h"

bool perf_script_recognize(const struct input_start *start);
MUST_CHECK struct error *perf_script_read(struct foreign_input *input);

bool folded_recognize(const struct input_start *start);
MUST_CHECK struct error *folded_read(struct foreign_input *input);

bool gperftools_recognize(const struct input_start *start);
MUST_CHECK struct error *gperftools_read(struct foreign_input *input);
