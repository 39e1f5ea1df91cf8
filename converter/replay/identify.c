#include "converter/replay/identify.h"

#include <sys/utsname.h>

#include "converter/replay/local_file.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/finder/finder.h"
#include "lib/kernel/host.h"
#include "lib/kernel/kallsyms.h"

/* Allowed between the last sample and the last write, while perf gathers build IDs. */
#define PERF_FINISHING_TIME (10 * NANOS_PER_SECOND)

struct listing {
    const char *build_id;
    bool is_ambiguous;
};

/* A module is mapped under its file's path or under "[name]", and listed under either. */
static string_id listing_key(struct id_resolver *resolver, const char *path)
{
    AUTO_FREE char *module =
        code_kind_of(path) == CODE_KERNEL_MODULE ? kernel_module_name(path) : NULL;
    return pool_intern(&resolver->binaries->strings, module ? module : path);
}

static void add_listing(struct id_resolver *resolver, const struct listed_build_id *entry)
{
    const char *path = pool_text(&resolver->facts->paths, entry->path);
    const char *id = pool_keep(&resolver->binaries->strings, entry->id.hex);
    const enum code_kind kind = code_kind_of(path);
    if (entry->mode == MODE_GUEST_KERNEL || entry->mode == MODE_GUEST_USER)
        return;
    /* If perf found a vmlinux, it lists the kernel under that file's path. */
    if (kind == CODE_KERNEL ||
        (entry->mode == MODE_KERNEL && strstr(path_base_name(path), "vmlinu") && kind == CODE_FILE))
        resolver->listed_kernel = id;
    const string_id key = listing_key(resolver, path);
    struct listing *listing = map_get(&resolver->listed_by_path, key);
    if (!listing) {
        listing = arena_zeroed(&resolver->binaries->arena, sizeof *listing);
        listing->build_id = id;
        map_put(&resolver->listed_by_path, key, listing);
    }
    listing->is_ambiguous |= listing->build_id != id;
}

static void catch_up(struct id_resolver *resolver)
{
    while (resolver->listed_count < resolver->facts->build_ids.count)
        add_listing(resolver, &resolver->facts->build_ids.items[resolver->listed_count++]);
}

const char *identify_kernel(struct id_resolver *resolver)
{
    catch_up(resolver);
    return resolver->mapped_kernel ? resolver->mapped_kernel : resolver->listed_kernel;
}

static const struct listing *find_listing(struct id_resolver *resolver, const char *path)
{
    catch_up(resolver);
    return map_get(&resolver->listed_by_path, listing_key(resolver, path));
}

static const struct listing *listing_of(struct id_resolver *resolver,
                                        const struct recorded_binary *binary)
{
    AUTO_FREE char *deleted =
        binary->is_deleted ? xasprintf("%s" DELETED_SUFFIX, binary->path) : NULL;
    const struct listing *narrow =
        binary->is_32_bit_vdso ? find_listing(resolver, "[vdso32]") : NULL;
    return narrow ? narrow : find_listing(resolver, deleted ? deleted : binary->path);
}

bool identify_is_local(struct id_resolver *resolver, struct recorded_binary *binary)
{
    if (binary->has_checked_local || binary->kind != CODE_FILE)
        return binary->is_local;
    binary->has_checked_local = true;
    AUTO_CLOSE int fd = local_file_open(binary->path, &binary->identity, resolver->written);
    AUTO(elf_file_close) struct elf_file *file = NULL;
    if (fd >= 0)
        error_destroy(elf_file_open_fd(fd, binary->path, &file));
    binary->contents = file ? CONTENTS_ELF : fd >= 0 ? CONTENTS_OTHER : binary->contents;
    if (!file)
        return false;
    binary->local = binary_id_intern(&resolver->binaries->strings, binary_id_of_file(file));
    return binary->is_local = true;
}

/* Whether perf, reading the path at the end, may have read another file. */
static bool listing_may_be_another_files(const struct id_resolver *resolver,
                                         const struct recorded_binary *binary)
{
    const uint64_t span = resolver->duration + PERF_FINISHING_TIME;
    const uint64_t began = resolver->written - MIN_OF(span, resolver->written);
    return binary->is_superseded ||
           local_file_was_replaced(binary->path, &binary->identity, began, resolver->written);
}

