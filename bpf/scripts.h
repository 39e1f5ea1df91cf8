/*
 * An interpreter's frames, as the BPF program and the recorder both see them.
 *
 * They are gone by the time the recorder reads a sample, so the program walks them (script_walk.h),
 * steered by the offsets that the recorder gives it for each process. The recorder reads the names
 * later, and believes them only if the code still has the mark that the program saw. The steps of a
 * walk (script_python.h, script_stacks.h) also compile for the recorder, for a thread that is
 * blocked.
 */
#pragma once

#include <linux/types.h>

#define SCRIPT_FRAMES 192
#define SCRIPT_PROCESSES 4096
#define SCRIPT_THREADS 8192
#define SCRIPT_SEEN_MARKS 16384
/* Masks, for the verifier: how much of an object's content is marked, and may come before it. */
#define SCRIPT_MARKED_BYTES 127
#define SCRIPT_HEAD_BYTES 24

/* In the state of one of CPython's texts, once it is shifted. */
#define PYTHON_TEXT_UNIT 7
#define PYTHON_TEXT_IS_COMPACT 8
#define PYTHON_TEXT_IS_ASCII 16

/* For a field that this version lacks. */
#define NO_FIELD 0xffffffffU

/* Offsets in bytes. Every target is little-endian. */
struct script_layout {
    __u64 word_mask, code_mask, position_mask;
    __u32 first_interpreter, next_interpreter, first_thread, next_thread, thread_id;
    /* A call is the record that one run of the evaluation loop keeps on the native stack. */
    __u32 thread_call, call_previous;
    __u32 thread_frame, call_frame; /* The innermost frame is in one of the two. */
    __u32 frame_previous, frame_code, frame_position;
    /* The frame ends a call if the byte there is at least this. Without the field, each does. */
    __u32 frame_entry, least_entry;
    __u32 entry_is_shim; /* It then has no code of ours, and is itself on the native stack. */
    __u32 code_name, code_file, code_lines, code_first_line;
    __u32 text_length, text_bytes, state_shift;
    __u32 unicode_gap; /* How much later the bytes start in a text that is not ASCII. */
    __u32 bytes_gap;   /* From the length of a `bytes`, which is where a text's is, to its data. */
    __u32 frame_bytes, code_bytes; /* Each reaches past the last of the fields above. */
};

struct ruby_walk {
    __u32 main_ractor, running, native_top, native_size, stack, stack_words, frame;
    __u32 frame_size, frame_locals, frame_code, frame_position;
};

struct php_walk {
    __u32 frame, frame_previous, frame_code, frame_position, frame_flags;
};

/* A Perl frame's position is its statement. This is its code, outside any sub. */
#define PERL_NO_SUB 1

struct perl_walk {
    __u32 jump_buffer, statement, stack, stack_contexts, stack_last, stack_previous;
    __u32 context_size, context_caller, context_sub, context_return;
    __u32 block_flags; /* Those of an eval that has no text of its own. */
};

enum script_kind {
    SCRIPT_PYTHON,
    SCRIPT_RUBY,
    SCRIPT_PHP,
    SCRIPT_PERL,
};

/* A step of a mark reads `size` bytes at `offset` from one of these values, into another. */
enum mark_value {
    MARK_CODE,
    MARK_POSITION,
    MARK_OBJECT,
    MARK_SPARE,
    MARK_VALUES,
};

#define SCRIPT_MARK_STEPS 10
#define SCRIPT_NULL_BYTES 4096

struct mark_step {
    __u32 from, offset, size, to;
};

struct script_process {
    __u64 root, kind;
    union {
        struct script_layout layout; /* CPython's. */
        struct {
            struct mark_step steps[SCRIPT_MARK_STEPS];
            union {
                struct ruby_walk ruby;
                struct php_walk php;
                struct perl_walk perl;
            };
        };
    };
};

/*
 * What the recorder has found for a thread. CPython's holds while the state still has that ID.
 * Ruby's ID is the process's root, and so does not outlast an exec.
 */
struct script_thread {
    __u64 state, id;
};

