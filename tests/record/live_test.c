/* What needs the kernel, and cannot be reached from the command line. */
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "record/events/bpf_sampler.h"
#include "record/record.h"
#include "tests/support/support.h"

/* The kernel is asked directly, so that no fault in the recorder can skip its tests. */
static void need_privilege(void)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE, .size = sizeof event, .disabled = 1};
    AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
    /* This takes CAP_SYS_ADMIN, which is checked before the ID is looked up. No program has 0. */
    const uint32_t id = 0;
    if (fd >= 0 && syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &id, sizeof id) < 0 && errno == ENOENT)
        return;
    cr_assert_null(getenv("CI"), "skipped in CI: recording needs CAP_SYS_ADMIN, without seccomp");
    cr_skip_test("recording needs CAP_SYS_ADMIN, without seccomp");
}

static void count_lines(void *context, enum notice_level level, const char *message)
{
    *(size_t *)context += level == NOTICE_DETAIL && text_starts_with(message, "verifier: ");
}

Test(live, a_long_verifier_log_gives_the_complaint_and_not_a_lack_of_space)
{
    need_privilege();
    SCOPED(platform_deinit) struct host_platform platform;
    platform_init(&platform);
    /* An index far past the registers is rejected only after all of them have been copied. */
    struct register_map wrong = *platform.registers;
    wrong.layout.sp = 1000000;
    platform.registers = &wrong;
    const struct host_access access = access_inspect();
    size_t lines = 0;
    const struct observer observer = {.notice = count_lines, .context = &lines};
    SCOPED(sampled_events_deinit) sampled_event_list events = {0};
    cr_assert_null(sampled_events_choose(&(struct record_options){0}, &events));
    const struct bpf_sampler_options options = {&platform, &access,   8 * KIB,
                                                MIB,       &observer, .events = &events};
    struct bpf_sampler *sampler = NULL;
    assert_fails_with(bpf_sampler_create(&options, &sampler), "verifier rejects");
    cr_assert_gt(lines, 10);
}

static void hear_binary(void *context, const struct sampled_binary *binary)
{
    text_list *heard = context;
    usleep(20000);
    char magic[4] = {0};
    const bool is_readable = pread(binary->fd, magic, sizeof magic, 0) == sizeof magic &&
                             memcmp(magic, "\177ELF", sizeof magic) == 0;
    const bool is_in_root = faccessat(binary->root_fd, binary->path + 1, R_OK, 0) == 0;
    vec_push(heard, xstrdup(is_readable && is_in_root ? path_base_name(binary->path) : "wrong"));
}

Test(live, the_hook_hears_of_each_sampled_binary_once_before_the_end)
{
    need_privilege();
    SCOPED(text_list_deinit) text_list heard = {0};
    char shell[] = "sh", flag[] = "-c",
         script[] = "for i in 1 2; do head -c 20000000 /dev/zero | md5sum; done >/dev/null";
    const struct record_options options = {
        .target = {TARGET_COMMAND, (char *const[]){shell, flag, script, NULL}},
        .path = "/dev/null",
        .frequency = 2000,
        .binary_hook = {hear_binary, &heard},
        .recorder_name = "test",
    };
    SCOPED(record_result_deinit) struct record_result result = {0};
    assert_ok(record_run(&options, &result));
    cr_assert_not(text_list_contains(&heard, "wrong"));
    size_t count = 0;
    vec_each (name, &heard)
        count += text_equals(*name, "md5sum");
    cr_assert_eq(count, 1);
    cr_assert(text_list_contains(&heard, "libc.so.6"));
}
