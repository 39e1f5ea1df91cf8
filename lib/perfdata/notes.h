/*
 * What `perfport record` adds to perf's format. perfport-internals(7) describes it for other tools.
 *
 * A note must survive a kill, so it goes in the stream, and perf stops at a record type that it
 * does not know. Every perf skips the obsolete RECORD_HEADER_EVENT_TYPE, so a note is one of those,
 * in the file's byte order and padded to 8 bytes:
 *
 *     record header; u64 NOTE_MAGIC; u32 kind; u32 pid; u64 time; u64 address; u64 size;
 *     char text[]; char detail[]        (each terminated, and perhaps empty)
 *
 * Notes take effect in time order with the other records. A reader skips an unknown kind.
 *
 * In a call chain that the recorder unwound, CONTEXT_USER may come again. Before an address it
 * says that the address was interrupted by a signal and is no return address. As the last entry it
 * says that the stack stops short of its root. The 32 bits that perf reserves after the sample's
 * CPU then hold the enum stop_cause (lib/unwind/stop.h), or 0.
 *
 * A sample of the event RECORDED_WAIT_EVENT stands for as many nanoseconds off the CPU as its
 * period says, which end at its time. Those 32 bits then also hold an enum wait_state. If it has no
 * frames, no stack was taken for that time.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NOTE_MAGIC UINT64_C(0x74726f7066726570)
/* Current perf warns of a shorter record of this type. Release 0.1 wrote such ones. */
#define NOTE_SMALLEST_SIZE 80

#define RECORDED_WAIT_EVENT "off-cpu"

enum wait_state {
    WAIT_STATE_UNKNOWN = 0,
    WAIT_SLEEPING = 1,
    WAIT_FOR_IO = 2,
    WAIT_RUNNABLE = 3,
};

/* The parts of the 32 bits after a sample's CPU. */
#define SAMPLE_NOTE_STOP_CAUSE 0xffffU
#define SAMPLE_NOTE_STATE_SHIFT 16
#define SAMPLE_NOTE_STATE_MASK 3U
/* The recorder unwound this chain, though the recording's others are of frame pointers. */
#define SAMPLE_NOTE_UNWOUND (1U << 24)

enum note_kind {
    /* A fact about the recording: `text` is one of the NOTE_FACT keys, `detail` its value. */
    NOTE_FACT = 1,
    /*
     * The function `text` takes `size` bytes from `address` in process `pid`, or in the
     * kernel or a module for KERNEL_PID; a module's name is `detail`. It replaces what was
     * there, and also names earlier frames that had no name. For code that no file holds: the
     * kernel's, the vDSO's and a JIT's. If `text` is empty, the name that was there is withdrawn.
     */
    NOTE_SYMBOL = 2,
    /*
     * The file of the next RECORD_MMAP2 with path `detail` in process `pid`, which carries no
     * build ID, has the identity `text`: a fallback ID (lib/elf/identity.h), or in hex a GNU build
     * ID too long for that record. If `text` is empty, the file is no ELF file, and holds generated
     * code.
     */
    NOTE_BINARY_ID = 3,
    /* Process `pid`, and its children from now on, are in the container `text`; "" is none. */
    NOTE_CONTAINER = 4,
    /*
     * Several functions may have had the `size` bytes from `address` in process `pid`. Frames
     * there get no name until the next NOTE_SYMBOL, and neither do earlier ones that had none.
     * Unless `text` is empty, that name is taken from the process's frames there that were sampled
     * at the time in `detail`, in decimal, or later.
     */
    NOTE_CONTESTED = 5,
    /*
     * In every process's chains, `address` stands for a line of the script function `text`.
     * `detail` is the runtime's mapping, such as "[python]", and then the file. The low half of
     * `size` is the line, and the high half the function's first.
     */
    NOTE_SCRIPT_FRAME = 6,
};

/*
 * A script frame's address is this plus a number. In a chain, the frames follow the native one that
 * runs them, innermost first, though they are its callees. With the second bit, that native frame
 * is past the point where the stack stops short.
 */
#define SCRIPT_ADDRESS_BASE UINT64_C(0xfe5c000000000000)
#define SCRIPT_ADDRESS_UNPLACED (UINT64_C(1) << 32)

static inline bool address_is_script_frame(uint64_t address)
{
    return (address & ~(2 * SCRIPT_ADDRESS_UNPLACED - 1)) == SCRIPT_ADDRESS_BASE;
}

#define NOTE_FACT_RECORDER "recorder"         /* Its name and version. */
#define NOTE_FACT_UNWIND "unwind"             /* auto, fp or later. */
#define NOTE_FACT_BACKEND "backend"           /* bpf or perf. */
#define NOTE_FACT_STACK_SIZE "stack-size"     /* The most that a sample copied, in decimal bytes. */
#define NOTE_FACT_ARCHITECTURE "architecture" /* uname -m */
#define NOTE_FACT_KERNEL "kernel"             /* uname -r */
/* "v8" if the names in V8's lists of its code are to be shown as script frames. */
#define NOTE_FACT_SCRIPT_NAMES "script-names"
/* With waits: its own time is when they began to be counted. */
#define NOTE_FACT_WAITS "waits"
#define NOTE_FACT_HOSTNAME "hostname"
#define NOTE_FACT_COMMAND "command"
/* The wall clock at this note's time, in decimal nanoseconds since 1970. */
#define NOTE_FACT_WALL_CLOCK "wall-clock"

struct recorder_note {
    enum note_kind kind;
    uint32_t pid;
    uint64_t time, address, size;
    const char *text, *detail;
};
