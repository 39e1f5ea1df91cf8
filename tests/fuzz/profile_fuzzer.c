#include "converter/info/overview.h"
#include "lib/profile/decode.h"
#include "lib/profile/encode.h"
#include "tests/fuzz/fuzz.h"

static struct error *read_and_write(const uint8_t *data, size_t size)
{
    AUTO(source_destroy) struct source *source = NULL;
    AUTO(profile_destroy) struct profile *profile = NULL;
    AUTO(output_destroy) struct output *output = NULL;
    TRY(source_open_memory("input", data, size, &source));
    profile_starts_plausibly(cursor_over(data, size, false));
    TRY(profile_decode(source, (struct memory_budget){0}, 1, &profile));
    AUTO(json_decref) json_t *overview = overview_create(profile, NULL, NULL);
    REQUIRE(overview);
    TRY(output_open("/dev/null", &output));
    TRY(profile_encode(profile, (struct memory_budget){0}, 1, output));
    overview_write_text(overview, output);
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    error_destroy(read_and_write(data, size));
    return 0;
}
