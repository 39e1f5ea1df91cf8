/*
 * The numbers of the perf.data format, from the kernel's perf_event.h and perf's own file format.
 * They are restated under our own names, so that reading needs no Linux header.
 */
#pragma once

#include <stdint.h>

/* "PERFILE2" when stored little-endian. Its order in the file is the file's byte order. */
#define PERFDATA_MAGIC UINT64_C(0x32454c4946524550)
#define PERFDATA_PIPE_HEADER_SIZE 16
#define PERFDATA_FILE_HEADER_SIZE 104
#define PERFDATA_FEATURE_BITS 256
#define PERFDATA_BUILD_ID_SIZE 20

#define RECORD_HEADER_SIZE 8
#define RECORD_LARGEST_SIZE 65535

enum record_type {
    RECORD_MMAP = 1,
    RECORD_LOST = 2,
    RECORD_COMM = 3,
    RECORD_EXIT = 4,
    RECORD_THROTTLE = 5,
    RECORD_UNTHROTTLE = 6,
    RECORD_FORK = 7,
    RECORD_SAMPLE = 9,
    RECORD_MMAP2 = 10,
    RECORD_LOST_SAMPLES = 13,
    RECORD_SWITCH = 14,
    RECORD_SWITCH_CPU_WIDE = 15,
    RECORD_KSYMBOL = 17,
    RECORD_CGROUP = 19,
    RECORD_CALLCHAIN_DEFERRED = 22,
    /* From here on perf writes them, not the kernel, and they have no sample ID at their end. */
    RECORD_HEADER_ATTR = 64,
    RECORD_HEADER_EVENT_TYPE = 65,
    RECORD_HEADER_TRACING_DATA = 66,
    RECORD_HEADER_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_ID_INDEX = 69,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_HEADER_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_FINISHED_INIT = 82,
    RECORD_COMPRESSED2 = 83,
    RECORD_SIMPLEPERF_KALLSYMS = 32769,
    RECORD_SIMPLEPERF_PIECE = 32772,
    RECORD_SIMPLEPERF_PIECES_END = 32773,
    RECORD_SIMPLEPERF_EVENT_IDS = 32774,
};

enum cpu_mode {
    MODE_UNKNOWN = 0,
    MODE_KERNEL = 1,
    MODE_USER = 2,
    MODE_HYPERVISOR = 3,
    MODE_GUEST_KERNEL = 4,
    MODE_GUEST_USER = 5,
};

/* A record's `misc` field. The high bits mean different things in different records. */
enum {
    MISC_MODE_MASK = 7,
    MISC_MAP_PARSE_TIMEOUT = 1 << 12,
    MISC_MMAP_DATA = 1 << 13,
    MISC_COMM_EXEC = 1 << 13,
    MISC_FORK_EXEC = 1 << 13,
    MISC_SWITCH_OUT = 1 << 13,
    MISC_SWITCH_OUT_PREEMPT = 1 << 14,
    MISC_MMAP_BUILD_ID = 1 << 14,
    MISC_BUILD_ID_SIZE = 1 << 15,
    MISC_LOST_TO_FILTER = 1 << 15,
};

/* An attribute's `sample_type`. */
enum {
    SAMPLE_IP = 1 << 0,
    SAMPLE_TID = 1 << 1,
    SAMPLE_TIME = 1 << 2,
    SAMPLE_ADDR = 1 << 3,
    SAMPLE_READ = 1 << 4,
    SAMPLE_CALLCHAIN = 1 << 5,
    SAMPLE_ID = 1 << 6,
    SAMPLE_CPU = 1 << 7,
    SAMPLE_PERIOD = 1 << 8,
    SAMPLE_STREAM_ID = 1 << 9,
    SAMPLE_RAW = 1 << 10,
    SAMPLE_BRANCH_STACK = 1 << 11,
    SAMPLE_REGS_USER = 1 << 12,
    SAMPLE_STACK_USER = 1 << 13,
    SAMPLE_WEIGHT = 1 << 14,
    SAMPLE_DATA_SRC = 1 << 15,
    SAMPLE_IDENTIFIER = 1 << 16,
    SAMPLE_TRANSACTION = 1 << 17,
    SAMPLE_REGS_INTR = 1 << 18,
    SAMPLE_PHYS_ADDR = 1 << 19,
    SAMPLE_AUX = 1 << 20,
    SAMPLE_CGROUP = 1 << 21,
    SAMPLE_DATA_PAGE_SIZE = 1 << 22,
    SAMPLE_CODE_PAGE_SIZE = 1 << 23,
    SAMPLE_WEIGHT_STRUCT = 1 << 24,
};

