#include "symbolize/lookup.h"

#include "lib/base/limits.h"

static string_id intern(struct frame_store *store, const char *text)
{
    return pool_intern_bytes(&store->texts, text, strnlen(text, LIMIT_NAME_BYTES));
}

const char *frame_store_text(struct frame_store *store, const char *text)
{
    return pool_text(&store->texts, intern(store, text));
}

struct source_frame frame_store_function(struct frame_store *store, const char *system_name)
{
    const string_id id = intern(store, system_name);
    while (store->demangled.count <= id)
        vec_push(&store->demangled, 0);
    if (!store->demangled.items[id]) {
        AUTO_FREE char *demangled = demangle(pool_text(&store->texts, id), store->mode);
        store->demangled.items[id] = demangled && *demangled ? intern(store, demangled) : id;
    }
    return (struct source_frame){.name = pool_text(&store->texts, store->demangled.items[id]),
                                 .system_name = pool_text(&store->texts, id),
                                 .file = ""};
}

void frame_store_answer(struct frame_store *store, struct address_lookup *lookup,
                        const struct source_frame *frames, size_t count)
{
    lookup->frames = arena_copy(&store->frames, frames, count * sizeof *frames);
    lookup->frame_count = (uint32_t)count;
}

void frame_store_deinit(struct frame_store *store)
{
    pool_deinit(&store->texts);
    vec_free(&store->demangled);
    arena_deinit(&store->frames);
}
