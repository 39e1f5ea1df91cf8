/* perf's records and our notes, appended to a buffer in this machine's byte order. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/perfdata/change.h"

void emit_u32(byte_buffer *out, uint32_t value);
void emit_u64(byte_buffer *out, uint64_t value);
void emit_zeros(byte_buffer *out, size_t count);

/* What is appended between these two is a record's body, which the second pads to 8 bytes. */
size_t emit_begin(byte_buffer *out, enum record_type type, uint16_t misc);
void emit_end(byte_buffer *out, size_t begin);

/* A change in process KERNEL_PID is the kernel's own. */
void emit_change(byte_buffer *out, const struct task_change *change);

/* Text that would not fit in a record is cut. NULL text is empty. */
void emit_note(byte_buffer *out, struct recorder_note note);

/* `event_id` is 0 unless the file has several events. */
void emit_lost(byte_buffer *out, struct sample_id origin, uint64_t event_id, uint64_t count);

/*
 * Copies whole records for a file of several events, where each of the kernel's must end in an
 * event's ID. A sample has its own already.
 */
void emit_with_event_ids(byte_buffer *out, struct cursor records);

/* Leaf first. */
struct call_chain {
    const uint64_t *addresses;
    size_t count;
};

struct emitted_sample {
    struct sample_id origin;
    uint64_t address;
    bool in_kernel;
    struct call_chain kernel_chain;
    struct call_chain user_chain; /* It may hold the markers that notes.h describes. */
    uint32_t note;                /* Why that chain stops short, and more: see notes.h. */
    uint64_t period;
    /* The process's state, unless `abi` is REGISTER_ABI_NONE. */
    enum register_abi abi;
    const uint64_t *registers; /* One for each bit of the event's mask. */
    struct cursor stack;
};

/* What the file's attribute says that each sample holds. */
struct sample_form {
    uint64_t event_id;     /* 0 unless the file has several events. */
    size_t register_count; /* Not 0 if samples keep their registers and stack. */
};

/* Those of a `struct sample_id`. */
#define SAMPLE_ID_FIELDS (SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU)
/* The `sample_type` of what is emitted, before any registers and stack. */
#define EMITTED_SAMPLE_FIELDS (SAMPLE_ID_FIELDS | SAMPLE_IP | SAMPLE_PERIOD | SAMPLE_CALLCHAIN)

/* A stack is cut to what a record has room for. */
void emit_sample(byte_buffer *out, struct sample_form form, const struct emitted_sample *sample);
