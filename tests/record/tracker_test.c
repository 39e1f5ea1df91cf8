#include "record/tasks/tracker.h"

#include <unistd.h>

#include "lib/perfdata/events.h"
#include "tests/support/support.h"

struct fixture {
    struct host_platform platform;
    struct record_options options;
    binary_listing listing;
    struct binary_set binaries;
    byte_buffer out;
    struct tracker tracker;
};

static struct fixture *fixture_create(bool has_proc)
{
    struct fixture *fixture = NEW(struct fixture);
    platform_init(&fixture->platform);
    binary_set_init(&fixture->binaries, &fixture->platform, &fixture->options, &fixture->listing);
    tracker_init(&fixture->tracker, &fixture->out, &fixture->binaries, NULL, has_proc, false);
    return fixture;
}

static void fixture_destroy(struct fixture *fixture)
{
    tracker_deinit(&fixture->tracker);
    binary_set_deinit(&fixture->binaries);
    vec_free(&fixture->out);
    vec_free(&fixture->listing);
    platform_deinit(&fixture->platform);
    free(fixture);
}
DEFINE_AUTO(struct fixture *, fixture_destroy)
#define FIXTURE AUTO(fixture_destroy) struct fixture

/* Above any ID that Linux gives out. */
#define PARENT 0x7ffffff0
#define CHILD 0x7ffffff1

static void tell(struct fixture *fixture, struct task_change change)
{
    const struct change_listener listener = tracker_listener(&fixture->tracker);
    listener.on_change(listener.context, &change);
}

static void tell_mapping(struct fixture *fixture, uint32_t pid, uint64_t time, const char *path)
{
    const struct memory_mapping mapping = {0x1000, 0x2000, .protection = PROTECTION_EXECUTE};
    tell(fixture,
         (struct task_change){CHANGE_MAP, {pid, pid, time}, .text = path, .mapping = mapping});
}

static const char *path_at(struct fixture *fixture, uint32_t pid, uint64_t time, uint64_t address)
{
    tracker_advance(&fixture->tracker, time);
    const struct region *region =
        space_find(&tracker_thread(&fixture->tracker, pid, pid)->process->space, address);
    return region ? region->owner.binary->path : "nothing";
}

Test(tracker, changes_from_different_cpus_take_effect_in_time_order)
{
    FIXTURE *fixture = fixture_create(false);
    tell_mapping(fixture, PARENT, 30, "/absent/second");
    tell_mapping(fixture, PARENT, 10, "/absent/first");
    cr_assert_str_eq(path_at(fixture, PARENT, 5, 0x1000), "nothing");
    cr_assert_str_eq(path_at(fixture, PARENT, 20, 0x1000), "/absent/first");
    cr_assert_str_eq(path_at(fixture, PARENT, 30, 0x1000), "/absent/second");
}

Test(tracker, a_child_inherits_until_it_execs)
{
    FIXTURE *fixture = fixture_create(false);
    tell_mapping(fixture, PARENT, 10, "/absent/app");
    tell(fixture, (struct task_change){CHANGE_FORK, {CHILD, CHILD, 20}, PARENT, PARENT, ""});
    tell(fixture, (struct task_change){CHANGE_EXEC, {CHILD, CHILD, 30}, .text = "tool"});
    cr_assert(tracker_expects_thread(&fixture->tracker, CHILD));
    cr_assert_str_eq(path_at(fixture, CHILD, 25, 0x1000), "/absent/app");
    cr_assert_str_eq(path_at(fixture, CHILD, 35, 0x1000), "nothing");
    cr_assert_str_eq(path_at(fixture, PARENT, 35, 0x1000), "/absent/app");
}

Test(tracker, a_change_is_written_when_it_takes_effect)
{
    FIXTURE *fixture = fixture_create(false);
    tell_mapping(fixture, PARENT, 10, "/absent/app");
    cr_assert_eq(fixture->out.count, 0);
    tracker_advance(&fixture->tracker, 10);
    struct cursor bytes = cursor_over(fixture->out.items, fixture->out.count, HOST_IS_BIG_ENDIAN);
    const struct perf_record record = {cursor_u32(&bytes), .body = cursor_at(bytes, 4)};
    struct task_change change;
    cr_assert(record.type == RECORD_MMAP2 && change_parse(&record, &change));
    cr_assert_str_eq(change.text, "/absent/app");
}

Test(tracker, a_process_that_was_already_running_is_read_from_proc)
{
    FIXTURE *fixture = fixture_create(true);
    AUTO_FREE char *own_path = realpath("/proc/self/exe", NULL);
    cr_assert_str_eq(path_at(fixture, (uint32_t)getpid(), platform_time(&fixture->platform),
                             (uintptr_t)fixture_create),
                     own_path);
}
