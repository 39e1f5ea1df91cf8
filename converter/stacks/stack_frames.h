/* What the ways of building a stack share: finding an address's frame, and ending short. */
#pragma once

#include "converter/stacks/stacks.h"

static inline const struct region *stack_user_region(struct stack_builder *builder,
                                                     uint64_t address)
{
    if (region_holds(&builder->recent, address))
        return &builder->recent;
    const struct region *region = space_find(&builder->process->space, address);
    if (!region)
        return NULL;
    builder->recent = *region;
    return &builder->recent;
}

static inline uint64_t offset_in(const struct region *region, uint64_t address)
{
    return address - region->start + region->file_offset;
}

/* The region may be NULL. */
static inline frame_id stack_frame_in(struct stack_builder *builder, const struct region *region,
                                      uint64_t address)
{
    struct recorded_system *system = builder->system;
    if (!region)
        return frames_intern(&system->store.frames, (struct frame_key){.offset = address});
    const struct code_segment *segment = segment_of(region);
    const struct frame_key key = {offset_in(region, address), segment->number};
    if (!segment->binary->has_runtime_names)
        return frames_intern_fixed(&system->store.frames, key);
    struct runtime_names *names = segment->binary->kind == CODE_KERNEL_OTHER
                                      ? &system->kernel_names
                                      : &system_state(builder->process)->names;
    return runtime_names_frame(names, &system->store, key, address, builder->time);
}

static inline void stack_push_user(struct stack_builder *builder, uint64_t address)
{
    vec_push(&builder->stack,
             stack_frame_in(builder, stack_user_region(builder, address), address));
}

/* Ends the stack in FRAME_TRUNCATED, and counts the cause against the binary at the address. */
void stack_stop_short(struct stack_builder *builder, enum stop_cause cause, uint64_t address);
