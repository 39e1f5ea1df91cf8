/*
 * Binaries are read in parallel, each into frames of its own. Those then enter the profile one
 * binary at a time and in order, so that the result does not depend on the threads.
 */
#include "symbolize/symbolize.h"

#include <stdatomic.h>

#include "lib/base/limits.h"
#include "lib/base/parallel.h"
#include "lib/profile/function_bounds.h"
#include "symbolize/cached_kallsyms.h"
#include "symbolize/carried.h"
#include "symbolize/placement.h"

/* A binary with this many addresses keeps every core busy by itself. */
#define LOCATIONS_OF_LARGE_JOB 2000
#define MOST_DAMAGED_FILES 4

struct placed_location {
    location_id id;
    uint32_t lookup;  /* A position among the job's. */
    uint64_t address; /* At link time. */
};

struct naming_job {
    struct binary_account *row;
    VEC(struct placed_location) locations;
    struct address_lookups lookups;
    VEC(struct frame_store) stores;
    bounded_address_list unnamed;
};

typedef VEC(struct naming_job) job_list;

struct batch {
    const struct profile *profile;
    const struct symbolize_options *options;
    job_list jobs;
    unsigned threads_per_job;
    atomic_size_t *finished;
    size_t total;
    bool has_carried_names;
};

static bool needs_name(const struct profile *profile, const struct symbolize_options *options,
                       location_id id)
{
    return options->force || !profile_location_is_named(profile, profile_location(profile, id));
}

static bool is_worth_a_look(const struct batch *batch, location_id id)
{
    const struct profile *profile = batch->profile;
    return needs_name(profile, batch->options, id) ||
           (batch->has_carried_names &&
            carried_may_improve(profile, profile_location(profile, id)));
}

static void job_deinit(struct naming_job *job)
{
    vec_free(&job->locations);
    vec_free(&job->lookups);
    vec_free(&job->unnamed);
    vec_each (store, &job->stores)
        frame_store_deinit(store);
    vec_free(&job->stores);
}

/* Sorting the addresses a byte at a time is several times as fast as comparing them. */
static void sort_by_address(struct placed_location **items, size_t count)
{
    AUTO_FREE struct placed_location *spare = xcalloc(count, sizeof *spare);
    uint64_t differences = 0;
    for (size_t i = 0; i < count; i++)
        differences |= (*items)[i].address ^ (*items)[0].address;
    for (unsigned shift = 0; shift < 64 && differences >> shift; shift += 8) {
        size_t starts[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(uint8_t)((*items)[i].address >> shift) + 1]++;
        for (size_t byte = 0; byte < UINT8_MAX; byte++)
            starts[byte + 1] += starts[byte];
        for (size_t i = 0; i < count; i++)
            spare[starts[(uint8_t)((*items)[i].address >> shift)]++] = (*items)[i];
        struct placed_location *sorted = spare;
        spare = *items;
        *items = sorted;
    }
}

static void list_lookups(const struct batch *batch, struct naming_job *job,
                         const struct address_placement *placement)
{
    vec_each (id, &job->row->binary->locations) {
        const struct pprof_location *location = profile_location(batch->profile, *id);
        const struct pprof_mapping *mapping = profile_mapping(batch->profile, location->mapping);
        if (!is_worth_a_look(batch, *id))
            continue;
        uint64_t address;
        if (!placement_fits(placement, mapping)) {
            job->row->has_unfit_mapping = true;
        } else if (placement_address(placement, mapping, location->address, &address)) {
            vec_push(&job->locations, (struct placed_location){*id, .address = address});
        } else if (!placement_knows_layout(placement, mapping)) {
            job->row->has_other_layout = true;
        }
    }
    sort_by_address(&job->locations.items, job->locations.count);
    job->locations.capacity = job->locations.count;
    vec_each (placed, &job->locations) {
        if (!job->lookups.count || vec_last(&job->lookups)->address != placed->address)
            vec_push(&job->lookups, (struct address_lookup){.address = placed->address});
        placed->lookup = (uint32_t)job->lookups.count - 1;
    }
}

static const struct address_lookup *answer_for(const struct naming_job *job,
                                               const struct placed_location *placed)
{
    const struct address_lookup *lookup = &job->lookups.items[placed->lookup];
    return lookup->frame_count ? lookup : NULL;
}

static void bound_unnamed(const struct profile *profile, struct naming_job *job,
                          struct elf_file *code)
{
    vec_each (placed, &job->locations) {
        const struct pprof_location *location = profile_location(profile, placed->id);
        const struct pprof_mapping *mapping = profile_mapping(profile, location->mapping);
        if (!answer_for(job, placed))
            vec_push(&job->unnamed,
                     (struct bounded_address){placed->address, location->address - mapping->start +
                                                                   mapping->file_offset});
    }
    bounds_find(code, &job->unnamed);
}

