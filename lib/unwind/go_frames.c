#include "lib/unwind/go_frames.h"

#include "lib/base/text.h"

static bool is_one_of(const struct go_frame *frame, const char *const *names)
{
    for (; *names; names++)
        if (text_equals(frame->name, *names))
            return true;
    return false;
}

/* Tables before Go 1.17 have no flags. The last two start the scheduler's stack afresh. */
static bool is_root(const struct go_frame *frame)
{
    static const char *const roots[] = {"runtime.goexit", "runtime.mstart",    "runtime.rt0_go",
                                        "runtime.mcall",  "runtime.morestack", NULL};
    /* The signal trampoline counts as a top frame only because Go's own tracebacks end there. */
    return is_one_of(frame, roots) ||
           (frame->is_top_frame && !text_equals(frame->name, "runtime.sigtramp"));
}

static bool switches_stack(const struct go_frame *frame)
{
    static const char *const switchers[] = {"runtime.asmcgocall", "runtime.gogo", "gogo", NULL};
    return is_one_of(frame, switchers);
}

static enum rule_kind kind_of_step(const struct go_frame *frame, const struct arch *arch)
{
    static const char *const vdso_callers[] = {"runtime.nanotime1",   "runtime.walltime",
                                               "runtime.walltime1",   "time.now",
                                               "runtime.vgetrandom1", NULL};
    if (text_equals(frame->name, "runtime.systemstack"))
        return RULE_STEP_ON_GOROUTINE;
    /* Where time.now is written in Go, it moves no stack. */
    return arch->go_kept_sp && frame->writes_sp && is_one_of(frame, vdso_callers)
               ? RULE_STEP_FROM_GO_VDSO
               : RULE_STEP;
}

/* The signal handler makes it look as if the interrupted code had called one of these. */
static bool is_injected(const struct go_frame *frame)
{
    static const char *const injected[] = {"runtime.asyncPreempt", "runtime.sigpanic",
                                           "runtime.sigpanic0", NULL};
    return is_one_of(frame, injected);
}

bool go_frame_is_never_a_caller(const struct go_frame *frame)
{
    static const char *const placeholders[] = {"runtime.goexit", "runtime.systemstack_switch",
                                               NULL};
    return is_one_of(frame, placeholders);
}

static void rule_for_pushed_return(const struct go_frame *frame, const struct arch *arch,
                                   struct unwind_rule *rule)
{
    const int32_t word = arch->word_size;
    recipe_set(&rule->cfa, arch->sp, (int32_t)frame->sp_delta + word, false);
    recipe_set(&rule->return_address, BASE_CFA, -word, true);
    if (arch == &arch_x86_64 && frame->sp_delta >= word)
        rule_save(rule, arch->fp, BASE_CFA, -2 * word, true);
}

/* A function with a frame keeps the link register at the bottom of it. */
static void rule_for_linked_return(const struct go_frame *frame, const struct arch *arch,
                                   struct unwind_rule *rule)
{
    const int32_t size = (int32_t)frame->sp_delta;
    const int32_t pushed = rule->caller_is_interrupted ? arch->go_injected_frame_size : 0;
    recipe_set(&rule->cfa, arch->sp, size + pushed + arch->cfa_bias, false);
    recipe_set(&rule->return_address, size ? arch->sp : arch->link, 0, size);
    if (pushed)
        rule_save(rule, arch->link, arch->sp, size, true);
}

void go_frame_rule(const struct go_frame *frame, const struct arch *arch, struct unwind_rule *rule)
{
    if (is_root(frame)) {
        rule->kind = RULE_ROOT;
        return;
    }
    if (switches_stack(frame)) {
        rule->kind = RULE_OTHER_STACK;
        return;
    }
    if (frame->sp_delta < 0 || frame->sp_delta > INT32_MAX / 2) {
        rule->kind = RULE_DEAD_END;
        return;
    }
    rule->kind = kind_of_step(frame, arch);
    rule->has_caller = true;
    /* Such a function's size is right for most of it, though not once it has moved the stack. */
    rule->is_inexact = frame->writes_sp;
    rule->caller_is_interrupted = is_injected(frame);
    if (arch->link == NO_REGISTER)
        rule_for_pushed_return(frame, arch, rule);
    else
        rule_for_linked_return(frame, arch, rule);
}
