/* Frames become the profile's locations, and the segments that they are in become its mappings. */
#pragma once

#include "converter/pprof/tally.h"
#include "converter/replay/stream.h"

/* Replaces each frame in the stacks with its location. Returns those by frame, to be freed. */
location_id *locations_add(struct profile *profile, struct sample_stream *stream,
                           struct tallied_stacks *stacks);
