/* Finishing the profile, once every record has been read. */
#pragma once

#include "converter/replay/stream.h"

MUST_CHECK struct error *assemble(struct sampler *sampler, struct conversion *conversion);

/* Its parts. Adds the lost samples, and gives each event with samples its two sample types. */
MUST_CHECK struct error *assemble_columns(struct sampler *sampler, struct conversion *conversion);

/* Turns frames into locations, and the segments that they are in into mappings. */
void assemble_locations(struct recorded_system *system, struct profile *profile);
