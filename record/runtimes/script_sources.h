/* Where a sample's raw script frames come from: the BPF program, or a walk of our own. */
#pragma once

#include "lib/base/map.h"
#include "lib/perfdata/change.h"
#include "record/runtimes/runtime.h"

/* A zeroed one is empty. The records that it gives last until the next call. */
struct script_sources {
    struct map waiting; /* By CPU and event: the frames that came before their samples. */
    struct script_draft *own_walk;
};

void script_sources_hold(struct script_sources *sources, const struct script_record *record);

/* The frames held for a sample whose time may be `slack` away from theirs, or NULL. */
const struct script_record *script_sources_take(struct script_sources *sources,
                                                struct sample_id origin, uint32_t event,
                                                uint64_t slack);

/* The frames of a thread that is blocked, and whose stack pointer is `sp`. */
const struct script_record *script_sources_walk(struct script_sources *sources,
                                                const struct interpreter *interpreter,
                                                struct sample_id origin, uint64_t sp);

void script_sources_deinit(struct script_sources *sources);
