/* The flags that say how a recording is converted. */
#pragma once

#include "cmd/cli/command.h"
#include "converter/convert.h"

extern const struct flag flag_labels, flag_pid, flag_comm, flag_event, flag_time;

/* Owns what its options point to. */
struct convert_settings {
    struct convert_options options;
    text_list search_path;
};

/* `settings` starts zeroed, and must not move afterwards. */
MUST_CHECK struct error *convert_settings_read(const struct invocation *invocation,
                                               struct convert_settings *settings);
void convert_settings_deinit(struct convert_settings *settings);
