#include "converter/pprof/builder.h"

#include "converter/pprof/locations.h"
#include "converter/pprof/sample_types.h"
#include "lib/base/limits.h"
#include "lib/profile/moments.h"

_Static_assert(LIMIT_EVENTS <= UINT16_MAX, "an event's index is kept in 16 bits");

struct pprof_builder {
    struct pprof_options options;
    struct profile *profile;
    struct labeller labeller;
    struct stack_tally tally;
};

struct pprof_builder *pprof_builder_create(struct pprof_options options, unsigned jobs)
{
    struct profile *profile = profile_create();
    const struct pprof_builder builder = {
        options, profile, {profile, options.labels}, {.may_use_thread = jobs > 1}};
    return xmemdup(&builder, sizeof builder);
}

void pprof_builder_destroy(struct pprof_builder *builder)
{
    tally_deinit(&builder->tally);
    labeller_deinit(&builder->labeller);
    profile_destroy(builder->profile);
    free(builder);
}

static void add(struct pprof_builder *builder, const struct stream_sample *sample)
{
    struct tally_entry entry = {(uint16_t)sample->event->index,
                                labels_of(&builder->labeller, sample), sample->count,
                                sample->weight};
    if (!builder->options.spool || spool_add(builder->options.spool, sample, &entry))
        tally_add(&builder->tally, entry, sample->frames, sample->depth);
}

/* A long wait belongs to every moment that it spans. */
static void add_in_pieces(struct pprof_builder *builder, const struct stream_sample *wait)
{
    struct stream_sample piece = *wait;
    const uint64_t first = MIN_OF(wait->first_time, wait->time);
    const uint64_t end = end_of_range(wait->time, wait->weight), grain = moment_grain(end - first);
    for (uint64_t counted = 0; piece.time < end; piece.time += piece.weight) {
        piece.weight = MIN_OF(grain - (piece.time - first) % grain, end - piece.time);
        const double done = (double)(piece.time + piece.weight - wait->time) / (double)wait->weight;
        piece.count = (done < 1 ? (uint64_t)(done * (double)wait->count) : wait->count) - counted;
        counted += piece.count;
        add(builder, &piece);
    }
}

static void take(void *context, const struct stream_sample *sample)
{
    struct pprof_builder *builder = context;
    if (sample->event->wait_form && builder->options.labels & LABEL_MOMENT && sample->task &&
        !sample->is_sum && sample->weight)
        add_in_pieces(builder, sample);
    else
        add(builder, sample);
}

static uint64_t memory(const void *context)
{
    const struct pprof_builder *builder = context;
    const struct profile *profile = builder->profile;
    const uint64_t per_label_set = sizeof(struct label_set) + 3 * sizeof(struct table_slot);
    return (uint64_t)profile->arena.total_bytes + profile->strings.arena.total_bytes +
           builder->tally.bytes_in_use + per_label_set * profile->label_sets.count;
}

struct sample_consumer pprof_builder_consumer(struct pprof_builder *builder)
{
    return (struct sample_consumer){take, memory, builder};
}

static void set_times(const struct recording_facts *facts, const struct replay_account *account,
                      struct profile *profile)
{
    const uint64_t first = account->first_time;
    profile->duration_nanos = (int64_t)MIN_OF(account->last_time - first, INT64_MAX);
    /* A lone sample stands for one period. */
    if (first && !profile->duration_nanos &&
        text_equals(profile_text(profile, profile->period_type.unit), "nanoseconds"))
        profile->duration_nanos = profile->period;
    profile->time_nanos = (int64_t)facts_date_of(facts, first);
}

static void add_comments(const struct recording_facts *facts, const struct replay_account *account,
                         struct profile *profile)
{
    profile_add_comment(profile, COMMENT_PERF_VERSION, facts->perf_version);
    profile_add_comment(profile, COMMENT_SIMPLEPERF_VERSION, facts->simpleperf.version);
    if (facts->simpleperf.names.files.count)
        profile_add_comment(profile, COMMENT_CARRIED_NAMES, "simpleperf");
    profile_add_comment(profile, COMMENT_PERF_COMMAND, facts->command);
    profile_add_comment(profile, COMMENT_ARCHITECTURE, account->architecture);
    profile_add_comment(profile, COMMENT_KERNEL_RELEASE, facts->kernel_release);
}

struct error *pprof_builder_finish(struct pprof_builder *builder, struct sample_stream *stream,
                                   const struct replay_account *account, struct profile **profile)
{
    struct profile *made = builder->profile;
    SCOPED(tallied_stacks_deinit) struct tallied_stacks stacks = tally_finish(&builder->tally);
    TRY(sample_types_choose(made, account, &builder->options, &stacks));
    set_times(sample_stream_facts(stream), account, made);
    add_comments(sample_stream_facts(stream), account, made);
    AUTO_FREE location_id *locations = locations_add(made, stream, &stacks);
    if (builder->options.spool)
        spool_finish(builder->options.spool, TAKE(locations));
    vec_move(&made->samples, &stacks.samples);
    vec_move(&made->values, &stacks.values);
    arena_adopt(&made->arena, &stacks.arena);
    sample_stream_name_kernel(stream, made);
    *profile = TAKE(builder->profile);
    return NULL;
}
