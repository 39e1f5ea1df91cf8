/* How to get from a frame to its caller at one address, whichever table said so. */
#pragma once

#include <elfutils/libdw.h>

#include "lib/unwind/arch.h"

/* Beyond the registers, what a recipe can start from. */
enum {
    BASE_CFA = REGISTER_COUNT,
    BASE_EXPRESSION,
};

/* A value is its base plus an offset or, if `loads`, the word at that address. */
struct register_rule {
    const Dwarf_Op *operations; /* For BASE_EXPRESSION. They last as long as the module. */
    uint32_t operation_count;
    int32_t offset;
    uint8_t target; /* The register that it restores. */
    uint8_t base;
    bool loads;
};

enum rule_kind {
    RULE_STEP,
    RULE_ROOT,
    RULE_NO_TABLE,
    RULE_DEAD_END,          /* The table is damaged. */
    RULE_OTHER_STACK,       /* The caller is on some other stack. */
    RULE_STEP_ON_GOROUTINE, /* From the stack pointer that the waiting goroutine left. */
    RULE_STEP_FROM_GO_VDSO, /* From the one in the architecture's `go_kept_sp`, once that is set. */
};

/* Rules are compared and hashed as bytes, so one is zeroed before it is filled in. */
struct unwind_rule {
    enum rule_kind kind;
    bool is_signal_return;      /* Its own address follows no call. */
    bool caller_is_interrupted; /* By a signal, or by a call that Go's runtime faked. */
    bool is_inexact;            /* The return address needs checking. */
    bool is_root_in_new_thread; /* See the architecture's `follows_clone`. */
    bool has_caller;            /* So a return address of zero is damage, and no root. */
    uint8_t saved_count;
    /*
     * Nearly every rule is plain: it is exact, its CFA is a register plus an offset, and the return
     * address and all of `saved` are words in this area. The size is 0 for any other.
     */
    struct save_area {
        int32_t offset; /* From the CFA. */
        uint32_t size;
    } save_area;
    /* The caller's stack pointer is the CFA, less the bias, unless it is among the saved. */
    struct register_rule cfa, return_address;
    struct register_rule saved[REGISTER_COUNT]; /* A cached rule has room only for `saved_count`. */
};

static inline void recipe_set(struct register_rule *recipe, uint8_t base, int32_t offset,
                              bool loads)
{
    recipe->base = base;
    recipe->offset = offset;
    recipe->loads = loads;
}

/* Sets the register's recipe, replacing any that it had. */
struct register_rule *rule_save(struct unwind_rule *rule, uint8_t target, uint8_t base,
                                int32_t offset, bool loads);

/* For a rule that is complete. Without this it gives the same answers, more slowly. */
void rule_find_save_area(const struct arch *arch, struct unwind_rule *rule);

/* For a function that has not touched the stack or the link register. */
void rule_for_entry(const struct arch *arch, struct unwind_rule *rule);

void rule_for_vdso_call(const struct arch *arch, struct unwind_rule *rule);
void rule_for_frame_pointer(const struct arch *arch, struct unwind_rule *rule);
void rule_for_signal_return(const struct arch *arch, const struct signal_return *layout,
                            struct unwind_rule *rule);
