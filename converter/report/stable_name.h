/* The part of a function's or a binary's name that is the same in every build. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CLOSURE_PLACE_PARTS 3

/* A function's name, taken apart. It owns both texts. */
struct stable_name {
    /* Without JIT tiers, folders and addresses. Only a closure keeps its line or counter. */
    char *label;
    /* For a closure: the label without those too, which its siblings share. Otherwise NULL. */
    char *family;
    uint64_t place[CLOSURE_PLACE_PARTS]; /* Orders siblings: line and column, or the counters. */
    uint64_t column;                     /* 0 if unknown. */
};

/* `file` may be empty and `start_line` 0. Declare the result SCOPED(stable_name_deinit). */
struct stable_name stable_name_parse(const char *name, const char *file, int64_t start_line);
void stable_name_deinit(struct stable_name *name);

/* Whether the name is one such as "<lambda>", so that only its file and line identify it. */
bool stable_name_is_placeholder(const char *name);

/* Leaves off what optimizers append, such as ".isra.0" and " [clone .cold]", and Rust's hash. */
size_t stable_name_length(const char *name);

/* False for a source file whose language has dots of its own, so that "main.cold" is no clone. */
bool stable_name_applies(const char *source_file);

/* Leaves off a library's minor versions: "libz.so.1.2.13" is "libz.so.1". */
size_t stable_binary_length(const char *base_name);
