#include "lib/archive/tar.h"
#include "lib/base/directory.h"
#include "lib/base/pool.h"
#include "symbolize/pack/destination.h"

struct pack_archive {
    struct pack_destination destination;
    struct output *output;
    struct tar_writer *writer;
    struct string_pool packed; /* Several binaries may be one build, or share a dwz file. */
};

static bool is_new(struct pack_archive *archive, const struct build_file *item)
{
    AUTO_FREE char *mark = xasprintf("%s %d %s", item->key, item->role,
                                     item->role == ROLE_SPLIT_DWARF ? item->name : "");
    const size_t count = pool_count(&archive->packed);
    return pool_intern(&archive->packed, mark) == count;
}

static struct error *put(struct pack_destination *destination, const struct build_files *build)
{
    struct pack_archive *archive = (struct pack_archive *)destination;
    vec_each (item, &build->files) {
        if (!is_new(archive, item))
            continue;
        AUTO_FREE char *name = path_join(item->key, item->name);
        TRY(tar_writer_add(archive->writer, name, elf_file_bytes(item->file)));
        elf_file_release_pages(item->file);
        destination->tally.added++;
        destination->tally.bytes += elf_file_bytes(item->file).left;
    }
    return NULL;
}

static struct error *finish(struct pack_destination *destination)
{
    struct pack_archive *archive = (struct pack_archive *)destination;
    TRY(tar_writer_finish(archive->writer));
    return output_commit(archive->output);
}

static void destroy(struct pack_destination *destination)
{
    struct pack_archive *archive = (struct pack_archive *)destination;
    tar_writer_destroy(archive->writer);
    pool_deinit(&archive->packed);
    free(archive);
}

struct pack_destination *pack_archive_create(struct output *output, unsigned jobs)
{
    static const struct pack_destination_calls calls = {put, finish, destroy};
    struct pack_archive *archive = NEW(struct pack_archive);
    *archive = (struct pack_archive){{&calls}, output, tar_writer_create(output, jobs)};
    return &archive->destination;
}

enum pack_output_kind pack_output_kind_of(const char *path)
{
    if (text_equals(path, "-") || text_ends_with(path, ".tar.gz") || text_ends_with(path, ".tgz"))
        return PACK_OUTPUT_ARCHIVE;
    static const char *const others[] = {".tar", ".tar.xz", ".tar.zst", ".tar.bz2", ".zip"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (text_ends_with(path, others[i]))
            return PACK_OUTPUT_OTHER_ARCHIVE;
    return PACK_OUTPUT_STORE;
}
