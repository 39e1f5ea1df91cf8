#include "lib/archive/tar.h"
#include "lib/base/directory.h"
#include "lib/base/pool.h"
#include "symbolize/pack/destination.h"

struct bundle {
    struct destination destination;
    struct output *output;
    struct tar_writer *writer;
    struct string_pool packed; /* Several binaries may be one build, or share a dwz file. */
};

static bool is_new(struct bundle *bundle, const struct parcel_file *item)
{
    AUTO_FREE char *mark = xasprintf("%s %d %s", item->key, item->role,
                                     item->role == PARCEL_SPLIT_DWARF ? item->name : "");
    const size_t count = pool_count(&bundle->packed);
    return pool_intern(&bundle->packed, mark) == count;
}

static struct error *put(struct destination *destination, const struct parcel *parcel)
{
    struct bundle *bundle = (struct bundle *)destination;
    vec_each (item, &parcel->files) {
        if (!is_new(bundle, item))
            continue;
        AUTO_FREE char *name = path_join(item->key, item->name);
        TRY(tar_writer_add(bundle->writer, name, elf_file_bytes(item->file)));
        elf_file_release_pages(item->file);
        destination->tally.added++;
        destination->tally.bytes += elf_file_bytes(item->file).left;
    }
    return NULL;
}

static struct error *finish(struct destination *destination)
{
    struct bundle *bundle = (struct bundle *)destination;
    TRY(tar_writer_finish(bundle->writer));
    return output_commit(bundle->output);
}

static void destroy(struct destination *destination)
{
    struct bundle *bundle = (struct bundle *)destination;
    tar_writer_destroy(bundle->writer);
    pool_deinit(&bundle->packed);
    free(bundle);
}

struct destination *bundle_create(struct output *output, unsigned jobs)
{
    static const struct destination_calls calls = {put, finish, destroy};
    struct bundle *bundle = NEW(struct bundle);
    *bundle = (struct bundle){{&calls}, output, tar_writer_create(output, jobs)};
    return &bundle->destination;
}
