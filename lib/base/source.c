#include "lib/base/source.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "lib/base/decompress.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

#define STEP_BYTES (128 * KIB)
/* Enough for a gzipped profile inside another wrapper, and an end to a file that holds itself. */
#define MOST_WRAPPERS 3

struct source {
    char *name;
    bool is_plain_file;
    int fd;             /* The origin of the bytes, unless `inner` is, or they are all `held`. */
    byte_buffer held;   /* Read ahead. */
    struct cursor left; /* The unconsumed part of `held`. */
    uint64_t stored_bytes;

    struct source *inner;
    struct decompressor *decompressor;
    byte_buffer packed;
    struct cursor packed_left;
    bool was_cut;
};

static struct source *create(const char *name)
{
    struct source *source = NEW(struct source);
    source->name = xstrdup(name);
    source->fd = -1;
    return source;
}

static struct error *read_packed(struct source *source)
{
    vec_reserve(&source->packed, STEP_BYTES);
    size_t got;
    TRY(source_read(source->inner, source->packed.items, STEP_BYTES, &got));
    source->packed_left = cursor_over(source->packed.items, got, false);
    return NULL;
}

static struct error *read_decompressed(struct source *source, uint8_t *bytes, size_t size,
                                       size_t *got)
{
    while (*got < size) {
        size_t made;
        TRY(error_prefix(decompressor_run(source->decompressor, &source->packed_left, bytes + *got,
                                          size - *got, &made),
                         "%s", source->name));
        *got += made;
        if (made || source->packed_left.left)
            continue;
        TRY(read_packed(source));
        if (!source->packed_left.left) {
            source->was_cut = !decompressor_is_between_streams(source->decompressor);
            break;
        }
    }
    return NULL;
}

static struct error *read_origin(struct source *source, uint8_t *bytes, size_t size, size_t *got)
{
    *got = 0;
    if (source->inner)
        return read_decompressed(source, bytes, size, got);
    const int code = source->fd < 0 ? 0 : file_read(source->fd, bytes, size, got);
    source->stored_bytes += *got;
    return code ? error_system(code, "cannot read %s", source->name) : NULL;
}

struct error *source_peek(struct source *source, struct cursor *ahead)
{
    if (source->left.left < SOURCE_PEEK_BYTES) {
        byte_buffer held = {0};
        buffer_append(&held, source->left.next, source->left.left);
        vec_reserve(&held, SOURCE_PEEK_BYTES);
        vec_free(&source->held);
        source->held = held;
        size_t got;
        struct error *error = read_origin(source, held.items + held.count, SOURCE_PEEK_BYTES, &got);
        source->left = cursor_over(held.items, held.count + got, false);
        TRY(error);
    }
    *ahead = source->left;
    return NULL;
}

struct error *source_read(struct source *source, void *bytes, size_t size, size_t *got)
{
    const size_t from_held = MIN_OF(size, source->left.left);
    if (from_held)
        memcpy(bytes, cursor_bytes(&source->left, from_held), from_held);
    struct error *error = read_origin(source, (uint8_t *)bytes + from_held, size - from_held, got);
    *got += from_held;
    return error;
}

/* Takes ownership of `origin`. */
static struct error *unwrap(struct source *origin, struct source **source)
{
    AUTO(source_destroy) struct source *outermost = origin;
    for (int i = 0; i < MOST_WRAPPERS; i++) {
        struct cursor ahead;
        TRY(source_peek(outermost, &ahead));
        const enum compression compression = compression_of(ahead);
        if (compression == COMPRESSION_NONE)
            break;
        struct source *wrapper = create(outermost->name);
        wrapper->inner = outermost;
        wrapper->decompressor = decompressor_create(compression);
        outermost = wrapper;
    }
    *source = TAKE(outermost);
    return NULL;
}

struct error *source_open(const char *path, struct source **source)
{
    const bool is_standard = text_equals(path, "-");
    AUTO_CLOSE int fd = is_standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_system(errno, "cannot open %s", path);
    struct source *origin = create(is_standard ? "standard input" : path);
    origin->is_plain_file = S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0;
#ifdef F_SETPIPE_SZ
    /* Fewer hand-overs between a writer and us. It fails harmlessly on anything but a pipe. */
    (void)fcntl(fd, F_SETPIPE_SZ, (int)MIB);
#endif
    origin->fd = file_take(&fd);
    return unwrap(origin, source);
}

struct error *source_open_memory(const char *name, const void *bytes, size_t size,
                                 struct source **source)
{
    struct source *origin = create(name);
    buffer_append(&origin->held, bytes, size);
    origin->stored_bytes = size;
    origin->left = cursor_over(origin->held.items, size, false);
    return unwrap(origin, source);
}

const char *source_name(const struct source *source)
{
    return source->name;
}

struct error *source_read_all(struct source *source, size_t limit, byte_buffer *rest)
{
    for (size_t total = 0, got = STEP_BYTES; got == STEP_BYTES;) {
        vec_reserve(rest, STEP_BYTES);
        TRY(source_read(source, rest->items + rest->count, STEP_BYTES, &got));
        rest->count += got;
        total += got;
        if (total > limit)
            return error_new(ERROR_LIMIT, "%s is over %s", source->name, text_size(limit).text);
    }
    return NULL;
}

uint64_t source_stored_bytes(const struct source *source)
{
    return source->inner ? source_stored_bytes(source->inner) : source->stored_bytes;
}

bool source_was_cut(const struct source *source)
{
    return source->was_cut || (source->inner && source_was_cut(source->inner));
}

bool source_is_plain_file(const struct source *source)
{
    return source->is_plain_file;
}

struct error *source_detach_file(struct source *source, int *fd)
{
    if (source->is_plain_file) {
        *fd = file_take(&source->fd);
        return NULL;
    }
    AUTO_CLOSE int scratch = -1;
    TRY(file_open_scratch(&scratch));
    AUTO_FREE uint8_t *block = xmalloc(STEP_BYTES);
    for (size_t got = STEP_BYTES; got == STEP_BYTES;) {
        TRY(source_read(source, block, STEP_BYTES, &got));
        const int code = file_write(scratch, block, got);
        if (code)
            return error_hint(
                error_system(code, "cannot copy %s to a temporary file", source->name),
                "set TMPDIR to a directory with room for it");
    }
    *fd = file_take(&scratch);
    return NULL;
}

void source_destroy(struct source *source)
{
    if (!source)
        return;
    source_destroy(source->inner);
    decompressor_destroy(source->decompressor);
    file_close(&source->fd);
    vec_free(&source->held);
    vec_free(&source->packed);
    free(source->name);
    free(source);
}
