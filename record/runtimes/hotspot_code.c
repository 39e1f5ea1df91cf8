#include "record/runtimes/hotspot_code.h"

#include "lib/base/clock.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

/* Past this, all is forgotten and read again. */
#define MOST_BYTES (16 * MIB)
#define LARGEST_TABLE (2 * MIB)
#define MOST_HEAPS 8
#define MOST_SEGMENT_HOPS 4096
#define MOST_COUNTERS 2048
#define FREE_SEGMENT 0xff
#define HAS_LINES 1
#define LONG_LINE_STEP 0xff
/* The JVM counts a class as unloaded a little before it reuses the memory. */
#define PURGE_TIME (2 * NANOS_PER_SECOND)

/* The format that jstat reads, which is the same in every version. */
#define COUNTERS_FIRST_ENTRY 24
#define COUNTERS_COUNT 28
struct counter_entry {
    uint32_t size, name_offset, traits[2], value_offset;
};

static void blob_deinit(struct hotspot_blob *blob)
{
    vec_free(&blob->pcs);
    vec_free(&blob->scopes);
    vec_free(&blob->metadata);
}

static void method_destroy(struct hotspot_method *method)
{
    if (!method)
        return;
    free(method->code.name);
    free(method->code.file);
    vec_free(&method->code.lines);
    free(method);
}
DEFINE_AUTO(struct hotspot_method *, method_destroy)

void hotspot_code_deinit(struct hotspot_code *code)
{
    vec_each (blob, &code->blobs)
        blob_deinit(blob);
    vec_free(&code->blobs);
    map_each (entry, &code->methods)
        method_destroy(entry->value);
    map_deinit(&code->methods);
    code->methods = (struct map){0};
    code->bytes = 0;
}

static uint64_t find_unload_counter(const struct hotspot_layout *layout)
{
    const uint64_t counters = hotspot_field(layout, 0, VM_COUNTERS),
                   count = hotspot_number(layout, counters + COUNTERS_COUNT, 4);
    uint64_t at = counters + hotspot_number(layout, counters + COUNTERS_FIRST_ENTRY, 4);
    struct counter_entry entry;
    for (size_t i = 0;
         i < MIN_OF(count, MOST_COUNTERS) && target_read(layout->pid, at, &entry, sizeof entry);
         i++, at += entry.size) {
        char name[32];
        hotspot_text(layout, at + entry.name_offset, name, sizeof name);
        if (text_equals(name, "java.cls.unloadedClasses"))
            return at + entry.value_offset;
    }
    return 0;
}

/* Without the counter, a class may have been unloaded at any moment. */
static void watch_unloading(struct hotspot_code *code)
{
    const struct hotspot_layout *layout = &code->layout;
    uint64_t count = 0;
    const bool is_counted = target_read(layout->pid, code->unload_counter, &count, sizeof count);
    code->has_ended = !is_counted && !hotspot_field(layout, 0, VM_MAJOR_VERSION);
    if (code->has_ended)
        return;
    code->calm.last = clock_nanos(CLOCK_MONOTONIC);
    if (!is_counted || count != code->unloaded_classes)
        code->calm.first = code->calm.last;
    code->unloaded_classes = count;
}

/* A JVM that is starting has yet to make these. */
static void find_landmarks(struct hotspot_code *code)
{
    const struct hotspot_layout *layout = &code->layout;
    const uint64_t queue = hotspot_field(layout, 0, VM_INTERPRETER);
    code->interpreter_start = hotspot_field(layout, queue, QUEUE_BUFFER);
    code->interpreter_end = code->interpreter_start + hotspot_field(layout, queue, QUEUE_LIMIT);
    code->call_stub_return = hotspot_field(layout, 0, VM_CALL_STUB_RETURN);
    code->unload_counter = find_unload_counter(layout);
}

void hotspot_code_begin(struct hotspot_code *code, uint64_t time)
{
    code->time = time;
    if (code->bytes > MOST_BYTES)
        hotspot_code_deinit(code);
    if (!code->interpreter_start)
        find_landmarks(code);
    if (code->calm.last < time && !code->has_ended)
        watch_unloading(code);
}

static bool has_long_been_calm(const struct hotspot_code *code, uint64_t time)
{
    return !code->calm.first || time > code->calm.first + PURGE_TIME;
}

