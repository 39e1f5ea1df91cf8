#include "cmd/cli/flags.h"
#include "cmd/commands.h"
#include "cmd/messages/packing.h"
#include "cmd/steps/input.h"
#include "cmd/steps/search.h"
#include "lib/net/url.h"
#include "symbolize/advice.h"
#include "symbolize/placement.h"

#define DEFAULT_STORE "binaries"
#define DEFAULT_TIMEOUT_SECONDS 20
#define LONGEST_TIMEOUT_SECONDS 86400

static const struct flag flag_output = {"output", 'o', "PATH",
                                        "a directory or a .tar.gz (default " DEFAULT_STORE
                                        ", or none with --upload)"};
static const struct flag flag_upload = {
    "upload", 0, "URL",
    "put the files on this symbol server; URL may also be s3://BUCKET/PREFIX or datadog"};
static const struct flag flag_dry_run = {"dry-run", 0, NULL,
                                         "list what --upload would send, and change nothing"};
static const struct flag flag_timeout = {"timeout", 0, "SECONDS",
                                         "give up on a silent server after this (default 20)"};

struct found_binary {
    const struct profile_binary *binary;
    struct build_files build;
    struct search_log log;
};

/* One run of the command. */
struct packer {
    struct invocation *invocation;
    const char *path;            /* Of the store or archive, or NULL. */
    struct upload_target target; /* Its URL is NULL without --upload. */
    uint64_t timeout_seconds;
    bool is_dry_run;
    struct output *output;
    VEC(struct found_binary) binaries;
};

static void packer_deinit(struct packer *packer)
{
    vec_each (found, &packer->binaries) {
        build_files_deinit(&found->build);
        search_log_deinit(&found->log);
    }
    vec_free(&packer->binaries);
    output_destroy(packer->output);
    upload_target_deinit(&packer->target);
}

static struct error *read_flags(struct packer *packer)
{
    const struct invocation *invocation = packer->invocation;
    const char *url = flag_value(invocation, &flag_upload, NULL);
    packer->timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
    TRY(flag_integer(invocation, &flag_timeout, 1, LONGEST_TIMEOUT_SECONDS,
                     &packer->timeout_seconds));
    packer->is_dry_run = flag_given(invocation, &flag_dry_run);
    if (packer->is_dry_run && !url)
        return error_new(ERROR_USAGE, "--dry-run needs --upload");
    if (!packer->is_dry_run)
        packer->path = flag_value(invocation, &flag_output, url ? NULL : DEFAULT_STORE);
    if (packer->path && pack_output_kind_of(packer->path) == PACK_OUTPUT_OTHER_ARCHIVE)
        return error_hint(
            error_new(ERROR_USAGE, "cannot write this kind of archive: %s", packer->path),
            "end the name in .tar.gz, or in a slash for a directory");
    return url ? upload_target_read(url, &packer->target) : NULL;
}

static void gather(struct packer *packer, struct finder *finder, const struct profile *profile,
                   const struct profile_binaries *binaries)
{
    vec_each (binary, &binaries->list) {
        if (!binary->is_sampled || !binary_is_findable(binary))
            continue;
        struct found_binary found = {binary};
        struct binary_query query = binary_query_of(profile, binary);
        query.purpose = PURPOSE_COPY;
        query.log = &found.log;
        found.build = build_files_gather(finder, &query);
        vec_push(&packer->binaries, found);
    }
}

static struct error *deliver(const struct packer *packer, struct pack_destination *destination)
{
    for (size_t i = 0; i < packer->binaries.count; i++) {
        observer_progress(&packer->invocation->console->observer, "packing", i,
                          packer->binaries.count);
        TRY(pack_destination_put(destination, &packer->binaries.items[i].build));
    }
    return pack_destination_finish(destination);
}

static struct error *pack_locally(const struct packer *packer)
{
    AUTO(pack_destination_destroy) struct pack_destination *destination = NULL;
    if (packer->output)
        destination = pack_archive_create(packer->output, packer->invocation->jobs);
    else
        TRY(store_open(packer->path, &destination));
    TRY(deliver(packer, destination));
    packing_tell_tally(packer->invocation->console, "packed", "into",
                       text_equals(packer->path, "-") ? "standard output" : packer->path,
                       &destination->tally);
    return NULL;
}

