#include "lib/perfdata/emit.h"

#define RECORD_ALIGNMENT 8
#define LARGEST_ALIGNED_SIZE (RECORD_LARGEST_SIZE / RECORD_ALIGNMENT * RECORD_ALIGNMENT)
#define RECORD_SIZE_OFFSET 6
/* Two of these fit in a record. */
#define LONGEST_TEXT 16384

void emit_u32(byte_buffer *out, uint32_t value)
{
    buffer_append(out, &value, sizeof value);
}

void emit_u64(byte_buffer *out, uint64_t value)
{
    buffer_append(out, &value, sizeof value);
}

void emit_zeros(byte_buffer *out, size_t count)
{
    vec_reserve(out, count);
    memset(out->items + out->count, 0, count);
    out->count += count;
}

static size_t padding_after(size_t size)
{
    return -size % RECORD_ALIGNMENT;
}

size_t emit_begin(byte_buffer *out, enum record_type type, uint16_t misc)
{
    const size_t begin = out->count;
    const uint16_t misc_and_size[] = {misc, 0};
    emit_u32(out, type);
    buffer_append(out, misc_and_size, sizeof misc_and_size);
    return begin;
}

void emit_end(byte_buffer *out, size_t begin)
{
    emit_zeros(out, padding_after(out->count - begin));
    const uint16_t size = (uint16_t)(out->count - begin);
    memcpy(out->items + begin + RECORD_SIZE_OFFSET, &size, sizeof size);
}

static void emit_text(byte_buffer *out, const char *text)
{
    if (text)
        buffer_append(out, text, strnlen(text, LONGEST_TEXT));
    emit_zeros(out, 1);
}

static void emit_task(byte_buffer *out, struct sample_id origin)
{
    emit_u32(out, origin.pid);
    emit_u32(out, origin.tid);
}

static void emit_origin(byte_buffer *out, struct sample_id origin, uint32_t reserved)
{
    emit_task(out, origin);
    emit_u64(out, origin.time);
    emit_u32(out, origin.cpu);
    emit_u32(out, reserved);
}

static void end_with_origin(byte_buffer *out, size_t begin, struct sample_id origin)
{
    emit_zeros(out, padding_after(out->count - begin));
    emit_origin(out, origin, 0);
    emit_end(out, begin);
}

static void emit_mapping(byte_buffer *out, const struct task_change *change)
{
    const struct memory_mapping *mapping = &change->mapping;
    uint8_t id[PERFDATA_BUILD_ID_SIZE];
    const uint8_t id_size[4] = {recorded_build_id_bytes(&mapping->build_id, id)};
    const uint16_t mode = change->origin.pid == KERNEL_PID ? MODE_KERNEL : MODE_USER;
    const uint16_t traits = (id_size[0] ? MISC_MMAP_BUILD_ID : 0) |
                            (mapping->protection & PROTECTION_EXECUTE ? 0 : MISC_MMAP_DATA);
    const size_t begin = emit_begin(out, RECORD_MMAP2, mode | traits);
    emit_task(out, change->origin);
    emit_u64(out, mapping->start);
    emit_u64(out, mapping->end - mapping->start);
    emit_u64(out, mapping->file_offset);
    if (id_size[0]) {
        buffer_append(out, id_size, sizeof id_size);
        buffer_append(out, id, sizeof id);
    } else {
        emit_u32(out, mapping->identity.major);
        emit_u32(out, mapping->identity.minor);
        emit_u64(out, mapping->identity.inode);
        emit_u64(out, mapping->identity.generation);
    }
    emit_u32(out, mapping->protection);
    emit_u32(out, mapping->flags);
    emit_text(out, change->text);
    end_with_origin(out, begin, change->origin);
}

static void emit_name(byte_buffer *out, const struct task_change *change)
{
    const size_t begin =
        emit_begin(out, RECORD_COMM, change->kind == CHANGE_EXEC ? MISC_COMM_EXEC : 0);
    emit_task(out, change->origin);
    emit_text(out, change->text);
    end_with_origin(out, begin, change->origin);
}

