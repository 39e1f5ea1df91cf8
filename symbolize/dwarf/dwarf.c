#include "symbolize/dwarf/dwarf.h"

#include "lib/base/limits.h"
#include "lib/base/parallel.h"
#include "lib/elf/contents.h"
#include "symbolize/dwarf/lines.h"
#include "symbolize/dwarf/scopes.h"
#include "symbolize/dwarf/units.h"

/* libdw has no locks, so each thread has handles of its own. */
struct handles {
    struct dwarf_image main, supplement;
};

struct reading {
    const struct name_request *request;
    struct elf_file *file, *supplement;
    struct debug_sections sections, supplement_sections;
    struct split_source split;
    struct handles *handles; /* One for each job, opened on first use. */
    unit_list units;         /* Those that are hit. */
};

static Dwarf *handle_of(const struct reading *reading, unsigned worker)
{
    struct handles *handles = &reading->handles[worker];
    if (!handles->main.elf) {
        handles->main = debug_sections_open(&reading->sections);
        if (reading->supplement)
            handles->supplement = debug_sections_open(&reading->supplement_sections);
        if (handles->main.dwarf && handles->supplement.dwarf)
            dwarf_setalt(handles->main.dwarf, handles->supplement.dwarf);
    }
    return handles->main.dwarf;
}

/* gcc gives a static C++ function no linkage name, and its symbol has the qualified one. */
static struct source_frame outermost_function(const struct unit_address *target,
                                              const struct dwarf_scope *scope,
                                              struct frame_store *store)
{
    const struct elf_symbol *symbol = target->lookup->symbol;
    const bool is_mangled = symbol && text_starts_with(symbol->name, "_Z");
    if (scope && *scope->function.name && (scope->has_linkage_name || !is_mangled))
        return scope->function;
    struct source_frame frame = frame_store_function(store, symbol ? symbol->name : "");
    frame.start_line = scope ? scope->function.start_line : 0;
    return frame;
}

static void answer(const struct unit_address *target, struct line_table *lines,
                   struct frame_store *store)
{
    struct source_frame frames[LIMIT_INLINE_DEPTH + 1];
    size_t count = 0;
    struct source_position position = target->position;
    for (const struct dwarf_scope *scope = target->scope;; scope = scope->caller) {
        const bool is_outermost = !scope || !scope->caller;
        struct source_frame frame =
            is_outermost ? outermost_function(target, scope, store) : scope->function;
        if (position.is_known) {
            frame.file = line_table_path(lines, position.file, store);
            frame.line = position.line;
            frame.column = position.column;
        }
        if (*frame.name)
            frames[count++] = frame;
        if (is_outermost)
            break;
        position = scope->call;
    }
    if (count)
        frame_store_answer(store, target->lookup, frames, count);
}

static void read_unit(void *context, size_t index, unsigned worker)
{
    const struct reading *reading = context;
    struct dwarf_unit *unit = &reading->units.items[index];
    Dwarf_Die entry;
    unit->is_damaged = !dwarf_offdie(handle_of(reading, worker), unit->offset, &entry);
    if (unit->is_damaged)
        return;
    SCOPED(split_unit_deinit) struct split_unit split = {0};
    const bool is_split = unit->skeleton.name &&
                          split_unit_open(&reading->split, &unit->skeleton, &unit->log, &split);
    unit->lacks_split = unit->skeleton.name && !is_split;

    struct frame_store *store = &reading->request->stores[worker];
    SCOPED(arena_deinit) struct arena scopes = {0};
    const struct scope_search search = {reading->file,  reading->sections.bytes[DEBUG_INFO],
                                        &unit->targets, is_split ? unit->skeleton.base_address : 0,
                                        store,          &scopes};
    SCOPED(line_table_deinit) struct line_table lines = {0};
    unit->is_damaged = !scopes_find(&search, is_split ? &split.entry : &entry) ||
                       !line_table_read(&reading->sections, &entry, &lines) ||
                       !line_table_locate(&lines, reading->file, &unit->targets);
    /* What a damaged unit said before the damage came to light cannot be trusted either. */
    for (size_t i = 0; i < unit->targets.count && !unit->is_damaged; i++)
        answer(&unit->targets.items[i], &lines, store);
}

/* The name of the dwz file if one is needed and cannot be found, or NULL. */
static const char *open_supplement(struct reading *reading)
{
    const struct name_request *request = reading->request;
    const char *path = NULL;
    AUTO_FREE char *id = elf_file_supplement(reading->file, &path);
    if (!id)
        return NULL;
    reading->supplement = finder_find_supplement(request->finder, reading->file, request->log);
    if (!reading->supplement)
        return path;
    reading->supplement_sections = debug_sections_of(reading->supplement, "", request->jobs);
    /* libdw refuses a file that has strings alone, which is what dwz makes of unlike binaries. */
    struct cursor *bytes = reading->supplement_sections.bytes;
    if (!bytes[DEBUG_INFO].left)
        bytes[DEBUG_LINE] = bytes[DEBUG_STR];
    return NULL;
}

static void open_package(struct reading *reading)
{
    const struct name_request *request = reading->request;
    reading->split = (struct split_source){request->finder, request->files, &reading->sections};
    AUTO_VEC VEC(struct skeleton_unit) skeletons = {0};
    vec_each (unit, &reading->units)
        if (unit->skeleton.name)
            vec_push(&skeletons, unit->skeleton);
    split_source_find_package(&reading->split, skeletons.items, skeletons.count, request->log);
}

static void reading_deinit(struct reading *reading)
{
    for (unsigned i = 0; i < reading->request->jobs; i++) {
        dwarf_image_deinit(&reading->handles[i].main);
        dwarf_image_deinit(&reading->handles[i].supplement);
    }
    free(reading->handles);
    unit_list_deinit(&reading->units);
    split_source_deinit(&reading->split);
    elf_file_close(reading->supplement);
}

struct dwarf_outcome dwarf_name(const struct name_request *request)
{
    SCOPED(reading_deinit)
    struct reading reading = {.request = request,
                              .file = request->files->debug,
                              .handles = xcalloc(request->jobs, sizeof(struct handles))};
    reading.sections = debug_sections_of(reading.file, "", request->jobs);
    const char *missing = open_supplement(&reading);
    bool is_damaged =
        !units_assign(handle_of(&reading, 0), reading.file, request->lookups, &reading.units);
    open_package(&reading);
    parallel_for(request->jobs, reading.units.count, read_unit, &reading);
    vec_each (unit, &reading.units) {
        is_damaged |= unit->is_damaged;
        if (unit->lacks_split && !missing)
            missing = unit->skeleton.name;
        vec_append(&request->log->attempts, unit->log.attempts.items, unit->log.attempts.count);
        unit->log.attempts.count = 0;
    }
    return (struct dwarf_outcome){is_damaged, missing ? xstrdup(missing) : NULL};
}
