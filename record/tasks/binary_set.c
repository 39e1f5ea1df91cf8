#include "record/tasks/binary_set.h"

#include <fcntl.h>
#include <inttypes.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/jit/generated.h"
#include "lib/kernel/host.h"
#include "lib/space/code_kind.h"
#include "record/host/access.h"
#include "record/host/proc.h"

/* A program that is run again and again keeps the rules that were worked out for it. */
#define IDLE_SWEEPS 10
#define MOST_IDLE_BINARIES 128
/* The root, the path below it, and the file. */
#define DESCRIPTORS_TO_OPEN 3

static struct live_binary without_file(enum binary_kind kind, const char *path)
{
    return (struct live_binary){.kind = kind, .path = path, .file.fd = -1, .root_fd = -1};
}

/* Takes the file, which may be NULL. */
static void adopt_vdso(struct live_binary *vdso, struct elf_file *file)
{
    if (!file)
        return;
    unwind_module_destroy(TAKE(vdso->module));
    vdso->file.elf = file;
    vdso->id.gnu = elf_file_build_id(file);
    vdso->vdso = vdso_of(elf_file_retain(file));
}

void binary_set_init(struct binary_set *binaries, const struct host_platform *platform,
                     const struct record_options *options, binary_listing *listing)
{
    *binaries = (struct binary_set){
        .platform = platform,
        .finder = options->finder,
        .hook = options->binary_hook,
        .listing = listing,
        .generated = without_file(BINARY_GENERATED, "generated code"),
        .missed = without_file(BINARY_MISSED, MISSED_MAPPING),
        .vdsos = {without_file(BINARY_VDSO, VDSO_NAME), without_file(BINARY_VDSO, VDSO_NAME)},
    };
    worker_init(&binaries->hook_worker);
    adopt_vdso(&binaries->vdsos[sizeof(void *) == sizeof(uint32_t)], host_vdso());
}

static void close_binary(struct live_binary *binary)
{
    free(TAKE(binary->interpreter));
    unwind_module_destroy(TAKE(binary->module));
    vdso_deinit(&binary->vdso);
    mapped_file_deinit(&binary->file);
    file_close(&binary->root_fd);
}

void binary_set_deinit(struct binary_set *binaries)
{
    worker_finish(&binaries->hook_worker);
    vec_each (binary, &binaries->all) {
        close_binary(*binary);
        free(*binary);
    }
    for (size_t i = 0; i < COUNT_OF(binaries->vdsos); i++)
        close_binary(&binaries->vdsos[i]);
    close_binary(&binaries->missed);
    vec_free(&binaries->all);
    map_deinit(&binaries->by_key);
    map_deinit(&binaries->sampled_ids);
    pool_deinit(&binaries->strings);
}

/* Each word size has its own. The one that is not ours comes from the first process to show it. */
static struct live_binary *open_vdso(struct binary_set *binaries, const struct task_change *change)
{
    struct live_binary *vdso = &binaries->vdsos[vdso_is_32_bit(change->mapping.end)];
    if (!vdso->file.elf)
        adopt_vdso(vdso, mapped_memory_read(change));
    return vdso;
}

/* By build ID if the mapping has one, which spares opening the file again; else as it is now. */
static string_id key_of(struct binary_set *binaries, const struct task_change *change,
                        const struct stat *status)
{
    const char *id = change->mapping.build_id.hex;
    AUTO_FREE char *identity =
        *id ? xstrdup(id)
            : xasprintf("%jx:%" PRIx64 ":%jx:%jx.%lx", (uintmax_t)status->st_dev,
                        change->mapping.identity.inode, (uintmax_t)status->st_size,
                        (uintmax_t)status->st_ctim.tv_sec, (long)status->st_ctim.tv_nsec);
    AUTO_FREE char *key = xasprintf("%s %s", identity, change->text);
    return pool_intern(&binaries->strings, key);
}

static void identify(struct binary_set *binaries, struct live_binary *binary,
                     const struct task_change *change)
{
    const char *mapped_id = change->mapping.build_id.hex;
    struct elf_file *elf = binary->file.elf;
    binary->id = binary_id_intern(&binaries->strings,
                                  elf ? binary_id_of_file(elf) : (struct binary_id){mapped_id});
    if (elf)
        elf_file_release_pages(elf);
}

