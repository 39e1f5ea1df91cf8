/* How much of its frame a compiled Java method has, going by the instructions around it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CODE_WINDOW 48

/* The record is the saved frame pointer and the return address. */
enum frame_progress {
    FRAME_ABSENT,
    FRAME_RECORD_ONLY,
    FRAME_ROOM_ONLY, /* The record is still, or again, in registers. */
    FRAME_WHOLE
};

/* `pc` is in a copy of the code, which has CODE_WINDOW bytes before it and four from it on. */
enum frame_progress hotspot_x86_progress(const uint8_t *pc, bool is_in_prologue);
enum frame_progress hotspot_arm64_progress(const uint8_t *pc, bool is_in_prologue);
