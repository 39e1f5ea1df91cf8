#include "record/runtimes/hotspot_layout.h"

#include <stdio.h>

#define FIRST_VERSION 11
#define LAST_VERSION 25
#define FIRST_VERSION_WITHOUT_ZERO_BYTES 20
#define MOST_ENTRIES 4096
#define NAME_BYTES 64
#define PAGE_BYTES 4096

/* In `interpreter.fields`: from the variable that points to the fields, to that for the types. */
#define TYPES_DISTANCE 0

struct field_entry {
    uint64_t type, name, declaration;
    uint32_t is_static, padding;
    uint64_t offset, address;
};

struct type_entry {
    uint64_t name, parent, traits[2], size;
};

/* A name without a field asks for a type's size. A fact that has moved has several names. */
static const struct {
    enum hotspot_fact fact;
    uint8_t width;
    const char *name;
} wanted[] = {
    {VM_MAJOR_VERSION, 4, "Abstract_VM_Version._vm_major_version"},
    {VM_CODE_HEAPS, 8, "CodeCache._heaps"},
    {VM_INTERPRETER, 8, "AbstractInterpreter._code"},
    {VM_CALL_STUB_RETURN, 8, "StubRoutines._call_stub_return_address"},
    {VM_COUNTERS, 8, "PerfMemory._prologue"},
    {ARRAY_ITEMS, 8, "GrowableArray<int>._data"},
    {ARRAY_COUNT, 4, "GrowableArrayBase._len"},
    {ARRAY_COUNT, 4, "GenericGrowableArray._len"},
    {HEAP_MEMORY, 8, "CodeHeap._memory"},
    {HEAP_SEGMENT_MAP, 8, "CodeHeap._segmap"},
    {HEAP_SEGMENT_SHIFT, 4, "CodeHeap._log2_segment_size"},
    {SPACE_LOW, 8, "VirtualSpace._low"},
    {SPACE_HIGH, 8, "VirtualSpace._high"},
    {BLOCK_IS_USED, 1, "HeapBlock::Header._used"},
    {BLOCK_BYTES, 8, "HeapBlock"},
    {QUEUE_BUFFER, 8, "StubQueue._stub_buffer"},
    {QUEUE_LIMIT, 4, "StubQueue._buffer_limit"},
    {BLOB_NAME, 8, "CodeBlob._name"},
    {BLOB_SIZE, 4, "CodeBlob._size"},
    {BLOB_FRAME_WORDS, 4, "CodeBlob._frame_size"},
    {BLOB_FRAME_COMPLETE, 4, "CodeBlob._frame_complete_offset"},
    {BLOB_CODE_ADDRESS, 8, "CodeBlob._code_begin"},
    {BLOB_CODE_OFFSET, 4, "CodeBlob._code_offset"},
    {BLOB_DATA_OFFSET, 4, "CodeBlob._data_offset"},
    {BLOB_MUTABLE_DATA, 8, "CodeBlob._mutable_data"},
    {BLOB_MUTABLE_SIZE, 4, "CodeBlob._mutable_data_size"},
    {BLOB_RELOCATION_SIZE, 4, "CodeBlob._relocation_size"},
    {NMETHOD_METHOD, 8, "CompiledMethod._method"},
    {NMETHOD_METHOD, 8, "nmethod._method"},
    {NMETHOD_ID, 4, "nmethod._compile_id"},
    {NMETHOD_ORIGINAL_PC, 4, "nmethod._orig_pc_offset"},
    {NMETHOD_PCS, 4, "nmethod._scopes_pcs_offset"},
    {NMETHOD_METADATA, 4, "nmethod._metadata_offset"},
    {NMETHOD_SCOPES_ADDRESS, 8, "CompiledMethod._scopes_data_begin"},
    {NMETHOD_SCOPES_OFFSET, 4, "nmethod._scopes_data_offset"},
    {NMETHOD_DEPENDENCIES, 4, "nmethod._dependencies_offset"},
    {NMETHOD_IMMUTABLE_DATA, 8, "nmethod._immutable_data"},
    {NMETHOD_IMMUTABLE_SIZE, 4, "nmethod._immutable_data_size"},
    {NMETHOD_DEOPT_ADDRESS, 8, "CompiledMethod._deopt_handler_begin"},
    {NMETHOD_DEOPT_OFFSET, 4, "nmethod._deopt_handler_offset"},
    {NMETHOD_HANDLE_DEOPT_ADDRESS, 8, "CompiledMethod._deopt_mh_handler_begin"},
    {NMETHOD_HANDLE_DEOPT_OFFSET, 4, "nmethod._deopt_mh_handler_offset"},
    {PC_OFFSET, 4, "PcDesc._pc_offset"},
    {PC_SCOPE, 4, "PcDesc._scope_decode_offset"},
    {PC_BYTES, 8, "PcDesc"},
    {METHOD_BODY, 8, "Method._constMethod"},
    {BODY_POOL, 8, "ConstMethod._constants"},
    {BODY_WORDS, 4, "ConstMethod._constMethod_size"},
    {BODY_FLAGS, 2, "ConstMethod._flags"},
    {BODY_FLAGS, 2, "ConstMethod._flags._flags"},
    {BODY_CODE_SIZE, 2, "ConstMethod._code_size"},
    {BODY_NAME, 2, "ConstMethod._name_index"},
    {BODY_BYTES, 8, "ConstMethod"},
    {POOL_CLASS, 8, "ConstantPool._pool_holder"},
    {POOL_SOURCE_FILE, 2, "ConstantPool._source_file_name_index"},
    {POOL_BYTES, 8, "ConstantPool"},
    {CLASS_NAME, 8, "Klass._name"},
    {CLASS_SOURCE_FILE, 2, "InstanceKlass._source_file_name_index"},
    {SYMBOL_LENGTH, 2, "Symbol._length"},
    {SYMBOL_TEXT, 1, "Symbol._body"},
};

