#include "record/runtimes/script_names.h"

#include <inttypes.h>

#include "bpf/script_python.h"
#include "lib/base/limits.h"
#include "lib/perfdata/emit.h"

/* Past this, all is forgotten and read again, so that code that comes and goes takes no more. */
#define MOST_BYTES (16 * MIB)
#define ENTRY_BYTES 64

static void script_code_destroy(struct script_code *code)
{
    if (!code)
        return;
    free(code->name);
    free(code->file);
    vec_free(&code->lines);
    free(code);
}
DEFINE_AUTO(struct script_code *, script_code_destroy)

void script_names_deinit(struct script_names *names)
{
    map_each (entry, &names->codes)
        script_code_destroy(entry->value);
    map_deinit(&names->codes);
    map_deinit(&names->addresses);
    pool_deinit(&names->noted);
}

static uint32_t note(struct script_names *names, const struct runtime *runtime, const char *name,
                     const char *file, uint64_t lines, uint64_t time)
{
    AUTO_FREE char *detail = xasprintf("%s%s", runtime->mapping, file);
    AUTO_FREE char *key = xasprintf("%" PRIx64 " %zu %s%s", lines, strlen(name), name, detail);
    const size_t known = pool_count(&names->noted);
    const string_id id = pool_intern(&names->noted, key);
    const uint32_t number = names->numbers_before + id;
    if (id < known)
        return number;
    names->bytes += strlen(key) + ENTRY_BYTES;
    emit_note(names->out,
              (struct recorder_note){NOTE_SCRIPT_FRAME, 0, time, SCRIPT_ADDRESS_BASE + number,
                                     lines, name, detail});
    return number;
}

static bool has_mark(struct script_owner owner, const struct script_frame *frame)
{
    const struct script_process *walk = &owner.interpreter->walk;
    __u64 values[MARK_VALUES] = {0};
    struct python_reader reader = {0};
    return frame->mark == (walk->kind == SCRIPT_PYTHON
                               ? python_mark(owner.pid, &walk->layout, &reader, frame->code)
                               : script_mark_by_steps(owner.pid, walk->steps, frame, values));
}

/* The mark is taken last, so that it vouches for all that was read. */
static const struct script_code *code_of(struct script_names *names, struct script_owner owner,
                                         const struct script_frame *frame, uint64_t key)
{
    const struct interpreter *interpreter = owner.interpreter;
    if (map_get(&names->codes, key))
        return map_get(&names->codes, key);
    AUTO(script_code_destroy) struct script_code *code = NEW(struct script_code);
    if (!has_mark(owner, frame) ||
        !interpreter->runtime->read_code(interpreter, owner.pid, frame, code) ||
        !has_mark(owner, frame))
        return NULL;
    names->bytes += code->lines.count + strlen(code->name) + strlen(code->file) + 2 * ENTRY_BYTES;
    map_put(&names->codes, key, code);
    return TAKE(code);
}

static void forget_if_full(struct script_names *names)
{
    if (names->bytes > MOST_BYTES) {
        const struct script_names fresh = {names->out,
                                           .numbers_before = names->numbers_before +
                                                             (uint32_t)pool_count(&names->noted)};
        script_names_deinit(names);
        *names = fresh;
    }
}

uint64_t script_names_line(struct script_names *names, const struct runtime *runtime,
                           const struct script_code *code, uint32_t line, uint64_t time)
{
    forget_if_full(names);
    return SCRIPT_ADDRESS_BASE + note(names, runtime, code->name, code->file,
                                      (uint64_t)code->first_line << 32 | line, time);
}

uint64_t script_names_address(struct script_names *names, struct script_owner owner,
                              const struct script_frame *frame, uint64_t time)
{
    const uint64_t code_key = script_mix(frame->mark, owner.serial),
                   key = script_mix(code_key, frame->position);
    uintptr_t number = (uintptr_t)map_get(&names->addresses, key);
    if (number)
        return SCRIPT_ADDRESS_BASE + number;
    forget_if_full(names);
    const struct script_code *code = code_of(names, owner, frame, code_key);
    if (!code)
        return 0;
    const struct runtime *runtime = owner.interpreter->runtime;
    const uint32_t line = runtime->line_at(owner.interpreter, owner.pid, code, frame);
    number =
        note(names, runtime, code->name, code->file, (uint64_t)code->first_line << 32 | line, time);
    map_put(&names->addresses, key, (void *)number);
    names->bytes += ENTRY_BYTES;
    return SCRIPT_ADDRESS_BASE + number;
}

uint64_t script_names_rest(struct script_names *names, const struct runtime *runtime, uint64_t time)
{
    return SCRIPT_ADDRESS_BASE + note(names, runtime, "[deeper frames]", "", 0, time);
}
