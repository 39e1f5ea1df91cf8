/* Sentences about the net change in cost. The comparison has one, and the caller frees each. */
#pragma once

#include "converter/diff/comparison.h"
#include "lib/base/buffer.h"

/* Adds a function's name to a sentence, in the way that a format needs. */
typedef void name_writer(byte_buffer *sentence, const char *name);

/* Such as "12% slower (10 to 14%), in parse_row and what it calls." NULL writes names as they are.
 */
char *cost_describe_change(const struct comparison *comparison, name_writer *write_name);

char *cost_describe_basis(const struct comparison *comparison);

/* NULL unless the raw total is far from what the yardstick says. */
char *cost_describe_raw_total(const struct comparison *comparison);

/* NULL without --fail-slower. */
char *cost_describe_gate(const struct comparison *comparison);

/* What would settle a doubt, on each side: more runs, and more samples. 0 if that is unknown. */
double cost_more_runs(const struct comparison *comparison);
double cost_more_samples(const struct comparison *comparison);