static bool recognize(struct elf_file *file, struct interpreter *found)
{
    struct elf_symbol fields, types;
    if (!elf_exported_symbol(file, "gHotSpotVMStructs", &fields) ||
        !elf_exported_symbol(file, "gHotSpotVMTypes", &types))
        return false;
    const unsigned machine = elf_file_header(file)->e_machine;
    if (machine != EM_X86_64 && machine != EM_AARCH64)
        (void)snprintf(found->refusal, sizeof found->refusal, "it is not for x86-64 or arm64");
    found->walk.root = fields.start;
    found->fields[TYPES_DISTANCE] = (uint32_t)(types.start - fields.start);
    return true;
}

const struct runtime runtime_java = {"java", "[java]", .recognize = recognize};

uint64_t hotspot_number(const struct hotspot_layout *layout, uint64_t address, size_t width)
{
    uint64_t value = 0;
    return target_read(layout->pid, address, &value, width) ? value : 0;
}

uint64_t hotspot_field(const struct hotspot_layout *layout, uint64_t object,
                       enum hotspot_fact field)
{
    return hotspot_number(layout, object + layout->facts[field], layout->widths[field]);
}

void hotspot_text(const struct hotspot_layout *layout, uint64_t address, char *text, size_t size)
{
    memset(text, 0, size);
    if (!target_read(layout->pid, address, text, size - 1))
        target_read(layout->pid, address, text,
                    MIN_OF(size - 1, (size_t)(PAGE_BYTES - address % PAGE_BYTES)));
}

/* Each byte is a digit in base 64, and a high one says that another follows. */
uint32_t hotspot_unpack(const struct hotspot_layout *layout, struct cursor *stream)
{
    const uint32_t excluded = layout->version >= FIRST_VERSION_WITHOUT_ZERO_BYTES;
    uint32_t sum = 0;
    for (unsigned shift = 0; shift <= 24; shift += 6) {
        const uint32_t byte = cursor_u8(stream);
        sum += (byte - excluded) << shift;
        if (byte < 192)
            break;
    }
    return sum;
}

static void learn(struct hotspot_layout *layout, const char *name, uint64_t value,
                  uint64_t declaration)
{
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (!text_equals(name, wanted[i].name))
            continue;
        char type[NAME_BYTES];
        hotspot_text(layout, declaration, type, sizeof type);
        const bool is_short = text_equals(type, "u2") || text_equals(type, "int16_t");
        layout->facts[wanted[i].fact] = value;
        layout->widths[wanted[i].fact] = is_short ? 2 : wanted[i].width;
    }
}

static void read_fields(struct hotspot_layout *layout, uint64_t table)
{
    struct field_entry entry;
    for (size_t i = 0;
         i < MOST_ENTRIES &&
         target_read(layout->pid, table + i * sizeof entry, &entry, sizeof entry) && entry.type;
         i++) {
        char type[NAME_BYTES], field[NAME_BYTES];
        hotspot_text(layout, entry.type, type, sizeof type);
        hotspot_text(layout, entry.name, field, sizeof field);
        AUTO_FREE char *name = xasprintf("%s.%s", type, field);
        learn(layout, name, entry.is_static ? entry.address : entry.offset, entry.declaration);
    }
}

static void read_types(struct hotspot_layout *layout, uint64_t table)
{
    struct type_entry entry;
    for (size_t i = 0;
         i < MOST_ENTRIES &&
         target_read(layout->pid, table + i * sizeof entry, &entry, sizeof entry) && entry.name;
         i++) {
        char name[NAME_BYTES];
        hotspot_text(layout, entry.name, name, sizeof name);
        learn(layout, name, entry.size, 0);
    }
}

bool hotspot_layout_read(const struct interpreter *tables, uint32_t pid,
                         struct hotspot_layout *layout)
{
    *layout = (struct hotspot_layout){pid};
    const uint64_t fields = tables->walk.root,
                   types = fields + (uint64_t)(int32_t)tables->fields[TYPES_DISTANCE];
    read_fields(layout, hotspot_number(layout, fields, 8));
    read_types(layout, hotspot_number(layout, types, 8));
    layout->version = (uint32_t)hotspot_field(layout, 0, VM_MAJOR_VERSION);
    const uint8_t *has = layout->widths;
    return !memchr(has, 0, FIRST_OPTIONAL_FACT) && layout->facts[PC_BYTES] &&
           (has[NMETHOD_METADATA] || has[BLOB_MUTABLE_DATA]) && layout->version >= FIRST_VERSION &&
           layout->version <= LAST_VERSION;
}
