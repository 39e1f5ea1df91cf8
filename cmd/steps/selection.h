/* Loading the part of an INPUT that the user chose, by sample type and by label. */
#pragma once

#include "cmd/steps/input.h"

/* --sample-type and --label. */
extern const struct flag *const selection_flags[];

/* The value of --sample-type, or NULL. */
const char *selection_type(const struct invocation *invocation);

/* Tells of the events that go unshown, unless the user has chosen among them. */
void selection_mention_events(const struct invocation *invocation, const struct profile *profile,
                              const char *name);

/* input_read, and then --label. No samples is an error, unless --allow-empty was given. */
MUST_CHECK struct error *selection_read(struct invocation *invocation, const char *path,
                                        struct finder *finder, struct input *input);

/* The same for one of several inputs, which --label may leave with no samples. */
MUST_CHECK struct error *selection_read_part(struct invocation *invocation, const char *path,
                                             struct finder *finder, struct input *input);

/* An error if "-" is among the operands twice. */
MUST_CHECK struct error *selection_check_operands(const struct invocation *invocation);
