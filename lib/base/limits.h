/* Bounds on untrusted input, set well above real use. perfport(1) states each under LIMITS. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* Within the budget (budget.h), an input may take the free size plus a ratio times its own. */
#define LIMIT_FREE_MEMORY (768 * MIB)
#define LIMIT_PROFILE_MEMORY_RATIO 100
#define LIMIT_CONVERSION_MEMORY_RATIO 8

/* Profiles. */
#define LIMIT_PROFILE_FIELD_BYTES (16 * MIB)
#define LIMIT_SAMPLE_TYPES 4096
/* In all stacks together, with the inlined ones: this many, plus the ratio times those stored. */
#define LIMIT_REPORT_FRAMES (256 * MIB)
#define LIMIT_REPORT_FRAME_RATIO 8
/* Where a format has no weights, and an export repeats a stack instead. */
#define LIMIT_REPEATED_SAMPLES 5000000

/* Recordings. */
#define LIMIT_EVENTS 16384
#define LIMIT_EVENT_IDS (4 * MIB)
#define LIMIT_FEATURE_BYTES (64 * MIB)
#define LIMIT_REORDER_BYTES (512 * MIB)
#define LIMIT_RECORDING_FILES 4096
#define LIMIT_BINARIES 500000
#define LIMIT_DECOMPRESSOR_BYTES (256 * MIB)
#define LIMIT_COMPRESSION_RATIO 10000

/* Binaries. A file's sections may inflate to the free size plus the ratio times its own. */
#define LIMIT_SECTIONS MIB
#define LIMIT_BUILD_ID_BYTES 1024
#define LIMIT_SECTION_FREE_BYTES (128 * MIB)
#define LIMIT_SECTION_RATIO 20
#define LIMIT_COMPRESSED_BINARY_BYTES (256 * MIB)
#define LIMIT_DWARF_UNITS (512 * KIB)
#define LIMIT_SOURCE_FILES MIB
#define LIMIT_INLINE_DEPTH 256
#define LIMIT_MANGLED_BYTES (4 * KIB)
#define LIMIT_NAME_BYTES (64 * KIB)

/*
 * The search path. The binaries in archives may add up to the free size plus the ratio times the
 * archives' own. For all that one archive unpacks to, at every level, the growth is that factor.
 */
#define LIMIT_SCANNED_FILES (4 * MIB)
#define LIMIT_ARCHIVE_BINARIES (256 * KIB)
#define LIMIT_ARCHIVE_FREE_BYTES (256 * MIB)
#define LIMIT_ARCHIVE_RATIO 100
#define LIMIT_ARCHIVE_GROWTH 2000
#define LIMIT_ARCHIVE_MEMBERS (4 * MIB)
#define LIMIT_ARCHIVE_DEPTH 16

/* Stacks. */
#define LIMIT_UNWIND_FRAMES 1024

/* kallsyms, perf maps and other text. */
#define LIMIT_TEXT_BYTES (256 * MIB)

#define LIMIT_LINE_BYTES (16 * MIB)
#define LIMIT_TEXT_EVENTS 256

#define LIMIT_TEXT_FRAMES 65536
