/* Telling what an input is from its first bytes. */
#pragma once

#include "lib/base/source.h"

enum input_kind {
    INPUT_RECORDING,
    INPUT_PROFILE,
};

/* Anything else is an error that says what it is instead. */
MUST_CHECK struct error *input_kind_of(struct source *source, enum input_kind *kind);
