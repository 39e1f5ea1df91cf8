#include "converter/report/page_samples.h"

#include <inttypes.h>

#define LONGEST_LABEL 200
#define MOST_TYPES 64
/* The time strip's bars should each have several samples, or it shows only their rhythm. */
#define SAMPLES_PER_INTERVAL 5
#define FEWEST_INTERVALS 20
#define MOST_INTERVALS 400

static const struct {
    const char *key;
    bool is_number;
} task_labels[PAGE_LABEL_COUNT] = {{"comm"}, {"pid", true}, {"thread"}, {"tid", true}, {"state"}};

static bool is_drawable(const struct profile *profile, const struct measure *measure)
{
    vec_each (sample, &profile->samples)
        if (profile_values(profile, sample)[measure->column] < 0)
            return false;
    return true;
}

static bool find_type(const struct html_page *page, size_t column, struct page_type *type)
{
    const struct profile *profile = page->view->profile;
    struct measure *own = &type->measures[SIDE_NEW], *base = &type->measures[SIDE_BASE];
    const char *name = profile_text(profile, profile->sample_types.items[column].type);
    AUTO(error_destroy) struct error *unnamed = measure_choose(profile, name, own);
    if (unnamed || own->column != column || !is_drawable(profile, own))
        return false;
    if (!page->base)
        return true;
    AUTO(error_destroy)
    struct error *unmatched = measure_match(page->base->profile, profile, own, base);
    return !unmatched && is_drawable(page->base->profile, base);
}

static void list_types(struct page_samples *all, const struct html_page *page)
{
    for (size_t column = 0; column < page->view->profile->sample_types.count; column++) {
        struct page_type type = {{page->view->measure, (page->base ?: page->view)->measure}};
        if (column == page->view->measure.column)
            all->chosen_type = all->types.count;
        else if (column >= MOST_TYPES || !find_type(page, column, &type))
            continue;
        vec_push(&all->types, type);
    }
}

static string_id label_text(struct page_samples *all, const struct profile *profile,
                            struct label_set set, size_t which)
{
    for (const struct pprof_label *label = set.labels; label < set.labels + set.count; label++) {
        if (!text_equals(profile_text(profile, label->key), task_labels[which].key))
            continue;
        AUTO_FREE char *text = task_labels[which].is_number && !label->text
                                   ? xasprintf("%" PRId64, label->number)
                                   : xstrndup(profile_text(profile, label->text), LONGEST_LABEL);
        return pool_intern(&all->label_texts, text);
    }
    return 0;
}

/* Two runs' numbers have nothing in common, so a comparison has none. */
static uint32_t intern_task(struct page_samples *all, const struct profile *profile,
                            label_set_id id, bool has_numbers)
{
    struct page_task task = {0};
    for (size_t i = 0; id && i < PAGE_LABEL_COUNT; i++)
        if (has_numbers || !task_labels[i].is_number)
            task.labels[i] = label_text(all, profile, profile_labels(profile, id), i);
    const uint32_t hash = hash_bytes(&task, sizeof task, 0);
    table_each_match (i, &all->task_index, hash)
        if (memcmp(&all->tasks.items[i], &task, sizeof task) == 0)
            return i;
    table_add(&all->task_index, hash, all->tasks.count);
    vec_push(&all->tasks, task);
    return (uint32_t)all->tasks.count - 1;
}

static uint32_t intern_stack(struct page_samples *all, code_frame_list *leaf_first)
{
    code_frame_id *frames = leaf_first->items;
    for (size_t low = 0, high = leaf_first->count - 1; low < high; low++, high--) {
        const code_frame_id inner = frames[low];
        frames[low] = frames[high];
        frames[high] = inner;
    }
    return path_set_add(&all->stacks, frames, leaf_first->count, 0);
}

static void add_side(struct page_samples *all, const struct html_page *page, enum page_side side)
{
    const struct profile_view *view = side == SIDE_BASE ? page->base : page->view;
    const struct profile *profile = view->profile;
    AUTO_FREE uint32_t *task_of_labels = xcalloc(profile->label_sets.count + 1, sizeof(uint32_t));
    for (label_set_id id = 0; id <= profile->label_sets.count; id++)
        task_of_labels[id] = intern_task(all, profile, id, !page->base);
    AUTO_VEC code_frame_list frames = {0};
    vec_each (sample, &profile->samples) {
        view_frames(view, sample, &frames);
        /* A comparison's shares are of what was not lost. */
        if (page->base && code_function_at(view->code, frames.items[0])->kind == FUNCTION_LOST)
            continue;
        vec_push(&all->samples,
                 (struct page_sample){intern_stack(all, &frames), task_of_labels[sample->labels],
                                      (uint32_t)time_axis_find(&all->time, sample->labels), side,
                                      profile_values(profile, sample)});
    }
}

int page_sample_compare(const void *first, const void *second)
{
    const struct page_sample *a = first, *b = second;
    if (a->stack != b->stack)
        return COMPARE(a->stack, b->stack);
    if (a->side != b->side)
        return COMPARE(a->side, b->side);
    return a->task != b->task ? COMPARE(a->task, b->task) : COMPARE(a->interval, b->interval);
}

static void sort(struct page_samples *all)
{
    path_set_sort(&all->stacks);
    AUTO_FREE uint32_t *positions = xcalloc(all->stacks.paths.count + 1, sizeof *positions);
    for (uint32_t i = 0; i < all->stacks.paths.count; i++)
        positions[all->stacks.paths.items[i].number] = i;
    vec_each (sample, &all->samples)
        sample->stack = positions[sample->stack];
    vec_sort(&all->samples, page_sample_compare);
}

static size_t intervals_for(const struct profile_view *view)
{
    const double count = MAX_OF(view->all.count, (double)view->profile->samples.count);
    return (size_t)MIN_OF(count / SAMPLES_PER_INTERVAL + FEWEST_INTERVALS, MOST_INTERVALS);
}

void page_samples_collect(struct page_samples *all, const struct html_page *page)
{
    list_types(all, page);
    if (!page->base)
        all->time = time_axis_of(page->view->profile, intervals_for(page->view));
    add_side(all, page, SIDE_NEW);
    if (page->base)
        add_side(all, page, SIDE_BASE);
    sort(all);
}

void page_samples_deinit(struct page_samples *all)
{
    vec_free(&all->types);
    time_axis_deinit(&all->time);
    pool_deinit(&all->label_texts);
    vec_free(&all->tasks);
    table_deinit(&all->task_index);
    path_set_deinit(&all->stacks);
    vec_free(&all->samples);
}
