/* Where --upload sends files and with which credentials, from its value and the environment. */
#pragma once

#include "lib/net/http.h"

#define UPLOAD_TOKEN_VARIABLE "PERFPORT_UPLOAD_TOKEN"

enum upload_kind {
    UPLOAD_TO_URL,
    UPLOAD_TO_S3,
    UPLOAD_TO_DATADOG,
};

/* It owns its texts. Those of another kind, and credentials that were not given, are NULL. */
struct upload_target {
    enum upload_kind kind;
    char *url; /* Over HTTP: the folder that holds buildid/, or where Datadog takes files. */
    char *token;
    struct http_aws_key aws;
    struct {
        char *api_key, *application_key, *query_url;
    } datadog;
};

/*
 * Fills in a zeroed target, which needs its deinit even after a failure. It touches no network.
 * Every error is one of usage, and repeats no value, since a secret may be in the wrong place.
 */
MUST_CHECK struct error *upload_target_read(const char *text, struct upload_target *target);
void upload_target_deinit(struct upload_target *target);
