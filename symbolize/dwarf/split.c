/*
 * libdw would look for a .dwo file only where it was built, and 0.188 reads no package. So we find
 * the unit ourselves, and show it to libdw as a whole file, with its part of the binary's tables.
 */
#include "symbolize/dwarf/split.h"

#include <dwarf.h>

#include "lib/base/limits.h"
#include "symbolize/dwarf/unit.h"

/* A package index's columns. The last is DWARF 5's alone. */
#define COLUMN_INFO 1
#define COLUMN_ABBREV 3
#define COLUMN_STR_OFFSETS 6
#define COLUMN_RNGLISTS 8
#define GNU_INDEX_VERSION 2

static uint64_t either_number(Dwarf_Die *unit, unsigned standard_name, unsigned gnu_name)
{
    return die_number(unit, dwarf_hasattr(unit, standard_name) ? standard_name : gnu_name);
}

bool skeleton_read(Dwarf_Die *unit, struct skeleton_unit *skeleton)
{
    const char *name = die_text(unit, DW_AT_dwo_name);
    *skeleton = (struct skeleton_unit){.name = name ? name : die_text(unit, DW_AT_GNU_dwo_name)};
    if (!skeleton->name)
        return false;
    dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &skeleton->id, NULL, NULL);
    if (!skeleton->id)
        skeleton->id = die_number(unit, DW_AT_GNU_dwo_id);
    skeleton->directory = die_text(unit, DW_AT_comp_dir);
    skeleton->address_table = either_number(unit, DW_AT_addr_base, DW_AT_GNU_addr_base);
    skeleton->range_table = die_number(unit, DW_AT_GNU_ranges_base);
    Dwarf_Addr base;
    skeleton->base_address = dwarf_lowpc(unit, &base) == 0 ? base : 0;
    return true;
}

/* The index is a hash table with open addressing. Rows count from 1; 0 means absent. */
static uint32_t find_row(struct cursor ids, struct cursor rows, uint32_t slot_count, uint64_t id)
{
    const uint32_t mask = slot_count - 1, step = ((uint32_t)(id >> 32) & mask) | 1;
    uint32_t slot = (uint32_t)id & mask;
    for (uint32_t probes = 0; probes < slot_count; probes++, slot = (slot + step) & mask) {
        struct cursor slot_id = cursor_at(ids, (uint64_t)slot * 8);
        struct cursor slot_row = cursor_at(rows, (uint64_t)slot * 4);
        const uint32_t row = cursor_u32(&slot_row);
        if (!row || cursor_u64(&slot_id) == id)
            return row;
    }
    return 0;
}

static struct cursor *section_of_column(struct debug_sections *sections, uint32_t column,
                                        uint32_t version)
{
    if (column == COLUMN_INFO)
        return &sections->bytes[DEBUG_INFO];
    if (column == COLUMN_ABBREV)
        return &sections->bytes[DEBUG_ABBREV];
    if (column == COLUMN_STR_OFFSETS)
        return &sections->bytes[DEBUG_STR_OFFSETS];
    return column == COLUMN_RNGLISTS && version != GNU_INDEX_VERSION
               ? &sections->bytes[DEBUG_RNGLISTS]
               : NULL;
}

/* Narrows a package's sections to one unit's parts. False if it lacks the unit. */
static bool narrow_to_unit(struct cursor index, uint64_t id, struct debug_sections *sections)
{
    const uint32_t version = cursor_u32(&index), column_count = cursor_u32(&index);
    const uint32_t unit_count = cursor_u32(&index), slot_count = cursor_u32(&index);
    const struct cursor ids = cursor_take_array(&index, slot_count, 8);
    const uint32_t row = find_row(ids, cursor_take_array(&index, slot_count, 4), slot_count, id);
    const uint64_t row_size = (uint64_t)column_count * 4;
    struct cursor columns = cursor_take(&index, row_size);
    struct cursor offsets = cursor_take_array(&index, unit_count, row_size);
    struct cursor sizes = cursor_take_array(&index, unit_count, row_size);
    if (!row || row > unit_count || index.overrun)
        return false;
    cursor_skip(&offsets, (row - 1) * row_size);
    cursor_skip(&sizes, (row - 1) * row_size);
    while (columns.left) {
        struct cursor *section = section_of_column(sections, cursor_u32(&columns), version);
        const uint32_t offset = cursor_u32(&offsets), size = cursor_u32(&sizes);
        if (section) {
            cursor_skip(section, offset);
            *section = cursor_take(section, size);
        }
    }
    return true;
}

struct package_search {
    const struct skeleton_unit *skeletons;
    size_t count;
    struct cursor index;
};

