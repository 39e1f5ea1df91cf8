/* The format is described in Linux's tools/perf/Documentation/jitdump-specification.txt. */
#include "lib/base/arena.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/map.h"
#include "lib/base/text.h"
#include "lib/jit/formats.h"

#define MAGIC UINT32_C(0x4a695444)
#define FILE_HEADER_SIZE 40
#define TIME_OFFSET 24
#define FLAG_CYCLE_COUNTER_TIMES 1
#define RECORD_PREFIX_SIZE 16
/* Code follows a record's name and is never read. */
#define RECORD_READ_SIZE (4 * KIB)

enum record_id {
    CODE_LOAD = 0,
    CODE_MOVE = 1,
};

struct jitdump_names {
    struct map by_index;
    struct arena arena;
};

static struct cursor read_at(int fd, uint64_t offset, uint8_t *bytes, size_t size, bool big_endian)
{
    size_t got;
    const int code = file_read_at(fd, offset, bytes, size, &got);
    return cursor_over(bytes, code ? 0 : got, big_endian);
}

static bool read_file_header(struct jitdump *dump, int fd)
{
    uint8_t bytes[FILE_HEADER_SIZE];
    struct cursor header = read_at(fd, 0, bytes, sizeof bytes, false);
    struct cursor tail = cursor_at(header, TIME_OFFSET);
    const uint32_t magic = cursor_u32(&header);
    dump->big_endian = header.big_endian = tail.big_endian = magic == __builtin_bswap32(MAGIC);
    cursor_skip(&header, sizeof(uint32_t)); /* The version. */
    const uint32_t size = cursor_u32(&header);
    dump->created = cursor_u64(&tail);
    dump->has_usable_times = !(cursor_u64(&tail) & FLAG_CYCLE_COUNTER_TIMES);
    if ((magic != MAGIC && !dump->big_endian) || size < FILE_HEADER_SIZE)
        return false;
    dump->offset = size;
    dump->names = NEW(struct jitdump_names);
    return true;
}

static void parse_load(struct jitdump_names *names, struct cursor *body,
                       struct jit_function *function)
{
    function->start = cursor_u64(body);
    function->size = cursor_u64(body);
    const uint64_t index = cursor_u64(body);
    const struct text_span name = cursor_padded_text(body, body->left);
    char *kept = arena_text(&names->arena, name.text, name.length);
    map_put(&names->by_index, index, kept);
    function->name = kept;
}

static void parse_move(const struct jitdump_names *names, struct cursor *body,
                       struct jit_function *function)
{
    cursor_skip(body, sizeof(uint64_t)); /* The old address. */
    function->start = cursor_u64(body);
    function->size = cursor_u64(body);
    function->name = map_get(&names->by_index, cursor_u64(body));
}

static void visit_record(const struct jitdump *dump, uint32_t id, struct cursor body,
                         jit_visitor *visit, void *context)
{
    const uint64_t time = cursor_u64(&body);
    struct jit_function function = {.time = dump->has_usable_times ? time : 0};
    cursor_skip(&body, 2 * sizeof(uint32_t) + sizeof(uint64_t)); /* Process, thread and mapping. */
    if (id == CODE_LOAD)
        parse_load(dump->names, &body, &function);
    else if (id == CODE_MOVE)
        parse_move(dump->names, &body, &function);
    if (!body.overrun && function.name && *function.name && function.size &&
        function.size <= UINT64_MAX - function.start)
        visit(context, &function);
}

bool jitdump_read(struct jitdump *dump, int fd, jit_visitor *visit, void *context)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    const uint64_t file_size = (uint64_t)status.st_size;
    if (file_size < FILE_HEADER_SIZE)
        return true;
    if (!dump->names && !read_file_header(dump, fd))
        return false;
    while (dump->offset + RECORD_PREFIX_SIZE <= file_size) {
        uint8_t bytes[RECORD_READ_SIZE];
        struct cursor record = read_at(fd, dump->offset, bytes, sizeof bytes, dump->big_endian);
        const uint32_t id = cursor_u32(&record);
        const uint32_t size = cursor_u32(&record);
        if (size < RECORD_PREFIX_SIZE || dump->names->arena.total_bytes > LIMIT_TEXT_BYTES)
            return false;
        if (size > file_size - dump->offset)
            break;
        const size_t body_size = size - 2 * sizeof(uint32_t);
        visit_record(dump, id, cursor_take(&record, MIN_OF(body_size, record.left)), visit,
                     context);
        dump->offset += size;
    }
    return true;
}

void jitdump_deinit(struct jitdump *dump)
{
    if (dump->names) {
        map_deinit(&dump->names->by_index);
        arena_deinit(&dump->names->arena);
        free(dump->names);
    }
    *dump = (struct jitdump){0};
}

bool jitdump_is_named(const char *path)
{
    const char *name = path_base_name(path);
    if (!text_starts_with(name, "jit-"))
        return false;
    name += strlen("jit-");
    const size_t digits = strspn(name, "0123456789");
    return digits && text_starts_with(name + digits, ".dump");
}
