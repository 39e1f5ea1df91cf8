#include "symbolize/cached_kallsyms.h"

#include "lib/kernel/kallsyms.h"
#include "lib/kernel/kernel_frames.h"

struct cached_naming {
    struct profile *profile;
    struct binary_account *row;
};

static size_t count_unnamed(const struct cached_naming *naming)
{
    size_t count = 0;
    vec_each (id, &naming->row->binary->locations)
        count +=
            !profile_location_is_named(naming->profile, profile_location(naming->profile, *id));
    return count;
}

static struct error *name_from(void *context, const char *path, byte_buffer *text)
{
    const struct cached_naming *naming = context;
    struct binary_account *row = naming->row;
    AUTO(kallsyms_destroy) struct kallsyms *kallsyms = NULL;
    TRY(kallsyms_parse("it", text, &kallsyms));
    const size_t before = count_unnamed(naming);
    kernel_frames_name_build(naming->profile, kallsyms, row->binary->id.gnu);
    if (count_unnamed(naming) == before)
        return error_new(ERROR_INPUT, "it cannot be matched to the recorded addresses");
    free(row->source);
    row->source = xstrdup(path);
    row->source_kind = NAMES_SYMBOLS;
    row->has_code = row->verified = true;
    row->obstacle = NULL;
    return NULL;
}

void cached_kallsyms_name(struct profile *profile, struct finder *finder,
                          struct binary_account *row)
{
    struct cached_naming naming = {profile, row};
    const bool has_names = row->source && row->source_kind >= NAMES_SYMBOLS && !row->obstacle;
    if (row->binary->kind == CODE_KERNEL && row->was_sought && !has_names && count_unnamed(&naming))
        finder_find_kallsyms(
            finder, &(struct kallsyms_query){row->binary->id.gnu, name_from, &naming, &row->log});
}