static bool holds_any_unit(void *context, struct elf_file *file)
{
    struct package_search *search = context;
    struct elf_section index;
    if (!elf_file_section(file, ".debug_cu_index", &index))
        return false;
    search->index = index.bytes;
    for (size_t i = 0; i < search->count; i++)
        if (narrow_to_unit(index.bytes, search->skeletons[i].id, &(struct debug_sections){0}))
            return true;
    return false;
}

void split_source_find_package(struct split_source *source, const struct skeleton_unit *skeletons,
                               size_t count, struct search_log *log)
{
    struct package_search search = {skeletons, count};
    const struct split_query query = {source->files, .is_wanted = holds_any_unit,
                                      .context = &search, .log = log};
    source->package = count ? finder_find_split(source->finder, &query) : NULL;
    if (!source->package)
        return;
    source->package_index = search.index;
    source->package_sections = debug_sections_of(source->package, ".dwo", 1);
}

void split_source_deinit(struct split_source *source)
{
    elf_file_close(source->package);
}

struct unit_search {
    const struct split_source *source;
    const struct skeleton_unit *skeleton;
    struct split_unit *unit;
};

static bool open_in_sections(const struct unit_search *search, struct debug_sections sections)
{
    const struct cursor *own = search->source->sections->bytes;
    sections.bytes[DEBUG_ADDR] = cursor_at(own[DEBUG_ADDR], search->skeleton->address_table);
    sections.bytes[DEBUG_RANGES] = cursor_at(own[DEBUG_RANGES], search->skeleton->range_table);
    struct split_unit *unit = search->unit;
    unit->image = debug_sections_open(&sections);
    Dwarf_CU *candidate = NULL;
    uint8_t type;
    while (dwarf_get_units(unit->image.dwarf, candidate, &candidate, NULL, &type, &unit->entry,
                           NULL) == 0) {
        uint64_t id = 0;
        dwarf_cu_info(candidate, NULL, NULL, NULL, NULL, &id, NULL, NULL);
        if (type == DW_UT_split_compile && id == search->skeleton->id)
            return true;
    }
    dwarf_image_deinit(&unit->image);
    return false;
}

/* gcc gives each type unit a section of the same name, and puts the unit of the code last. */
static bool holds_the_unit(void *context, struct elf_file *file)
{
    struct debug_sections sections = debug_sections_of(file, ".dwo", 1);
    for (size_t i = elf_file_section_count(file); i-- > 1;) {
        const char *name = elf_file_section_name(file, i);
        if (!text_equals(name, ".debug_info.dwo") && !text_equals(name, ".zdebug_info.dwo"))
            continue;
        sections.bytes[DEBUG_INFO] = elf_file_section_bytes(file, i);
        if (open_in_sections(context, sections))
            return true;
    }
    return false;
}

bool split_unit_open(const struct split_source *source, const struct skeleton_unit *skeleton,
                     struct search_log *log, struct split_unit *unit)
{
    struct unit_search search = {source, skeleton, unit};
    struct debug_sections sections = source->package_sections;
    if (narrow_to_unit(source->package_index, skeleton->id, &sections) &&
        open_in_sections(&search, sections))
        return true;
    const struct split_query query = {source->files,
                                      skeleton->directory,
                                      skeleton->name,
                                      skeleton->id,
                                      holds_the_unit,
                                      &search,
                                      log};
    unit->file = finder_find_split(source->finder, &query);
    return unit->file;
}

void split_unit_deinit(struct split_unit *unit)
{
    dwarf_image_deinit(&unit->image);
    elf_file_close(unit->file);
}

void split_files_visit(struct finder *finder, const struct binary_files *files,
                       split_file_visitor *visit, void *context)
{
    /* Every skeleton has addresses there, so most files need not be inflated to tell. */
    if (!elf_file_has_section(files->debug, ".debug_addr"))
        return;
    const struct debug_sections sections = debug_sections_of(files->debug, "", 1);
    SCOPED(dwarf_image_deinit) struct dwarf_image image = debug_sections_open(&sections);
    AUTO_VEC VEC(struct skeleton_unit) skeletons = {0};
    Dwarf_CU *unit = NULL;
    Dwarf_Die entry;
    for (size_t count = 0; count < LIMIT_DWARF_UNITS &&
                           dwarf_get_units(image.dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;
         count++) {
        struct skeleton_unit skeleton;
        if (entry.addr && skeleton_read(&entry, &skeleton))
            vec_push(&skeletons, skeleton);
    }
    SCOPED(split_source_deinit) struct split_source source = {finder, files, &sections};
    split_source_find_package(&source, skeletons.items, skeletons.count, NULL);
    if (source.package)
        visit(context, source.package, 0, NULL);
    vec_each (skeleton, &skeletons) {
        SCOPED(split_unit_deinit) struct split_unit split = {0};
        if (!split_unit_open(&source, skeleton, NULL, &split) || split.file)
            visit(context, split.file, skeleton->id, skeleton->name);
    }
}
