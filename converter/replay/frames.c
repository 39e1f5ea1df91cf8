#include "converter/replay/frames.h"

frame_id frames_add(struct frame_table *frames, struct frame_key key)
{
    vec_push(&frames->list, (struct stack_frame){.key = key});
    return (frame_id)frames->list.count;
}

frame_id frames_intern(struct frame_table *frames, struct frame_key key)
{
    const uint32_t hash = hash_pair(key.offset, (uint64_t)key.marker << 32 | key.segment);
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
