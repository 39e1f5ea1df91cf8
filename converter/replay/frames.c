#include "converter/replay/frames.h"

frame_id frames_add(struct frame_table *frames, struct frame_key key)
{
    vec_push(&frames->list, (struct stack_frame){.key = key});
    return (frame_id)frames->list.count;
}

static uint32_t hash_of(struct frame_key key)
{
    return hash_pair(key.offset, (uint64_t)key.marker << 32 | key.segment);
}

void frames_prefetch(struct frame_table *frames, struct frame_key key)
{
    __builtin_prefetch(recent_frame_slot(frames->recent, key));
    table_prefetch(&frames->index, hash_of(key));
}

frame_id frames_intern(struct frame_table *frames, struct frame_key key)
{
    const uint32_t hash = hash_of(key);
    table_each_match (index, &frames->index, hash) {
        const struct frame_key *known = &frames->list.items[index].key;
        if (known->offset == key.offset && known->segment == key.segment &&
            known->marker == key.marker)
            return index + 1;
    }
    table_add(&frames->index, hash, frames->list.count);
    return frames_add(frames, key);
}

void frames_finish(struct frame_table *frames)
{
    table_deinit(&frames->index);
}

void frames_deinit(struct frame_table *frames)
{
    vec_free(&frames->list);
    table_deinit(&frames->index);
}
