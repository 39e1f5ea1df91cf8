#include "converter/convert.h"

struct error *convert(struct recording *recording, const struct convert_options *options,
                      struct profile **profile, struct replay_account *account)
{
    AUTO(sample_stream_destroy)
    struct sample_stream *stream = sample_stream_create(recording, &options->replay, account);
    AUTO(pprof_builder_destroy)
    struct pprof_builder *builder = pprof_builder_create(options->pprof, options->replay.jobs);
    TRY(sample_stream_run(stream, pprof_builder_consumer(builder)));
    return error_prefix(pprof_builder_finish(builder, stream, account, profile),
                        "cannot convert %s", recording_name(recording));
}