struct script_frame {
    __u64 code; /* 0 for a shim. */
    __u64 position, mark;
    /* For the outermost frame of a call: an address in the native frame that runs it, or 1. */
    __u64 anchor;
};

enum script_outcome {
    SCRIPT_WHOLE,
    SCRIPT_TOO_DEEP,
    SCRIPT_UNKNOWN_THREAD,
};

/* It comes before its sample, which may be in another ring. It starts as a sampler_record does. */
struct script_record {
    __u64 time, event;
    __u32 pid, tid, cpu, flags;
    __u32 outcome, count;
    __u64 stack_top, stack_size; /* With a size, the frames are those of this native stack. */
    struct script_frame frames[SCRIPT_FRAMES]; /* Innermost first. */
};

/* A read of the target costs more than the bytes that it copies, so an object's are read at once.
 */
#define SCRIPT_OBJECT_BYTES 256

/* What reading CPython's frames keeps. It starts each walk with no file. */
struct python_reader {
    __u32 object[SCRIPT_OBJECT_BYTES / 4 + 2];
    __u64 content[(SCRIPT_HEAD_BYTES + SCRIPT_MARKED_BYTES + 1) / 8];
    __u64 file, file_mark; /* The last frame's, which the next often shares. */
};

/* A walk in progress. */
struct script_draft {
    struct script_record record;
    __u64 frame, call, limit, next_stack;
    __u64 values[MARK_VALUES];
    struct python_reader python;
    __u32 news;
};

/* Whoever includes this reads the target: a failed read gives zeros. */
#ifdef __bpf__
#define SCRIPT_INLINE static __always_inline
#define script_read(target, bytes, size, address)                                                  \
    ((void)(target), bpf_probe_read_user(bytes, size, (const void *)(address)))
#else
#define SCRIPT_INLINE static inline
void script_read(__u32 pid, void *bytes, __u32 size, __u64 address);
#endif

SCRIPT_INLINE __u64 script_word(__u32 pid, const struct script_layout *layout, __u64 address)
{
    __u64 word = 0;
    script_read(pid, &word, sizeof word, address);
    return word & layout->word_mask;
}

SCRIPT_INLINE __u64 script_mix(__u64 mark, __u64 word)
{
    mark = (mark ^ word) * 0x9e3779b97f4a7c15ULL;
    return mark ^ mark >> 29;
}

/* The mark of any runtime but CPython. `values` is room for MARK_VALUES words. */
SCRIPT_INLINE __u64 script_mark_by_steps(__u32 pid, const struct mark_step *steps,
                                         const struct script_frame *frame, __u64 *values)
{
    __u64 mark = values[MARK_CODE] = frame->code;
    values[MARK_POSITION] = frame->position;
#ifdef __bpf__
#pragma unroll
#endif
    for (const struct mark_step *step = steps; step < steps + SCRIPT_MARK_STEPS; step++) {
        __u64 words[2] = {0};
        const __u64 object = values[step->from % MARK_VALUES];
        /* A read that fails is slow, so nothing is read through a null pointer. */
        __u64 shortfall = SCRIPT_NULL_BYTES - object;
        __asm__ volatile("" : "+r"(shortfall));
        /* A size is at most a word, but the verifier sees only the mask. */
        const __u32 size = step->size & (__u32)(-(shortfall >> 63)) & 15;
        script_read(pid, words, size, object + step->offset);
        values[step->to % MARK_VALUES] = words[0];
        mark = script_mix(mark, words[0]);
    }
    return mark;
}

/* All ones if `value` is at least `least`, which are both small. The verifier has no branch to
 * follow. */
SCRIPT_INLINE __u64 mask_if_at_least(__u64 value, __u64 least)
{
    __u64 difference = least - 1 - value;
    __asm__ volatile("" : "+r"(difference));
    return (__u64)((__s64)difference >> 63);
}

/* All ones unless `value`, whose top bit is clear, is 0. */
SCRIPT_INLINE __u64 mask_if_set(__u64 value)
{
    return mask_if_at_least(value, 1);
}