static void read_files(const struct batch *batch, struct naming_job *job,
                       const struct binary_files *files)
{
    struct binary_account *row = job->row;
    job_deinit(job);
    reader_outcome_deinit(&row->reading);
    free(row->source);
    row->source = xstrdup(elf_file_name(files->debug));
    row->source_kind = elf_file_name_source(files->debug);
    row->has_code = files->code;
    row->verified = files->verified;
    row->has_unfit_mapping = row->has_other_layout = false;

    struct address_placement placement;
    row->obstacle = placement_init(&placement, batch->profile, row->binary, files);
    if (row->obstacle)
        return;
    list_lookups(batch, job, &placement);
    for (unsigned i = 0; i < batch->threads_per_job; i++)
        vec_push(&job->stores, (struct frame_store){.mode = batch->options->demangle});
    row->reading =
        reader_name(&(struct name_request){batch->options->finder, files, &row->log, &job->lookups,
                                           job->stores.items, batch->threads_per_job});
    if (files->code && row->binary->kind == CODE_FILE)
        bound_unnamed(batch->profile, job, files->code);
}

/* Damage shows only once a file is read, and must not hide a sound copy later on the path. */
static void find_and_read(const struct batch *batch, struct naming_job *job)
{
    struct binary_account *row = job->row;
    SCOPED(text_list_deinit) text_list damaged = {0};
    struct binary_query query = binary_query_of(batch->profile, row->binary);
    query.damaged = &damaged;
    for (;;) {
        SCOPED(search_log_deinit) struct search_log log = {0};
        query.log = &log;
        SCOPED(binary_files_deinit)
        struct binary_files files = finder_find(batch->options->finder, &query);
        const bool is_worse =
            row->source &&
            (!files.debug || text_list_contains(&damaged, elf_file_name(files.debug)) ||
             elf_file_name_source(files.debug) < NAMES_SYMBOLS);
        if (is_worse)
            return;
        search_log_deinit(&row->log);
        row->log = log;
        log = (struct search_log){0};
        if (files.debug)
            read_files(batch, job, &files);
        if (!row->reading.damage || damaged.count == MOST_DAMAGED_FILES)
            return;
        vec_push(&damaged, xstrdup(row->reading.damaged_file));
    }
}

static void run_job(void *context, size_t index, unsigned worker)
{
    (void)worker;
    const struct batch *batch = context;
    find_and_read(batch, &batch->jobs.items[index]);
    observer_progress(batch->options->observer, "naming", atomic_fetch_add(batch->finished, 1) + 1,
                      batch->total);
}

/* The stores' texts are interned, and neighbouring addresses mostly have the same functions. */
#define RECENT_FUNCTIONS 4096
struct recent_function {
    const char *system_name, *file;
    uint32_t start_line;
    function_id id;
};

static function_id function_of(struct profile *profile, const struct source_frame *frame,
                               struct recent_function *recents)
{
    struct recent_function *recent =
        &recents[hash_pair((uintptr_t)frame->system_name, (uintptr_t)frame->file) %
                 RECENT_FUNCTIONS];
    if (recent->system_name == frame->system_name && recent->file == frame->file &&
        recent->start_line == frame->start_line)
        return recent->id;
    struct pprof_function function = {profile_string(profile, frame->name),
                                      .start_line = frame->start_line};
    function.system_name = frame->system_name == frame->name
                               ? function.name
                               : profile_string(profile, frame->system_name);
    function.file = profile_string(profile, frame->file);
    *recent = (struct recent_function){frame->system_name, frame->file, frame->start_line,
                                       profile_intern_function(profile, function)};
    return recent->id;
}

static void set_lines(struct profile *profile, struct pprof_location *location,
                      const struct address_lookup *lookup, struct recent_function *recents)
{
    struct pprof_line lines[LIMIT_INLINE_DEPTH + 1];
    struct pprof_mapping *mapping = profile_mapping(profile, location->mapping);
    for (uint32_t i = 0; i < lookup->frame_count; i++) {
        const struct source_frame *frame = &lookup->frames[i];
        lines[i] =
            (struct pprof_line){function_of(profile, frame, recents), frame->line, frame->column};
        mapping->has_filenames |= *frame->file != '\0';
        mapping->has_line_numbers |= frame->line != 0;
    }
    mapping->has_functions = true;
    profile_set_lines(profile, location, lines, lookup->frame_count);
}

/* Once every name of a binary is replaced, its mappings' old flags tell nothing. */
static void clear_stale_flags(struct profile *profile, const struct naming_job *job)
{
    size_t kept = 0;
    vec_each (id, &job->row->binary->locations)
        kept += profile_location_is_named(profile, profile_location(profile, *id));
    if (kept)
        vec_each (placed, &job->locations)
            kept -= answer_for(job, placed) &&
                    profile_location_is_named(profile, profile_location(profile, placed->id));
    vec_each (placed, &job->locations) {
        struct pprof_mapping *mapping =
            profile_mapping(profile, profile_location(profile, placed->id)->mapping);
        if (!kept && answer_for(job, placed))
            mapping->has_filenames = mapping->has_line_numbers = mapping->has_inline_frames = false;
    }
}

