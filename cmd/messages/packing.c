#include "cmd/messages/packing.h"

void packing_tell_tally(struct console *console, const char *verb, const char *preposition,
                        const char *place, const struct pack_tally *tally)
{
    const size_t count = tally->added + tally->upgraded;
    AUTO_VEC byte_buffer rest = {0};
    if (tally->upgraded)
        buffer_printf(&rest, ", %zu of them in place of a worse one", tally->upgraded);
    if (tally->present)
        buffer_printf(&rest, "; %zu %s there already", tally->present,
                      tally->present == 1 ? "was" : "were");
    console_say(console, "%s %zu file%s (%s) %s %s%s", verb, count, text_plural(count),
                text_size(tally->bytes).text, preposition, place, buffer_text(&rest));
}

void packing_tell_build(struct console *console, const char *path, const struct build_files *build)
{
    const char *source = name_source_text(build->source);
    if (build->source <= NAMES_DYNAMIC_SYMBOLS)
        console_follow_up(console, "stripped: %s, with %s; add its debug file to --binary-path",
                          path, source);
    else if (build->missing)
        console_follow_up(console, "incomplete: %s, whose DWARF needs %s", path, build->missing);
    else
        console_follow_up(console, "found: %s, with %s", path, source);
    vec_each (item, &build->files) {
        if (elf_file_damage(item->file))
            console_warn(console, "%s is damaged: %s", elf_file_name(item->file),
                         elf_file_damage(item->file));
        console_detail(console, "  %s/%s is %s", item->key, item->name, elf_file_name(item->file));
    }
}
