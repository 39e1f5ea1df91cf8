/*
 * A language runtime, and what the recorder does to show its functions. To add one, write its file
 * and list it in runtime.c.
 *
 * scripts.h follows each process that runs an interpreter, and has the BPF program walk its frames.
 * script_places.h places those among the native ones, and script_names.h writes their names.
 * A JIT that can list its own code only has to be asked to, which code_lists.h does.
 */
#pragma once

#include "bpf/scripts.h"
#include "lib/base/text.h"
#include "lib/elf/symbols.h"

#define INTERPRETER_FIELDS 32

/* An interpreter in a binary. Its addresses are link-time ones until it is placed in a process. */
struct interpreter {
    const struct runtime *runtime;
    char refusal[96]; /* Unless empty, a clause on why its frames cannot be read. */
    struct script_process walk;
    struct elf_symbol loop;        /* The native function that runs script frames. */
    struct elf_symbol loop_caller; /* Where compiled code may take the loop's place, or empty. */
    uint32_t fields[INTERPRETER_FIELDS]; /* They mean something only to the runtime's own file. */
};

/* What has been read of a function. A zeroed one is empty. */
struct script_code {
    char *name, *file;
    uint32_t first_line;
    byte_buffer lines;
};

/* The target's memory is untrusted, and may change or vanish. */
struct runtime {
    const char *name;    /* For --runtimes. */
    const char *mapping; /* Of its script frames. */

    /* False if the file does not hold this runtime. `found` starts zeroed. */
    bool (*recognize)(struct elf_file *file, struct interpreter *found);
    /* The state of the thread whose stack holds `sp`. NULL if the walk needs none. */
    bool (*find_thread)(const struct interpreter *interpreter, uint32_t pid, uint32_t tid,
                        uint64_t sp, struct script_thread *thread);
    bool (*read_code)(const struct interpreter *interpreter, uint32_t pid,
                      const struct script_frame *frame, struct script_code *code);
    /* 0 if it is not known. */
    uint32_t (*line_at)(const struct interpreter *interpreter, uint32_t pid,
                        const struct script_code *code, const struct script_frame *frame);

    const struct code_lister *lister; /* For a JIT, in place of the functions above. */
};

extern const struct runtime runtime_python, runtime_ruby, runtime_php, runtime_perl;
extern const struct runtime runtime_node, runtime_dotnet, runtime_go, runtime_java;

/* A set of runtimes has the bit for each one's position. NULL past the last. */
const struct runtime *runtime_at(size_t position);

bool runtimes_include(unsigned runtimes, const struct runtime *runtime);

/* False unless all of it could be read. */
bool target_read(uint32_t pid, uint64_t address, void *bytes, size_t size);
