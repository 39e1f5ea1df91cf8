/* Why a stack that the recorder unwound stops short of its root. */
#pragma once

enum short_cause {
    SHORT_COPY_FULL,
    SHORT_COPY_CUT, /* The next frame was not in the copy, though that had room. */
    SHORT_BINARY_MISSING,
    SHORT_NO_TABLES,
    SHORT_VDSO_WITHOUT_TABLES,
    SHORT_CORRUPT,
    SHORT_GO_CHANGED_STACKS,
    SHORT_TOO_DEEP,
};
#define SHORT_CAUSE_COUNT (SHORT_TOO_DEEP + 1)