/* Of what can no longer be checked, as the JVM has ended. */
static bool outlives_process(struct hotspot_code *code)
{
    if (!code->has_ended)
        watch_unloading(code);
    return code->has_ended && has_long_been_calm(code, code->calm.last);
}

static bool predates_sample(const struct hotspot_code *code, struct seen_span seen)
{
    return seen.first <= code->time || code->calm.first <= code->time;
}

static bool read_table(struct hotspot_code *code, uint64_t start, uint64_t end, byte_buffer *table)
{
    if (end - start > LARGEST_TABLE || code->bytes > 2 * MOST_BYTES)
        return false;
    vec_reserve(table, (size_t)(end - start));
    table->count = (size_t)(end - start);
    code->bytes += table->capacity;
    return target_read(code->layout.pid, start, table->items, table->count);
}

/* A heap's map has, for each segment, a distance back towards the start of its block. */
static uint64_t find_block_in(const struct hotspot_layout *layout, uint64_t heap, uint64_t address)
{
    const uint64_t memory = heap + layout->facts[HEAP_MEMORY],
                   low = hotspot_field(layout, memory, SPACE_LOW);
    if (address < low || address >= hotspot_field(layout, memory, SPACE_HIGH))
        return 0;
    const uint64_t map = hotspot_field(layout, heap + layout->facts[HEAP_SEGMENT_MAP], SPACE_LOW),
                   shift = hotspot_field(layout, heap, HEAP_SEGMENT_SHIFT) % 64;
    uint64_t segment = (address - low) >> shift;
    for (unsigned i = 0; i < MOST_SEGMENT_HOPS; i++) {
        const uint64_t hop = hotspot_number(layout, map + segment, 1);
        if (!hop)
            return low + (segment << shift);
        if (hop == FREE_SEGMENT || hop > segment)
            break;
        segment -= hop;
    }
    return 0;
}

static uint64_t find_blob(const struct hotspot_layout *layout, uint64_t address)
{
    const uint64_t array = hotspot_field(layout, 0, VM_CODE_HEAPS),
                   heaps = hotspot_field(layout, array, ARRAY_ITEMS),
                   count = hotspot_field(layout, array, ARRAY_COUNT);
    for (uint64_t i = 0; i < MIN_OF(count, MOST_HEAPS); i++) {
        const uint64_t block =
            find_block_in(layout, hotspot_number(layout, heaps + 8 * i, 8), address);
        if (block)
            return block + layout->facts[BLOCK_BYTES];
    }
    return 0;
}

static bool is_still_there(const struct hotspot_layout *layout, const struct hotspot_blob *blob)
{
    return hotspot_field(layout, blob->start - layout->facts[BLOCK_BYTES], BLOCK_IS_USED) &&
           hotspot_field(layout, blob->start, BLOB_SIZE) == blob->end - blob->start &&
           (!blob->method || hotspot_field(layout, blob->start, NMETHOD_ID) == blob->compile_id);
}

/* Later versions keep an offset where earlier ones keep an address. */
static uint64_t part_of(const struct hotspot_layout *layout, uint64_t blob,
                        enum hotspot_fact address, enum hotspot_fact offset)
{
    return layout->widths[address] ? hotspot_field(layout, blob, address)
                                   : blob + hotspot_field(layout, blob, offset);
}

/* Up to version 22, the tables follow the code. */
static bool read_inner_tables(struct hotspot_code *code, struct hotspot_blob *blob)
{
    const struct hotspot_layout *layout = &code->layout;
    const uint64_t at = blob->start, pcs = at + hotspot_field(layout, at, NMETHOD_PCS),
                   scopes = part_of(layout, at, NMETHOD_SCOPES_ADDRESS, NMETHOD_SCOPES_OFFSET);
    return read_table(code, at + hotspot_field(layout, at, NMETHOD_METADATA), scopes,
                      &blob->metadata) &&
           read_table(code, scopes, pcs, &blob->scopes) &&
           read_table(code, pcs, at + hotspot_field(layout, at, NMETHOD_DEPENDENCIES), &blob->pcs);
}

