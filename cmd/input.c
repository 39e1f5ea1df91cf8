#include "cmd/input.h"

#include "cmd/flags.h"
#include "lib/profile/decode.h"

const struct flag flag_kallsyms = {"kallsyms", 0, "FILE", "name kernel frames from this list"};
const struct flag *const input_flags[] = {&flag_kallsyms, NULL};

struct error *input_load(struct invocation *invocation, const char *path, struct finder *finder,
                         struct profile **profile)
{
    (void)invocation;
    (void)finder;
    AUTO(source_destroy) struct source *source = NULL;
    TRY(source_open(path, &source));
    return profile_decode(source, profile);
}

struct error *input_open_output(const struct invocation *invocation, const char *path,
                                bool is_binary, struct output **output)
{
    (void)invocation;
    (void)is_binary;
    return output_open(path, output);
}
