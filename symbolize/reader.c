#include "symbolize/reader.h"

#include "lib/base/limits.h"
#include "lib/base/parallel.h"
#include "lib/finder/merit.h"
#include "lib/golang/pclntab.h"
#include "symbolize/dwarf/dwarf.h"

#define LOOKUPS_PER_TASK 2048

struct go_naming {
    const struct name_request *request;
    const struct go_pclntab *tables;
};

static void name_go_lookup(const struct go_pclntab *tables, struct go_memo *memo,
                           struct address_lookup *lookup, struct frame_store *store)
{
    struct go_position positions[LIMIT_INLINE_DEPTH];
    struct source_frame frames[LIMIT_INLINE_DEPTH];
    const size_t count =
        go_pclntab_positions(tables, memo, lookup->address, positions, LIMIT_INLINE_DEPTH);
    for (size_t i = 0; i < count; i++) {
        frames[i] = frame_store_function(store, positions[i].function);
        frames[i].file = frame_store_text(store, positions[i].file);
        frames[i].line = positions[i].line;
        frames[i].start_line = positions[i].start_line;
    }
    if (count)
        frame_store_answer(store, lookup, frames, count);
}

static void name_go_batch(void *context, size_t index, unsigned worker)
{
    const struct go_naming *naming = context;
    const struct address_lookups *lookups = naming->request->lookups;
    SCOPED(go_memo_deinit) struct go_memo memo = {0};
    const size_t end = MIN_OF((index + 1) * LOOKUPS_PER_TASK, lookups->count);
    for (size_t i = index * LOOKUPS_PER_TASK; i < end; i++)
        if (!lookups->items[i].frame_count)
            name_go_lookup(naming->tables, &memo, &lookups->items[i],
                           &naming->request->stores[worker]);
}

static void name_from_go_tables(const struct name_request *request, const struct go_pclntab *tables)
{
    struct go_naming naming = {request, tables};
    parallel_for(request->jobs, (request->lookups->count + LOOKUPS_PER_TASK - 1) / LOOKUPS_PER_TASK,
                 name_go_batch, &naming);
}

static void name_from_symbols(const struct name_request *request)
{
    vec_each (lookup, request->lookups) {
        if (!lookup->frame_count && lookup->symbol) {
            const struct source_frame frame =
                frame_store_function(request->stores, lookup->symbol->name);
            frame_store_answer(request->stores, lookup, &frame, 1);
        }
        lookup->symbol = NULL;
    }
}

static size_t count_unnamed(const struct address_lookups *lookups)
{
    size_t count = 0;
    vec_each (lookup, lookups)
        count += !lookup->frame_count;
    return count;
}

static void note_damage(struct reader_outcome *outcome, const struct elf_file *file,
                        const char *damage)
{
    if (damage && !outcome->damage) {
        outcome->damage = damage;
        outcome->damaged_file = xstrdup(elf_file_name(file));
    }
}

struct reader_outcome reader_name(const struct name_request *request)
{
    struct elf_file *code = request->files->code, *debug = request->files->debug;
    const bool has_dwarf = elf_file_name_source(debug) == NAMES_DWARF;
    AUTO(go_pclntab_destroy) struct go_pclntab *tables = go_pclntab_open(code);
    struct reader_outcome outcome = {.has_inlines =
                                         has_dwarf || (tables && go_pclntab_has_inlines(tables))};
    /* Complete tables say what DWARF does, with nothing to inflate. */
    if (tables && (!has_dwarf || go_pclntab_is_complete(tables)))
        name_from_go_tables(request, tables);
    if (count_unnamed(request->lookups) == 0)
        return outcome;

    AUTO(elf_symbols_destroy) struct elf_symbols *symbols = elf_symbols_create(code, debug);
    vec_each (lookup, request->lookups)
        lookup->symbol = elf_symbols_find(symbols, lookup->address);
    const struct dwarf_outcome dwarf = has_dwarf ? dwarf_name(request) : (struct dwarf_outcome){0};
    if (tables && has_dwarf)
        name_from_go_tables(request, tables);
    name_from_symbols(request);

    outcome.missing = dwarf.missing;
    outcome.has_inlines &= !dwarf.missing;
    note_damage(&outcome, debug, elf_file_damage(debug));
    note_damage(&outcome, debug, dwarf.is_damaged ? "its DWARF is damaged" : NULL);
    note_damage(&outcome, code, code ? elf_file_damage(code) : NULL);
    return outcome;
}

void reader_outcome_deinit(struct reader_outcome *outcome)
{
    free(outcome->damaged_file);
    free(outcome->missing);
    *outcome = (struct reader_outcome){0};
}
