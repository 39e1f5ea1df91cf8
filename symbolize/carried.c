#include "symbolize/carried.h"

#include "lib/base/text.h"
#include "lib/profile/conventions.h"

/* Android's dynamic linker puts this before each of its symbols. */
#define LINKER_PREFIX "__dl_"

bool carried_are_in(const struct profile *profile)
{
    return profile_comment(profile, COMMENT_CARRIED_NAMES);
}

bool carried_may_improve(const struct profile *profile, const struct pprof_location *location)
{
    return location->line_count == 1 && !location->lines[0].line && location->mapping &&
           profile_mapping(profile, location->mapping)->build_id;
}

static function_id demangled(struct profile *profile, function_id id, enum demangle_mode mode)
{
    struct pprof_function function = *profile_function(profile, id);
    if (function.file || !function.system_name)
        return id;
    const char *symbol = profile_text(profile, function.system_name);
    const size_t prefix = text_starts_with(symbol, LINKER_PREFIX) ? strlen(LINKER_PREFIX) : 0;
    AUTO_FREE char *name = demangle(symbol + prefix, mode);
    function.name = name ? profile_string(profile, name) : function.system_name;
    return profile_intern_function(profile, function);
}

void carried_demangle(struct profile *profile, enum demangle_mode mode)
{
    AUTO_FREE function_id *results = xcalloc(profile->functions.count + 1, sizeof *results);
    vec_each (location, &profile->locations) {
        if (location->line_count != 1 || !location->lines[0].function)
            continue;
        struct pprof_line line = location->lines[0];
        if (!results[line.function])
            results[line.function] = demangled(profile, line.function, mode);
        line.function = results[line.function];
        if (line.function != location->lines[0].function)
            profile_set_lines(profile, location, &line, 1);
    }
}
