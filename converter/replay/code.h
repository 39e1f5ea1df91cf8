/* All the code that a recording has shown so far: what building a stack needs to know. */
#pragma once

#include "converter/replay/identify.h"
#include "converter/replay/jit_files.h"
#include "converter/replay/kernel.h"
#include "converter/replay/options.h"
#include "converter/replay/process.h"
#include "converter/replay/script_frames.h"
#include "lib/perfdata/recording.h"

struct recorded_code {
    const struct recording_facts *facts;
    const struct replay_options *options;
    struct recorded_binaries binaries;
    struct id_resolver resolver;
    struct name_store store;
    struct script_frames scripts;
    struct recorded_kernel kernel;
    struct map perf_maps_sought; /* By android.c: a set of process IDs. */
};

/* It starts zeroed, and must not move afterwards. */
void code_init(struct recorded_code *code, const struct recording *recording,
               const struct replay_options *options);
void code_deinit(struct recorded_code *code);

/* Where this recording's perf maps and jitdumps may be read from. */
struct jit_search code_jit_search(struct recorded_code *code);

/* The slower part of code_frame. */
frame_id code_frame_with_runtime(struct recorded_code *code, struct process *process,
                                 const struct region *region, uint64_t address, uint64_t time);

/* The frame for an address that the process was at, at `time`. The region may be NULL. */
static inline frame_id code_frame(struct recorded_code *code, struct process *process,
                                  const struct region *region, uint64_t address, uint64_t time)
{
    if (!region)
        return frames_intern(&code->store.frames, (struct frame_key){.offset = address});
    const struct code_segment *segment = region->owner.segment;
    if (segment->binary->namer != NAMED_BY_FILE)
        return code_frame_with_runtime(code, process, region, address, time);
    return frames_intern_fixed(
        &code->store.frames,
        (struct frame_key){region_file_offset(region, address), segment->number});
}

/* Once the recording has been read: the name that only the device could give, or an empty one. */
struct text_span code_name_frame(struct recorded_code *code, const struct stack_frame *frame,
                                 const struct code_segment *segment);

struct unwind_module *code_open_unwind_data(struct recorded_code *code,
                                            const struct code_segment *segment,
                                            enum binary_purpose purpose);

/* NULL for generated code. The first use decides how hard to look. */
static inline struct unwind_module *code_unwind_data(struct recorded_code *code,
                                                     const struct code_segment *segment,
                                                     enum binary_purpose purpose)
{
    return segment->binary->has_opened ? segment->binary->module
                                       : code_open_unwind_data(code, segment, purpose);
}

/* Where an address of the region is in its unwind data. */
static inline struct unwind_place code_unwind_place(struct recorded_code *code,
                                                    const struct region *region, uint64_t address,
                                                    enum binary_purpose purpose)
{
    const struct code_segment *segment = region->owner.segment;
    const struct mapped_part part = {segment->offset + segment->first_bias, segment->offset,
                                     segment->end - segment->offset};
    return unwind_module_place(code_unwind_data(code, segment, purpose), part,
                               region_file_offset(region, address));
}

/* Gives back the memory of the binaries' pages that have been read. */
void code_release_pages(const struct recorded_code *code);