static bool read_outer_tables(struct hotspot_code *code, struct hotspot_blob *blob)
{
    const struct hotspot_layout *layout = &code->layout;
    const uint64_t at = blob->start, data = hotspot_field(layout, at, NMETHOD_IMMUTABLE_DATA),
                   scopes = data + hotspot_field(layout, at, NMETHOD_SCOPES_OFFSET);
    uint64_t metadata = at + hotspot_field(layout, at, BLOB_DATA_OFFSET) +
                        hotspot_field(layout, at, NMETHOD_METADATA),
             metadata_end = blob->end;
    if (layout->widths[BLOB_MUTABLE_DATA]) {
        const uint64_t mutable_data = hotspot_field(layout, at, BLOB_MUTABLE_DATA);
        metadata = mutable_data + hotspot_field(layout, at, BLOB_RELOCATION_SIZE);
        metadata_end = mutable_data + hotspot_field(layout, at, BLOB_MUTABLE_SIZE);
    }
    return read_table(code, metadata, metadata_end, &blob->metadata) &&
           read_table(code, data + hotspot_field(layout, at, NMETHOD_PCS), scopes, &blob->pcs) &&
           read_table(code, scopes, data + hotspot_field(layout, at, NMETHOD_IMMUTABLE_SIZE),
                      &blob->scopes);
}

static bool read_compiled_method(struct hotspot_code *code, struct hotspot_blob *blob)
{
    const struct hotspot_layout *layout = &code->layout;
    const uint64_t at = blob->start;
    blob->compile_id = hotspot_field(layout, at, NMETHOD_ID);
    blob->method = hotspot_field(layout, at, NMETHOD_METHOD);
    blob->original_pc_offset = hotspot_field(layout, at, NMETHOD_ORIGINAL_PC);
    blob->deopt_handlers[0] = part_of(layout, at, NMETHOD_DEOPT_ADDRESS, NMETHOD_DEOPT_OFFSET);
    blob->deopt_handlers[1] =
        part_of(layout, at, NMETHOD_HANDLE_DEOPT_ADDRESS, NMETHOD_HANDLE_DEOPT_OFFSET);
    return blob->method && (layout->widths[NMETHOD_IMMUTABLE_DATA] ? read_outer_tables(code, blob)
                                                                   : read_inner_tables(code, blob));
}

static bool read_blob(struct hotspot_code *code, uint64_t address, struct hotspot_blob *blob)
{
    const struct hotspot_layout *layout = &code->layout;
    const uint64_t at = find_blob(layout, address);
    *blob = (struct hotspot_blob){at, at + hotspot_field(layout, at, BLOB_SIZE)};
    if (address < at || address >= blob->end)
        return false;
    char name[32];
    hotspot_text(layout, hotspot_field(layout, at, BLOB_NAME), name, sizeof name);
    blob->is_frameless =
        strstr(name, "vtable") || strstr(name, "adapters") || strstr(name, "InlineCache");
    if (text_ends_with(name, "nmethod") && !read_compiled_method(code, blob))
        return false;
    const int32_t words = (int32_t)hotspot_field(layout, at, BLOB_FRAME_WORDS);
    const int16_t prologue = (int16_t)hotspot_field(layout, at, BLOB_FRAME_COMPLETE);
    blob->code = part_of(layout, at, BLOB_CODE_ADDRESS, BLOB_CODE_OFFSET);
    blob->frame_bytes = 8 * (uint64_t)MAX_OF(words, 0);
    blob->frame_complete = blob->code + (uint64_t)MAX_OF(prologue, 0);
    blob->seen.first = blob->seen.last = clock_nanos(CLOCK_MONOTONIC);
    return is_still_there(layout, blob);
}

/* It takes the place of all that it overlaps. */
static struct hotspot_blob *keep_blob(struct hotspot_code *code, struct hotspot_blob blob)
{
    const size_t after = vec_count_up_to(&code->blobs, start, blob.end - 1);
    size_t first = after;
    while (first && code->blobs.items[first - 1].end > blob.start)
        blob_deinit(&code->blobs.items[--first]);
    blob.is_successor = first != after;
    vec_reserve(&code->blobs, 1);
    struct hotspot_blob *items = code->blobs.items;
    memmove(items + first + 1, items + after, (code->blobs.count - after) * sizeof blob);
    code->blobs.count = code->blobs.count + 1 - (after - first);
    code->bytes += sizeof blob;
    items[first] = blob;
    return &items[first];
}