/* False if the file is so new that another version could have the same size and times. */
static bool date_contents(const struct binary_set *binaries, struct live_binary *binary,
                          const struct task_change *change)
{
    if (change->mapping.build_id.hex[0] || !binary->file.elf)
        return true;
    const uint64_t age = mapped_file_settled_age(&binary->file);
    const uint64_t now = platform_time(binaries->platform);
    /* What was read may be a mix of two versions, if it changed meanwhile. */
    binary->known_since =
        mapped_file_is_overwritten(&binary->file) ? UINT64_MAX : now - MIN_OF(age, now);
    return age > 0;
}

/* Takes the file. */
static struct live_binary *add(struct binary_set *binaries, string_id key,
                               const struct task_change *change, struct mapped_file file)
{
    AUTO_FREE char *path = path_before_deletion(change->text);
    struct live_binary *binary = NEW(struct live_binary);
    *binary = without_file(BINARY_FILE,
                           pool_text(&binaries->strings, pool_intern(&binaries->strings, path)));
    binary->key = key;
    binary->file = file;
    binary->mapped_offset = change->mapping.file_offset;
    binary->mapped_size = change->mapping.end - change->mapping.start;
    if (file.fd >= 0)
        mapped_file_read(&binary->file, path);
    identify(binaries, binary, change);
    const enum file_contents contents = binary->file.elf || binary->id.gnu ? CONTENTS_ELF
                                        : file.fd >= 0                     ? CONTENTS_OTHER
                                                                           : CONTENTS_UNSEEN;
    if (code_is_generated(path, contents))
        binary->kind = BINARY_GENERATED;
    if (binary->file.elf && binaries->hook.call)
        binary->root_fd = proc_open_root(change->origin.tid);
    vec_push(&binaries->all, binary);
    if (date_contents(binaries, binary, change))
        map_put(&binaries->by_key, key, binary);
    return binary;
}

/* The same build may be open under another path: runc, for one, runs itself from a mount that it
 * drops. */
static bool borrow_file(const struct binary_set *binaries, const struct task_change *change,
                        struct mapped_file *file)
{
    const char *wanted = change->mapping.build_id.hex;
    vec_each (item, &binaries->all) {
        const struct live_binary *other = *item;
        if (other->file.elf && other->id.gnu && text_equals(other->id.gnu, wanted) &&
            !mapped_file_is_overwritten(&other->file)) {
            *file = mapped_file_share(&other->file);
            return true;
        }
    }
    return false;
}

static struct live_binary *open_file(struct binary_set *binaries, const struct task_change *change,
                                     uint32_t relative)
{
    struct live_binary *known = NULL;
    if (change->mapping.build_id.hex[0])
        known = map_get(&binaries->by_key, key_of(binaries, change, NULL));
    if (known && known->file.elf && !mapped_file_is_overwritten(&known->file))
        return known;
    struct mapped_file file;
    const bool is_found = mapped_file_open(change, relative, &file) ||
                          (change->mapping.build_id.hex[0] && borrow_file(binaries, change, &file));
    binaries->was_short_of_descriptors |= !is_found && !access_has_descriptors(DESCRIPTORS_TO_OPEN);
    if (!is_found && !change->mapping.build_id.hex[0] &&
        code_is_generated(change->text, CONTENTS_UNSEEN))
        return &binaries->generated;
    const string_id key = key_of(binaries, change, is_found ? &file.status : &(struct stat){0});
    known = map_get(&binaries->by_key, key);
    if (!known || (is_found && change->mapping.build_id.hex[0]))
        return add(binaries, key, change, file);
    mapped_file_deinit(&file);
    return known;
}

struct live_binary *binary_set_open(struct binary_set *binaries, const struct task_change *change,
                                    uint32_t relative)
{
    if (text_equals(change->text, VDSO_NAME))
        return open_vdso(binaries, change);
    if (!code_may_have_file(change->text))
        return &binaries->generated;
    struct live_binary *binary = open_file(binaries, change, relative);
    binary_set_keep(binaries, binary);
    return binary;
}

