#include "record/runtimes/hotspot_progress.h"

#include <string.h>

#include "lib/base/cursor.h"

#define X86_PUSH_RBP 0x55
#define X86_POP_RBP 0x5d
#define X86_RET 0xc3
#define X86_LONGEST_POLL 7

#define ARM64_RET 0xd65f03c0
#define ARM64_PUSH_RECORD 0xa9bf7bfd
#define ARM64_POP_RECORD 0xa8c17bfd
#define ARM64_LONGEST_POLL 3

/* Whether the bytes before `end` are an instruction that changes rsp by a constant. */
static bool ends_in_stack_change(const uint8_t *end, uint8_t operation)
{
    return (end[-4] == 0x48 && end[-3] == 0x83 && end[-2] == operation) ||
           (end[-7] == 0x48 && end[-6] == 0x81 && end[-5] == operation);
}

enum frame_progress hotspot_x86_progress(const uint8_t *pc, bool is_in_prologue)
{
    enum {
        SUBTRACT = 0xec,
        ADD = 0xc4,
        LONGEST_CHANGE = 7
    };
    if (is_in_prologue) {
        for (int back = 0; back <= CODE_WINDOW - LONGEST_CHANGE; back++)
            if (ends_in_stack_change(pc - back, SUBTRACT))
                return FRAME_WHOLE;
        const bool has_pushed = pc[-1] == X86_PUSH_RBP || !memcmp(pc - 4, "\x55\x48\x8b\xec", 4);
        return has_pushed ? FRAME_RECORD_ONLY : FRAME_ABSENT;
    }
    if (*pc == X86_POP_RBP)
        return FRAME_RECORD_ONLY;
    /* A poll for a safepoint comes between the pop and the return. */
    for (int back = 1; back <= X86_LONGEST_POLL + 1 && pc[-back] != X86_RET; back++)
        if (pc[-back] == X86_POP_RBP && ends_in_stack_change(pc - back, ADD))
            return FRAME_ABSENT;
    return *pc == X86_RET ? FRAME_ABSENT : FRAME_WHOLE;
}

static uint32_t word_before(const uint8_t *pc, size_t back)
{
    struct cursor word = cursor_over(pc - 4 * back, 4, false);
    return cursor_u32(&word);
}

/* sub sp, sp, and a constant or a register. */
static bool makes_room(uint32_t word)
{
    return (word & 0xff8003ff) == 0xd10003ff || (word & 0xffe0ffff) == 0xcb2063ff;
}

/* A small frame ends with ldp x29, x30, [sp, ...] and add sp, sp, and a large one with a pop. */
static bool ends_frame(uint32_t previous, uint32_t word)
{
    return word == ARM64_POP_RECORD ||
           ((previous & 0xffc07fff) == 0xa9407bfd && (word & 0xff8003ff) == 0x910003ff);
}

enum frame_progress hotspot_arm64_progress(const uint8_t *pc, bool is_in_prologue)
{
    if (is_in_prologue) {
        for (size_t back = 1; back <= CODE_WINDOW / 4; back++) {
            if (makes_room(word_before(pc, back)))
                return back == 1 ? FRAME_ROOM_ONLY : FRAME_WHOLE;
            if (word_before(pc, back) == ARM64_PUSH_RECORD)
                return FRAME_RECORD_ONLY;
        }
        return FRAME_ABSENT;
    }
    if (word_before(pc, 0) == ARM64_POP_RECORD)
        return FRAME_RECORD_ONLY;
    for (size_t back = 1; back <= ARM64_LONGEST_POLL + 1 && word_before(pc, back) != ARM64_RET;
         back++)
        if (ends_frame(word_before(pc, back + 1), word_before(pc, back)))
            return FRAME_ABSENT;
    return word_before(pc, 0) == ARM64_RET ? FRAME_ABSENT : FRAME_WHOLE;
}
