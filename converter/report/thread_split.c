#include "converter/report/thread_split.h"

#include <inttypes.h>

#include "converter/report/wait_frames.h"
#include "lib/base/text.h"
#include "lib/profile/conventions.h"

static int compare_names(const void *first, const void *second)
{
    const struct split_row *a = first, *b = second;
    const int order = COMPARE(a->idle_count, b->idle_count);
    return order ? order : strcmp(a->time.name, b->time.name);
}

static int compare_times(const void *first, const void *second)
{
    const struct split_row *a = first, *b = second;
    if (!a->idle_count != !b->idle_count)
        return a->idle_count ? 1 : -1;
    if (a->time.wall != b->time.wall)
        return COMPARE(b->time.wall, a->time.wall);
    return a->time.tid != b->time.tid ? COMPARE(a->time.tid, b->time.tid) : compare_names(a, b);
}

static void group_idle(thread_split *split)
{
    vec_sort(split, compare_names);
    size_t kept = 0;
    vec_each (row, split) {
        struct split_row *last = kept ? &split->items[kept - 1] : NULL;
        if (!last || !last->idle_count || !text_equals(last->time.name, row->time.name)) {
            split->items[kept++] = *row;
            continue;
        }
        last->idle_count++;
        last->time.wall += row->time.wall;
        for (size_t kind = 0; kind < TIME_KIND_COUNT; kind++)
            last->time.nanos[kind] += row->time.nanos[kind];
    }
    split->count = kept;
}

thread_split thread_split_of(const struct profile_view *view, bool groups_idle)
{
    thread_split split = {0};
    if (!text_equals(view->measure.type, TYPE_WALL) &&
        !text_equals(view->measure.type, TYPE_OFF_CPU))
        return split;
    SCOPED(thread_times_deinit) struct thread_times threads = thread_times_of(view->profile);
    if (!threads.list.count)
        return split;
    AUTO_FREE double *idle = xcalloc(threads.list.count, sizeof *idle);
    vec_each (sample, &view->profile->samples) {
        const code_frame_id leaf =
            view->frames.items[view->first_frame[sample->depth ? sample->stack[0] : 0]];
        if (wait_frame_is_idle(code_text(view->code, code_function_at(view->code, leaf)->name)))
            idle[threads.of_labels[sample->labels]] += (double)view_weight(view, sample);
    }
    for (size_t i = 0; i < threads.list.count; i++)
        if (threads.list.items[i].wall > 0)
            vec_push(&split,
                     (struct split_row){threads.list.items[i],
                                        idle[i] >= IDLE_SHARE * threads.list.items[i].wall});
    if (groups_idle)
        group_idle(&split);
    vec_sort(&split, compare_times);
    return split;
}

size_t thread_split_lines(const thread_split *split, size_t limit)
{
    return split->count ? 2 + MIN_OF(split->count, limit) + (split->count > limit) : 0;
}

static int64_t whole_nanos(double nanos)
{
    return nanos < 0x1p63 && nanos > -0x1p63 ? (int64_t)nanos : INT64_MAX;
}

static char *describe_thread(const struct split_row *row)
{
    const char *name = *row->time.name ? row->time.name : "[unknown]";
    if (row->idle_count > 1)
        return xasprintf("%s (%zu idle threads)", name, row->idle_count);
    if (!row->time.tid)
        return xasprintf("%s%s", name, row->idle_count ? " (idle)" : "");
    return xasprintf("%s (%" PRId64 "%s)", name, row->time.tid, row->idle_count ? ", idle" : "");
}

void thread_split_write(const thread_split *split, size_t limit, const struct profile_view *view,
                        const struct screen *screen, struct output *output)
{
    static const char *const headings[TIME_KIND_COUNT] = {"Running", "Sleeping", "I/O", "Runnable",
                                                          "Waiting"};
    bool is_shown[TIME_KIND_COUNT] = {[TIME_RUNNING] = true};
    vec_each (row, split)
        for (size_t kind = 0; kind < TIME_KIND_COUNT; kind++)
            is_shown[kind] |= row->time.nanos[kind] > 0;
    const size_t shown = MIN_OF(split->count, limit);
    output_print(output, shown ? "\n" : "");
    for (size_t i = 0; shown && i <= shown; i++) {
        const struct split_row *row = i ? &split->items[i - 1] : NULL;
        AUTO_VEC byte_buffer line = {0};
        buffer_printf(&line, "%9s  ",
                      row ? measure_amount(&view->measure, whole_nanos(row->time.wall)).text
                          : "Wall");
        for (size_t kind = 0; kind < TIME_KIND_COUNT; kind++) {
            if (is_shown[kind] && row)
                buffer_printf(&line, "%7.1f%%  ",
                              percent_of(row->time.nanos[kind], row->time.wall));
            else if (is_shown[kind])
                buffer_printf(&line, "%8s  ", headings[kind]);
        }
        AUTO_FREE char *name = row ? describe_thread(row) : xstrdup("Thread");
        screen_row(screen, output,
                   !row              ? TONE_HEADING
                   : row->idle_count ? TONE_FAINT
                                     : TONE_PLAIN,
                   buffer_text(&line), name);
    }
    if (shown < split->count)
        screen_paragraph(screen, output, "and %zu more; --limit 0 shows all", split->count - shown);
}

json_t *thread_split_json(const thread_split *split)
{
    static const char *const keys[TIME_KIND_COUNT] = {STATE_RUNNING, STATE_SLEEPING, STATE_IO,
                                                      STATE_RUNNABLE, "other_waits"};
    json_t *threads = json_array();
    vec_each (row, split) {
        json_t *thread = json_object();
        json_object_set_new(thread, "name", json_text(row->time.name));
        json_object_set_new(thread, "pid",
                            row->time.pid ? json_integer(row->time.pid) : json_null());
        json_object_set_new(thread, "tid",
                            row->time.tid ? json_integer(row->time.tid) : json_null());
        json_object_set_new(thread, "idle", json_boolean(row->idle_count));
        json_object_set_new(thread, TYPE_WALL, json_integer(whole_nanos(row->time.wall)));
        for (size_t kind = 0; kind < TIME_KIND_COUNT; kind++)
            json_object_set_new(thread, keys[kind],
                                json_integer(whole_nanos(row->time.nanos[kind])));
        json_array_append_new(threads, thread);
    }
    return threads;
}
