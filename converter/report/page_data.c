#include "converter/report/page_data.h"

#include <inttypes.h>
#include <math.h>

#include "converter/report/page_samples.h"
#include "converter/report/page_text.h"
#include "lib/base/gzip.h"

#define PIECE_BYTES ((size_t)1 << 20)
/* Past this, the script's numbers are no longer whole. */
#define LARGEST_COUNT 0x1p53

static void put(byte_buffer *numbers, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        vec_push(numbers, (uint8_t)(number | 0x80));
    vec_push(numbers, (uint8_t)number);
}

static void put_tasks(const struct page_samples *all, byte_buffer *numbers)
{
    put(numbers, all->tasks.count);
    vec_each (task, &all->tasks)
        for (size_t i = 0; i < PAGE_LABEL_COUNT; i++)
            put(numbers, task->labels[i]);
}

static void put_code(const struct html_page *page, byte_buffer *numbers)
{
    const struct code_index *code = page->view->code;
    put(numbers, code->functions.count);
    for (code_function_id id = 0; id < code->functions.count; id++) {
        const struct code_function *function = &code->functions.items[id];
        const struct page_verdict verdict =
            page->base ? page->verdicts[id] : (struct page_verdict){0};
        put(numbers, function->name);
        put(numbers, function->binary);
        put(numbers, function->file);
        put(numbers, function->kind);
        put(numbers, function->is_in_kernel);
        put(numbers, verdict.is_self_significant);
        put(numbers, verdict.is_total_significant);
        put(numbers, verdict.fails_gate);
    }
    put(numbers, code->frames.count);
    vec_each (frame, &code->frames) {
        put(numbers, frame->function);
        put(numbers, frame->file);
        put(numbers, (uint64_t)MAX_OF(frame->line, 0));
        put(numbers, frame->is_inlined);
    }
}

static size_t shared_length(const struct path_set *stacks, const struct call_path *stack)
{
    return stack == stacks->paths.items ? 0 : path_common_length(stack - 1, stack);
}

static void put_stacks(const struct path_set *stacks, byte_buffer *numbers)
{
    uint64_t new_frames = 0;
    vec_each (stack, &stacks->paths)
        new_frames += stack->length - shared_length(stacks, stack);
    put(numbers, stacks->paths.count);
    put(numbers, new_frames);
    size_t previous_length = 0;
    vec_each (stack, &stacks->paths) {
        const size_t shared = shared_length(stacks, stack);
        put(numbers, previous_length - shared);
        put(numbers, stack->length - shared);
        for (size_t i = shared; i < stack->length; i++)
            put(numbers, stack->steps[i]);
        previous_length = stack->length;
    }
}

/* Samples that are written as one. */
struct sample_run {
    const struct page_sample *first, *end;
};
typedef VEC(struct sample_run) run_list;

/* A comparison's stay apart, since its noise depends on how heavy each one is. */
static void find_runs(const struct page_samples *all, bool is_diff, run_list *runs)
{
    vec_each (sample, &all->samples) {
        if (!is_diff && runs->count && page_sample_compare(sample - 1, sample) == 0)
            vec_last(runs)->end++;
        else
            vec_push(runs, (struct sample_run){sample, sample + 1});
    }
}

static void put_weights(const struct page_type *type, const run_list *runs, byte_buffer *numbers)
{
    vec_each (run, runs) {
        int64_t weight = 0;
        for (const struct page_sample *sample = run->first; sample < run->end; sample++)
            weight = value_add(weight, sample->values[type->measures[sample->side].column]);
        put(numbers, (uint64_t)weight);
    }
}

static void put_counts(const struct page_type *type, const run_list *runs, byte_buffer *numbers)
{
    vec_each (run, runs) {
        const double count = measure_count(&type->measures[run->first->side], run->first->values);
        put(numbers, (uint64_t)fmin(round(count), LARGEST_COUNT));
    }
}

