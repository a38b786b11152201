/* One store, and the requests to it. They go one at a time and in order; nothing here waits. */
#pragma once

#include <curl/curl.h>

#include "push/credentials.h"
#include "push/protocol.h"
#include "push/settings.h"
#include "push/trouble.h"

struct store {
    const struct protocol *protocol;
    struct credentials credentials;
    struct outbox outbox;
    struct trouble trouble;
    CURL *transfer;
    /* Of the request under way; NULL while there is none. */
    struct curl_slist *headers;
    struct buffer reply;
    char failure[CURL_ERROR_SIZE];
};

/* `store` must stay in its place. Trouble is told over `link`. */
bool store_open(struct store *store, const struct protocol *protocol, struct setting url,
                struct channel *link, struct error *error);

/* Starts the next request if it is due. */
void store_send(struct store *store, CURLM *transfers, int64_t now_ns);

/* For a store whose transfer is done. */
void store_conclude(struct store *store, CURLM *transfers, CURLcode result, int64_t now_ns);

/* Gives up on the rest, and tells what was dropped. */
void store_close(struct store *store);