/* `code` serves if the binary's own file was not found. */
static void make_module(struct live_binary *binary, struct elf_file *code, struct elf_file *debug)
{
    const struct mapped_file *own = &binary->file;
    unwind_module_destroy(binary->module);
    binary->module = unwind_module_create(own->elf ? own->elf : code, debug);
    if (own->elf && !own->is_copy)
        unwind_module_read_through(binary->module, own->fd);
}

struct unwind_module *binary_set_module(struct binary_set *binaries, struct live_binary *binary)
{
    if (binary->kind == BINARY_GENERATED)
        return NULL;
    if (binary->last_checked != binaries->round_number && !binary->file.is_copy &&
        mapped_file_is_overwritten(&binary->file))
        close_binary(binary);
    binary->last_checked = binaries->round_number;
    if (!binary->module && binary->kind == BINARY_VDSO && !binary->file.elf)
        binary->module = unwind_module_create_missing_vdso();
    if (!binary->module)
        make_module(binary, NULL, NULL);
    return binary->module;
}

bool binary_set_seek_unwind_data(struct binary_set *binaries, struct live_binary *binary)
{
    if (binary->kind != BINARY_FILE || binary->was_sought || !binaries->finder ||
        !binary_id_text(binary->id))
        return false;
    binary->was_sought = true;
    const struct binary_query query = {
        .purpose = PURPOSE_UNWIND,
        .path = binary->path,
        .id = binary->id,
        .architecture = binaries->platform->names.machine,
        .offset = binary->mapped_offset,
        .size = binary->mapped_size,
    };
    SCOPED(binary_files_deinit) struct binary_files found = finder_find(binaries->finder, &query);
    if (!found.verified || !(found.code || found.debug))
        return false;
    make_module(binary, found.code, found.debug ? found.debug : found.code);
    return true;
}

struct hook_call {
    struct binary_hook hook;
    struct sampled_binary binary;
};

static void run_hook(void *argument)
{
    AUTO_FREE struct hook_call *call = argument;
    call->hook.call(call->hook.context, &call->binary);
    file_close(&call->binary.fd);
    file_close(&call->binary.root_fd);
}

static void tell_hook(struct binary_set *binaries, const struct live_binary *binary)
{
    /* The binary may be closed before its turn comes. */
    const struct hook_call call = {
        binaries->hook,
        {fcntl(binary->file.fd, F_DUPFD_CLOEXEC, 0), fcntl(binary->root_fd, F_DUPFD_CLOEXEC, 0),
         binary->path, binary->id},
    };
    worker_add(&binaries->hook_worker, (struct worker_job){run_hook, xmemdup(&call, sizeof call)});
}

void binary_set_mark_sampled(struct binary_set *binaries, struct live_binary *binary)
{
    if (binary->is_sampled)
        return;
    binary->is_sampled = true;
    const char *id = binary_id_text(binary->id);
    if (!id || !binary->file.elf ||
        map_put(&binaries->sampled_ids, pool_intern(&binaries->strings, id), binaries))
        return;
    const struct listed_binary listed = {binary->path, recorded_build_id_of(binary->id.gnu)};
    if (listed.build_id.hex[0])
        vec_push(binaries->listing, listed);
    if (binaries->hook.call && binary->file.fd >= 0)
        tell_hook(binaries, binary);
}

void binary_set_begin_round(struct binary_set *binaries)
{
    binaries->round_number++;
}

void binary_set_keep(const struct binary_set *binaries, struct live_binary *binary)
{
    binary->last_mapped = binaries->sweep_number;
}

void binary_set_sweep(struct binary_set *binaries)
{
    size_t kept_count = 0, idle_count = 0;
    vec_each (item, &binaries->all) {
        struct live_binary *binary = *item;
        const uint64_t idle_sweeps = binaries->sweep_number - binary->last_mapped;
        if (!idle_sweeps || (idle_sweeps < IDLE_SWEEPS && idle_count++ < MOST_IDLE_BINARIES)) {
            binaries->all.items[kept_count++] = binary;
            if (binary->module)
                unwind_module_release_pages(binary->module);
            continue;
        }
        if (map_get(&binaries->by_key, binary->key) == binary)
            map_remove(&binaries->by_key, binary->key);
        close_binary(binary);
        free(binary);
    }
    binaries->all.count = kept_count;
    binaries->sweep_number++;
}
