#include "converter/report/rows.h"

#include <inttypes.h>
#include <math.h>

#include "converter/report/wait_frames.h"
#include "lib/base/text.h"

#define NO_ROW UINT32_MAX
#define IDLE_KEY 0.5

/* Row N is the group N. */
static uint32_t add_group(struct row_table *table, const char *name, const char *binary,
                          const char *file, struct code_function traits, code_frame_id frame)
{
    struct string_pool *strings = &table->groups.strings;
    traits.name = pool_intern(strings, name);
    traits.binary = pool_intern(strings, binary);
    traits.file = pool_intern(strings, file);
    const code_function_id id = code_intern_function(&table->groups, traits);
    if (id == table->rows.count)
        vec_push(&table->rows, (struct report_row){&table->groups, id, .frame = frame});
    return id;
}

/* `place` is that of the frame's location. */
static uint32_t group_of_frame(struct row_table *table, const struct code_index *code,
                               code_frame_id id, enum row_key key, const char *place)
{
    const struct code_frame *frame = &code->frames.items[id];
    const struct code_function function = *code_function_at(code, id);
    const char *name = code_text(code, function.name), *binary = code_text(code, function.binary);
    const char *file = code_text(code, frame->file);
    const struct code_function whole = {.is_in_kernel = function.is_in_kernel};
    const bool is_marker = function.kind == FUNCTION_LOST || function.kind == FUNCTION_TRUNCATED;
    if (is_marker)
        return add_group(table, name, "", "", function, id);
    if (key == BY_BINARY)
        return add_group(table, *binary ? binary : "[unknown]", binary, "", whole, id);
    if (key == BY_FILE)
        return add_group(table, *file ? file : "[no source file]", binary, file, whole, id);
    AUTO_FREE char *label = key == BY_ADDRESS && place && function.kind == FUNCTION_NAMED
                                ? xasprintf("%s %s", place, name)
                            : key == BY_LINE && frame->line
                                ? xasprintf("%s %s:%" PRId64, name, file, frame->line)
                                : xstrdup(name);
    return add_group(table, label, binary, file, function, id);
}

/* By position in the view's frames. An address is one row, under its innermost function. */
static uint32_t *group_frames(struct row_table *table, const struct profile_view *view,
                              enum row_key key)
{
    SCOPED(code_source_deinit) struct code_source source = {view->profile};
    uint32_t *groups = xcalloc(view->frames.count, sizeof *groups);
    for (location_id id = 0; id <= view->profile->locations.count; id++) {
        const struct pprof_location *location = profile_location(view->profile, id);
        AUTO_FREE char *place =
            key == BY_ADDRESS && location && (location->mapping || location->address)
                ? code_describe_place(&source, location, true)
                : NULL;
        for (uint32_t i = view->first_frame[id]; i < view->first_frame[id + 1]; i++)
            groups[i] = key == BY_ADDRESS && i > view->first_frame[id]
                            ? NO_ROW
                            : group_of_frame(table, view->code, view->frames.items[i], key, place);
    }
    return groups;
}

static void sum_by_frames(struct row_table *table, const struct profile_view *view,
                          enum row_key key)
{
    AUTO_FREE uint32_t *groups = group_frames(table, view, key);
    AUTO_FREE const struct pprof_sample **last_visits = xcalloc(table->rows.count, sizeof(void *));
    static const location_id no_stack = 0;
    vec_each (sample, &view->profile->samples) {
        if (!view_weight(view, sample))
            continue;
        const struct weight_sum sum = view_sum_of(view, sample);
        const location_id *stack = sample->depth ? sample->stack : &no_stack;
        weight_sum_add(&table->rows.items[groups[view->first_frame[stack[0]]]].sums.self, sum);
        for (uint32_t depth = 0; depth < MAX_OF(sample->depth, 1); depth++) {
            for (uint32_t i = view->first_frame[stack[depth]];
                 i < view->first_frame[stack[depth] + 1]; i++) {
                if (groups[i] == NO_ROW || last_visits[groups[i]] == sample)
                    continue;
                last_visits[groups[i]] = sample;
                weight_sum_add(&table->rows.items[groups[i]].sums.total, sum);
            }
        }
    }
}

/* Such as "nginx (412)". Without a thread's own number, its process tells namesakes apart. */
static char *describe_task(const struct profile *profile, label_set_id id, enum row_key key)
{
    const struct label_set set = profile_labels(profile, id);
    const char *name = "";
    const struct pprof_label *pid = NULL, *tid = NULL;
    for (const struct pprof_label *label = set.labels; set.count && label < set.labels + set.count;
         label++) {
        const char *label_key = profile_text(profile, label->key);
        if (text_equals(label_key, key == BY_PROCESS ? "comm" : "thread"))
            name = profile_text(profile, label->text);
        pid = text_equals(label_key, "pid") && !label->text ? label : pid;
        tid = text_equals(label_key, "tid") && !label->text && key == BY_THREAD ? label : tid;
    }
    if (!pid && !tid)
        return xstrdup(*name ? name : "[unknown]");
    return xasprintf("%s%s(%s%" PRId64 ")", name, *name ? " " : "",
                     key == BY_THREAD && !tid ? "in " : "", (tid ? tid : pid)->number);
}

static void sum_by_labels(struct row_table *table, const struct profile_view *view,
                          enum row_key key)
{
    const struct profile *profile = view->profile;
    AUTO_FREE uint32_t *groups = xcalloc(profile->label_sets.count + 1, sizeof *groups);
    for (label_set_id id = 0; id <= profile->label_sets.count; id++) {
        AUTO_FREE char *name = describe_task(profile, id, key);
        groups[id] = add_group(table, name, "", "", (struct code_function){0}, 0);
    }
    vec_each (sample, &profile->samples) {
        struct function_sums *sums = &table->rows.items[groups[sample->labels]].sums;
        if (view_weight(view, sample))
            weight_sum_add(&sums->self, view_sum_of(view, sample));
        sums->total = sums->self;
    }
}

static int compare_rows(const void *first, const void *second)
{
    const struct report_row *a = first, *b = second;
    if (a->first_key != b->first_key)
        return COMPARE(b->first_key, a->first_key);
    if (a->second_key != b->second_key)
        return COMPARE(b->second_key, a->second_key);
    return code_compare_functions(a->code, a->function, b->function);
}

void row_table_build(struct row_table *table, const struct profile_view *view, enum row_key key,
                     enum top_order order)
{
    if (key == BY_FUNCTION)
        for (code_function_id id = 0; id < view->functions.count; id++)
            vec_push(&table->rows, (struct report_row){view->code, id, view_sums(view, id)});
    else if (key == BY_PROCESS || key == BY_THREAD)
        sum_by_labels(table, view, key);
    else
        sum_by_frames(table, view, key);
    size_t kept = 0;
    vec_each (row, &table->rows) {
        const double self = fabs((double)row->sums.self.weight),
                     total = fabs((double)row->sums.total.weight);
        row->first_key = order == TOP_BY_SELF ? self : total;
        row->second_key = order == TOP_BY_SELF ? total : self;
        /* After every row that has any time of its own. */
        if (order == TOP_BY_SELF &&
            wait_frame_is_idle(code_text(row->code, row_function(row)->name)))
            row->first_key = IDLE_KEY;
        if (self > 0 || total > 0)
            table->rows.items[kept++] = *row;
    }
    table->rows.count = kept;
    vec_sort(&table->rows, compare_rows);
}

void row_table_deinit(struct row_table *table)
{
    vec_free(&table->rows);
    code_index_deinit(&table->groups);
}
