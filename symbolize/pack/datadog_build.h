/* One build as Datadog's symbol store knows it, and the JSON that is exchanged about it. */
#pragma once

#include "symbolize/pack/build_files.h"

/* It borrows from the build's files, and owns only the hash. An ID that is missing is "". */
struct datadog_build {
    struct elf_file *file; /* The one with the best names. */
    const char *name;
    const char *gnu_id, *go_id;
    char *file_hash;
    const struct datadog_machine *machine;
    enum name_source source;
};

/* For a build that has files. Returns NULL, or why Datadog has no use for it. */
const char *datadog_build_init(struct datadog_build *build, const struct build_files *files);
void datadog_build_deinit(struct datadog_build *build);

/* What Datadog looks it up by: its GNU build ID, or else Go's, or else the file's hash. */
const char *datadog_build_id(const struct datadog_build *build);

/* What goes with the file, and what asks whether the store has it. The caller frees them. */
char *datadog_build_event(const struct datadog_build *build, const char *our_version);
char *datadog_build_query(const struct datadog_build *build);

/* Whether the answer to that query lists the build, with names at least as good as ours. */
MUST_CHECK struct error *datadog_build_is_listed(const struct datadog_build *build,
                                                 struct cursor answer, bool *is_listed);
