/* perf's records and our notes, appended to a buffer in this machine's byte order. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/perfdata/notes.h"
#include "record/events/change.h"

void emit_u32(byte_buffer *out, uint32_t value);
void emit_u64(byte_buffer *out, uint64_t value);
void emit_zeros(byte_buffer *out, size_t count);

/* What is appended between these two is a record's body, which the second pads to 8 bytes. */
size_t emit_begin(byte_buffer *out, enum record_type type, uint16_t misc);
void emit_end(byte_buffer *out, size_t begin);

/* A change in process KERNEL_PID is the kernel's own. A gap has no record. */
void emit_change(byte_buffer *out, const struct task_change *change);

/* Text that would not fit in a record is cut. NULL text is empty. */
void emit_note(byte_buffer *out, struct recorder_note note);

void emit_lost(byte_buffer *out, struct sample_id origin, uint64_t count);

/* What the file's attribute says that each sample holds. */
struct sample_form {
    uint64_t period;
    size_t register_count; /* Not 0 if samples keep their registers and stack. */
};

#define EMITTED_SAMPLE_FIELDS (SAMPLE_FIELDS | SAMPLE_PERIOD)

/*
 * The user's part of the call chain is `sample->user_chain`, which may hold markers (notes.h). A
 * stack is cut to what a record has room for.
 */
void emit_sample(byte_buffer *out, struct sample_form form, const struct live_sample *sample);
