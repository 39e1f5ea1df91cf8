#include "symbolize/dwarf/scopes.h"

#include <dwarf.h>

#include "lib/base/limits.h"

/* What dwarf_ranges returns for a range given by DW_AT_low_pc and DW_AT_high_pc. */
#define SINGLE_RANGE 1
#define MOST_REFERENCES 8

struct scope_walk {
    const struct scope_search *search;
    /*
     * The first walk skips types and the insides of functions that were not hit, and wants the
     * symbol table to agree on where a function starts. The second takes what that left over.
     */
    bool is_thorough;
    size_t unresolved;
    unsigned depth;
    bool is_damaged;
};

/* libdw 0.188 looks for the target of a DWARF 5 supplementary reference in the wrong file. */
static bool follow(const struct scope_search *search, Dwarf_Attribute *link, Dwarf_Die *target)
{
    if (link->form != DW_FORM_ref_sup4 && link->form != DW_FORM_ref_sup8)
        return dwarf_formref_die(link, target);
    struct cursor value =
        cursor_at(search->entries, (uintptr_t)link->valp - (uintptr_t)search->entries.next);
    const uint64_t offset = cursor_word(&value, link->form == DW_FORM_ref_sup4 ? 4 : 8);
    return !value.overrun &&
           dwarf_offdie(dwarf_getalt(dwarf_cu_getdwarf(link->cu)), offset, target);
}

/* A scope's own attributes are mostly on the entries that it refers to. */
static void describe(const struct scope_search *search, Dwarf_Die entry, struct dwarf_scope *scope)
{
    const char *linkage_name = NULL, *name = NULL;
    uint64_t start_line = 0;
    for (int hops = 0; hops < MOST_REFERENCES; hops++) {
        if (!linkage_name)
            linkage_name = die_text(&entry, DW_AT_linkage_name);
        if (!linkage_name)
            linkage_name = die_text(&entry, DW_AT_MIPS_linkage_name);
        if (!linkage_name && !name)
            name = die_text(&entry, DW_AT_name);
        if (!start_line)
            start_line = die_number(&entry, DW_AT_decl_line);
        Dwarf_Attribute link;
        if ((linkage_name && start_line) ||
            (!dwarf_attr(&entry, DW_AT_abstract_origin, &link) &&
             !dwarf_attr(&entry, DW_AT_specification, &link)) ||
            !follow(search, &link, &entry))
            break;
    }
    scope->has_linkage_name = linkage_name;
    scope->function = frame_store_function(search->store, linkage_name ? linkage_name
                                                          : name       ? name
                                                                       : "");
    scope->function.start_line = (uint32_t)start_line;
}

static const struct dwarf_scope *create_scope(const struct scope_walk *walk, Dwarf_Die *entry,
                                              const struct dwarf_scope *caller)
{
    struct dwarf_scope *scope = arena_zeroed(walk->search->scopes, sizeof *scope);
    describe(walk->search, *entry, scope);
    scope->caller = caller;
    if (caller)
        scope->call = (struct source_position){(uint32_t)die_number(entry, DW_AT_call_file),
                                               (uint32_t)die_number(entry, DW_AT_call_line),
                                               (uint32_t)die_number(entry, DW_AT_call_column),
                                               dwarf_hasattr(entry, DW_AT_call_file)};
    return scope;
}

static bool symbol_agrees(const struct unit_address *target, uint64_t start)
{
    const struct elf_symbol *symbol = target->lookup->symbol;
    return !symbol || symbol->start == start;
}

/* Moves the caller's targets that the entry covers into a new scope. NULL if there are none. */
static const struct dwarf_scope *claim(struct scope_walk *walk, Dwarf_Die *entry,
                                       const struct dwarf_scope *caller)
{
    const struct scope_search *search = walk->search;
    const struct dwarf_scope *scope = NULL;
    Dwarf_Addr base = 0, start, end;
    ptrdiff_t next = 0;
    while ((next = die_ranges(entry, next, &base, &start, &end)) > 0) {
        /* libdw has not seen the skeleton, so a list that sets no base of its own lacks one. */
        if (next != SINGLE_RANGE && base == 0)
            start += search->split_base, end += search->split_base;
        if (!caller && !is_live_code(search->file, start))
            continue;
        for (size_t i = targets_from(search->targets, start);
             i < search->targets->count && search->targets->items[i].address < end; i++) {
            struct unit_address *target = &search->targets->items[i];
            if (target->scope != caller ||
                !(caller || walk->is_thorough || symbol_agrees(target, start)))
                continue;
            target->scope = scope = scope ? scope : create_scope(walk, entry, caller);
            walk->unresolved -= !caller;
        }
    }
    walk->is_damaged |= next < 0;
    return scope;
}

static void visit_children(struct scope_walk *walk, Dwarf_Die *parent,
                           const struct dwarf_scope *scope);

static void visit(struct scope_walk *walk, Dwarf_Die *entry, const struct dwarf_scope *scope)
{
    const struct dwarf_scope *inner = NULL;
    switch (dwarf_tag(entry)) {
    case DW_TAG_subprogram:
        inner = claim(walk, entry, NULL);
        break;
    case DW_TAG_inlined_subroutine:
        inner = scope ? claim(walk, entry, scope) : NULL;
        break;
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
        visit_children(walk, entry, scope);
        return;
    case DW_TAG_invalid:
        walk->is_damaged = true;
        return;
    default:
        break;
    }
    if (inner || walk->is_thorough)
        visit_children(walk, entry, inner);
}

static void visit_children(struct scope_walk *walk, Dwarf_Die *parent,
                           const struct dwarf_scope *scope)
{
    if (walk->depth == LIMIT_INLINE_DEPTH)
        return;
    walk->depth++;
    Dwarf_Die entry;
    int status = dwarf_child(parent, &entry);
    while (status == 0 && !walk->is_damaged && (scope || walk->unresolved)) {
        visit(walk, &entry, scope);
        const uintptr_t before = (uintptr_t)entry.addr;
        status = dwarf_siblingof(&entry, &entry);
        walk->is_damaged |= status == 0 && (uintptr_t)entry.addr <= before;
    }
    walk->is_damaged |= status < 0;
    walk->depth--;
}

/* Where there are symbols, an address that none covers is padding, not worth a second walk. */
static bool deserves_second_walk(const target_list *targets)
{
    bool has_symbols = false;
    vec_each (target, targets) {
        if (target->lookup->symbol && !target->scope)
            return true;
        has_symbols |= target->lookup->symbol != NULL;
    }
    return !has_symbols;
}

bool scopes_find(const struct scope_search *search, Dwarf_Die *unit)
{
    struct scope_walk walk = {.search = search, .unresolved = search->targets->count};
    visit_children(&walk, unit, NULL);
    walk.is_thorough = true;
    if (walk.unresolved && deserves_second_walk(search->targets))
        visit_children(&walk, unit, NULL);
    return !walk.is_damaged;
}
