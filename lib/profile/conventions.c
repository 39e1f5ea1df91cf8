#include "lib/profile/conventions.h"

#include <inttypes.h>

#include "lib/base/cursor.h"
#include "lib/base/text.h"

#define COMMENT_FALLBACK_ID "binary-id"

void profile_add_comment(struct profile *profile, const char *key, const char *value)
{
    if (!value || !*value)
        return;
    AUTO_FREE char *text = xasprintf("%s:%s", key, value);
    const size_t known_strings = pool_count(&profile->strings);
    const string_id id = profile_string(profile, text);
    for (size_t i = 0; id < known_strings && i < profile->comments.count; i++)
        if (profile->comments.items[i] == id)
            return;
    vec_push(&profile->comments, id);
}

static const char *value_for_key(const char *comment, const char *key)
{
    const size_t length = strlen(key);
    return strncmp(comment, key, length) == 0 && comment[length] == ':' ? comment + length + 1
                                                                        : NULL;
}

const char *profile_comment(const struct profile *profile, const char *key)
{
    vec_each (comment, &profile->comments) {
        const char *value = value_for_key(profile_text(profile, *comment), key);
        if (value)
            return value;
    }
    return NULL;
}

bool comment_is_fallback_id(const char *comment)
{
    return value_for_key(comment, COMMENT_FALLBACK_ID);
}

static char *mapping_tie(const struct profile *profile, const struct pprof_mapping *mapping)
{
    return xasprintf(" 0x%" PRIx64 " %s", mapping->start, profile_text(profile, mapping->file));
}

#define FALLBACK_ID_UNLIKE "not:"

char *fallback_id_text(struct binary_id id)
{
    if (id.unlike)
        return xasprintf(FALLBACK_ID_UNLIKE "%s", id.unlike);
    return id.fallback ? xstrdup(id.fallback) : NULL;
}

void profile_set_fallback_id(struct profile *profile, const struct pprof_mapping *mapping,
                             const char *id)
{
    AUTO_FREE char *tie = mapping_tie(profile, mapping);
    AUTO_FREE char *value = xasprintf("%s%s", id, tie);
    profile_add_comment(profile, COMMENT_FALLBACK_ID, value);
}

/* Both parts are empty unless the comment is a fallback ID. */
static struct text_span split_comment(const struct profile *profile, size_t index, const char **tie)
{
    const char *value =
        value_for_key(profile_text(profile, profile->comments.items[index]), COMMENT_FALLBACK_ID);
    const struct text_span id = {value ? value : "", value ? strcspn(value, " ") : 0};
    *tie = id.text + id.length;
    return id;
}

struct fallback_ids fallback_ids_of(const struct profile *profile)
{
    struct fallback_ids ids = {.profile = profile};
    for (size_t i = 0; i < profile->comments.count; i++) {
        const char *tie;
        if (split_comment(profile, i, &tie).length)
            table_add(&ids.comments, hash_bytes(tie, strlen(tie), 0), i);
    }
    return ids;
}

void fallback_ids_deinit(struct fallback_ids *ids)
{
    table_deinit(&ids->comments);
}

/* The caller frees it. */
static char *fallback_ids_find(const struct fallback_ids *ids, const struct pprof_mapping *mapping)
{
    AUTO_FREE char *wanted = mapping_tie(ids->profile, mapping);
    AUTO_FREE char *found = NULL;
    const uint32_t hash = hash_bytes(wanted, strlen(wanted), 0);
    table_each_match (index, &ids->comments, hash) {
        const char *tie;
        const struct text_span span = split_comment(ids->profile, index, &tie);
        if (!text_equals(tie, wanted))
            continue;
        AUTO_FREE char *id = xstrndup(span.text, span.length);
        if (!found)
            found = TAKE(id);
        else if (!text_equals(found, id))
            return xstrdup(FALLBACK_ID_CONFLICT);
    }
    return TAKE(found);
}

struct binary_id binary_id_of_mapping(const struct fallback_ids *ids,
                                      const struct pprof_mapping *mapping, struct string_pool *pool)
{
    AUTO_FREE char *fallback = mapping->build_id ? NULL : fallback_ids_find(ids, mapping);
    if (fallback && text_starts_with(fallback, FALLBACK_ID_UNLIKE))
        return binary_id_intern(
            pool, (struct binary_id){.unlike = fallback + strlen(FALLBACK_ID_UNLIKE)});
    return binary_id_intern(
        pool, (struct binary_id){profile_text(ids->profile, mapping->build_id), fallback});
}

bool binary_id_is_decisive(struct binary_id id)
{
    return id.gnu || (id.fallback && !text_equals(id.fallback, FALLBACK_ID_CONFLICT) &&
                      !text_equals(id.fallback, FALLBACK_ID_UNPLACED));
}
