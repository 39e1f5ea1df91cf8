/* record --pack: saving each binary while the recorder holds it open. */
#pragma once

#include "cmd/cli/command.h"
#include "record/options.h"

extern const struct flag flag_pack;

struct record_packer;

/* Opens the store and sets the options' hook. Without --pack, `*packer` stays NULL. */
MUST_CHECK struct error *record_packer_open(const struct invocation *invocation,
                                            struct record_options *options,
                                            struct record_packer **packer);

/* Once the recording is done: says what was packed, or why the store is incomplete. NULL passes. */
MUST_CHECK struct error *record_packer_finish(struct record_packer *packer);

void record_packer_destroy(struct record_packer *packer);
DEFINE_AUTO(struct record_packer *, record_packer_destroy)
