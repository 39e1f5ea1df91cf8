/* OpenTelemetry's standard variables. No message holds a value, since any may be a secret. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/text.h"

struct otlp_pair {
    char *key, *value;
};
typedef VEC(struct otlp_pair) otlp_pairs;
void otlp_pairs_deinit(otlp_pairs *pairs);

/* Appends OTEL_RESOURCE_ATTRIBUTES and then OTEL_SERVICE_NAME. The last of a key is to win. */
MUST_CHECK struct error *otlp_read_attributes(otlp_pairs *attributes);

/* A zeroed one is empty. */
struct otlp_transport {
    text_list headers; /* "Name: value" each, and then NULL. */
    unsigned timeout_seconds;
    bool compresses;
};

/* From OTEL_EXPORTER_OTLP_*, or the OTEL_EXPORTER_OTLP_PROFILES_* that replace them. */
MUST_CHECK struct error *otlp_read_transport(struct otlp_transport *transport);
void otlp_transport_deinit(struct otlp_transport *transport);
