/* Telling what an input is from its first bytes. */
#pragma once

#include "converter/formats/formats.h"

enum input_kind {
    INPUT_RECORDING,
    INPUT_PROFILE,
    INPUT_FOREIGN,
};

/* Anything else is an error that says what it is instead. `*format` is NULL unless it is foreign.
 */
MUST_CHECK struct error *input_kind_of(struct source *source, enum input_kind *kind,
                                       const struct format **format);
