#include "lib/jit/map_follower.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"

#define READ_STEP (256 * KIB)

static bool may_have_changed(struct map_follower *follower, int fd)
{
    const uint64_t now = clock_nanos(CLOCK_REALTIME);
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    /* A second write within one tick of the clock leaves the file's time as it was. */
    const bool is_same = (uint64_t)status.st_size == follower->size &&
                         file_modified(&status) == follower->modified &&
                         follower->seen - follower->modified > FILE_TIME_SLACK;
    follower->size = (uint64_t)status.st_size;
    follower->modified = file_modified(&status);
    follower->seen = now;
    return !is_same;
}

/* Empty if it cannot be read. */
static void read_step(int fd, uint64_t offset, uint64_t size, byte_buffer *text)
{
    text->count = 0;
    vec_reserve(text, READ_STEP + 1);
    if (file_read_at(fd, offset, text->items, (size_t)MIN_OF(size, READ_STEP), &text->count) != 0)
        text->count = 0;
}

/* A map that was written anew may differ in any one line, so all of it is compared. */
static bool has_only_grown(const struct map_follower *follower, int fd, byte_buffer *text,
                           XXH3_state_t *digest)
{
    for (uint64_t done = 0; done < follower->offset; done += text->count) {
        read_step(fd, done, follower->offset - done, text);
        if (!text->count)
            return false;
        XXH3_64bits_update(digest, text->items, text->count);
    }
    return !follower->offset || XXH3_64bits_digest(digest) == follower->digest;
}

/* The whole lines from `offset`. None if a line no longer starts there, as during a rewrite. */
static struct cursor read_lines(int fd, uint64_t offset, byte_buffer *text)
{
    const size_t overlap = offset > 0;
    read_step(fd, offset - overlap, READ_STEP, text);
    while (text->count && text->items[text->count - 1] != '\n')
        text->count--;
    if (!text->count || (overlap && text->items[0] != '\n'))
        return (struct cursor){0};
    return cursor_at(cursor_over(text->items, text->count, false), overlap);
}

void map_follower_read(struct map_follower *follower, int fd, struct map_listener listener)
{
    if (!may_have_changed(follower, fd))
        return;
    AUTO_VEC byte_buffer text = {0};
    XXH3_state_t digest;
    XXH3_INITSTATE(&digest);
    XXH3_64bits_reset(&digest);
    if (!has_only_grown(follower, fd, &text, &digest)) {
        listener.on_rewrite(listener.context);
        follower->offset = 0;
        XXH3_64bits_reset(&digest);
    }
    while (follower->offset < LIMIT_TEXT_BYTES) {
        const struct cursor lines = read_lines(fd, follower->offset, &text);
        if (!lines.left)
            break;
        follower->offset += lines.left;
        XXH3_64bits_update(&digest, lines.next, lines.left);
        perf_map_parse(&text, listener.on_function, listener.context);
    }
    follower->digest = XXH3_64bits_digest(&digest);
}
