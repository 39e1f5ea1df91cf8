/*
 * INPUT: a profile, a recording or another tool's file, told apart by content, and converted.
 *
 * This is the first of the steps that commands compose, each with its own flags. search.h makes the
 * finder, selection.h narrows the input, naming.h symbolizes it, and results.h opens the output.
 * input_kind.h and convert_flags.h serve this file.
 */
#pragma once

#include "cmd/cli/command.h"
#include "converter/convert.h"
#include "lib/base/output.h"

extern const struct flag flag_kallsyms, flag_allow_empty;

/* --kallsyms, --labels, --pid and the other flags that convert gives every such command. */
extern const struct flag *const input_flags[];

/* A zeroed one is empty. */
struct input {
    unsigned more_labels; /* Bits of enum label_choice, beyond --labels. Set before reading. */
    struct sample_spool *spool; /* Likewise, to keep each sample. It stays the caller's. */
    struct source *source;
    struct profile *profile;
    struct recording *recording;      /* NULL if the input was a profile. */
    struct replay_account conversion; /* If there is a recording. */
    const struct format *format;      /* NULL unless it is another tool's profile. */
    uint64_t foreign_samples;         /* If that counts them. */
};

enum input_demand {
    DEMAND_ANY,
    DEMAND_RECORDING, /* Or anything else that is not yet a pprof profile. */
    DEMAND_FACTS,     /* Either kind, with or without samples, and no kernel names. */
};

/*
 * Prints the warnings that the input deserves, and names kernel frames, from --kallsyms or the
 * running kernel. An unmet --strict sets `invocation->status`. The finder serves unwinding.
 */
MUST_CHECK struct error *input_read(struct invocation *invocation, const char *path,
                                    enum input_demand demand, struct finder *finder,
                                    struct input *input);

/* After a profile has been written from the input: warns of what only the input still has. */
void input_warn_of_losses(const struct invocation *invocation, const struct input *input);

/* Such as "402 samples, 98.0% of stacks whole", for a command's summary. The caller frees it. */
char *input_summary(const struct input *input);

void input_deinit(struct input *input);

/* input_read, for a command that wants only the profile. */
MUST_CHECK struct error *input_load(struct invocation *invocation, const char *path,
                                    struct finder *finder, struct profile **profile);

/* perfport.data, or else perf.data, if it is here; or NULL. */
const char *input_usual_path(void);
/* For convert, which takes the newer of the two if both are here. */
const char *input_default_path(void);

/*
 * Opens an output before the work starts, so that a bad path fails early. Refuses to replace a
 * recording or a binary, to send `is_binary` output to a terminal, and to put text in the place of
 * a profile or under a profile's name.
 */
MUST_CHECK struct error *input_open_output(const struct invocation *invocation, const char *path,
                                           bool is_binary, struct output **output);

/* Refuses an output that is one of the operands. */
MUST_CHECK struct error *input_check_kept(const struct invocation *invocation, const char *output);
