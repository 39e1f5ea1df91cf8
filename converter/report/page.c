/* page/model.js describes the data that this writes. */
#include "converter/report/page.h"

#include <inttypes.h>

#include "converter/report/page_files.h"
#include "converter/report/paths.h"

#define LONGEST_TASK_NAME 200
#define DIGIT_BITS 5
#define DIGIT_BASE (1U << DIGIT_BITS)

/* A process and one of its threads, as the page's menus name them. */
struct task {
    string_id process, thread;
};

struct page_data {
    const struct html_page *page;
    const struct code_index *code;
    struct string_pool task_names;
    VEC(struct task) tasks;
    struct table task_index;
    struct path_set stacks; /* Frames from the root, and then the task. */
};

static void page_data_deinit(struct page_data *data)
{
    pool_deinit(&data->task_names);
    vec_free(&data->tasks);
    table_deinit(&data->task_index);
    path_set_deinit(&data->stacks);
}

/* Such as "nginx (412)". Two runs' numbers have nothing in common, so a comparison has none. */
static string_id task_name(struct page_data *data, const struct profile *profile,
                           struct label_set labels, const char *name_key, const char *number_key)
{
    const char *name = "";
    const struct pprof_label *number = NULL;
    for (uint32_t i = 0; i < labels.count; i++) {
        const char *key = profile_text(profile, labels.labels[i].key);
        if (text_equals(key, name_key))
            name = profile_text(profile, labels.labels[i].text);
        if (text_equals(key, number_key) && !labels.labels[i].text && !data->page->base)
            number = &labels.labels[i];
    }
    AUTO_FREE char *text = number ? xasprintf("%.*s%s(%" PRId64 ")", LONGEST_TASK_NAME, name,
                                              *name ? " " : "", number->number)
                                  : xstrndup(name, LONGEST_TASK_NAME);
    return pool_intern(&data->task_names, text);
}

static uint32_t intern_task(struct page_data *data, const struct profile *profile, label_set_id id)
{
    const struct label_set labels = profile_labels(profile, id);
    struct task task;
    task.process = task_name(data, profile, labels, "comm", "pid");
    task.thread = task_name(data, profile, labels, "thread", "tid");
    const uint32_t hash = hash_pair(task.process, task.thread);
    table_each_match (i, &data->task_index, hash)
        if (data->tasks.items[i].process == task.process &&
            data->tasks.items[i].thread == task.thread)
            return i;
    table_add(&data->task_index, hash, data->tasks.count);
    vec_push(&data->tasks, task);
    return (uint32_t)data->tasks.count - 1;
}

static void collect(struct page_data *data, const struct profile_view *view, size_t side)
{
    const struct profile *profile = view->profile;
    AUTO_FREE uint32_t *task_of_labels = xcalloc(profile->label_sets.count + 1, sizeof(uint32_t));
    for (label_set_id id = 0; id <= profile->label_sets.count; id++)
        task_of_labels[id] = intern_task(data, profile, id);
    AUTO_VEC code_frame_list frames = {0};
    AUTO_VEC code_frame_list steps = {0};
    vec_each (sample, &profile->samples) {
        view_frames(view, sample, &frames);
        const bool is_lost = code_function_at(data->code, frames.items[0])->kind == FUNCTION_LOST;
        if (!view_weight(view, sample) || (is_lost && data->page->base))
            continue;
        vec_reserve(&steps, frames.count + 1);
        for (size_t i = 0; i < frames.count; i++)
            steps.items[i] = frames.items[frames.count - 1 - i];
        steps.items[frames.count] = task_of_labels[sample->labels];
        path_set_add(&data->stacks, steps.items, frames.count + 1, side, view_weight(view, sample));
    }
}

/* Printable, and with a numbered escape for whatever could start markup or end a string. */
static void write_escaped(struct output *output, const char *text, bool is_in_json)
{
    AUTO_FREE char *shown = text_printable(text);
    for (const char *rest = shown; *rest;) {
        const size_t plain = strcspn(rest, "<>&\"\\");
        output_write(output, rest, plain);
        rest += plain;
        if (*rest)
            output_printf(output, is_in_json ? "\\u%04x" : "&#x%x;", (unsigned)*rest++);
    }
}

static void write_string(struct output *output, const char *before, const char *text)
{
    output_printf(output, "%s\"", before);
    write_escaped(output, text, true);
    output_print(output, "\"");
}

static void write_pool(struct output *output, const char *key, const struct string_pool *pool)
{
    output_printf(output, ",\n\"%s\":[", key);
    for (string_id id = 0; id < pool_count(pool); id++)
        write_string(output, id ? "," : "", pool_text(pool, id));
    output_print(output, "]");
}

