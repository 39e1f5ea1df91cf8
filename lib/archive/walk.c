#include "lib/archive/walk.h"

#include <locale.h>

#include "lib/archive/decompressed.h"
#include "lib/archive/reader.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

#define LONGEST_MEMBER_NAME 1024

struct walk {
    const struct archive_visitor *visitor;
    struct archive_meter meter;
    unsigned depth;
    size_t archives, members;

    /* A stack of the nested archives that are being read by their index. */
    int spool;
    uint64_t spool_size, spool_limit;
};

static struct error *open_parts(struct walk *walk, struct archive_stream *stream,
                                const struct archive_kind *kind);

static const struct archive_kind *next_kind(struct archive_stream *stream)
{
    return archive_kind_of(archive_stream_peek(stream, ARCHIVE_SIGNATURE_BYTES));
}

/* Ends the whole walk, unless the error is NULL. */
static void give_up(struct walk *walk, struct error *error)
{
    if (walk->meter.failure)
        error_destroy(error);
    else
        walk->meter.failure = error;
}

static bool is_taken(struct walk *walk, struct archive_stream *file)
{
    bool taken = false;
    give_up(walk, walk->visitor->offer(walk->visitor->context, file, &taken));
    return taken;
}

/* A stream's own failure explains any error in what it holds. */
static struct error *conclude(struct walk *walk, struct archive_stream *stream, struct error *error)
{
    if (!stream->failure)
        return error;
    if (stream->is_corrupt)
        walk->visitor->retract(walk->visitor->context, stream->name);
    error_destroy(error);
    return error_new(stream->failure->kind, "%s", stream->failure->message);
}

/* Checksums come last, so a stream that had members is read to its end. */
static struct error *open_and_verify(struct walk *walk, struct archive_stream *stream,
                                     const struct archive_kind *kind)
{
    const size_t archives = walk->archives;
    struct error *error = kind ? open_parts(walk, stream, kind) : NULL;
    while (walk->archives != archives && archive_stream_next(stream).left)
        continue;
    return conclude(walk, stream, error);
}

static struct error *visit_member(struct walk *walk, struct archive_reader *reader,
                                  const char *archive_name, const char *name)
{
    while (text_starts_with(name, "./") || name[0] == '/')
        name++;
    AUTO_FREE char *path = xasprintf("%s/%.*s", archive_name, LONGEST_MEMBER_NAME, name);
    SCOPED(archive_stream_deinit)
    struct archive_stream member = archive_reader_contents(reader, path);
    const struct archive_kind *kind = next_kind(&member);
    if (is_taken(walk, &member))
        return conclude(walk, &member, NULL);
    if (!kind && archive_name_is_usual(name) && archive_stream_peek(&member, 1).left)
        kind = &archive_kind_unmarked;
    return open_and_verify(walk, &member, kind);
}

/* Passing over a member of a solid archive unpacks it, out of the meter's sight. */
static bool admit(struct walk *walk, const struct archive_kind *kind,
                  const struct archive_member *member)
{
    if (++walk->members > LIMIT_ARCHIVE_MEMBERS)
        give_up(walk, error_new(ERROR_LIMIT, "%s holds over %zu files", walk->meter.path,
                                LIMIT_ARCHIVE_MEMBERS));
    return archive_meter_charge(&walk->meter,
                                kind->handling == ARCHIVE_WITH_INDEX ? member->size : 0);
}

static struct error *visit_members(struct walk *walk, struct archive_stream *stream,
                                   const struct archive_kind *kind)
{
    AUTO(archive_reader_destroy) struct archive_reader *reader = NULL;
    TRY(archive_reader_open(stream, kind, &reader));
    walk->archives++;
    for (;;) {
        struct archive_member member;
        TRY(archive_reader_next(reader, &member));
        if (!member.name || !admit(walk, kind, &member))
            return NULL;
        /* Inflating a jar's classes would be most of the work in a Java image. */
        if (!member.is_file || text_ends_with(member.name, ".class"))
            continue;
        struct error *error = visit_member(walk, reader, stream->name, member.name);
        if (error && !archive_reader_is_broken(reader) && !walk->meter.failure)
            walk->visitor->complain(walk->visitor->context, error);
        else
            error_destroy(error);
    }
}

static struct error *spool(struct walk *walk, struct archive_stream *stream)
{
    if (walk->spool < 0)
        TRY(file_open_scratch(&walk->spool));
    TRY(archive_stream_copy(stream, walk->spool, &walk->spool_size, walk->spool_limit));
    if (walk->spool_size > walk->spool_limit)
        return error_new(ERROR_LIMIT, "%s unpacks to over %s; unpack it by hand if that is right",
                         walk->meter.path, text_size(walk->spool_limit).text);
    return NULL;
}

/* Only its index tells what a zip holds: an APK has a signature where a member would be next. */
static struct error *visit_indexed_members(struct walk *walk, struct archive_stream *stream,
                                           const struct archive_kind *kind)
{
    if (stream->can_seek && !stream->position)
        return visit_members(walk, stream, kind);
    const uint64_t start = walk->spool_size;
    give_up(walk, spool(walk, stream));
    SCOPED(archive_stream_deinit)
    struct archive_stream copy =
        archive_stream_of_file(stream->name, &walk->meter,
                               (struct file_window){walk->spool, start, walk->spool_size - start});
    struct error *error = visit_members(walk, &copy, kind);
    walk->spool_size = start;
    return conclude(walk, &copy, error);
}

