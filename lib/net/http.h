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

struct http_options {
    const char *origin;       /* A URL. The token goes only to its scheme, host and port. */
    const char *token;        /* Or NULL. */
    unsigned timeout_seconds; /* For connecting, and for a transfer that makes no progress. */
    const struct observer *observer;
};

struct http_client;

/* The options' texts must outlast the client. */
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
};

struct http_request {
    enum http_method method;
    const char *url;
    struct cursor body;   /* For PUT. */
    const char *activity; /* For the progress line. */
};

struct http_answer {
    long status;
    int64_t length; /* As the server gave it, or -1. */
    bool was_redirected;
    bool is_web_page;
    uint8_t start[4]; /* Of the body, padded with zeros. */
};

/*
 * Retries failures that may pass, with growing pauses. Any last status is an answer; an error
 * means that none came. No message holds the token or a URL's password.
 */
MUST_CHECK struct error *http_send(struct http_client *client, const struct http_request *request,
                                   struct http_answer *answer);
