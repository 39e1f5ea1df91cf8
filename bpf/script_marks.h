/* The code that the recorder has been told of. */
#pragma once

#include "bpf/draft.h"

struct seen_marks {
    __u32 marks[SCRIPT_SEEN_MARKS];
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct seen_marks);
} script_marks SEC(".maps");

/* Code or a thread that the recorder has yet to read may be gone soon, so it is woken. */
static __always_inline void note_seen(struct script_draft *walk, struct seen_marks *seen,
                                      __u64 mark)
{
    mark = script_mix(mark, walk->record.pid);
    __u32 *slot = &seen->marks[mark >> 32 & (SCRIPT_SEEN_MARKS - 1)];
    walk->news |= *slot ^ (__u32)mark;
    *slot = (__u32)mark;
}
