#include "lib/perfdata/recording.h"

#include <errno.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/perfdata/batches.h"
#include "lib/perfdata/header.h"

#define HEADER_FILE_NAME "data"

struct recording {
    struct source *source;
    bool big_endian;
    enum recording_format format;
    struct file_layout layout;
    struct recording_facts facts;
    struct record_batches batches;
    VEC(int) fds;
    uint64_t size;
    uint64_t written, created;
    char *kallsyms_path;
};

bool recording_starts_here(struct cursor start)
{
    bool big_endian;
    return header_format(start, &big_endian) != FORMAT_NONE;
}

static bool is_directory(const char *path)
{
    struct stat status;
    return !text_equals(path, "-") && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

char *recording_header_path(const char *path)
{
    return is_directory(path) ? xasprintf("%s/" HEADER_FILE_NAME, path) : xstrdup(path);
}

/* Takes the source's file for random access. */
static struct error *keep_file(struct recording *recording, struct source *source,
                               struct stream_origin *whole)
{
    int fd;
    TRY(source_detach_file(source, &fd));
    vec_push(&recording->fds, fd);
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_system(errno, "its size is unknown");
    *whole = (struct stream_origin){
        .fd = fd, .end = (uint64_t)status.st_size, .big_endian = recording->big_endian};
    recording->size += whole->end;
    return NULL;
}

static struct error *open_pipe(struct recording *recording)
{
    struct stream_origin origin = {.source = recording->source,
                                   .big_endian = recording->big_endian};
    uint8_t header[PERFDATA_PIPE_HEADER_SIZE];
    size_t got;
    if (source_is_plain_file(recording->source))
        TRY(keep_file(recording, recording->source, &origin));
    else
        TRY(source_read(recording->source, header, sizeof header, &got));
    origin.start = PERFDATA_PIPE_HEADER_SIZE;
    origin.end = MAX_OF(origin.end, origin.start);
    order_add_stream(recording->batches.order, origin);
    return NULL;
}

static struct error *open_file(struct recording *recording)
{
    struct stream_origin origin = {0};
    TRY(keep_file(recording, recording->source, &origin));
    TRY(header_read_file(origin.fd, origin.end, recording->big_endian, &recording->facts,
                         &recording->layout));
    origin.start = recording->layout.prelude_start;
    origin.end = recording->layout.prelude_end;
    if (origin.end > origin.start)
        order_add_stream(recording->batches.order, origin);
    origin.start = recording->layout.data_start;
    origin.end = recording->layout.data_end;
    order_add_stream(recording->batches.order, origin);
    return NULL;
}

/* Under --threads, each of perf's threads writes bare records to a "data.N" of its own. */
static struct error *open_thread_files(struct recording *recording, const char *header_path)
{
    for (int number = 0; number < LIMIT_RECORDING_FILES; number++) {
        AUTO_FREE char *path = xasprintf("%s.%d", header_path, number);
        if (access(path, F_OK) != 0)
            return NULL;
        AUTO(source_destroy) struct source *source = NULL;
        struct stream_origin origin = {0};
        TRY(source_open(path, &source));
        TRY(keep_file(recording, source, &origin));
        order_add_stream(recording->batches.order, origin);
    }
    return error_new(ERROR_LIMIT, "it has over %d files", LIMIT_RECORDING_FILES);
}

static char *find_kallsyms(const char *header_path)
{
    AUTO_FREE char *directory = path_directory(header_path);
    AUTO_FREE char *path = xasprintf("%s/kcore_dir/kallsyms", directory);
    struct stat status;
    const bool is_there = text_equals(path_base_name(header_path), HEADER_FILE_NAME) &&
                          stat(path, &status) == 0 && S_ISREG(status.st_mode);
    return is_there ? TAKE(path) : NULL;
}

static struct error *open_streams(struct recording *recording, const char *path)
{
    struct cursor start;
    TRY(source_peek(recording->source, &start));
    recording->format = header_format(start, &recording->big_endian);
    if (recording->format == FORMAT_NONE)
        return error_new(ERROR_INPUT, "it is not a recording");
    TRY(recording->format == FORMAT_PIPE ? open_pipe(recording) : open_file(recording));
    if (!path || text_equals(path, "-"))
        return NULL;
    AUTO_FREE char *header_path = recording_header_path(path);
    struct stat status;
    if (stat(header_path, &status) == 0 && S_ISREG(status.st_mode)) {
        recording->written = file_modified(&status);
        recording->created = file_created(header_path);
    }
    recording->kallsyms_path = find_kallsyms(header_path);
    return is_directory(path) ? open_thread_files(recording, header_path) : NULL;
}

static struct error *name_the_file(const struct recording *recording, struct error *error)
{
    return error_prefix(error, "cannot read the recording %s", source_name(recording->source));
}

struct error *recording_open(struct source *source, const char *path, struct recording **recording)
{
    AUTO(recording_destroy) struct recording *opened = NEW(struct recording);
    opened->source = source;
    opened->batches.order = order_create(&opened->facts);
    TRY(name_the_file(opened, open_streams(opened, path)));
    *recording = TAKE(opened);
    return NULL;
}

const char *recording_name(const struct recording *recording)
{
    return source_name(recording->source);
}

const char *recording_kallsyms_path(const struct recording *recording)
{
    return recording->kallsyms_path;
}

const struct recording_facts *recording_facts(const struct recording *recording)
{
    return &recording->facts;
}

void recording_allow_thread(struct recording *recording, bool is_allowed)
{
    recording->batches.may_use_thread =
        is_allowed && (recording->format == FORMAT_FILE || source_is_plain_file(recording->source));
}

struct error *recording_next(struct recording *recording, struct perf_record *record, bool *found)
{
    struct error *error = batches_next(&recording->batches, record, found);
    return error ? name_the_file(recording, error) : NULL;
}

const struct perf_record *recording_peek(const struct recording *recording)
{
    return batches_peek(&recording->batches);
}

static enum recording_ending ending_of(const struct recording *recording, enum stream_state state)
{
    const struct file_layout *layout = &recording->layout;
    /* Our recorder keeps the header's size current, and adds features only when it finishes. */
    if (layout->is_unfinished ||
        (recording->facts.recorder && recording->format == FORMAT_FILE && !layout->has_features))
        return ENDING_UNFINISHED;
    if (state == STREAM_DAMAGED)
        return ENDING_DAMAGED;
    if (state == STREAM_CUT || layout->is_cut)
        return ENDING_CUT;
    return layout->lost_features || source_was_cut(recording->source) ? ENDING_CUT_FEATURES
                                                                      : ENDING_WHOLE;
}

struct recording_status recording_status(const struct recording *recording)
{
    const struct order_progress progress = recording->batches.current.progress;
    return (struct recording_status){ending_of(recording, progress.state),
                                     progress.position,
                                     recording->size,
                                     progress.record_count,
                                     progress.was_hurried,
                                     recording->written,
                                     recording->created};
}

void recording_destroy(struct recording *recording)
{
    if (!recording)
        return;
    batches_deinit(&recording->batches);
    order_destroy(recording->batches.order);
    facts_deinit(&recording->facts);
    vec_each (fd, &recording->fds)
        file_close(fd);
    vec_free(&recording->fds);
    free(recording->kallsyms_path);
    free(recording);
}
