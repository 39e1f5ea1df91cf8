/* The part of a function's or a binary's name that is the same in every build. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Leaves off what optimizers append, such as ".isra.0" and " [clone .cold]", and Rust's hash. */
size_t stable_name_length(const char *name);

/* False for a source file whose language has dots of its own, so that "main.cold" is no clone. */
bool stable_name_applies(const char *source_file);

/* Leaves off a library's minor versions: "libz.so.1.2.13" is "libz.so.1". */
size_t stable_binary_length(const char *base_name);
