#include "lib/archive/walk.h"
#include "lib/base/file.h"
#include "tests/fuzz/fuzz.h"

static struct error *read_binaries(void *context, struct archive_stream *file, bool *is_taken)
{
    (void)context;
    struct cursor start = archive_stream_peek(file, 1);
    *is_taken = cursor_u8(&start) == 0x7f;
    while (*is_taken && archive_stream_next(file).left)
        REQUIRE(file->meter->bytes <= file->meter->limit);
    return NULL;
}

static void check_name(void *context, const char *name)
{
    (void)context;
    REQUIRE(strncmp(name, "input", strlen("input")) == 0);
}

static void drop_error(void *context, struct error *error)
{
    check_name(context, error->message);
    error_destroy(error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = -1;
    REQUIRE(!file_open_scratch(&fd) && file_write(fd, data, size) == 0);
    const struct archive_visitor visitor = {read_binaries, check_name, drop_error};
    bool has_members;
    error_destroy(archive_walk("input", (struct file_window){fd, 0, size}, &visitor, &has_members));
    return 0;
}
