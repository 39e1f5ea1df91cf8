/* Why a stack ends where it does, for the unwinder, the recorder and the converter alike. */
#pragma once

#include "lib/base/table.h"
#include "lib/base/vec.h"

/* Recordings hold these numbers, so a new cause goes at the end. */
enum stop_cause {
    STOP_AT_ROOT = 0,        /* The stack is whole. */
    STOP_COPY_TOO_SMALL = 1, /* The next frame lies past the copy of the stack. */
    STOP_COPY_CUT = 2,       /* Likewise, though the copy had room: the memory was unreadable. */
    STOP_NO_COPY = 3,
    STOP_BINARY_MISSING = 4,
    STOP_NO_UNWIND_DATA = 5,
    STOP_VDSO_WITHOUT_DATA = 6,
    STOP_CORRUPT = 7,           /* The stack or the unwind data leads nowhere. */
    STOP_GO_CHANGED_STACKS = 8, /* The callers are on a stack of Go's that was not copied. */
    STOP_TOO_DEEP = 9,
    STOP_BROKEN_FRAME_CHAIN = 10,
    STOP_KERNEL_DEPTH_LIMIT = 11,
    STOP_UNKNOWN_ARCHITECTURE = 12,
    STOP_UNEXPLAINED = 13, /* The recorder stopped there, and did not store why. */
    STOP_MAPPING_MISSED = 14,
    STOP_IN_GENERATED_CODE = 15, /* It keeps no frame pointer. The binary is its runtime. */
};
#define STOP_CAUSE_COUNT (STOP_IN_GENERATED_CODE + 1)

/* The stacks that stop short for one cause, in one binary. */
struct stop_total {
    enum stop_cause cause;
    char *binary; /* Its path, or NULL where no binary is to blame. */
    uint64_t samples;
};

/* A zeroed one is empty. */
struct stop_totals {
    VEC(struct stop_total) list;
    struct table index;
    uint64_t samples;
};

/* Counts one stack, and returns its place in the list. `binary` may be NULL. */
size_t stop_totals_add(struct stop_totals *totals, enum stop_cause cause, const char *binary);
/* Takes back one that was counted at that place. */
void stop_totals_remove(struct stop_totals *totals, size_t place);
/* Commonest first. Add nothing afterwards. */
void stop_totals_sort(struct stop_totals *totals);
void stop_totals_deinit(struct stop_totals *totals);
