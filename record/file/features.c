/* The layouts are in Linux's tools/perf/Documentation/perf.data-file-format.txt. */
#include "record/file/features.h"

#include <time.h>

#include "lib/base/file.h"
#include "lib/perfdata/emit.h"

#define STRING_ALIGNMENT 64
#define CLOCK_DATA_VERSION 1
#define COMPRESSION_VERSION 0
#define COMPRESSION_TYPE_ZSTD 1
#define LONGEST_COMMAND_LINE (16 * KIB)

static void emit_string(byte_buffer *out, const char *text)
{
    const size_t length = strlen(text);
    const size_t size = (length / STRING_ALIGNMENT + 1) * STRING_ALIGNMENT;
    emit_u32(out, (uint32_t)size);
    buffer_append(out, text, length);
    emit_zeros(out, size - length);
}

static void emit_build_ids(byte_buffer *out, const binary_listing *binaries)
{
    vec_each (binary, binaries) {
        const uint16_t mode = binary->is_kernel ? MODE_KERNEL : MODE_USER;
        const size_t begin = emit_begin(out, RECORD_HEADER_BUILD_ID, mode | MISC_BUILD_ID_SIZE);
        uint8_t id[PERFDATA_BUILD_ID_SIZE];
        const uint8_t size[4] = {recorded_build_id_bytes(&binary->build_id, id)};
        emit_u32(out, KERNEL_PID);
        buffer_append(out, id, sizeof id);
        buffer_append(out, size, sizeof size);
        buffer_append(out, binary->path, strlen(binary->path) + 1);
        emit_end(out, begin);
    }
}

/* Words that would not fit in a record are left out. */
static void emit_own_command_line(byte_buffer *out)
{
    AUTO_VEC byte_buffer line = {0}, strings = {0};
    error_destroy(file_read_all("/proc/self/cmdline", LIMIT_TEXT_BYTES, &line));
    struct cursor words = cursor_over(line.items, MIN_OF(line.count, LONGEST_COMMAND_LINE), false);
    uint32_t count = 0;
    for (; words.left && strings.count < LONGEST_COMMAND_LINE; count++)
        emit_string(&strings, cursor_string(&words));
    emit_u32(out, count);
    buffer_append(out, strings.items, strings.count);
}

static void emit_events(byte_buffer *out, const struct recording_description *description)
{
    emit_u32(out, (uint32_t)description->events.count);
    emit_u32(out, description->events.items[0].attributes.size);
    vec_each (event, &description->events) {
        buffer_append(out, &event->attributes, event->attributes.size);
        emit_u32(out, event->id != 0);
        emit_string(out, event->name);
        if (event->id)
            emit_u64(out, event->id);
    }
}

static void emit_compression(byte_buffer *out)
{
    emit_u32(out, COMPRESSION_VERSION);
    emit_u32(out, COMPRESSION_TYPE_ZSTD);
    emit_u32(out, COMPRESSION_LEVEL);
    emit_u32(out, 1);                          /* The ratio, which is only shown. */
    emit_u32(out, 2 * COMPRESSED_PIECE_BYTES); /* What perf allocates to inflate a record. */
}

void feature_emit(byte_buffer *out, enum perf_feature feature,
                  const struct recording_description *description)
{
    const struct host_platform *platform = description->platform;
    switch (feature) {
    case FEATURE_BUILD_ID:
        emit_build_ids(out, &description->binaries);
        break;
    case FEATURE_HOSTNAME:
        emit_string(out, platform->names.nodename);
        break;
    case FEATURE_OSRELEASE:
        emit_string(out, platform->names.release);
        break;
    case FEATURE_VERSION:
        emit_string(out, description->recorder_name);
        break;
    case FEATURE_ARCH:
        emit_string(out, platform->names.machine);
        break;
    case FEATURE_NRCPUS:
        emit_u32(out, (uint32_t)*vec_last(&platform->cpus) + 1);
        emit_u32(out, (uint32_t)platform->online_count);
        break;
    case FEATURE_CMDLINE:
        emit_own_command_line(out);
        break;
    case FEATURE_EVENT_DESC:
        emit_events(out, description);
        break;
    case FEATURE_SAMPLE_TIME:
        if (description->last_sample_time) {
            emit_u64(out, description->first_sample_time);
            emit_u64(out, description->last_sample_time);
        }
        break;
    case FEATURE_COMPRESSED:
        if (description->is_compressed)
            emit_compression(out);
        break;
    case FEATURE_CLOCK_DATA:
        emit_u32(out, CLOCK_DATA_VERSION);
        emit_u32(out, CLOCK_MONOTONIC);
        emit_u64(out, description->start_wall_time);
        emit_u64(out, description->start_time);
        break;
    default:
        break;
    }
}
