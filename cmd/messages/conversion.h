/*
 * Saying what a conversion could not do, and what would help.
 *
 * Each file in this folder words the outcome of one step: converting, naming, packing or recording.
 * They are given facts, and decide nothing but what is worth saying.
 */
#pragma once

#include "cmd/cli/command.h"
#include "converter/convert.h"

/* Returns whether part of the recording is missing or unreadable, which --strict does not allow. */
bool conversion_warn(struct console *console, const char *name, const struct recording_facts *facts,
                     const struct replay_account *conversion);

/* For a command that writes a profile: warns of the stacks that better binaries would complete. */
void conversion_warn_of_lost_stacks(struct console *console, const char *name,
                                    const struct recording_facts *facts,
                                    const struct replay_account *conversion);

/* Why there are no samples. */
MUST_CHECK struct error *conversion_empty_error(const char *name,
                                                const struct sample_filter *filter,
                                                const struct replay_account *conversion);

/* Such as "402 samples, 3 lost, 98.0% of stacks whole". The caller frees it. */
char *conversion_summary(const struct replay_account *conversion);
