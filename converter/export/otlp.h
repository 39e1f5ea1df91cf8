/*
 * OpenTelemetry's profiles. A request has a resource for each process, and in it a profile for each
 * event. otlp_dictionary.h has the tables that they share, otlp_environment.h the user's settings,
 * and otlp_upload.h sends requests.
 */
#pragma once

#include "converter/export/otlp_environment.h"
#include "converter/export/source.h"

struct otlp_request;

/* `attributes` go on every resource, and replace ours. Both arguments outlast the request. */
struct otlp_request *otlp_request_create(const struct export_source *source,
                                         const otlp_pairs *attributes);
void otlp_request_destroy(struct otlp_request *request);
DEFINE_AUTO(struct otlp_request *, otlp_request_destroy)

void otlp_request_add(struct otlp_request *request, const struct export_sample *sample);

/* Once. It appends an ExportProfilesServiceRequest. */
MUST_CHECK struct error *otlp_request_encode(struct otlp_request *request, byte_buffer *encoded);
