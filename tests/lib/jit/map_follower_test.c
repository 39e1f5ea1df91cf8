#include "lib/jit/map_follower.h"

#include <unistd.h>

#include "lib/base/file.h"
#include "tests/support/support.h"

static void hear_function(void *context, const struct jit_function *function)
{
    buffer_printf(context, "%s ", function->name);
}

static void hear_rewrite(void *context)
{
    buffer_print(context, "| ");
}

static void assert_hears(struct map_follower *follower, int fd, const char *contents,
                         const char *expected)
{
    AUTO_VEC byte_buffer heard = {0};
    cr_assert(ftruncate(fd, 0) == 0 && pwrite(fd, contents, strlen(contents), 0) >= 0);
    map_follower_read(follower, fd, (struct map_listener){hear_function, hear_rewrite, &heard});
    cr_assert_str_eq(buffer_text(&heard), expected);
}

Test(map_follower, hears_each_whole_line_once_and_any_rewrite)
{
    AUTO_CLOSE int fd = -1;
    struct map_follower follower = {0};
    assert_ok(file_open_scratch(&fd));
    assert_hears(&follower, fd, "10 4 one\n20 4 tw", "one ");
    assert_hears(&follower, fd, "10 4 one\n20 4 two\n", "two ");
    assert_hears(&follower, fd, "10 4 one\n20 4 two\n", "");
    assert_hears(&follower, fd, "10 4 six\n20 4 two\n", "| six two ");
    assert_hears(&follower, fd, "", "| ");
}
