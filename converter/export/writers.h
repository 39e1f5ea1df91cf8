/* The formats of perfport export. Each is a file here, and a row in formats.c. */
#pragma once

#include "converter/export/source.h"

MUST_CHECK struct error *otlp_write(struct export_source *source, struct output *output);
MUST_CHECK struct error *perf_script_write(struct export_source *source, struct output *output);
MUST_CHECK struct error *perfview_write(struct export_source *source, struct output *output);
MUST_CHECK struct error *firefox_write(struct export_source *source, struct output *output);
MUST_CHECK struct error *speedscope_write(struct export_source *source, struct output *output);
