/* The lines of script functions that a recording's notes describe. */
#pragma once

#include "lib/base/map.h"
#include "lib/base/pool.h"
#include "lib/perfdata/notes.h"

/* Equal texts have one address. */
struct script_line {
    const char *mapping, *name, *file;
    uint32_t line, first_line;
};

/* A zeroed one is empty. */
struct script_frames {
    struct map by_address, by_listed_name;
    struct string_pool texts;
    struct arena arena;
};

void script_frames_note(struct script_frames *frames, const struct recorder_note *note);
/* NULL for any other address. It lasts as long as the table. */
static inline const struct script_line *script_frames_find(const struct script_frames *frames,
                                                           uint64_t address)
{
    return address_is_script_frame(address) ? map_get(&frames->by_address, address) : NULL;
}
/* For a name such as "JS:*parse /srv/a.js:12:5", which is a function's and not a line's. Else NULL.
 */
const struct script_line *script_frames_from_v8(struct script_frames *frames, const char *listed);
void script_frames_deinit(struct script_frames *frames);
