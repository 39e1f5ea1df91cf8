#include "converter/replay/script_frames.h"

#include "lib/base/text.h"

static const char *keep(struct script_frames *frames, const char *text, size_t length)
{
    AUTO_FREE char *valid = text_to_utf8(text, length);
    return pool_text(&frames->texts, pool_intern(&frames->texts, valid));
}

void script_frames_note(struct script_frames *frames, const struct recorder_note *note)
{
    const char *bracket = strchr(note->detail, ']');
    if (!bracket || !*note->text || map_get(&frames->by_address, note->address))
        return;
    const struct script_line line = {
        keep(frames, note->detail, (size_t)(bracket + 1 - note->detail)),
        keep(frames, note->text, strlen(note->text)),
        keep(frames, bracket + 1, strlen(bracket + 1)), (uint32_t)note->size,
        (uint32_t)(note->size >> 32)};
    struct script_line *kept = arena_zeroed(&frames->arena, sizeof line);
    *kept = line;
    map_put(&frames->by_address, note->address, kept);
}

/* Cuts ":12" off the end. */
static uint32_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    uint64_t number;
    if (!colon || !text_parse_decimal(colon + 1, &number) || number > UINT32_MAX)
        return 0;
    *colon = '\0';
    return (uint32_t)number;
}

/* A function's name and its file's may both hold spaces. */
static char *find_file(char *text)
{
    static const char *const starts[] = {" /", " file:", " node:", " ["};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strstr(text, starts[i]))
            return strstr(text, starts[i]);
    return strrchr(text, ' ');
}

static const char *after_v8_tag(const char *listed)
{
    static const char *const tags[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (text_starts_with(listed, tags[i]))
            return listed + strlen(tags[i]) + strspn(listed + strlen(tags[i]), "~^+*'");
    return NULL;
}

const struct script_line *script_frames_from_v8(struct script_frames *frames, const char *listed)
{
    const char *untagged = after_v8_tag(listed);
    const uintptr_t key =
        untagged && *untagged ? (uintptr_t)keep(frames, untagged, strlen(untagged)) : 0;
    if (!key || map_get(&frames->by_listed_name, key))
        return map_get(&frames->by_listed_name, key);
    AUTO_FREE char *text = xstrdup(untagged);
    /* Older versions give no column. */
    const uint32_t last = cut_number(text), before = last ? cut_number(text) : 0;
    const uint32_t line = before ? before : last;
    if (!line)
        return NULL;
    char *space = find_file(text);
    const char *file =
        !space ? "" : space + 1 + (text_starts_with(space, " file://") ? strlen("file://") : 0);
    AUTO_FREE char *name = space == text
                               ? xstrdup("(anonymous)")
                               : xstrndup(text, space ? (size_t)(space - text) : strlen(text));
    struct script_line *kept = arena_zeroed(&frames->arena, sizeof *kept);
    *kept = (struct script_line){keep(frames, "[node]", strlen("[node]")),
                                 keep(frames, name, strlen(name)), keep(frames, file, strlen(file)),
                                 0, line};
    map_put(&frames->by_listed_name, key, kept);
    return kept;
}

void script_frames_deinit(struct script_frames *frames)
{
    map_deinit(&frames->by_address);
    map_deinit(&frames->by_listed_name);
    pool_deinit(&frames->texts);
    arena_deinit(&frames->arena);
}
