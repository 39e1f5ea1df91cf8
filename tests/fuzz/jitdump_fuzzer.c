#include "lib/base/file.h"
#include "lib/jit/formats.h"
#include "tests/fuzz/fuzz.h"

static void check(void *context, const struct jit_function *function)
{
    (void)context;
    REQUIRE(function->start + function->size > function->start && strlen(function->name) > 0);
}

/* In two halves, as a dump that is still growing is read. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = -1;
    SCOPED(jitdump_deinit) struct jitdump dump = {0};
    REQUIRE(!file_open_scratch(&fd) && !file_write(fd, data, size / 2));
    jitdump_read(&dump, fd, check, NULL);
    REQUIRE(!file_write(fd, data + size / 2, size - size / 2));
    jitdump_read(&dump, fd, check, NULL);
    return 0;
}