static struct hotspot_blob *known_blob(struct hotspot_code *code, uint64_t address)
{
    const size_t count = vec_count_up_to(&code->blobs, start, address);
    if (!count || address >= code->blobs.items[count - 1].end)
        return NULL;
    struct hotspot_blob *blob = &code->blobs.items[count - 1];
    if (blob->seen.last >= code->time)
        return blob;
    const uint64_t now = clock_nanos(CLOCK_MONOTONIC);
    if (!is_still_there(&code->layout, blob))
        return outlives_process(code) ? blob : NULL;
    blob->seen.last = now;
    return blob;
}

const struct hotspot_blob *hotspot_blob_at(struct hotspot_code *code, uint64_t address)
{
    const struct hotspot_blob *blob = known_blob(code, address);
    if (!blob) {
        struct hotspot_blob fresh;
        if (!read_blob(code, address, &fresh)) {
            blob_deinit(&fresh);
            return NULL;
        }
        blob = keep_blob(code, fresh);
        watch_unloading(code);
    }
    if (blob->is_successor && blob->seen.first > code->time)
        return NULL;
    return !blob->method || predates_sample(code, blob->seen) ? blob : NULL;
}

/* Class files spell a character beyond U+FFFF as two surrogates of three bytes each. */
static char *from_modified_utf8(const char *text)
{
    byte_buffer plain = {0};
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        const bool is_pair = strnlen((const char *)at, 6) == 6 && at[0] == 0xed &&
                             at[1] >> 4 == 0xa && at[3] == 0xed && at[4] >> 4 == 0xb;
        if (is_pair)
            text_append_utf8(&plain, 0x10000U + ((at[1] & 0xfU) << 16 | (at[2] & 0x3fU) << 10 |
                                                 (at[4] & 0xfU) << 6 | (at[5] & 0x3fU)));
        else
            buffer_append(&plain, at, 1);
        at += is_pair ? 6 : 1;
    }
    return buffer_take_text(&plain);
}

/* NULL unless it is one. The lowest bit of a pointer to a symbol may be a tag. */
static char *read_symbol(const struct hotspot_layout *layout, uint64_t symbol)
{
    symbol &= ~UINT64_C(1);
    const size_t length = (size_t)hotspot_field(layout, symbol, SYMBOL_LENGTH);
    AUTO_FREE char *text = xcalloc(length + 1, 1);
    if (!length || !target_read(layout->pid, symbol + layout->facts[SYMBOL_TEXT], text, length))
        return NULL;
    return strlen(text) == length ? from_modified_utf8(text) : NULL;
}

static char *read_constant(const struct hotspot_layout *layout, uint64_t pool, uint64_t index)
{
    const uint64_t slot = pool + layout->facts[POOL_BYTES] + 8 * index;
    return index ? read_symbol(layout, hotspot_number(layout, slot, 8)) : NULL;
}

/* The file's folder is the package's, as in a tree of sources. */
static bool read_names(const struct hotspot_layout *layout, uint64_t body,
                       struct script_code *names)
{
    const uint64_t pool = hotspot_field(layout, body, BODY_POOL),
                   holder = hotspot_field(layout, pool, POOL_CLASS),
                   file_index = layout->widths[POOL_SOURCE_FILE]
                                    ? hotspot_field(layout, pool, POOL_SOURCE_FILE)
                                    : hotspot_field(layout, holder, CLASS_SOURCE_FILE);
    AUTO_FREE char *class_name = read_symbol(layout, hotspot_field(layout, holder, CLASS_NAME));
    AUTO_FREE char *name = read_constant(layout, pool, hotspot_field(layout, body, BODY_NAME));
    AUTO_FREE char *file = read_constant(layout, pool, file_index);
    if (!class_name || !name)
        return false;
    const int package = (int)(path_base_name(class_name) - class_name);
    names->file = file ? xasprintf("%.*s%s", package, class_name, file) : xstrdup("");
    names->name = xasprintf("%s.%s", class_name, name);
    for (char *at = names->name; (at = strpbrk(at, "/+"));)
        *at = '.';
    return true;
}

