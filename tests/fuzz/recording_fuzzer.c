#include "converter/convert.h"
#include "converter/info/overview.h"
#include "tests/fuzz/fuzz.h"

static void check_references(const struct profile *profile)
{
    REQUIRE(profile->values.count == profile->samples.count * profile->sample_types.count);
    vec_each (sample, &profile->samples)
        for (uint32_t i = 0; i < sample->depth; i++)
            REQUIRE(sample->stack[i] && sample->stack[i] <= profile->locations.count);
    vec_each (location, &profile->locations)
        REQUIRE(location->mapping <= profile->mappings.count);
}

static struct error *convert_bytes(const uint8_t *data, size_t size)
{
    AUTO(source_destroy) struct source *source = NULL;
    AUTO(recording_destroy) struct recording *recording = NULL;
    AUTO(profile_destroy) struct profile *profile = NULL;
    SCOPED(replay_account_deinit) struct replay_account conversion = {0};
    const struct convert_options options = {
        .pprof.labels = size % 2 ? LABELS_BY_DEFAULT : UINT8_MAX, .replay.filter.time = ALL_TIME};
    TRY(source_open_memory("input", data, size, &source));
    TRY(recording_open(source, NULL, &recording));
    TRY(convert(recording, &options, &profile, &conversion));
    check_references(profile);
    AUTO(json_decref) json_t *overview = overview_create(profile, recording, &conversion);
    REQUIRE(overview);
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    error_destroy(convert_bytes(data, size));
    return 0;
}
