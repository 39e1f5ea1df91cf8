/*
 * What has been read of one JVM's generated code and methods.
 *
 * It is read some time after the sample, so each piece has the span over which it was seen to stay
 * the same, and is given out only if it can be taken to have been there at the sample's time.
 */
#pragma once

#include "lib/base/map.h"
#include "record/runtimes/hotspot_layout.h"

struct seen_span {
    uint64_t first, last;
};

/* A piece of the code cache: a compiled method, or stubs. */
struct hotspot_blob {
    uint64_t start, end, code, frame_bytes;
    uint64_t frame_complete; /* The address at which the prologue ends. */
    bool is_frameless;       /* Stubs that only pass a call on. */
    bool is_successor;       /* We have seen other code in its place. */
    struct seen_span seen;

    /* The rest is of a compiled method. */
    uint64_t method, compile_id;
    uint64_t deopt_handlers[2], original_pc_offset;
    byte_buffer pcs, scopes, metadata;
};

struct hotspot_method {
    uint64_t bytecodes, bytecode_count;
    uint64_t mark;     /* Tells it from another method that takes its memory. */
    bool is_successor; /* It has taken another's, though no class was unloaded. */
    struct script_code code;
    struct seen_span seen;
};

/* A zeroed one, with its layout read, is empty. */
struct hotspot_code {
    struct hotspot_layout layout;
    uint64_t interpreter_start, interpreter_end, call_stub_return;
    VEC(struct hotspot_blob) blobs; /* By address. */
    struct map methods;
    size_t bytes;

    uint64_t time; /* The sample's. */
    uint64_t unload_counter, unloaded_classes;
    struct seen_span calm; /* No class was unloaded. */
    bool has_ended;
};

/* Before each sample. It ends the life of all that has been given out. */
void hotspot_code_begin(struct hotspot_code *code, uint64_t time);
void hotspot_code_deinit(struct hotspot_code *code);

/* NULL if there is none, or it may be younger than the sample. Each lasts until the next call. */
const struct hotspot_blob *hotspot_blob_at(struct hotspot_code *code, uint64_t address);
const struct hotspot_method *hotspot_method_at(struct hotspot_code *code, uint64_t address);

/* 0 if it is not known. */
uint32_t hotspot_line_at(const struct hotspot_layout *layout, const struct hotspot_method *method,
                         uint32_t bytecode_index);
