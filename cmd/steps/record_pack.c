#include "cmd/steps/record_pack.h"

#include "cmd/cli/flags.h"
#include "cmd/messages/packing.h"
#include "lib/base/directory.h"

const struct flag flag_pack = {"pack", 0, "DIR", "save the sampled binaries in this store"};

struct record_packer {
    struct console *console;
    const char *path;
    struct pack_destination *store;
    struct finder *finder;
    text_list stripped;
    struct error *write_failure; /* The first. */
};

/* Looks for debug files as the process itself would see them, without scanning its whole world. */
static struct build_files gather_under(const char *root, const struct binary_query *query)
{
    SCOPED(text_list_deinit) text_list path = {0};
    vec_push(&path, xstrdup(root));
    AUTO(finder_destroy)
    struct finder *finder = finder_create(&(struct finder_options){&path, .never_scans = true});
    return build_files_gather(finder, query);
}

static struct error *pack_binary(struct record_packer *packer, const struct sampled_binary *binary)
{
    AUTO_FREE char *root =
        binary->root_fd >= 0 ? xasprintf("/proc/self/fd/%d", binary->root_fd) : xstrdup("/");
    AUTO_FREE char *name = path_join(root, binary->path);
    AUTO(elf_file_close) struct elf_file *file = NULL;
    TRY(elf_file_open_fd(binary->fd, name, &file));
    const struct binary_query query = {PURPOSE_COPY, binary->path, binary->id, .held = file};
    SCOPED(build_files_deinit) struct build_files own = gather_under(root, &query);
    const bool is_complete = own.source == NAMES_DWARF && !own.missing;
    SCOPED(build_files_deinit)
    struct build_files given =
        is_complete ? (struct build_files){0} : build_files_gather(packer->finder, &query);
    const struct build_files *best =
        given.files.count && given.source >= own.source ? &given : &own;
    if (!best->files.count)
        return error_new(ERROR_INPUT, "it no longer has the recorded ID");
    if (best->source <= NAMES_DYNAMIC_SYMBOLS)
        vec_push(&packer->stripped, xstrdup(binary->path));
    if (!packer->write_failure)
        packer->write_failure =
            error_prefix(pack_destination_put(packer->store, best), "cannot pack %s", binary->path);
    return NULL;
}

static void on_binary(void *context, const struct sampled_binary *binary)
{
    struct record_packer *packer = context;
    AUTO(error_destroy) struct error *error = pack_binary(packer, binary);
    if (error)
        console_warn(packer->console, "cannot pack %s: %s", binary->path, error->message);
}

struct error *record_packer_open(const struct invocation *invocation,
                                 struct record_options *options, struct record_packer **packer)
{
    const char *path = flag_value(invocation, &flag_pack, NULL);
    if (!path)
        return NULL;
    if (text_ends_with(path, ".tar.gz") || text_equals(path, "-"))
        return error_hint(error_new(ERROR_USAGE, "--pack needs a directory"),
                          "make an archive of it afterwards, with perfport pack");
    /* Release 0.1 took the other archives' names for directories, and scripts may rely on it. */
    if (pack_output_kind_of(path) != PACK_OUTPUT_STORE)
        console_warn(invocation->console, "%s will be a directory; perfport pack makes archives",
                     path);
    struct pack_destination *store = NULL;
    TRY(store_open(path, &store));
    *packer = NEW(struct record_packer);
    **packer = (struct record_packer){invocation->console, path, store, options->finder};
    options->binary_hook = (struct binary_hook){on_binary, *packer};
    return NULL;
}

struct error *record_packer_finish(struct record_packer *packer)
{
    if (!packer)
        return NULL;
    TRY(TAKE(packer->write_failure));
    TRY(pack_destination_finish(packer->store));
    if (packer->console->verbosity == VERBOSITY_QUIET)
        return NULL;
    packing_tell_tally(packer->console, "packed", "into", packer->path, &packer->store->tally);
    vec_each (path, &packer->stripped)
        console_follow_up(packer->console, "stripped: %s", *path);
    return NULL;
}

void record_packer_destroy(struct record_packer *packer)
{
    if (!packer)
        return;
    pack_destination_destroy(packer->store);
    text_list_deinit(&packer->stripped);
    error_destroy(packer->write_failure);
    free(packer);
}