/* Column by column, because like numbers compress better together. */
static void put_samples(const struct page_samples *all, bool is_diff, byte_buffer *numbers)
{
    AUTO_VEC run_list runs = {0};
    find_runs(all, is_diff, &runs);
    put(numbers, runs.count);
    vec_each (run, &runs)
        put(numbers, run->first->stack - (run == runs.items ? 0 : run[-1].first->stack));
    vec_each (run, &runs)
        put(numbers, run->first->task);
    vec_each (run, &runs)
        put(numbers, is_diff ? run->first->side : run->first->interval);
    vec_each (type, &all->types) {
        put_weights(type, &runs, numbers);
        if (is_diff)
            put_counts(type, &runs, numbers);
    }
}

static void write_base64(struct output *output, const byte_buffer *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t start = 0; start < bytes->count; start += 3) {
        const size_t size = MIN_OF(bytes->count - start, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < size; i++)
            bits |= (uint32_t)bytes->items[start + i] << (16 - 8 * i);
        const char text[] = {digits[bits >> 18], digits[bits >> 12 & 63], digits[bits >> 6 & 63],
                             digits[bits & 63]};
        output_write(output, text, size + 1);
    }
}

static void write_deflated(struct output *output, const byte_buffer *plain)
{
    static const uint8_t empty_last_block[] = {0x03, 0x00};
    AUTO_VEC byte_buffer deflated = {0};
    for (size_t start = 0; start < plain->count; start += PIECE_BYTES) {
        struct gzip_piece piece =
            gzip_piece_create(plain->items + start, MIN_OF(plain->count - start, PIECE_BYTES));
        vec_append(&deflated, piece.deflated.items, piece.deflated.count);
        vec_free(&piece.deflated);
    }
    vec_append(&deflated, empty_last_block, sizeof empty_last_block);
    write_base64(output, &deflated);
}

static void write_pool(struct output *output, const char *key, const struct string_pool *pool)
{
    output_printf(output, ",\n\"%s\":[\"\"", key);
    for (string_id id = 1; id < pool_count(pool); id++)
        page_write_string(output, ",", pool_text(pool, id));
    output_print(output, "]");
}

static void write_types(struct output *output, const struct page_samples *all)
{
    output_printf(output, ",\"chosenType\":%zu,\"types\":[", all->chosen_type);
    vec_each (type, &all->types) {
        const struct measure *own = &type->measures[SIDE_NEW], *base = &type->measures[SIDE_BASE];
        const bool has_counts =
            own->count_source != COUNTS_UNKNOWN && base->count_source != COUNTS_UNKNOWN;
        page_write_string(output,
                          type == all->types.items ? "{\"name\":" : ",{\"name\":", own->type);
        page_write_string(output, ",\"unit\":", own->unit);
        output_printf(output, ",\"knowsNoise\":%s}", has_counts ? "true" : "false");
    }
    output_print(output, "]");
}

void page_write_data(const struct html_page *page, struct output *output)
{
    SCOPED(page_samples_deinit) struct page_samples all = {0};
    page_samples_collect(&all, page);
    output_printf(output, "{\"isDiff\":%s", page->base ? "true" : "false");
    write_types(output, &all);
    output_printf(output, ",\"time\":{\"start\":%" PRIu64 ",\"step\":%" PRIu64 ",\"count\":%zu}",
                  all.time.start, all.time.step, all.time.count);
    write_pool(output, "labels", &all.label_texts);
    write_pool(output, "strings", &page->view->code->strings);

    AUTO_VEC byte_buffer numbers = {0};
    put_tasks(&all, &numbers);
    put_code(page, &numbers);
    put_stacks(&all.stacks, &numbers);
    put_samples(&all, page->base != NULL, &numbers);
    output_print(output, ",\n\"numbers\":\"");
    write_deflated(output, &numbers);
    output_print(output, "\"}");
}
