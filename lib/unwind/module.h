/* What the unwinder asks of a binary. Offsets are in the file, and have no Thumb bit. */
#pragma once

#include "lib/unwind/rule.h"
#include "lib/unwind/unwind.h"

enum module_state {
    MODULE_PRESENT,
    MODULE_MISSING,
    MODULE_MISSING_VDSO,
};

enum module_state module_state(const struct unwind_module *module);

/* False if only a debug file is at hand. */
bool module_has_code(const struct unwind_module *module);

/* Of its files; NULL if it is missing, or of an architecture that we cannot unwind. */
const struct arch *module_arch(const struct unwind_module *module);

/* The rule at an interrupted address, or at the call before a return address. Cached. */
const struct unwind_rule *module_rule(struct unwind_module *module, uint64_t offset,
                                      bool is_interrupted);

/* Whether the offset is shown to be in the code that a program or a thread starts in. */
bool module_is_start(struct unwind_module *module, uint64_t offset, bool is_interrupted);

/* Whether a symbol shows the offset to be in main. */
bool module_is_main(struct unwind_module *module, uint64_t offset);

/*
 * Whether a whole chain of frame pointers may end there: at a start, or in the C library's code
 * that calls main or a thread's function, which keeps none. True if the files cannot tell. Cached.
 */
bool module_may_end_chain(struct unwind_module *module, uint64_t offset, bool is_interrupted);

enum return_kind {
    RETURN_UNKNOWN, /* The code is not at hand. */
    RETURN_AFTER_CALL,
    RETURN_TRAMPOLINE, /* Returned to by design, with no call before it. */
    RETURN_IMPOSSIBLE,
};

enum return_kind module_return_kind(struct unwind_module *module, uint64_t offset, bool is_thumb);

/* The code from an offset on, and from the start of the function that holds it. Empty if unknown.
 */
struct cursor module_code_at(const struct unwind_module *module, uint64_t offset);
struct cursor module_function_at(struct unwind_module *module, uint64_t offset);

/* Whether the offset is in a function that Go's runtime calls on behalf of interrupted code. */
bool module_is_injected_call(struct unwind_module *module, uint64_t offset);
