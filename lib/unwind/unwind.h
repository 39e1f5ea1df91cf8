/*
 * The unwinder: registers and a copy of the stack in, addresses out. It knows nothing of where they
 * came from. One thread uses a module at a time.
 *
 * unwind.c walks from frame to frame (walk.h, frame.h). For each address it asks the binary's
 * module (module.h) for a rule (rule.h), which is worked out once from DWARF (cfi.h), Arm's index
 * (exidx.h) or Go's table (go_frames.h). arch.h has each architecture's facts, and stop.h the
 * reasons for which a stack ends.
 */
#pragma once

#include "lib/base/limits.h"
#include "lib/elf/file.h"
#include "lib/unwind/stop.h"

struct arch;

/*
 * The architecture of a process, from its kernel's `uname -m` and whether the process is 32-bit.
 * NULL for one that we cannot unwind.
 */
const struct arch *arch_find(const char *machine, bool is_32_bit);

/* The registers that unwinding uses, as a `sample_regs_user` mask. */
uint64_t arch_register_mask(const struct arch *arch);

/* A binary's unwind tables, and the rules already worked out from them. */
struct unwind_module;

/*
 * Either file may be NULL; both are retained. Tables are read on first use. With neither, the
 * module stands for a binary that is missing.
 */
struct unwind_module *unwind_module_create(struct elf_file *code, struct elf_file *debug);

/* For a vDSO of which there is no copy. What all of them have in common gets past it. */
struct unwind_module *unwind_module_create_missing_vdso(void);

/*
 * Each new address needs a look at its code. Through the code's descriptor, which must outlast the
 * module, that does not make most of a large program resident.
 */
void unwind_module_read_through(struct unwind_module *module, int code_fd);

/* Gives back the memory of the files' pages, if any were read since the last call. */
void unwind_module_release_pages(struct unwind_module *module);

void unwind_module_destroy(struct unwind_module *module);
DEFINE_AUTO(struct unwind_module *, unwind_module_destroy)

/* What is mapped at an address. */
struct unwind_place {
    struct unwind_module *module; /* NULL for generated code, which has no tables. */
    uint64_t file_offset;         /* Of the address, in the module's file. */
};

/*
 * The place for an offset in a mapping, where the module's file may not be the very one that was
 * mapped. If it lacks that code, the place is in a module that is missing. `module` may be NULL.
 */
struct unwind_place unwind_module_place(struct unwind_module *module, struct mapped_part part,
                                        uint64_t offset);

/* Returns false if the address is in no executable mapping. */
typedef bool unwind_locator(void *context, uint64_t address, struct unwind_place *place);

/* While a Go thread is on its system stack: the stack of the goroutine that waits. May be empty. */
struct goroutine_copy {
    uint64_t address;
    struct cursor bytes;
    /* `address` is its stack pointer, as systemstack saves it. In a call to the vDSO, it is not. */
    bool starts_at_sp;
};

struct frame_state;

struct unwind_caller {
    uint64_t pc, sp, fp;
};

/*
 * A runtime's own way out of a frame of generated code, which is at `position` in the result. If it
 * returns false, the frame pointer is tried.
 */
typedef bool unwind_stepper(void *context, struct frame_state *frame, size_t position,
                            bool is_interrupted, struct unwind_caller *caller);

struct unwind_sample {
    const struct arch *arch;
    /* As in a perf sample: a 64-bit value for each bit of the mask, in perf's numbering. */
    uint64_t register_mask;
    struct cursor registers;
    struct cursor stack; /* From the stack pointer up, in the target's byte order. */
    unwind_locator *locate;
    void *context;
    struct goroutine_copy goroutine;
    /* What the kernel got by following frame pointers, as 64-bit addresses. It may be empty. */
    struct cursor frame_chain;
    /* Where the registers lack arm64's VG: 64-bit words in a vector, or 0. It is only a guess. */
    uint64_t usual_vector_size;
    unwind_stepper *step_generated; /* May be NULL. */
    void *stepper_context;
    bool is_blocked; /* It has only the stack pointer and the program counter, as /proc gives them.
                      */
};

struct unwind_frame {
    uint64_t address;    /* Unadjusted, but without authentication bits. */
    bool is_interrupted; /* The leaf, or a frame under a signal handler; else a return address. */
    uint64_t sp;         /* Its stack pointer, or 0 if that is not known. */
};

struct unwind_result {
    struct unwind_frame frames[LIMIT_UNWIND_FRAMES]; /* Leaf first. */
    size_t count;
    enum stop_cause end;    /* If it stops short, that is in the last frame's binary. */
    size_t used_bytes;      /* A copy of just this much of the stack would have done as well. */
    bool reached_goroutine; /* It went on in the goroutine's copy. */
    bool went_past_copy;    /* The last frames are from `frame_chain`. */
};

/* Takes bounded time whatever the input, and allocates only for an address new to its module. */
void unwind_stack(const struct unwind_sample *sample, struct unwind_result *result);
