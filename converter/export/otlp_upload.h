/* Posting profiles over OTLP/HTTP, in as many requests as their size needs. */
#pragma once

#include "converter/export/source.h"
#include "lib/base/observer.h"

struct otlp_upload;

/* Reads the environment, and sends nothing yet. The URL is a collector's, or its profiles' own. */
MUST_CHECK struct error *otlp_upload_create(const char *url, const struct observer *observer,
                                            struct otlp_upload **upload);
void otlp_upload_destroy(struct otlp_upload *upload);
DEFINE_AUTO(struct otlp_upload *, otlp_upload_destroy)

/* It is an error if the server rejects any profile. */
MUST_CHECK struct error *otlp_upload_send(struct otlp_upload *upload, struct export_source *source);

/* Where it sends, without secrets, and how many requests were accepted. */
const char *otlp_upload_name(const struct otlp_upload *upload);
uint64_t otlp_upload_requests(const struct otlp_upload *upload);