static void emit_family(byte_buffer *out, const struct task_change *change)
{
    const size_t begin =
        emit_begin(out, change->kind == CHANGE_FORK ? RECORD_FORK : RECORD_EXIT, 0);
    emit_u32(out, change->origin.pid);
    emit_u32(out, change->parent_pid);
    emit_u32(out, change->origin.tid);
    emit_u32(out, change->parent_tid);
    emit_u64(out, change->origin.time);
    end_with_origin(out, begin, change->origin);
}

void emit_change(byte_buffer *out, const struct task_change *change)
{
    switch (change->kind) {
    case CHANGE_MAP:
        emit_mapping(out, change);
        break;
    case CHANGE_NAME:
    case CHANGE_EXEC:
        emit_name(out, change);
        break;
    case CHANGE_FORK:
    case CHANGE_EXIT:
        emit_family(out, change);
        break;
    }
}

void emit_note(byte_buffer *out, struct recorder_note note)
{
    const size_t begin = emit_begin(out, RECORD_HEADER_EVENT_TYPE, 0);
    emit_u64(out, NOTE_MAGIC);
    emit_u32(out, note.kind);
    emit_u32(out, note.pid);
    emit_u64(out, note.time);
    emit_u64(out, note.address);
    emit_u64(out, note.size);
    emit_text(out, note.text);
    emit_text(out, note.detail);
    emit_zeros(out, NOTE_SMALLEST_SIZE - MIN_OF(out->count - begin, NOTE_SMALLEST_SIZE));
    emit_end(out, begin);
}

void emit_lost(byte_buffer *out, struct sample_id origin, uint64_t event_id, uint64_t count)
{
    const size_t begin = emit_begin(out, RECORD_LOST, 0);
    emit_u64(out, event_id);
    emit_u64(out, count);
    end_with_origin(out, begin, origin);
}

void emit_with_event_ids(byte_buffer *out, struct cursor records)
{
    while (records.left) {
        const uint32_t type = cursor_u32(&records);
        const size_t begin = emit_begin(out, (enum record_type)type, cursor_u16(&records));
        const size_t size = cursor_u16(&records) - (size_t)RECORD_HEADER_SIZE;
        struct cursor body = cursor_take(&records, size);
        buffer_append(out, body.next, body.left);
        /* Readers take the ID 0 for the first event. */
        if (type < RECORD_HEADER_ATTR && type != RECORD_SAMPLE)
            emit_u64(out, type == RECORD_LOST ? cursor_u64(&body) : 0);
        emit_end(out, begin);
    }
}

static size_t entries_of(struct call_chain chain)
{
    return chain.count ? chain.count + 1 : 0;
}

static void emit_chain(byte_buffer *out, uint64_t context, struct call_chain chain)
{
    if (!chain.count)
        return;
    emit_u64(out, context);
    buffer_append(out, chain.addresses, chain.count * sizeof *chain.addresses);
}

static void emit_user_state(byte_buffer *out, size_t begin, size_t register_count,
                            const struct emitted_sample *sample)
{
    emit_u64(out, sample->abi);
    if (sample->abi != REGISTER_ABI_NONE)
        buffer_append(out, sample->registers, register_count * sizeof *sample->registers);
    const size_t room = LARGEST_ALIGNED_SIZE - (out->count - begin) - 2 * sizeof(uint64_t);
    const size_t used = MIN_OF(sample->stack.left, room);
    emit_u64(out, used + padding_after(used));
    if (!used)
        return;
    buffer_append(out, sample->stack.next, used);
    emit_zeros(out, padding_after(used));
    emit_u64(out, used);
}

void emit_sample(byte_buffer *out, struct sample_form form, const struct emitted_sample *sample)
{
    const size_t begin =
        emit_begin(out, RECORD_SAMPLE, sample->in_kernel ? MODE_KERNEL : MODE_USER);
    if (form.event_id)
        emit_u64(out, form.event_id);
    emit_u64(out, sample->address);
    emit_origin(out, sample->origin, sample->note);
    emit_u64(out, sample->period);
    emit_u64(out, entries_of(sample->kernel_chain) + entries_of(sample->user_chain));
    emit_chain(out, CONTEXT_KERNEL, sample->kernel_chain);
    emit_chain(out, CONTEXT_USER, sample->user_chain);
    if (form.register_count)
        emit_user_state(out, begin, form.register_count, sample);
    emit_end(out, begin);
}
