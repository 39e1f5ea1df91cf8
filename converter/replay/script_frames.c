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

void script_frames_deinit(struct script_frames *frames)
{
    map_deinit(&frames->by_address);
    pool_deinit(&frames->texts);
    arena_deinit(&frames->arena);
}
