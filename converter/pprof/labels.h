/* A sample's labels. */
#pragma once

#include "converter/replay/stream.h"

enum label_choice {
    LABEL_PID = 1 << 0,
    LABEL_COMM = 1 << 1,
    LABEL_THREAD = 1 << 2,
    LABEL_CONTAINER = 1 << 3,
    LABEL_PMU = 1 << 4,
    LABEL_TID = 1 << 5,
    LABEL_CPU = 1 << 6,
    LABEL_TIME = 1 << 7,
    LABEL_STATE = 1 << 8,
    LABEL_TID_AMONG_WAITS = 1 << 29, /* Only a thread's own time shows whether it was idle. */
    LABEL_MOMENT = 1 << 30,          /* No choice of the user's: see MOMENT_KEY. */
};
#define LABELS_BY_DEFAULT                                                                          \
    (LABEL_PID | LABEL_COMM | LABEL_THREAD | LABEL_CONTAINER | LABEL_PMU | LABEL_STATE |           \
     LABEL_TID_AMONG_WAITS)

/* The keys, in the order of the bits above, and then NULL. */
extern const char *const label_keys[];

/* Zeroed but for its first two fields, it is ready. */
struct labeller {
    struct profile *profile;
    unsigned chosen;
    struct recent_labels *recent;
};

/* Leaves out those that the recording does not tell. */
label_set_id labels_of(struct labeller *labeller, const struct stream_sample *sample);
void labeller_deinit(struct labeller *labeller);
