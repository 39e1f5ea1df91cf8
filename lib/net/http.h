/*
 * Requests over HTTP and HTTPS through libcurl, with retries and careful redirects.
 *
 * Uploads go through this header, and downloads through fetcher.h. Both load their library on first
 * use (library.h). url.h prepares URLs for requests and for messages.
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/error.h"
#include "lib/base/observer.h"

#define HTTP_MOST_BODY_BYTES (4 << 20)

/* For S3's signatures. Only the session token may be NULL. */
struct http_aws_key {
    char *id, *secret, *session_token, *region;
};

struct http_options {
    const char *origin;       /* A URL. Secrets go only to its scheme, host and port. */
    const char *token;        /* Or NULL. */
    unsigned timeout_seconds; /* For connecting, and for a transfer that makes no progress. */
    const struct observer *observer;
    const char *const *secret_headers; /* "Name: value" each, up to a NULL. Or NULL. */
    /* Which answers are worth another attempt. NULL means 408, 429, 500, 502, 503 and 504. */
    bool (*is_retried)(long status);
    const struct http_aws_key *aws; /* Or NULL. */
};

struct http_client;

/* The options' texts must outlast the client. A malformed header is a usage error. */
MUST_CHECK struct error *http_client_create(const struct http_options *options,
                                            struct http_client **client);
void http_client_destroy(struct http_client *client);
DEFINE_AUTO(struct http_client *, http_client_destroy)

/* Whether a request for the URL would go to the scheme, host and port of the options' origin. */
bool http_is_own_origin(const struct http_client *client, const char *url);

enum http_method {
    HTTP_HEAD,
    HTTP_PEEK, /* A GET of the first bytes. */
    HTTP_PUT,
    HTTP_MKCOL, /* WebDAV's way to make a directory. */
    HTTP_POST,
};

/* A multipart form of two files: a JSON text, and then the request's body. */
struct http_form {
    const char *json_name, *json, *body_name;
};

struct http_request {
    enum http_method method;
    const char *url;
    struct cursor body;   /* For PUT and POST. */
    const char *activity; /* For the progress line, or NULL. */
    /* Such as Content-Type, up to a NULL. Or NULL. They follow any redirect, so are not secret. */
    const char *const *headers;
    const struct http_form *form; /* For POST, or NULL. */
};

/* What it points to is the client's, and lasts until the next request. */
struct http_answer {
    long status;
    int64_t length; /* As the server gave it, or -1. */
    bool was_redirected;
    bool is_web_page;
    uint8_t start[4];         /* Of the body, padded with zeros. */
    struct cursor body;       /* Up to HTTP_MOST_BODY_BYTES of it. */
    bool is_cut;              /* The body was longer, and the rest was not read. */
    const char *content_type; /* Or "". */
    const char *redirect;     /* Or NULL. A POST follows only the statuses 307 and 308. */
};

static inline bool http_is_success(const struct http_answer *answer)
{
    return answer->status >= 200 && answer->status < 300;
}

/*
 * Retries failures that may pass, with growing pauses or after the time in Retry-After. A server
 * that asks for over a minute is not tried again. Any last status is an answer; an error means
 * that none came. No message holds a secret or a URL's password.
 */
MUST_CHECK struct error *http_send(struct http_client *client, const struct http_request *request,
                                   struct http_answer *answer);

/*
 * A server's words, fit for a message: one short, printable line, without any of the client's
 * secrets that the server repeated. The caller frees it.
 */
char *http_quote(const struct http_client *client, const char *text, size_t length);

/* "the server answered with HTTP status N", and then the body if that is text. */
NEVER_NULL struct error *http_refusal(const struct http_client *client,
                                      const struct http_answer *answer);
