/* The steps through CPython's frames. See scripts.h. */
#pragma once

#include "bpf/scripts.h"

/* A field that is NO_FIELD reads as 0, since no read is made that far off. */
SCRIPT_INLINE __u64 optional_word(__u32 pid, const struct script_layout *layout, __u64 base,
                                  __u32 offset)
{
    const __u64 is_absent = mask_if_at_least(offset, NO_FIELD);
    __u64 word = 0;
    __u64 size = ~is_absent;
    __asm__ volatile("" : "+r"(size));
    script_read(pid, &word, size & sizeof word, base + offset);
    return word & layout->word_mask;
}

SCRIPT_INLINE void start_python(struct script_draft *walk, const struct script_layout *layout,
                                __u64 state)
{
    const __u32 pid = walk->record.pid;
    walk->call = optional_word(pid, layout, state, layout->thread_call);
    walk->frame = optional_word(pid, layout, state, layout->thread_frame) |
                  optional_word(pid, layout, walk->call, layout->call_frame);
}

SCRIPT_INLINE void copy_python_frame(struct script_draft *walk, const struct script_layout *layout,
                                     struct script_frame *copy)
{
    const __u32 pid = walk->record.pid;
    const __u64 frame = walk->frame;
    const __u64 is_entry = mask_if_at_least(
        optional_word(pid, layout, frame, layout->frame_entry) & 0xff, layout->least_entry);
    const __u64 is_shim = is_entry & mask_if_at_least(layout->entry_is_shim, 1);
    copy->anchor = is_entry & ((is_shim & frame) | (~is_shim & walk->call) | 1);
    walk->call = (walk->call & ~is_entry) |
                 (optional_word(pid, layout, walk->call, layout->call_previous) & is_entry);
    walk->frame = script_word(pid, layout, frame + layout->frame_previous);
    copy->position =
        script_word(pid, layout, frame + layout->frame_position) & layout->position_mask;
    copy->code =
        script_word(pid, layout, frame + layout->frame_code) & layout->code_mask & ~is_shim;
    if (copy->code)
        copy->mark = script_mark(pid, layout, copy->code);
}