/*
 * The wall-clock time after which a write to the file counts as later than its first mapping.
 * perf's clock is its own, so we have only bounds: the recording was made before its first sample,
 * and written after its last. A file that is new since then gets the benefit of the doubt, or else
 * nothing that is run as soon as it is linked would have names.
 */
static uint64_t time_of_first_use(const struct id_resolver *resolver,
                                  const struct recorded_binary *binary)
{
    const uint64_t mapped =
        binary->first_mapped ? binary->first_mapped : resolver->last_time - resolver->duration;
    const uint64_t age = resolver->last_time - MIN_OF(mapped, resolver->last_time);
    const uint64_t latest = resolver->written - MIN_OF(age, resolver->written);
    const uint64_t earliest =
        resolver->created + resolver->duration - MIN_OF(age, resolver->duration);
    /* A recording that was written over an old file has that file's time of making. */
    if (earliest > latest || latest - earliest > PERF_FINISHING_TIME)
        return latest;
    const uint64_t created = file_created(binary->path);
    return created && created <= resolver->created ? earliest : latest;
}

/* Whether the file was written in place after it first ran, as a plug-in is by cp. */
static bool was_overwritten(const struct id_resolver *resolver,
                            const struct recorded_binary *binary)
{
    return binary->identity.inode && !binary->is_injected &&
           local_file_was_written(binary->path, &binary->identity,
                                  time_of_first_use(resolver, binary), resolver->written);
}

/* The ID of the file that now has a deleted binary's path, or NULL. */
static const char *id_of_successor(struct id_resolver *resolver, struct recorded_binary *binary)
{
    AUTO(elf_file_close) struct elf_file *file = NULL;
    if (!binary->has_sought_successor && local_file_is_other(binary->path, &binary->identity))
        error_destroy(elf_file_open(binary->path, &file));
    if (file)
        binary->successor =
            pool_keep(&resolver->binaries->strings, binary_id_text(binary_id_of_file(file)));
    binary->has_sought_successor = true;
    return binary->successor;
}

struct binary_id identify(struct id_resolver *resolver, struct recorded_binary *binary)
{
    if (binary_id_text(binary->recorded))
        return binary->recorded;
    if (binary->kind == CODE_KERNEL)
        return (struct binary_id){.gnu = identify_kernel(resolver)};
    const struct listing *listing = listing_of(resolver, binary);
    if (binary->is_deleted && !listing)
        return (struct binary_id){.unlike = id_of_successor(resolver, binary)};
    if (was_overwritten(resolver, binary) && (listing || identify_is_local(resolver, binary)))
        return (struct binary_id){.fallback = FALLBACK_ID_CONFLICT};
    const bool is_doubtful =
        (listing && listing->is_ambiguous) || listing_may_be_another_files(resolver, binary);
    if (listing && !is_doubtful)
        return (struct binary_id){.gnu = listing->build_id};
    if (identify_is_local(resolver, binary))
        return binary->local;
    /* With no ID at all it would be matched by name, to the build that took its place. */
    return (struct binary_id){.fallback = is_doubtful ? FALLBACK_ID_CONFLICT : NULL};
}

static bool has_local_binary(struct id_resolver *resolver)
{
    vec_each (binary, &resolver->binaries->list)
        if ((*binary)->samples_as_program)
            return identify_is_local(resolver, *binary);
    return false;
}

bool identify_is_this_machine(struct id_resolver *resolver)
{
    const struct recording_facts *facts = resolver->facts;
    /* A killed perf leaves no facts, but an inode that is still here tells as much. */
    if (!facts->hostname || !facts->kernel_release)
        return has_local_binary(resolver);
    struct utsname host;
    if (uname(&host) < 0 || !text_equals(host.nodename, facts->hostname) ||
        !text_equals(host.release, facts->kernel_release))
        return false;
    const char *recorded = identify_kernel(resolver);
    AUTO_FREE char *running = recorded ? host_kernel_build_id() : NULL;
    return !running || build_id_matches(recorded, running);
}

void id_resolver_deinit(struct id_resolver *resolver)
{
    map_deinit(&resolver->listed_by_path);
}