static struct error *upload(const struct packer *packer)
{
    AUTO(output_destroy) struct output *listing = NULL;
    if (packer->is_dry_run)
        TRY(output_open_text("-", &listing));
    AUTO(pack_destination_destroy) struct pack_destination *destination = NULL;
    const struct upload_options options = {&packer->target, (unsigned)packer->timeout_seconds,
                                           &packer->invocation->console->observer, PERFPORT_VERSION,
                                           listing};
    if (packer->target.kind == UPLOAD_TO_DATADOG)
        TRY(datadog_open(&options, &destination));
    else
        TRY(upload_open(&options, &destination));
    TRY(deliver(packer, destination));
    AUTO_FREE char *shown = url_without_secrets(packer->target.url);
    packing_tell_tally(packer->invocation->console, listing ? "would upload" : "uploaded", "to",
                       shown, &destination->tally);
    return NULL;
}

static void tell_absence(struct console *console, const struct found_binary *found)
{
    const struct profile_binary *binary = found->binary;
    SCOPED(advice_deinit) struct advice advice = advice_for_search(binary, &found->log);
    if (!binary_id_text(binary->id))
        console_follow_up(console, "not packed: %s has no recorded ID, and a name proves nothing",
                          binary->path);
    else if (binary->kind != CODE_FILE)
        console_follow_up(console,
                          "not found: %s, which convert names on the device without a file",
                          binary->path);
    else if (search_log_first_refusal(&found->log))
        console_follow_up(console, "not found: %s: %s", binary->path, advice.reason);
    else
        console_follow_up(console, "not found: %s (%s)", binary->path, binary_id_text(binary->id));
}

static void tell_binaries(const struct packer *packer)
{
    struct console *console = packer->invocation->console;
    if (console->verbosity == VERBOSITY_QUIET)
        return;
    vec_each (found, &packer->binaries)
        if (found->build.files.count)
            packing_tell_build(console, found->binary->path, &found->build);
    vec_each (found, &packer->binaries)
        if (!found->build.files.count)
            tell_absence(console, found);
}

static struct error *run(struct invocation *invocation)
{
    SCOPED(packer_deinit) struct packer packer = {invocation};
    TRY(read_flags(&packer));
    AUTO(finder_destroy) struct finder *finder = NULL;
    TRY(search_open(invocation, SEARCH_LOCAL, &finder));
    if (packer.path && pack_output_kind_of(packer.path) == PACK_OUTPUT_ARCHIVE)
        TRY(input_open_output(invocation, packer.path, true, &packer.output));

    AUTO(profile_destroy) struct profile *profile = NULL;
    TRY(input_load(invocation, invocation->operands.items[0], finder, &profile));
    SCOPED(profile_binaries_deinit) struct profile_binaries binaries = profile_binaries_of(profile);
    gather(&packer, finder, profile, &binaries);
    /* The store is complete before the network is touched. */
    if (packer.path)
        TRY(pack_locally(&packer));
    if (packer.target.url)
        TRY(upload(&packer));
    tell_binaries(&packer);
    return NULL;
}

const struct command command_pack = {
    .name = "pack",
    .summary = "copy the binaries that a recording needs, or upload them",
    .operands = "[INPUT]",
    .description =
        "Copies every binary that the samples touch, with its debug files, to\n"
        "DIR/BUILD-ID/NAME or into one archive. Each is verified by build ID first.\n"
        "Give the result to --binary-path or PPROF_BINARY_PATH on another machine.\n"
        "\n"
        "  perfport pack perfport.data -o binaries.tar.gz\n"
        "  perfport pack perf.data --binary-path build --upload https://symbols.example\n",
    .default_operand = input_usual_path,
    .most_operands = 1,
    .flag_lists = FLAG_LISTS(
        FLAG_LIST(&flag_output, &flag_binary_path, &flag_upload, &flag_dry_run, &flag_timeout),
        input_flags, FLAG_LIST(&flag_jobs)),
    .run = run,
};
