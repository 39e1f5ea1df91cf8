/* Telling from 32-bit Arm or Thumb code whether an address lies in a prologue or an epilogue. */
#pragma once

#include "lib/base/cursor.h"

/* All zero in a function's body, and when the code does not show. */
struct arm_position {
    bool has_no_frame;        /* The link register is yet to be pushed, or about to be used. */
    uint32_t about_to_pop;    /* The registers of a pop that returns. */
    int32_t about_to_reserve; /* The bytes for locals that the prologue has yet to take. */
};

/* `code` starts at the address. */
struct arm_position arm_code_position(struct cursor code, uint64_t address);
