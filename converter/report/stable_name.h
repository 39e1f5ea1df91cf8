/* The part of a function's name that is the same in every build. */
#pragma once

#include <stddef.h>

/* Leaves off what optimizers append, such as ".isra.0" and " [clone .cold]", and Rust's hash. */
size_t stable_name_length(const char *name);
