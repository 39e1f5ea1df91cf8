/* Copying the binaries and kallsyms files in an archive into a catalog's scratch file. */
#include "lib/archive/walk.h"
#include "lib/base/directory.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/finder/catalog.h"
#include "lib/finder/places.h"

/* A member is mapped by itself, so it starts on a boundary of the largest page. */
#define MEMBER_ALIGNMENT (64 * KIB)
#define MOST_WARNINGS 10

struct copied_member {
    char *path;
    uint64_t offset, size;
};

struct unpacking {
    struct catalog *catalog;
    const char *path;
    const struct observer *observer;
    VEC(struct copied_member) copies; /* They enter the catalog once all checksums are known. */
};

static void unpacking_deinit(struct unpacking *unpacking)
{
    vec_each (copy, &unpacking->copies)
        free(copy->path);
    vec_free(&unpacking->copies);
}

static bool is_wanted(const char *path, struct cursor start)
{
    if (catalog_may_be_binary(path, start))
        return true;
    AUTO_FREE char *kernel = places_kallsyms_build_id(path);
    return kernel && start.left;
}

static struct error *copy_member(struct unpacking *unpacking, struct archive_stream *file)
{
    struct catalog *catalog = unpacking->catalog;
    if (unpacking->copies.count >= LIMIT_ARCHIVE_BINARIES)
        return error_new(ERROR_LIMIT, "%s holds over %zu binaries", unpacking->path,
                         LIMIT_ARCHIVE_BINARIES);
    if (!catalog->has_scratch)
        TRY(file_open_scratch(&catalog->scratch));
    catalog->has_scratch = true;
    const uint64_t limit = LIMIT_ARCHIVE_FREE_BYTES + catalog->archive_bytes * LIMIT_ARCHIVE_RATIO;
    const uint64_t room = limit - catalog->copied_bytes;
    const uint64_t start = catalog->scratch_size + (0 - catalog->scratch_size) % MEMBER_ALIGNMENT;
    uint64_t end = start;
    TRY(archive_stream_copy(file, catalog->scratch, &end, start + room));
    if (end - start > room)
        return error_new(ERROR_LIMIT,
                         "the binaries in %s unpack to over %s; unpack it by hand if that is right",
                         unpacking->path, text_size(limit).text);
    if (archive_stream_has_failed(file))
        return NULL;
    catalog->scratch_size = end;
    catalog->copied_bytes += end - start;
    vec_push(&unpacking->copies, (struct copied_member){xstrdup(file->name), start, end - start});
    return NULL;
}

static struct error *on_offer(void *context, struct archive_stream *file, bool *is_taken)
{
    *is_taken = is_wanted(file->name, archive_stream_peek(file, SELFMAG));
    return *is_taken ? copy_member(context, file) : NULL;
}

/* One wrong bit in a string table is a wrong name. What is retracted was the last to be copied. */
static void on_retraction(void *context, const char *name)
{
    struct unpacking *unpacking = context;
    while (unpacking->copies.count && path_is_within(vec_last(&unpacking->copies)->path, name))
        free(unpacking->copies.items[--unpacking->copies.count].path);
}

/* An image or a source tree may hold any number of archives that were broken on purpose. */
void catalog_warn(struct catalog *catalog, const struct observer *observer, struct error *error)
{
    if (!error)
        return;
    if (catalog->warnings == MOST_WARNINGS)
        observer_tell(observer, NOTICE_WARNING,
                      "on the binary path: more archives cannot be read; -v lists them");
    observer_tell(observer, catalog->warnings++ < MOST_WARNINGS ? NOTICE_WARNING : NOTICE_DETAIL,
                  "on the binary path: %s", error->message);
    error_destroy(error);
}

static void on_complaint(void *context, struct error *error)
{
    const struct unpacking *unpacking = context;
    catalog_warn(unpacking->catalog, unpacking->observer, error);
}

/* Returns how many there were. */
static size_t enter_copies(const struct unpacking *unpacking, bool is_outside)
{
    struct catalog *catalog = unpacking->catalog;
    const size_t before = catalog->entries.count + catalog->kallsyms.count;
    vec_each (copy, &unpacking->copies) {
        const struct catalog_entry entry = {copy->path, .is_outside = is_outside,
                                            .offset = copy->offset, .size = copy->size};
        if (!catalog_add_kallsyms(catalog, entry))
            catalog_add_file(catalog, entry);
    }
    return catalog->entries.count + catalog->kallsyms.count - before;
}

struct error *catalog_add_archive(struct catalog *catalog, const struct archive_request *request)
{
    const char *path = request->path;
    AUTO_CLOSE int fd = -1;
    struct stat status;
    TRY(file_open_regular(path, &fd, &status));
    if (map_put(request->seen, catalog_file_key(&status), catalog))
        return NULL;
    catalog->archive_bytes += (uint64_t)status.st_size;
    SCOPED(unpacking_deinit) struct unpacking unpacking = {catalog, path, request->observer};
    const struct archive_visitor visitor = {on_offer, on_retraction, on_complaint, &unpacking,
                                            request->observer};
    bool has_members;
    struct error *error = archive_walk(path, (struct file_window){fd, 0, (uint64_t)status.st_size},
                                       &visitor, &has_members);
    const size_t count = enter_copies(&unpacking, request->is_outside);
    if (!error && !count && request->was_named)
        return error_new(ERROR_INPUT, "%s holds no binaries", path);
    if (!error && (count || has_members))
        vec_push(&catalog->archives,
                 (struct catalog_archive){arena_text(&catalog->texts, path, strlen(path)), count});
    return error;
}
