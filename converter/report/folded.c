#include "converter/report/folded.h"

#include <inttypes.h>

#include "converter/report/paths.h"
#include "lib/base/text.h"

/* The frames' names as they are written, each once, in order. */
struct vocabulary {
    struct string_pool pool;
    VEC(struct pooled_string) words;
    uint32_t *word_of_site;
};

static void vocabulary_deinit(struct vocabulary *vocabulary)
{
    pool_deinit(&vocabulary->pool);
    vec_free(&vocabulary->words);
    free(vocabulary->word_of_site);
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
    AUTO_FREE string_id *of_routine = xcalloc(code->routines.count, sizeof *of_routine);
    for (routine_id id = 0; id < code->routines.count; id++) {
        AUTO_FREE char *name = folded_name(code_text(code, code->routines.items[id].name));
        of_routine[id] = pool_intern(pool, name);
    }
    vec_append(&vocabulary->words, pool->strings.items, pool->strings.count);
    vec_sort(&vocabulary->words, compare_words);
    AUTO_FREE uint32_t *ranks = xcalloc(pool_count(pool), sizeof *ranks);
    for (uint32_t rank = 0; rank < vocabulary->words.count; rank++)
        ranks[pool_intern(pool, vocabulary->words.items[rank].text)] = rank;
    vocabulary->word_of_site = xcalloc(code->sites.count, sizeof *vocabulary->word_of_site);
    for (site_id id = 0; id < code->sites.count; id++)
        vocabulary->word_of_site[id] = ranks[of_routine[code->sites.items[id].routine]];
}

static void collect(const struct view *view, const uint32_t *word_of_site, struct path_set *stacks)
{
    AUTO_VEC site_list frames = {0};
    AUTO_VEC VEC(uint32_t) steps = {0};
    vec_each (sample, &view->profile->samples) {
        if (!view_weight(view, sample))
            continue;
        view_frames(view, sample, &frames);
        vec_reserve(&steps, frames.count);
        for (size_t i = 0; i < frames.count; i++)
            steps.items[i] = word_of_site[frames.items[frames.count - 1 - i]];
        path_set_add(stacks, steps.items, frames.count, 0, view_weight(view, sample));
    }
    path_set_sort(stacks);
}

struct error *folded_write(const struct view *view, struct output *output)
{
    TRY(view_require_positive(view, "folded stacks"));
    SCOPED(vocabulary_deinit) struct vocabulary vocabulary = {0};
    SCOPED(path_set_deinit) struct path_set stacks = {0};
    vocabulary_build(&vocabulary, view->code);
    collect(view, vocabulary.word_of_site, &stacks);
    vec_each (stack, &stacks.paths) {
        for (uint32_t i = 0; i < stack->length; i++) {
            const struct pooled_string word = vocabulary.words.items[stack->steps[i]];
            if (i)
                output_write(output, ";", 1);
            output_write(output, word.text, word.length);
        }
        output_printf(output, " %" PRId64 "\n", stack->weights[0]);
    }
    return NULL;
}
