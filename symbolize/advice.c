#include "symbolize/advice.h"

#include "lib/base/text.h"
#include "lib/jit/generated.h"

#define NOT_LISTED "it is generated code that no perf map or jitdump file covers"
#define GIVE_IT "and give its directory with --binary-path"

static struct advice fixed(const char *reason, const char *remedy)
{
    return (struct advice){xstrdup(reason), xstrdup(remedy)};
}

/* Code that dies with the device is named there, or never. */
static struct advice for_code_without_file(const struct profile_binary *binary)
{
    if (!binary->first_mapping)
        return fixed("these addresses are in no mapping, as when a stack is walked through code "
                     "that has no frame pointers",
                     "record with perfport record, or with perf record --call-graph dwarf");
    switch (binary->kind) {
    case CODE_KERNEL:
    case CODE_KERNEL_MODULE:
        return fixed(binary->id.gnu ? "no kallsyms were given, and no file has its build ID"
                                    : "no kallsyms name it, and it has no recorded build ID",
                     binary->id.gnu ? "give the device's /proc/kallsyms with --kallsyms, or its "
                                      "vmlinux and modules with --binary-path"
                                    : "give the device's /proc/kallsyms with --kallsyms");
    case CODE_KERNEL_OTHER:
        return fixed("no file holds BPF programs and other code that the kernel generates",
                     "convert on the device, as root, or give its /proc/kallsyms with --kallsyms");
    case CODE_MISSED:
        return fixed("the recorder could not tell which file was mapped there: it had fallen "
                     "behind, or the file had just been written",
                     "record again with a lower -F, or with more CPU time for the recorder");
    case CODE_GUEST:
        return fixed("it ran in a virtual machine", "record inside that machine");
    case CODE_VDSO:
        return fixed("it is part of the kernel, and only the device has a copy",
                     "convert on the device, or give a copy of its ~/.debug with --binary-path");
    default:
        return fixed(NOT_LISTED, "have the runtime write one, and convert on the device; see "
                                 "perfport-symbols(7)");
    }
}

static struct advice for_generated_code(const struct binary_account *row)
{
    if (row->binary->named_weight > 0)
        return fixed("its runtime listed no function at these addresses, or several",
                     "have it write a jitdump, which dates each function; see perfport-symbols(7)");
    if (!row->runtime)
        return for_code_without_file(row->binary);
    return (struct advice){xstrdup(NOT_LISTED),
                           xasprintf("for %s, %s", row->runtime->name, row->runtime->for_names)};
}

/* A message names the binary first, so a file at the same path is not spelled out again. */
static const char *mention(const struct profile_binary *binary, const char *path)
{
    return text_equals(binary->path, path) ? "the file here" : path;
}

static struct advice for_wrong_build(const struct profile_binary *binary,
                                     const struct search_attempt *attempt)
{
    const char *id = binary_id_text(binary->id);
    return (struct advice){
        xasprintf("%s is another build: %s, and the recorded one is %s",
                  mention(binary, attempt->path), attempt->remark, id ? id : "unknown"),
        xstrdup("get the build that ran (perfport pack does it on the device), " GIVE_IT)};
}

struct advice advice_for_search(const struct profile_binary *binary, const struct search_log *log)
{
    const struct search_attempt *refusal = search_log_first_refusal(log);
    if (refusal && refusal->verdict == VERDICT_MISMATCH)
        return for_wrong_build(binary, refusal);
    if (refusal)
        return (struct advice){
            xasprintf("cannot read %s: %s", mention(binary, refusal->path), refusal->remark),
            xstrdup("check its permissions, or copy it again")};
    if (binary->kind != CODE_FILE)
        return for_code_without_file(binary);
    vec_each (attempt, &log->attempts)
        if (attempt->verdict == VERDICT_UNFIT)
            return (struct advice){xasprintf("%s was passed over: %s",
                                             mention(binary, attempt->path), attempt->remark),
                                   xstrdup("copy the file that ran from the device, " GIVE_IT)};
    if (binary->id.fallback && text_equals(binary->id.fallback, FALLBACK_ID_UNPLACED))
        return fixed(
            "perf script did not name it, and its text does not say where the file was loaded",
            "give the perf.data itself");
    if (binary->id.fallback && !binary_id_is_decisive(binary->id))
        return fixed("several builds had this path while it was recorded, and the recording does "
                     "not tell which one ran",
                     "record with perfport record, or with perf record --buildid-mmap");
    if (binary_id_text(binary->id))
        return (struct advice){xasprintf("not found: no file has its %s %s",
                                         binary->id.gnu ? "build ID" : "ID",
                                         binary_id_text(binary->id)),
                               xstrdup("copy it from the device or the build, " GIVE_IT)};
    return fixed("not found: it has no recorded build ID, so only files that you give can name it",
                 "copy it from the device under the same name, " GIVE_IT);
}

struct advice advice_for(const struct binary_account *row)
{
    if (!row->source && row->binary->first_mapping &&
        code_is_generated(row->binary->path, CONTENTS_UNSEEN) && !binary_id_text(row->binary->id))
        return for_generated_code(row);
    if (!row->source)
        return advice_for_search(row->binary, &row->log);
    const char *source = mention(row->binary, row->source);
    if (row->reading.damage)
        return (struct advice){xasprintf("cannot read all of %s: %s",
                                         mention(row->binary, row->reading.damaged_file),
                                         row->reading.damage),
                               xstrdup("copy it again")};
    if (row->obstacle)
        return (struct advice){
            xasprintf("%s cannot be used: %s", source, row->obstacle),
            xstrdup("record as root, and give the device's /proc/kallsyms with --kallsyms")};
    if (row->has_unfit_mapping)
        return (struct advice){
            xasprintf("several builds ran under this name, and %s fits only some", source),
            xstrdup("record with perfport record, which tells builds apart")};
    if (row->has_other_layout)
        return (struct advice){
            xasprintf("%s is not laid out as the file that ran, as when a tool rewrites a binary "
                      "after linking",
                      source),
            xstrdup("copy the file that ran from the device, " GIVE_IT)};
    if (row->source_kind <= NAMES_DYNAMIC_SYMBOLS)
        return (struct advice){
            xasprintf("%s is stripped", source),
            xstrdup("add the unstripped build or its debug file to --binary-path, or set "
                    "DEBUGINFOD_URLS")};
    if (!row->has_code)
        return (struct advice){
            xasprintf("no function in %s covers these addresses", source),
            xstrdup("add the binary itself to --binary-path, since only it has the PLT")};
    return (struct advice){
        xasprintf("no function in %s covers these addresses", source),
        xstrdup("if they are callers, the stacks were walked wrongly: record with perfport record, "
                "or with perf record --call-graph dwarf")};
}

void advice_deinit(struct advice *advice)
{
    free(advice->reason);
    free(advice->remedy);
}
