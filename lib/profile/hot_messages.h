/*
 * Samples and locations are nearly all of a profile, and protobuf-c's general reading and writing
 * of them took most of the time. These read the forms that writers use into protobuf-c's own
 * structures. Whatever they decline is left to protobuf-c, which so decides what is valid.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/cursor.h"
#include "lib/profile/profile.h"
#include "lib/profile/wire.h"

/* Zeroed, it is ready. What is read into it lasts until the next read. */
struct hot_reader {
    VEC(location_id) stack;
    VEC(int64_t) values;
    VEC(Pprof__Line) lines;
    VEC(Pprof__Line *) line_pointers;
    Pprof__Location location;
};

/* Reads the stack and values that a sample starts with, and leaves `bytes` at what follows them. */
bool hot_read_sample(struct hot_reader *reader, struct cursor *bytes);
/* NULL if it declines. */
const Pprof__Location *hot_read_location(struct hot_reader *reader, struct cursor bytes);
void hot_reader_deinit(struct hot_reader *reader);

/* Each appends a field of Profile. `labels` are the sample's, already packed. */
void hot_write_sample(byte_buffer *out, const struct pprof_sample *sample, const int64_t *values,
                      size_t value_count, byte_buffer labels);
void hot_write_location(byte_buffer *out, const struct pprof_location *location, location_id id);
