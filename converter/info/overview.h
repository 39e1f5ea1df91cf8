/*
 * What a recording or a profile holds, in the one shape that `info` prints as text or as JSON.
 *
 * overview.c builds the JSON, and overview_text.c prints the text from it, so the two cannot
 * differ.
 */
#pragma once

#include "converter/convert.h"
#include "lib/base/json.h"

/* The recording and its conversion are NULL for a profile. perfport-info(1) lists the fields. */
json_t *overview_create(const struct profile *profile, const struct recording *recording,
                        const struct replay_account *conversion);

void overview_write_text(const json_t *overview, struct output *output);