/* An attribute's `read_format`. */
enum {
    READ_TIME_ENABLED = 1 << 0,
    READ_TIME_RUNNING = 1 << 1,
    READ_ID = 1 << 2,
    READ_GROUP = 1 << 3,
    READ_LOST = 1 << 4,
};

/* An attribute's `branch_sample_type`. */
enum {
    BRANCH_CALL_STACK = 1 << 11,
    BRANCH_HW_INDEX = 1 << 17,
    BRANCH_COUNTERS = 1 << 19,
};

/* Positions in an attribute's bit field. A big-endian file counts them from the top. */
enum attribute_bit {
    ATTRIBUTE_INHERIT = 1,
    ATTRIBUTE_EXCLUDE_USER = 4,
    ATTRIBUTE_EXCLUDE_KERNEL = 5,
    ATTRIBUTE_FREQ = 10,
    ATTRIBUTE_PRECISE = 15, /* And the next. */
    ATTRIBUTE_SAMPLE_ID_ALL = 18,
    ATTRIBUTE_EXCLUDE_CALLCHAIN_USER = 22,
    ATTRIBUTE_COMM_EXEC = 24,
    ATTRIBUTE_USE_CLOCKID = 25,
    ATTRIBUTE_WRITE_BACKWARD = 27,
    ATTRIBUTE_BUILD_ID = 34,
};

enum event_type {
    EVENT_HARDWARE = 0,
    EVENT_SOFTWARE = 1,
    EVENT_TRACEPOINT = 2,
    EVENT_CACHE = 3,
    EVENT_RAW = 4,
    EVENT_BREAKPOINT = 5,
};

enum software_event {
    SOFTWARE_CPU_CLOCK = 0,
    SOFTWARE_TASK_CLOCK = 1,
    SOFTWARE_CONTEXT_SWITCHES = 3,
    SOFTWARE_DUMMY = 9,
    SOFTWARE_BPF_OUTPUT = 10,
};

enum register_abi {
    REGISTER_ABI_NONE = 0,
    REGISTER_ABI_32 = 1,
    REGISTER_ABI_64 = 2,
};

/* Entries of a call chain that say whose addresses follow. */
#define CONTEXT_HYPERVISOR ((uint64_t)-32)
#define CONTEXT_KERNEL ((uint64_t)-128)
#define CONTEXT_USER ((uint64_t)-512)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define CONTEXT_GUEST ((uint64_t)-2048)
#define CONTEXT_GUEST_KERNEL ((uint64_t)-2176)
#define CONTEXT_GUEST_USER ((uint64_t)-2560)
#define CONTEXT_LOWEST ((uint64_t)-4095)

enum perf_feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OSRELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_NRCPUS = 7,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_SAMPLE_TIME = 21,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_COMPRESSED = 27,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_SIMPLEPERF_FILES = 128,
    FEATURE_SIMPLEPERF_META_INFO = 129,
    FEATURE_SIMPLEPERF_FILES2 = 132,
    FEATURE_SIMPLEPERF_FIRST_RECORDS = 134,
};

/* The process ID of the host kernel's mappings and build IDs. */
#define KERNEL_PID UINT32_MAX
