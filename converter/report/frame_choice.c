#include "converter/report/frame_choice.h"

#include "lib/base/text.h"
#include "lib/space/code_kind.h"

enum mapping_role {
    ROLE_OTHER,
    ROLE_FILE,
    ROLE_SCRIPT,
    ROLE_INTERPRETER,
};

static uint8_t *role_of(const struct profile *profile, uint8_t *roles, location_id id)
{
    return &roles[profile_location(profile, id)->mapping];
}

/* An interpreter's binary is the one whose frames run script frames. */
static void find_interpreters(const struct profile *profile, uint8_t *roles)
{
    vec_each (sample, &profile->samples)
        for (uint32_t i = 1; i < sample->depth; i++)
            if (*role_of(profile, roles, sample->stack[i - 1]) == ROLE_SCRIPT &&
                *role_of(profile, roles, sample->stack[i]) == ROLE_FILE)
                *role_of(profile, roles, sample->stack[i]) = ROLE_INTERPRETER;
}

/* A stack that stops short, as most do on 32-bit Arm, does not show which binary runs the script.
 */
static void find_namesakes(const struct profile *profile, const char *script_mapping,
                           uint8_t *roles)
{
    AUTO_FREE char *runtime = xstrndup(script_mapping + 1, strlen(script_mapping) - strlen("[]"));
    for (mapping_id id = 1; id <= profile->mappings.count; id++) {
        const char *name =
            path_base_name(profile_text(profile, profile_mapping(profile, id)->file));
        name += text_starts_with(name, "lib") ? strlen("lib") : 0;
        if (roles[id] == ROLE_FILE && text_starts_with(name, runtime) &&
            strchr("0123456789.-", name[strlen(runtime)]))
            roles[id] = ROLE_INTERPRETER;
    }
}

static void drop_frames(const struct profile *profile, uint8_t *roles, enum frame_choice choice,
                        const struct stand_ins *stand_ins, struct pprof_sample *sample)
{
    bool has_script = false;
    for (uint32_t i = 0; i < sample->depth; i++)
        has_script |= *role_of(profile, roles, sample->stack[i]) == ROLE_SCRIPT;
    if (!has_script)
        return;
    const enum mapping_role unwanted = choice == FRAMES_SCRIPT ? ROLE_INTERPRETER : ROLE_SCRIPT;
    const bool drops_generated = choice == FRAMES_SCRIPT && stand_ins_are_in(stand_ins, sample);
    uint32_t depth = 0;
    for (uint32_t i = 0; i < sample->depth; i++) {
        const location_id id = sample->stack[i];
        if (*role_of(profile, roles, id) != unwanted &&
            !(drops_generated && stand_ins_cover(stand_ins, id)))
            sample->stack[depth++] = id;
    }
    sample->depth = depth;
}

struct frame_chooser frame_chooser_of(enum frame_choice choice, const struct profile *profile)
{
    AUTO_FREE uint8_t *roles = xcalloc(profile->mappings.count + 1, 1);
    bool has_scripts = false;
    for (mapping_id id = 1; id <= profile->mappings.count; id++) {
        const enum code_kind kind =
            code_kind_of(profile_text(profile, profile_mapping(profile, id)->file));
        roles[id] = kind == CODE_SCRIPT ? ROLE_SCRIPT : kind == CODE_FILE ? ROLE_FILE : ROLE_OTHER;
        has_scripts |= roles[id] == ROLE_SCRIPT;
    }
    if (!has_scripts || choice == FRAMES_ALL)
        return (struct frame_chooser){0};
    find_interpreters(profile, roles);
    SCOPED(text_list_deinit) text_list runtimes = {0};
    for (mapping_id id = 1; id <= profile->mappings.count; id++) {
        const char *name = profile_text(profile, profile_mapping(profile, id)->file);
        if (roles[id] == ROLE_SCRIPT && !text_list_contains(&runtimes, name))
            vec_push(&runtimes, xstrdup(name));
    }
    vec_each (runtime, &runtimes)
        find_namesakes(profile, *runtime, roles);
    return (struct frame_chooser){choice, profile, TAKE(roles), stand_ins_of(profile)};
}

void frame_chooser_apply(const struct frame_chooser *chooser, struct pprof_sample *sample)
{
    if (chooser->roles)
        drop_frames(chooser->profile, chooser->roles, chooser->choice, &chooser->stand_ins, sample);
}

void frame_chooser_deinit(struct frame_chooser *chooser)
{
    free(chooser->roles);
    stand_ins_deinit(&chooser->stand_ins);
}

void frame_choice_apply(enum frame_choice choice, struct profile *profile)
{
    SCOPED(frame_chooser_deinit) struct frame_chooser chooser = frame_chooser_of(choice, profile);
    if (!chooser.roles)
        return;
    vec_each (sample, &profile->samples)
        frame_chooser_apply(&chooser, sample);
    profile_forget_indexes(profile);
}
