#include "lib/unwind/arch.h"
#include "lib/unwind/arm_code.h"
#include "tests/support/support.h"

#define CODE(bytes) bytes, sizeof(bytes) - 1

static bool is_call(const struct arch *arch, bool is_thumb, const char *bytes, size_t size)
{
    uint8_t code[LONGEST_CALL] = {0};
    memcpy(code + LONGEST_CALL - size, bytes, size);
    return arch->ends_in_call(code, is_thumb);
}

Test(calls, x86_calls_of_every_length)
{
    cr_assert(is_call(&arch_x86_64, false, CODE("\xe8\1\2\3\4")));
    cr_assert(is_call(&arch_x86_64, false, CODE("\x41\xff\xd4")), "call *%%r12");
    cr_assert(is_call(&arch_x86_64, false, CODE("\xff\x50\x18")), "call *0x18(%%rax)");
    cr_assert(is_call(&arch_x86_64, false, CODE("\xff\x54\x24\x08")), "call *8(%%rsp)");
    cr_assert(is_call(&arch_x86_64, false, CODE("\xff\x15\1\2\3\4")), "call *x(%%rip)");
    cr_assert(is_call(&arch_x86_64, false, CODE("\xff\x14\xc5\1\2\3\4")), "call *x(,%%rax,8)");
    cr_assert(!is_call(&arch_x86_64, false, CODE("\xff\xe0")), "jmp *%%rax");
    cr_assert(!is_call(&arch_x86_64, false, CODE("\xff\x50\x18\x90")), "a call, then a nop");
}

Test(calls, jumps_are_not_calls)
{
    cr_assert(is_call(&arch_arm64, false, CODE("\x01\0\0\x94")));
    cr_assert(!is_call(&arch_arm64, false, CODE("\x01\0\0\x14")));
    cr_assert(is_call(&arch_arm, true, CODE("\xff\xf7\xfe\xff")));
    cr_assert(!is_call(&arch_arm, true, CODE("\xff\xf7\xfe\xbf")));
    cr_assert(is_call(&arch_arm, false, CODE("\x01\0\0\xeb")));
    cr_assert(!is_call(&arch_arm, false, CODE("\x01\0\0\xea")));
    cr_assert(is_call(&arch_riscv64, false, CODE("\x82\x97")));
    cr_assert(!is_call(&arch_riscv64, false, CODE("\x82\x87")));
    cr_assert(is_call(&arch_s390x, false, CODE("\xc0\xe5\0\0\0\x10")));
    cr_assert(!is_call(&arch_s390x, false, CODE("\xc0\xf4\0\0\0\x10")));
}

static struct arm_position thumb_position(const char *bytes, size_t size)
{
    return arm_code_position(cursor_over(bytes, size, false), 2);
}

Test(calls, thumb_prologues_and_epilogues_are_told_from_bodies)
{
    cr_assert(thumb_position(CODE("\x00\x23\x10\xb5")).has_no_frame, "movs; push {r4, lr}");
    cr_assert_eq(thumb_position(CODE("\x04\x46\x84\xb0")).about_to_reserve, 16, "mov; sub sp");
    cr_assert_eq(thumb_position(CODE("\x01\x30\x10\xbd")).about_to_pop, 0x8010, "adds; pop");
    cr_assert_eq(thumb_position(CODE("\x04\xb0\x10\xbd")).about_to_pop, 0, "add sp; pop");
    cr_assert(!thumb_position(CODE("\xfe\xe7\x10\xb5")).has_no_frame, "b; the next function");
}
