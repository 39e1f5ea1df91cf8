#include "cmd/cli/other_tools.h"

#define VIEWERS "report diff merge"
#define READERS VIEWERS " convert symbolize info pack"

/* The first row that has both the flag and the command is taken. */
static const struct other_flag {
    const char *names, *commands, *advice;
} other_flags[] = {
    {"g call-graph", "record",
     "call stacks are always recorded; --unwind auto|fp|later chooses how"},
    {"g call-graph G inverted tree traces call_tree", "report",
     "--format tree shows the call stacks, --format html draws them, and --peek RE shows callers"},
    {"lines files addresses", "report", "--by line|file|address chooses what a row is"},
    {"source_path trim_path", "report", "--source-path DIRS says where sources are"},
    {"weblist", "report", "--list RE shows the source"},
    {"g call-graph", READERS, "the call stacks that the input has are always kept"},
    {"wall", "record", "--off-cpu adds the time spent waiting"},
    {"wall off-cpu", READERS,
     "the input decides what was measured; perfport record --off-cpu adds waits"},
    {"e", READERS, "--event NAME keeps one event"},
    {"c count freq", "record",
     "-F HZ sets how often to sample, and -e EVENT/period=N/ an event's period"},
    {"c comms", READERS, "--comm NAME keeps the processes or threads with that name"},
    {"t tid", "record",
     "-p PID records all threads of a process, and perfport report --comm NAME picks among them"},
    {"t tid", READERS, "--comm NAME keeps the threads with that name"},
    {"p", READERS, "--pid PID keeps one process"},
    {"C cpu", "record", "every CPU is sampled; narrow it with -p PID or --cgroup PATH"},
    {"C cpu", VIEWERS, "--labels cpu --label cpu=N keeps one CPU of a recording"},
    {"G", "record", "--cgroup PATH records a cgroup"},
    {"all-cpus", "record", "-a records every process"},
    {"u uid", "record", "choose processes with -p PID, --cgroup PATH or -a"},
    {"m mmap-pages", "record", "--buffer-size MIB sets the room for samples"},
    {"k clockid", "record", "the monotonic clock, which a jitdump needs, is always used"},
    {"seconds", "record", "-d SECONDS sets how long to record"},
    {"b j branch-any branch-filter", "record",
     "branches are not recorded; use perf record, and perfport convert"},
    {"i no-inherit", "record",
     "the threads and children that a command starts are always recorded"},
    {"i input", READERS, "give the input as an operand, with no flag"},
    {"symfs buildid-dir tools", READERS " record",
     "--binary-path DIR says where binaries are, and they are matched by build ID"},
    {"k vmlinux", READERS,
     "put vmlinux on --binary-path for perfport symbolize, or give --kallsyms FILE"},
    {"vmlinux kallsyms", "record",
     "kernel names are saved in the recording; perfport symbolize takes vmlinux on --binary-path"},
    {"stdio tui top text", "report diff", "a table is the default, with no flag"},
    {"stdio tui top text", READERS, "perfport report prints a table"},
    {"http web svg png pdf dot gtk", "report diff",
     "-o FILE.html writes a flame graph, to open in a browser"},
    {"http web svg png pdf dot gtk", READERS, "perfport report -o FILE.html writes a flame graph"},
    {"proto", "report diff", "perfport symbolize and perfport merge write profiles"},
    {"proto", "convert symbolize merge", "the output is always a profile, and -o FILE names it"},
    {"cum", "report", "--sort total orders by total share"},
    {"flat s", "report", "--sort self|total sets the order"},
    {"children no-children", "report diff", "self and total shares are both always shown"},
    {"nodecount percent-limit", "report diff", "-n N limits the table"},
    {"sample_index", VIEWERS, "--sample-type NAME chooses the sample type"},
    {"tagfocus tagignore", VIEWERS, "--label KEY=VALUE or KEY!=VALUE chooses samples"},
    {"focus ignore hide peek list", READERS, "perfport report takes that flag"},
    {"show disasm weblist", READERS,
     "that is left to pprof, which reads what perfport symbolize writes"},
    {"base diff_base", READERS, "perfport diff BASE NEW compares two profiles"},
    {"symbolize inline", VIEWERS " symbolize",
     "frames are always named, with inlined ones, from the binaries on --binary-path"},
    {"header header-only", READERS, "perfport info shows what a file holds"},
};

static bool has_word(const char *words, const char *word)
{
    SCOPED(text_list_deinit) text_list list = {0};
    text_list_split(&list, words, ' ');
    return text_list_contains(&list, word);
}

const char *other_tools_advice(const struct command *command, const char *name)
{
    for (const struct other_flag *row = other_flags; row < other_flags + COUNT_OF(other_flags);
         row++)
        if (has_word(row->names, name) && has_word(row->commands, command->name))
            return row->advice;
    return NULL;
}
