/* Why a binary's frames have no names, and what to do about it. */
#pragma once

#include "symbolize/account.h"

struct advice {
    char *reason; /* A clause. */
    char *remedy; /* An imperative. */
};

/* For a settled row that has unnamed frames. */
struct advice advice_for(const struct binary_account *row);

/* For a search that found nothing. */
struct advice advice_for_search(const struct profile_binary *binary, const struct search_log *log);

void advice_deinit(struct advice *advice);
