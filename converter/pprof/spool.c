#include "converter/pprof/spool.h"

#include <errno.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"

#define BLOCK_BYTES (512 * KIB)
/* The digest takes this many samples as they are. Then one stands for several. */
#define EXACT_SAMPLES 50000
#define THINNING 61

struct sample_spool {
    int fd;                  /* -1 until a block is full, so a small input needs no file. */
    VEC(size_t) block_sizes; /* Of those in the file. Each holds whole samples. */
    byte_buffer last_block;
    struct error *failure;

    byte_buffer seen_frames, seen_labels;
    uint64_t repeats; /* Samples that brought nothing new. */
    location_id *locations;

    size_t next_block;
    uint64_t next_offset;
    byte_buffer loaded;
    const uint8_t *unread, *end;
    VEC(location_id) stack;
};

struct sample_spool *spool_create(void)
{
    struct sample_spool *spool = NEW(struct sample_spool);
    spool->fd = -1;
    return spool;
}

void spool_destroy(struct sample_spool *spool)
{
    file_close(&spool->fd);
    vec_free(&spool->block_sizes);
    vec_free(&spool->last_block);
    error_destroy(spool->failure);
    vec_free(&spool->seen_frames);
    vec_free(&spool->seen_labels);
    free(spool->locations);
    vec_free(&spool->loaded);
    vec_free(&spool->stack);
    free(spool);
}

static struct error *write_block(struct sample_spool *spool)
{
    if (spool->fd < 0)
        TRY(file_open_scratch(&spool->fd));
    const int code = file_write(spool->fd, spool->last_block.items, spool->last_block.count);
    if (code)
        return error_hint(error_system(code, "cannot write the samples to a temporary file"),
                          "set TMPDIR to a folder with more room");
    vec_push(&spool->block_sizes, spool->last_block.count);
    return NULL;
}

static bool is_new(byte_buffer *seen, uint32_t id)
{
    while (seen->count <= id)
        vec_push(seen, false);
    const bool was_seen = seen->items[id];
    seen->items[id] = true;
    return !was_seen;
}

static uint64_t thinned(uint64_t value)
{
    return MIN_OF(value, UINT64_MAX / THINNING) * THINNING;
}

static bool enters_digest(struct sample_spool *spool, const struct stream_sample *sample,
                          struct tally_entry *entry)
{
    bool has_news = is_new(&spool->seen_labels, entry->labels);
    for (size_t i = 0; i < sample->depth; i++)
        has_news |= is_new(&spool->seen_frames, sample->frames[i]);
    if (has_news || ++spool->repeats <= EXACT_SAMPLES)
        return true;
    entry->count = thinned(entry->count);
    entry->weight = thinned(entry->weight);
    return spool->repeats % THINNING == 0;
}

bool spool_add(struct sample_spool *spool, const struct stream_sample *sample,
               struct tally_entry *entry)
{
    const uint64_t fields = sample->task && !sample->is_sum ? sample->event->sample_type : 0;
    const struct spooled_sample spooled = {.time = sample->time,
                                           .count = sample->count,
                                           .weight = sample->weight,
                                           .labels = entry->labels,
                                           .cpu = sample->cpu,
                                           .depth = (uint32_t)sample->depth,
                                           .event = entry->event,
                                           .has_time = fields & SAMPLE_TIME,
                                           .has_cpu = fields & SAMPLE_CPU};
    if (spool->last_block.count >= BLOCK_BYTES) {
        if (!spool->failure)
            spool->failure = write_block(spool);
        spool->last_block.count = 0;
    }
    buffer_append(&spool->last_block, &spooled, sizeof spooled);
    buffer_append(&spool->last_block, sample->frames, sample->depth * sizeof *sample->frames);
    return enters_digest(spool, sample, entry);
}

void spool_finish(struct sample_spool *spool, location_id *locations)
{
    spool->locations = locations;
}

static void read_block(struct sample_spool *spool, size_t size)
{
    spool->loaded.count = 0;
    vec_reserve(&spool->loaded, size);
    const int code = file_read_at(spool->fd, spool->next_offset, spool->loaded.items, size,
                                  &spool->loaded.count);
    if (code || spool->loaded.count < size)
        spool->failure =
            error_system(code ? code : EIO, "cannot read the samples from a temporary file");
    spool->next_offset += size;
}

static bool load_block(struct sample_spool *spool)
{
    if (spool->failure || spool->next_block > spool->block_sizes.count)
        return false;
    const byte_buffer *block = &spool->last_block;
    if (spool->next_block < spool->block_sizes.count) {
        read_block(spool, spool->block_sizes.items[spool->next_block]);
        block = &spool->loaded;
    }
    spool->next_block++;
    if (spool->failure || !block->count)
        return false;
    spool->unread = block->items;
    spool->end = block->items + block->count;
    return true;
}

bool spool_next(struct sample_spool *spool, struct spooled_sample *sample, location_id **stack)
{
    if (spool->unread == spool->end && !load_block(spool))
        return false;
    memcpy(sample, spool->unread, sizeof *sample);
    spool->unread += sizeof *sample;
    vec_reserve(&spool->stack, (size_t)sample->depth + 1);
    for (uint32_t i = 0; i < sample->depth; i++) {
        frame_id frame;
        memcpy(&frame, spool->unread + i * sizeof frame, sizeof frame);
        spool->stack.items[i] = spool->locations[frame];
    }
    spool->unread += sample->depth * sizeof(frame_id);
    *stack = spool->stack.items;
    return true;
}

void spool_rewind(struct sample_spool *spool)
{
    spool->next_block = 0;
    spool->next_offset = 0;
    spool->unread = spool->end = NULL;
}

struct error *spool_check(struct sample_spool *spool)
{
    return TAKE(spool->failure);
}