/* A compressed file, "app.gz", is taken as an archive with the one member "app". */
static void offer_lone_file(struct walk *walk, struct archive_stream *inside)
{
    const char *outer_name = inside->name, *base = path_base_name(outer_name);
    const char *dot = strrchr(base, '.');
    AUTO_FREE char *path =
        xasprintf("%s/%.*s", outer_name, (int)(dot ? (size_t)(dot - base) : strlen(base)), base);
    inside->name = path;
    is_taken(walk, inside);
    inside->name = outer_name;
}

static struct error *visit_inside(struct walk *walk, struct archive_stream *inside)
{
    const struct archive_kind *kind = next_kind(inside);
    if (!kind)
        offer_lone_file(walk, inside);
    return open_and_verify(walk, inside, kind);
}

static struct error *visit_filtered(struct walk *walk, struct archive_stream *stream,
                                    const struct archive_kind *kind)
{
    AUTO(archive_reader_destroy) struct archive_reader *reader = NULL;
    TRY(archive_reader_open(stream, kind, &reader));
    struct archive_member only;
    TRY(archive_reader_next(reader, &only));
    SCOPED(archive_stream_deinit)
    struct archive_stream inside = archive_reader_contents(reader, stream->name);
    return only.name ? visit_inside(walk, &inside) : NULL;
}

static struct error *visit_compressed(struct walk *walk, struct archive_stream *stream)
{
    SCOPED(stream_decompression_deinit) struct stream_decompression decompression = {0};
    SCOPED(archive_stream_deinit)
    struct archive_stream inside = stream_decompression_start(&decompression, stream);
    return visit_inside(walk, &inside);
}

static struct error *visit_behind_header(struct walk *walk, struct archive_stream *stream,
                                         size_t header_bytes)
{
    const size_t at_hand = archive_stream_peek(stream, header_bytes).left;
    archive_stream_consume(stream, MIN_OF(at_hand, header_bytes));
    const struct archive_kind *kind = next_kind(stream);
    return kind ? open_parts(walk, stream, kind) : NULL;
}

static struct error *open_part(struct walk *walk, struct archive_stream *stream,
                               const struct archive_kind *kind)
{
    switch (kind->handling) {
    case ARCHIVE_OF_MEMBERS:
        return visit_members(walk, stream, kind);
    case ARCHIVE_WITH_INDEX:
        return visit_indexed_members(walk, stream, kind);
    case ARCHIVE_FILTERED:
        return visit_filtered(walk, stream, kind);
    case ARCHIVE_COMPRESSED:
        return visit_compressed(walk, stream);
    case ARCHIVE_BEHIND_HEADER:
        return visit_behind_header(walk, stream, kind->header_bytes);
    default:
        return error_new(ERROR_INPUT, "%s is %s, which perfport cannot open; unpack it by hand",
                         stream->name, kind->description);
    }
}

/* One archive may follow another, each compressed in its own way, as in an initramfs. */
static struct error *open_parts(struct walk *walk, struct archive_stream *stream,
                                const struct archive_kind *kind)
{
    if (walk->depth == LIMIT_ARCHIVE_DEPTH)
        return error_new(ERROR_LIMIT, "%s is nested over %d levels deep; unpack it by hand",
                         stream->name, LIMIT_ARCHIVE_DEPTH);
    for (;;) {
        const size_t archives = walk->archives;
        const uint64_t position = stream->position;
        walk->depth++;
        struct error *error = open_part(walk, stream, kind);
        walk->depth--;
        if (error || walk->archives == archives || stream->position == position ||
            kind->handling == ARCHIVE_WITH_INDEX)
            return error;
        archive_stream_skip_zeros(stream);
        kind = next_kind(stream);
        if (!kind)
            return NULL;
    }
}

static struct error *open_outermost(struct walk *walk, struct file_window file)
{
    SCOPED(archive_stream_deinit)
    struct archive_stream stream = archive_stream_of_file(walk->meter.path, &walk->meter, file);
    const struct archive_kind *kind = next_kind(&stream);
    return conclude(walk, &stream, open_parts(walk, &stream, kind ? kind : &archive_kind_unmarked));
}

struct error *archive_walk(const char *path, struct file_window file,
                           const struct archive_visitor *visitor, bool *has_members)
{
    const uint64_t limit = LIMIT_ARCHIVE_FREE_BYTES + file.size * LIMIT_ARCHIVE_GROWTH;
    struct walk walk = {
        visitor,
        {path, visitor->observer, .limit = limit},
        .spool = -1,
        .spool_limit = LIMIT_ARCHIVE_FREE_BYTES + file.size * LIMIT_ARCHIVE_RATIO,
    };
    /* libarchive drops a name that it cannot put into the thread's character set. */
    const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    const locale_t usual = uselocale(unicode);
    give_up(&walk, open_outermost(&walk, file));
    uselocale(usual);
    if (unicode)
        freelocale(unicode);
    file_close(&walk.spool);
    *has_members = walk.archives > 0;
    return walk.meter.failure;
}
