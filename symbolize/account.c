#include "symbolize/account.h"

#include "lib/base/json.h"

void account_deinit(struct naming_account *account)
{
    vec_each (row, &account->rows) {
        search_log_deinit(&row->log);
        reader_outcome_deinit(&row->reading);
        free(row->source);
    }
    vec_free(&account->rows);
    profile_binaries_deinit(&account->binaries);
}

static enum binary_status status_without_file(const struct binary_account *row)
{
    const struct search_attempt *refusal = search_log_first_refusal(&row->log);
    if (!refusal)
        return BINARY_NOT_FOUND;
    return refusal->verdict == VERDICT_MISMATCH ? BINARY_MISMATCH : BINARY_UNREADABLE;
}

static enum binary_status status_of(const struct binary_account *row, const struct profile *profile)
{
    bool has_names = false, has_lines = false, has_gaps = false;
    vec_each (id, &row->binary->locations) {
        const struct pprof_location *location = profile_location(profile, *id);
        const bool is_named = profile_location_is_named(profile, location);
        has_names |= is_named;
        has_gaps |= !is_named;
        has_lines |= is_named && location->lines[0].line != 0;
    }
    if (has_lines)
        return BINARY_LINES;
    if (has_names && (!has_gaps || !row->source))
        return BINARY_SYMBOLS;
    if (!row->source)
        return status_without_file(row);
    if (row->reading.damage && (!has_names || row->source_kind <= NAMES_DYNAMIC_SYMBOLS))
        return BINARY_UNREADABLE;
    if (row->source_kind <= NAMES_DYNAMIC_SYMBOLS)
        return BINARY_STRIPPED;
    return row->obstacle ? BINARY_UNREADABLE : BINARY_SYMBOLS;
}

/* The one that ran most, or else any that is mapped. */
static const struct jit_runtime *find_runtime(const struct naming_account *account,
                                              const struct profile *profile)
{
    const struct jit_runtime *runtime = NULL;
    vec_each (binary, &account->binaries.list)
        runtime = runtime ? runtime : jit_runtime_of(binary->path);
    vec_each (mapping, &profile->mappings)
        runtime = runtime ? runtime : jit_runtime_of(profile_text(profile, mapping->file));
    return runtime;
}

void account_settle(struct naming_account *account, const struct profile *profile)
{
    profile_binaries_recount_names(&account->binaries, profile);
    const struct jit_runtime *runtime = find_runtime(account, profile);
    vec_each (row, &account->rows) {
        const struct profile_binary *binary = row->binary;
        row->runtime = runtime;
        row->status = status_of(row, profile);
        /* Names that came with the profile were given by ID, if it has one, or on the device. */
        if (!row->source && row->status <= BINARY_SYMBOLS)
            row->verified = binary_id_is_decisive(binary->id) || binary->kind != CODE_FILE;
    }
}

double account_named_percent(const struct naming_account *account)
{
    const struct profile_binaries *binaries = &account->binaries;
    if (binaries->named_weight >= binaries->weight)
        return 100;
    return MIN_OF(100 * binaries->named_weight / binaries->weight, 99.99);
}

const char *binary_status_text(enum binary_status status)
{
    static const char *const texts[] = {
        [BINARY_LINES] = "lines",
        [BINARY_SYMBOLS] = "symbols",
        [BINARY_STRIPPED] = "stripped",
        [BINARY_NOT_FOUND] = "not-found",
        [BINARY_MISMATCH] = "build-id-mismatch",
        [BINARY_UNREADABLE] = "unreadable",
    };
    return texts[status];
}

void account_write_json(const struct naming_account *account, struct output *output)
{
    json_t *rows = json_array();
    vec_each (row, &account->rows) {
        const struct profile_binary *binary = row->binary;
        if (!binary->is_sampled)
            continue;
        json_t *object = json_object();
        json_object_set_new(object, "path", json_text(binary->path));
        json_object_set_new(object, "build_id", json_text(binary->id.gnu ? binary->id.gnu : ""));
        json_object_set_new(object, "weight_percent",
                            json_percent(binary->weight, account->binaries.weight));
        json_object_set_new(object, "named_percent",
                            json_percent(binary->named_weight, binary->weight));
        json_object_set_new(object, "status", json_string(binary_status_text(row->status)));
        json_object_set_new(object, "source", json_text(row->source));
        json_object_set_new(object, "verified", json_boolean(row->verified));
        json_array_append_new(rows, object);
    }
    AUTO(json_decref) json_t *top = json_object();
    json_object_set_new(top, "named_percent", json_percent(account_named_percent(account), 100));
    json_object_set_new(top, "binaries", rows);
    json_write(output, top);
}