/* 0 if it cannot be read. */
static uint64_t method_mark(const struct hotspot_layout *layout, uint64_t address)
{
    const uint64_t body = hotspot_field(layout, address, METHOD_BODY),
                   pool = hotspot_field(layout, body, BODY_POOL),
                   holder = hotspot_field(layout, pool, POOL_CLASS);
    const uint64_t mark = script_mix(script_mix(script_mix(0, body), pool), holder);
    return holder ? script_mix(mark, hotspot_field(layout, body, BODY_NAME)) : 0;
}

static struct hotspot_method *read_method(struct hotspot_code *code, uint64_t address)
{
    const struct hotspot_layout *layout = &code->layout;
    AUTO(method_destroy) struct hotspot_method *method = NEW(struct hotspot_method);
    method->mark = method_mark(layout, address);
    const uint64_t body = hotspot_field(layout, address, METHOD_BODY);
    method->bytecodes = body + layout->facts[BODY_BYTES];
    method->bytecode_count = hotspot_field(layout, body, BODY_CODE_SIZE);
    if (!read_names(layout, body, &method->code))
        return NULL;
    if (hotspot_field(layout, body, BODY_FLAGS) & HAS_LINES &&
        !read_table(code, method->bytecodes + method->bytecode_count,
                    body + 8 * hotspot_field(layout, body, BODY_WORDS), &method->code.lines))
        return NULL;
    method->code.first_line = hotspot_line_at(layout, method, 0);
    method->seen.first = method->seen.last = clock_nanos(CLOCK_MONOTONIC);
    code->bytes += sizeof *method + strlen(method->code.name) + strlen(method->code.file);
    return method_mark(layout, address) == method->mark ? TAKE(method) : NULL;
}

/* Redefining a class frees its methods too, and the JVM keeps no count of that for us to watch. */
static bool is_still_method(struct hotspot_code *code, uint64_t address,
                            struct hotspot_method *known)
{
    if (known->seen.last >= code->time)
        return true;
    if (!has_long_been_calm(code, known->seen.last))
        return false;
    const uint64_t now = clock_nanos(CLOCK_MONOTONIC);
    if (method_mark(&code->layout, address) != known->mark)
        return outlives_process(code);
    known->seen.last = now;
    return true;
}

static struct hotspot_method *keep_method(struct hotspot_code *code, uint64_t address,
                                          const struct hotspot_method *known)
{
    struct hotspot_method *method = read_method(code, address);
    if (!method)
        return NULL;
    watch_unloading(code);
    if (known && known->bytecodes == method->bytecodes &&
        text_equals(known->code.name, method->code.name)) {
        method->seen.first = known->seen.first;
        method->is_successor = known->is_successor;
    } else {
        method->is_successor = known && has_long_been_calm(code, known->seen.last);
    }
    method_destroy(map_put(&code->methods, address, method));
    return method;
}

const struct hotspot_method *hotspot_method_at(struct hotspot_code *code, uint64_t address)
{
    struct hotspot_method *method = map_get(&code->methods, address);
    if (!method || !is_still_method(code, address, method))
        method = keep_method(code, address, method);
    if (!method || (method->is_successor && method->seen.first > code->time))
        return NULL;
    return predates_sample(code, method->seen) ? method : NULL;
}

static uint32_t unpack_signed(const struct hotspot_layout *layout, struct cursor *stream)
{
    const uint32_t folded = hotspot_unpack(layout, stream);
    return folded >> 1 ^ -(folded & 1);
}

/* The table is a series of steps in index and line, which need not be in order. */
uint32_t hotspot_line_at(const struct hotspot_layout *layout, const struct hotspot_method *method,
                         uint32_t bytecode_index)
{
    struct cursor steps = cursor_over(method->code.lines.items, method->code.lines.count, false);
    uint32_t index = 0, line = 0, best_index = 0, best_line = 0;
    for (uint8_t step; (step = cursor_u8(&steps));) {
        index += step == LONG_LINE_STEP ? unpack_signed(layout, &steps) : step >> 3U;
        line += step == LONG_LINE_STEP ? unpack_signed(layout, &steps) : step & 7U;
        if (index <= bytecode_index && index >= best_index) {
            best_index = index;
            best_line = line;
        }
    }
    return best_line;
}
