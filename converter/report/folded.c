#include "converter/report/folded.h"

#include <inttypes.h>

#include "converter/report/graph.h"
#include "lib/base/text.h"

/* The frames' names as they are written, each once, in order. */
struct vocabulary {
    struct string_pool pool;
    VEC(struct pooled_string) words;
    uint32_t *word_of_frame;
};

static void vocabulary_deinit(struct vocabulary *vocabulary)
{
    pool_deinit(&vocabulary->pool);
    vec_free(&vocabulary->words);
    free(vocabulary->word_of_frame);
}

/*
 * The format has no escapes. A semicolon ends a frame, a number after a space at the end is read
 * as a second weight, and a line that starts with "# " is a comment.
 */
static char *folded_name(const char *name)
{
    char *text = text_printable(name);
    for (char *semicolon = strchr(text, ';'); semicolon; semicolon = strchr(semicolon, ';'))
        *semicolon = ':';
    for (size_t end = strlen(text); end && strchr("0123456789. ", text[end - 1]); end--)
        if (text[end - 1] == ' ')
            text[end - 1] = '_';
    if (text[0] == ' ' || text_starts_with(text, "# ") || text_equals(text, "#"))
        text[0] = '_';
    return text;
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(((const struct pooled_string *)a)->text, ((const struct pooled_string *)b)->text);
}

static void vocabulary_build(struct vocabulary *vocabulary, const struct code_index *code)
{
    struct string_pool *pool = &vocabulary->pool;
    AUTO_FREE string_id *of_function = xcalloc(code->functions.count, sizeof *of_function);
    for (code_function_id id = 0; id < code->functions.count; id++) {
        AUTO_FREE char *name = folded_name(code_text(code, code->functions.items[id].name));
        of_function[id] = pool_intern(pool, name);
    }
    vec_append(&vocabulary->words, pool->strings.items, pool->strings.count);
    vec_sort(&vocabulary->words, compare_words);
    AUTO_FREE uint32_t *ranks = xcalloc(pool_count(pool), sizeof *ranks);
    for (uint32_t rank = 0; rank < vocabulary->words.count; rank++)
        ranks[pool_intern(pool, vocabulary->words.items[rank].text)] = rank;
    vocabulary->word_of_frame = xcalloc(code->frames.count, sizeof *vocabulary->word_of_frame);
    for (code_frame_id id = 0; id < code->frames.count; id++)
        vocabulary->word_of_frame[id] = ranks[of_function[code->frames.items[id].function]];
}

struct error *folded_write(const struct profile_view *view, const struct table_options *options,
                           struct output *output)
{
    (void)options;
    TRY(view_require_positive(view, "folded stacks"));
    SCOPED(vocabulary_deinit) struct vocabulary vocabulary = {0};
    vocabulary_build(&vocabulary, view->code);
    SCOPED(graph_deinit)
    struct call_graph graph = graph_of_steps(view, vocabulary.word_of_frame, false);
    vec_each (stack, &graph.stacks.paths) {
        for (uint32_t i = 0; i < stack->length; i++) {
            const struct pooled_string word = vocabulary.words.items[stack->steps[i]];
            if (i)
                output_write(output, ";", 1);
            output_write(output, word.text, word.length);
        }
        output_printf(output, " %" PRId64 "\n", stack->weight);
    }
    return NULL;
}
