/*
 * The inside of a client. http.c decides what goes where and when, http_transfer.c has libcurl send
 * it, and http_refusal.c words the server's answer.
 */
#pragma once

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "lib/base/text.h"
#include "lib/net/http.h"
#include "lib/net/library.h"

/* They are functions too, and we call them through pointers. */
#undef curl_easy_setopt
#undef curl_easy_getinfo

struct curl_calls {
    LIBRARY_POINTER(curl_easy_init);
    LIBRARY_POINTER(curl_easy_reset);
    LIBRARY_POINTER(curl_easy_setopt);
    LIBRARY_POINTER(curl_easy_perform);
    LIBRARY_POINTER(curl_easy_getinfo);
    LIBRARY_POINTER(curl_easy_strerror);
    LIBRARY_POINTER(curl_easy_cleanup);
    LIBRARY_POINTER(curl_url);
    LIBRARY_POINTER(curl_url_set);
    LIBRARY_POINTER(curl_url_get);
    LIBRARY_POINTER(curl_url_cleanup);
    LIBRARY_POINTER(curl_free);
    LIBRARY_POINTER(curl_slist_append);
    LIBRARY_POINTER(curl_slist_free_all);
    LIBRARY_POINTER(curl_version_info);
    LIBRARY_POINTER(curl_mime_init);
    LIBRARY_POINTER(curl_mime_addpart);
    LIBRARY_POINTER(curl_mime_name);
    LIBRARY_POINTER(curl_mime_filename);
    LIBRARY_POINTER(curl_mime_type);
    LIBRARY_POINTER(curl_mime_data);
    LIBRARY_POINTER(curl_mime_data_cb);
    LIBRARY_POINTER(curl_mime_free);
};

struct http_client {
    struct http_options options;
    struct curl_calls calls;
    CURL *handle;
    text_list secrets;
    byte_buffer body;       /* Of the last answer. */
    bool may_retry_at_once; /* The last answer said "Retry-After: 0". */
};

/* Of a header that has a colon. */
static inline const char *http_header_value(const char *header)
{
    const char *value = strchr(header, ':') + 1;
    return value + strspn(value, " \t");
}

/* One request to one URL. Of the answer it sets only `is_cut`; the body goes to the client. */
CURLcode http_perform(struct http_client *client, const struct http_request *request,
                      const char *url, struct http_answer *answer);
