/* Where a HotSpot JVM keeps things, as its own tables for debuggers tell. */
#pragma once

#include "record/runtimes/runtime.h"

/* Each is an offset, a static field's address or a type's size. The names are in the C file. */
enum hotspot_fact {
    VM_MAJOR_VERSION,
    VM_CODE_HEAPS,
    VM_INTERPRETER,
    VM_CALL_STUB_RETURN,
    VM_COUNTERS,
    ARRAY_ITEMS,
    ARRAY_COUNT,
    HEAP_MEMORY,
    HEAP_SEGMENT_MAP,
    HEAP_SEGMENT_SHIFT,
    SPACE_LOW,
    SPACE_HIGH,
    BLOCK_IS_USED,
    BLOCK_BYTES,
    QUEUE_BUFFER,
    QUEUE_LIMIT,
    BLOB_NAME,
    BLOB_SIZE,
    BLOB_FRAME_WORDS,
    BLOB_FRAME_COMPLETE,
    NMETHOD_METHOD,
    NMETHOD_ID,
    NMETHOD_ORIGINAL_PC,
    NMETHOD_PCS,
    PC_OFFSET,
    PC_SCOPE,
    PC_BYTES,
    METHOD_BODY,
    BODY_POOL,
    BODY_WORDS,
    BODY_FLAGS,
    BODY_CODE_SIZE,
    BODY_NAME,
    BODY_BYTES,
    POOL_CLASS,
    POOL_BYTES,
    CLASS_NAME,
    SYMBOL_LENGTH,
    SYMBOL_TEXT,

    /* Only some versions have these. */
    FIRST_OPTIONAL_FACT,
    BLOB_CODE_ADDRESS = FIRST_OPTIONAL_FACT,
    BLOB_CODE_OFFSET,
    BLOB_DATA_OFFSET,
    BLOB_MUTABLE_DATA,
    BLOB_MUTABLE_SIZE,
    BLOB_RELOCATION_SIZE,
    NMETHOD_METADATA,
    NMETHOD_SCOPES_ADDRESS,
    NMETHOD_SCOPES_OFFSET,
    NMETHOD_DEPENDENCIES,
    NMETHOD_IMMUTABLE_DATA,
    NMETHOD_IMMUTABLE_SIZE,
    NMETHOD_DEOPT_ADDRESS,
    NMETHOD_DEOPT_OFFSET,
    NMETHOD_HANDLE_DEOPT_ADDRESS,
    NMETHOD_HANDLE_DEOPT_OFFSET,
    POOL_SOURCE_FILE,
    CLASS_SOURCE_FILE,
    HOTSPOT_FACT_COUNT,
};

struct hotspot_layout {
    uint32_t pid, version;
    uint64_t facts[HOTSPOT_FACT_COUNT];
    uint8_t widths[HOTSPOT_FACT_COUNT]; /* A field's bytes; 0 if this JVM lacks the fact. */
};

/* `tables` is what runtime_java recognized, placed in the process. False for an unknown JVM. */
bool hotspot_layout_read(const struct interpreter *tables, uint32_t pid,
                         struct hotspot_layout *layout);

/* An unsigned number of up to 8 bytes, or 0 if it cannot be read. */
uint64_t hotspot_number(const struct hotspot_layout *layout, uint64_t address, size_t width);
/* Likewise. A static field's object is 0. */
uint64_t hotspot_field(const struct hotspot_layout *layout, uint64_t object,
                       enum hotspot_fact field);
/* The start of a C string, which is left empty if it cannot be read. */
void hotspot_text(const struct hotspot_layout *layout, uint64_t address, char *text, size_t size);
/* The next number in one of the JVM's compressed streams. */
uint32_t hotspot_unpack(const struct hotspot_layout *layout, struct cursor *stream);
