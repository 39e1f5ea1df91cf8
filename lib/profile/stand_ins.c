#include "lib/profile/stand_ins.h"

#include "lib/base/text.h"
#include "lib/space/code_kind.h"

enum {
    ROLE_OTHER,
    ROLE_JAVA,
    ROLE_GENERATED
};

struct stand_ins stand_ins_of(const struct profile *profile)
{
    AUTO_FREE uint8_t *roles = xcalloc(profile->mappings.count + 1, 1);
    bool has_java = false;
    for (mapping_id id = 1; id <= profile->mappings.count; id++) {
        const char *path = profile_text(profile, profile_mapping(profile, id)->file);
        roles[id] = text_equals(path, "[java]")            ? ROLE_JAVA
                    : code_kind_of(path) == CODE_ANONYMOUS ? ROLE_GENERATED
                                                           : ROLE_OTHER;
        has_java |= roles[id] == ROLE_JAVA;
    }
    return (struct stand_ins){profile, has_java ? TAKE(roles) : NULL};
}

void stand_ins_deinit(struct stand_ins *stand_ins)
{
    free(stand_ins->roles);
}

static uint8_t role_of(const struct stand_ins *stand_ins, location_id id)
{
    return stand_ins->roles[profile_location(stand_ins->profile, id)->mapping];
}

bool stand_ins_are_in(const struct stand_ins *stand_ins, const struct pprof_sample *sample)
{
    for (uint32_t i = 0; stand_ins->roles && i < sample->depth; i++)
        if (role_of(stand_ins, sample->stack[i]) == ROLE_JAVA)
            return true;
    return false;
}

bool stand_ins_cover(const struct stand_ins *stand_ins, location_id id)
{
    return role_of(stand_ins, id) == ROLE_GENERATED;
}