static void enter_results(struct profile *profile, const struct naming_job *job)
{
    clear_stale_flags(profile, job);
    AUTO_FREE struct recent_function *recents = xcalloc(RECENT_FUNCTIONS, sizeof *recents);
    vec_each (placed, &job->locations) {
        const struct address_lookup *lookup = answer_for(job, placed);
        if (!lookup)
            continue;
        struct pprof_location *location = profile_location(profile, placed->id);
        set_lines(profile, location, lookup, recents);
        struct pprof_mapping *mapping = profile_mapping(profile, location->mapping);
        mapping->has_inline_frames |= job->row->reading.has_inlines && mapping->has_line_numbers;
    }
}

static void enter_bounds(struct profile *profile, const struct naming_job *job)
{
    const struct profile_binary *binary = job->row->binary;
    bool is_named = true;
    vec_each (id, &binary->locations)
        is_named &= profile_location_is_named(profile, profile_location(profile, *id));
    if (is_named)
        profile_drop_function_bounds(profile, binary->id, binary->path);
    else
        profile_add_function_bounds(profile, binary->id, binary->path, &job->unnamed);
}

static void run_batch(struct profile *profile, struct batch *batch, unsigned jobs_at_once)
{
    jobs_at_once = (unsigned)MAX_OF(MIN_OF(jobs_at_once, batch->jobs.count), 1);
    batch->threads_per_job = MAX_OF(batch->options->jobs / jobs_at_once, 1);
    parallel_for(jobs_at_once, batch->jobs.count, run_job, batch);
    vec_each (job, &batch->jobs) {
        enter_results(profile, job);
        enter_bounds(profile, job);
        job_deinit(job);
    }
    vec_free(&batch->jobs);
}

static size_t count_needy(const struct batch *batch, const struct profile_binary *binary)
{
    size_t count = 0;
    vec_each (id, &binary->locations)
        count += is_worth_a_look(batch, *id);
    return count;
}

/* As pprof does, takes a profile with no mappings at all to be of the one binary that was given. */
static void make_up_mapping(struct profile *profile, const struct symbolize_options *options)
{
    mapping_id made_up = 0;
    for (location_id id = 1; id <= profile->locations.count; id++) {
        struct pprof_location *location = profile_location(profile, id);
        if (!location->address || !needs_name(profile, options, id))
            continue;
        if (!made_up)
            made_up = profile_add_mapping(profile, (struct pprof_mapping){0});
        location->mapping = made_up;
    }
}

/* A JIT may list mangled names, and convert keeps what it lists. */
static void demangle_generated(struct profile *profile, const struct profile_binary *binary,
                               enum demangle_mode mode)
{
    vec_each (id, &binary->locations) {
        const struct pprof_location *location = profile_location(profile, *id);
        struct pprof_function *function =
            location->line_count ? profile_function(profile, location->lines[0].function) : NULL;
        if (!function || function->name != function->system_name)
            continue;
        AUTO_FREE char *name = demangle(profile_text(profile, function->name), mode);
        if (name && *name) {
            function->name = profile_string(profile, name);
            profile_forget_indexes(profile);
        }
    }
}

struct naming_account symbolize(struct profile *profile, const struct symbolize_options *options)
{
    if (!profile->mappings.count && finder_has_sole_file(options->finder))
        make_up_mapping(profile, options);
    struct naming_account account = {.binaries = profile_binaries_of(profile)};
    vec_each (binary, &account.binaries.list)
        vec_push(&account.rows, (struct binary_account){.binary = binary});

    atomic_size_t finished = 0;
    struct batch large = {profile, options, .finished = &finished,
                          .has_carried_names = carried_are_in(profile)};
    struct batch small = large;
    vec_each (row, &account.rows) {
        if (row->binary->first_mapping && row->binary->kind == CODE_ANONYMOUS)
            demangle_generated(profile, row->binary, options->demangle);
        const size_t count = count_needy(&large, row->binary);
        row->was_sought = count && binary_is_findable(row->binary);
        job_list *jobs = count >= LOCATIONS_OF_LARGE_JOB ? &large.jobs : &small.jobs;
        if (row->was_sought)
            vec_push(jobs, (struct naming_job){.row = row});
    }
    large.total = small.total = large.jobs.count + small.jobs.count;
    run_batch(profile, &large, 1);
    run_batch(profile, &small, options->jobs);
    if (large.has_carried_names)
        carried_demangle(profile, options->demangle);
    vec_each (row, &account.rows)
        cached_kallsyms_name(profile, options->finder, row);
    if (options->force || large.has_carried_names)
        profile_drop_unused_functions(profile);
    account_settle(&account, profile);
    return account;
}
