#include "record/runtimes/hotspot_progress.h"

#include <criterion/criterion.h>

#include "lib/base/vec.h"

struct instruction {
    uint32_t word;
    enum frame_progress before;
};

/* An emulator interrupts only at branches, so the guests never stop at most of these. */
static void check(const struct instruction *method, size_t count, size_t prologue_count)
{
    uint8_t code[CODE_WINDOW + 4 * 32] = {0};
    for (size_t i = 0; i < 4 * count; i++)
        code[CODE_WINDOW + i] = (uint8_t)(method[i / 4].word >> i % 4 * 8);
    for (size_t i = 0; i < count; i++)
        cr_expect_eq(hotspot_arm64_progress(code + CODE_WINDOW + 4 * i, i < prologue_count),
                     method[i].before, "at instruction %zu", i);
}

Test(hotspot_progress, a_small_frame_on_arm64)
{
    static const struct instruction method[] = {
        {0xd14053e9, FRAME_ABSENT},    /* sub x9, sp, #0x14000 */
        {0xf900013f, FRAME_ABSENT},    /* str xzr, [x9] */
        {0xd10083ff, FRAME_ABSENT},    /* sub sp, sp, #32 */
        {0xa9017bfd, FRAME_ROOM_ONLY}, /* stp x29, x30, [sp, #16] */
        {0x18000368, FRAME_WHOLE},     /* ldr w8, guard */
        {0x91000400, FRAME_WHOLE},     /* add x0, x0, #1 */
        {0xa9417bfd, FRAME_WHOLE},     /* ldp x29, x30, [sp, #16] */
        {0x910083ff, FRAME_WHOLE},     /* add sp, sp, #32 */
        {0xf9422b88, FRAME_ABSENT},    /* ldr x8, [x28, #1104] */
        {0xeb2863ff, FRAME_ABSENT},    /* cmp sp, x8 */
        {0x540000c8, FRAME_ABSENT},    /* b.hi safepoint */
        {0xd65f03c0, FRAME_ABSENT},    /* ret */
        {0xaa0003e1, FRAME_WHOLE},     /* mov x1, x0 */
    };
    check(method, COUNT_OF(method), 5);
}

Test(hotspot_progress, a_large_frame_on_arm64)
{
    static const struct instruction method[] = {
        {0xa9bf7bfd, FRAME_ABSENT},      /* stp x29, x30, [sp, #-16]! */
        {0xd11003ff, FRAME_RECORD_ONLY}, /* sub sp, sp, #1024 */
        {0x91000400, FRAME_WHOLE},       /* add x0, x0, #1 */
        {0x911003ff, FRAME_WHOLE},       /* add sp, sp, #1024 */
        {0xa8c17bfd, FRAME_RECORD_ONLY}, /* ldp x29, x30, [sp], #16 */
        {0xf9422b88, FRAME_ABSENT},      /* ldr x8, [x28, #1104] */
        {0xd65f03c0, FRAME_ABSENT},      /* ret */
    };
    check(method, COUNT_OF(method), 2);
}
