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

/* The region may be NULL. */
static inline frame_id stack_frame_in(struct stack_builder *builder, const struct region *region,
                                      uint64_t address)
{
    return code_frame(builder->code, builder->process, region, address, builder->time);
}

static inline void stack_push_user(struct stack_builder *builder, uint64_t address)
{
    vec_push(&builder->stack,
             stack_frame_in(builder, stack_user_region(builder, address), address));
}

/* Ends the stack in FRAME_TRUNCATED, and counts the cause against the binary at the address. */
void stack_stop_short(struct stack_builder *builder, enum stop_cause cause, uint64_t address);