static void write_number(struct output *output, uint64_t number)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    char text[64 / DIGIT_BITS + 1];
    size_t length = 0;
    for (; number >= DIGIT_BASE; number >>= DIGIT_BITS)
        text[length++] = digits[DIGIT_BASE + number % DIGIT_BASE];
    text[length++] = digits[number];
    output_write(output, text, length);
}

static void write_code(const struct page_data *data, struct output *output)
{
    const struct code_index *code = data->code;
    const bool *has_changed = data->page->has_changed;
    write_pool(output, "strings", &code->strings);
    output_print(output, ",\n\"functions\":\"");
    for (code_function_id id = 0; id < code->functions.count; id++) {
        const struct code_function *function = &code->functions.items[id];
        write_number(output, function->name);
        write_number(output, function->binary);
        write_number(output, function->kind);
        write_number(output, function->is_in_kernel);
        write_number(output, !has_changed || has_changed[id]);
    }
    output_print(output, "\",\n\"frames\":\"");
    vec_each (frame, &code->frames) {
        write_number(output, frame->function);
        write_number(output, frame->file);
        write_number(output, (uint64_t)MAX_OF(frame->line, 0));
        write_number(output, frame->is_inlined);
    }
    output_print(output, "\"");
}

static void write_stacks(const struct page_data *data, struct output *output)
{
    uint64_t step_count = 0;
    output_print(output, ",\n\"stacks\":\"");
    vec_each (stack, &data->stacks.paths) {
        const size_t common =
            stack == data->stacks.paths.items ? 0 : path_common_length(stack - 1, stack);
        write_number(output, common);
        write_number(output, stack->length - common);
        for (size_t i = common; i < stack->length; i++)
            write_number(output, stack->steps[i]);
        write_number(output, (uint64_t)stack->weights[0]);
        if (data->page->base)
            write_number(output, (uint64_t)stack->weights[1]);
        step_count += stack->length;
    }
    output_printf(output, "\",\n\"stackCount\":%zu,\"stepCount\":%" PRIu64,
                  data->stacks.paths.count, step_count);
}

static void write_data(const struct page_data *data, struct output *output)
{
    const struct html_page *page = data->page;
    output_printf(output, "{\"isDiff\":%s,\"knowsNoise\":%s", page->base ? "true" : "false",
                  page->has_changed ? "true" : "false");
    write_string(output, ",\"unit\":", page->view->measure.unit);
    write_pool(output, "taskNames", &data->task_names);
    output_print(output, ",\n\"tasks\":\"");
    vec_each (task, &data->tasks) {
        write_number(output, task->process);
        write_number(output, task->thread);
    }
    output_print(output, "\"");
    write_code(data, output);
    write_stacks(data, output);
    output_print(output, "}");
}

static void write_element(struct output *output, const char *tag, const char *text)
{
    output_printf(output, "<%s>", tag);
    write_escaped(output, text, false);
    output_printf(output, "</%s>\n", tag);
}

void page_write(const struct html_page *page, struct output *output)
{
    SCOPED(page_data_deinit) struct page_data data = {.page = page, .code = page->view->code};
    collect(&data, page->view, 0);
    if (page->base)
        collect(&data, page->base, 1);
    path_set_sort(&data.stacks);

    output_print(output, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                         "<meta name=\"viewport\" content=\"width=device-width\">\n"
                         "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
                         "'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n");
    write_element(output, "title", page->title);
    output_printf(output, "<style>\n%s</style>\n</head>\n<body>\n<header>\n", page_style);
    write_element(output, "h1", page->title);
    vec_each (note, &page->notes)
        write_element(output, "p", *note);
    output_printf(output, "</header>\n%s<script id=\"data\" type=\"application/json\">", page_body);
    write_data(&data, output);
    output_printf(output, "</script>\n<script>\n%s</script>\n</body>\n</html>\n", page_script);
}

struct error *page_write_report(const struct profile_view *view,
                                const struct table_options *options, struct output *output)
{
    (void)options;
    TRY(view_require_positive(view, "a flame graph"));
    AUTO_FREE char *total = view_describe_total(view);
    AUTO_FREE char *quality = view_describe_quality(view);
    SCOPED(text_list_deinit) text_list notes = {0};
    vec_push(&notes, xasprintf("%s; %s", total, quality));
    page_write(&(struct html_page){.view = view, .title = view->name, .notes = notes}, output);
    return NULL;
}
