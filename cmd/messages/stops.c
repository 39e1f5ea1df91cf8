#include "cmd/messages/stops.h"

#include <unistd.h>

#include "cmd/record.h"
#include "lib/base/limits.h"
#include "lib/jit/runtimes.h"

/* The largest is a little under 64 KiB, which is all that a record holds. */
#define SECOND_LARGEST_PERF_COPY (63 * KIB)

static const struct jit_runtime *runtime_of(const struct stop_total *stop)
{
    return stop->binary ? jit_runtime_of(stop->binary) : NULL;
}

char *stop_describe_place(const struct stop_total *stop, struct stop_context context)
{
    const char *binary = stop->binary ? stop->binary : "unmapped code";
    switch (stop->cause) {
    case STOP_COPY_TOO_SMALL:
        return xasprintf("where the copy of the stack ends (%s at most)",
                         text_size(context.stack_bytes).text);
    case STOP_COPY_CUT:
        return xasprintf("where the next frame could not be copied, mainly in %s", binary);
    case STOP_BINARY_MISSING:
        return xasprintf("in a binary that could not be opened, mainly %s", binary);
    case STOP_NO_UNWIND_DATA:
        return xasprintf("in code with no unwind data, mainly %s", binary);
    case STOP_VDSO_WITHOUT_DATA:
        return xstrdup("in the vDSO, for which this kernel has no unwind data");
    case STOP_GO_CHANGED_STACKS:
        return xasprintf("where Go's runtime changes stacks, mainly in %s", binary);
    case STOP_TOO_DEEP:
        return xasprintf("at %d frames", LIMIT_UNWIND_FRAMES);
    case STOP_MAPPING_MISSED:
        return xstrdup("in code whose mapping the recorder missed");
    case STOP_IN_GENERATED_CODE:
        return xasprintf("in code that %s generated, which keeps no frame pointer",
                         runtime_of(stop) ? runtime_of(stop)->name : "a runtime");
    default:
        return xasprintf("where the stack or its unwind data leads nowhere, mainly in %s", binary);
    }
}

static const char *remedy_for_small_copy(struct stop_context context)
{
    if (!context.uses_bpf)
        return context.stack_bytes <= SECOND_LARGEST_PERF_COPY
                   ? "raise --stack-size, to 64 at most, and --buffer-size with it; BPF copies 128 "
                     "KiB"
                   : "perf events copy no more; BPF copies 128 KiB";
    if (context.stack_bytes < LARGEST_STACK_KIB * KIB)
        return "raise --stack-size, to 128 at most";
    return "no copy is larger; past it, only code built with -fno-omit-frame-pointer is followed";
}

const char *stop_remedy(const struct stop_total *stop, struct stop_context context)
{
    switch (stop->cause) {
    case STOP_COPY_TOO_SMALL:
        return remedy_for_small_copy(context);
    case STOP_COPY_CUT:
        return context.uses_bpf ? "it is on another stack, or past pages that are not in memory; "
                                  "only code built with -fno-omit-frame-pointer is followed there"
                                : "it is on another stack, or past a page that is not in memory; "
                                  "BPF copies past such pages";
    case STOP_BINARY_MISSING:
        return geteuid() ? "give record a copy with --binary-path, or run it as root"
                         : "give record a copy with --binary-path";
    case STOP_NO_UNWIND_DATA:
        return "record with --unwind later and symbolize where the unstripped files are, give "
               "record those files with --binary-path, or build with -funwind-tables";
    case STOP_VDSO_WITHOUT_DATA:
        return "no setting helps";
    case STOP_GO_CHANGED_STACKS:
        return context.uses_bpf
                   ? "no setting helps: these are in calls to C, or in the middle of the change"
                   : "the BPF backend follows it to the goroutine's, except from calls to C";
    case STOP_IN_GENERATED_CODE:
        return runtime_of(stop) ? runtime_of(stop)->for_stacks : "have the runtime keep one";
    default:
        return NULL;
    }
}
