#include "push/store.h"

#include <jansson.h>
#include <stdlib.h>
#include <strings.h>

#include "base/number.h"
#include "cli/version.h"
#include "push/endpoint.h"

#define CONNECT_TIMEOUT_S 10L
#define REQUEST_TIMEOUT_S 30L
#define MAX_REPLY_SIZE (64 << 10)

static size_t take_reply(char *bytes, size_t size, size_t count, void *reply)
{
    size_t room = MAX_REPLY_SIZE - buffer_span(reply).size, given = size * count;
    buffer_append(reply, (struct span){(uint8_t *)bytes, given < room ? given : room});
    return given;
}

bool store_open(struct store *store, const struct protocol *protocol, struct setting url,
                struct channel *link, struct error *error)
{
    CURL *transfer = curl_easy_init();
    *store = (struct store){.protocol = protocol,
                            .transfer = transfer,
                            .trouble = {.link = link, .name = protocol->name}};
    curl_easy_setopt(transfer, CURLOPT_PRIVATE, store);
    curl_easy_setopt(transfer, CURLOPT_USERAGENT, "pytop/" PYTOP_VERSION);
    curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(transfer, CURLOPT_TIMEOUT, REQUEST_TIMEOUT_S);
    curl_easy_setopt(transfer, CURLOPT_ERRORBUFFER, store->failure);
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, take_reply);
    curl_easy_setopt(transfer, CURLOPT_WRITEDATA, &store->reply);
    return endpoint_aim(transfer, url, protocol->path, error) &&
           credentials_read(&store->credentials, protocol->header_variables, error);
}

static struct curl_slist *list_headers(const struct store *store)
{
    /* Or libcurl waits for leave to send a large body. */
    struct curl_slist *list = curl_slist_append(NULL, "Expect:");
    for (const char *const *header = store->protocol->headers; *header; header++)
        list = curl_slist_append(list, *header);
    const struct pairs *given = &store->credentials.headers;
    for (size_t i = 0; i < given->all.count; i++) {
        const struct pair *header = &given->all.items[i];
        char *line = alloc_format("%s: %s", header->key, header->value);
        if (strncasecmp(line, "Content-", strlen("Content-")) != 0)
            list = curl_slist_append(list, line);
        free(line);
    }
    return list;
}

void store_send(struct store *store, CURLM *transfers, int64_t now_ns)
{
    const struct request *request = store->headers ? NULL : outbox_next(&store->outbox, now_ns);
    trouble_count(&store->trouble, &store->outbox, false);
    if (!request)
        return;
    credentials_refresh(&store->credentials);
    store->headers = list_headers(store);
    store->failure[0] = '\0';
    buffer_free(&store->reply);
    curl_easy_setopt(store->transfer, CURLOPT_HTTPHEADER, store->headers);
    curl_easy_setopt(store->transfer, CURLOPT_POSTFIELDSIZE, (long)request->size);
    curl_easy_setopt(store->transfer, CURLOPT_POSTFIELDS, request->body);
    curl_multi_add_handle(transfers, store->transfer);
}

/* Connect's errors are JSON, and a proxy's may be anything. */
static char *read_failure(struct span body)
{
    json_t *object = json_loadb((const char *)body.data, body.size, 0, NULL);
    const char *message = json_string_value(json_object_get(object, "message"));
    char *text = pairs_trim(message ? span_of(message) : body);
    json_decref(object);
    return text;
}

/* The store's own words, or NULL. */
static char *read_message(const struct store *store, bool succeeded, int64_t *rejected)
{
    const struct protocol *protocol = store->protocol;
    struct span body = buffer_span(&store->reply);
    if (!body.size)
        return NULL;
    char *message = protocol->read_reply ? protocol->read_reply(body, succeeded, rejected) : NULL;
    if (!message && !succeeded)
        message = read_failure(body);
    if (message)
        credentials_conceal(&store->credentials, message);
    return message;
}

/* A page to log in on, or a store's own user interface, answers any path with 200. */
static bool is_web_page(const struct store *store)
{
    const char *type = NULL;
    curl_easy_getinfo(store->transfer, CURLINFO_CONTENT_TYPE, &type);
    return type && strcasestr(type, "text/html") && buffer_span(&store->reply).size;
}

static void take_answer(struct store *store, long status, int64_t now_ns)
{
    bool succeeded = status / 100 == 2;
    int64_t rejected = 0;
    char *message = read_message(store, succeeded, &rejected);
    /* A redirect is not followed, since the credentials would go along. */
    const char *words = status / 100 == 3 ? "a redirect; give the URL that it leads to"
                        : succeeded       ? "a web page; check the URL"
                                          : message;
    char *cause = alloc_format("HTTP %ld%s%s", status, words ? ", " : "", words ?: "");
    if (succeeded && !is_web_page(store)) {
        outbox_settle(&store->outbox, false);
        trouble_accepted(&store->trouble, rejected, message);
    } else if (store->protocol->retries(status)) {
        curl_off_t asked_s = 0;
        curl_easy_getinfo(store->transfer, CURLINFO_RETRY_AFTER, &asked_s);
        outbox_retry(&store->outbox, now_ns, number_within(asked_s, 0, INT32_MAX) * NS_PER_S);
        trouble_failed(&store->trouble, &store->outbox, status, cause);
    } else {
        outbox_settle(&store->outbox, true);
        trouble_refused(&store->trouble, status, cause);
    }
    free(cause);
    free(message);
}

static long status_of(const struct store *store)
{
    long status = 0;
    curl_easy_getinfo(store->transfer, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

void store_conclude(struct store *store, CURLM *transfers, CURLcode result, int64_t now_ns)
{
    /* An answer counts even if its body is cut short: to send again would count the costs twice. */
    if (status_of(store) >= 200) {
        take_answer(store, status_of(store), now_ns);
    } else {
        outbox_retry(&store->outbox, now_ns, 0);
        trouble_failed(&store->trouble, &store->outbox, result,
                       store->failure[0] ? store->failure : curl_easy_strerror(result));
    }
    curl_multi_remove_handle(transfers, store->transfer);
    curl_slist_free_all(store->headers);
    store->headers = NULL;
}

/* The transfer is left to the end of the process: removing it would wait for a name's look-up. */
void store_close(struct store *store)
{
    if (store->headers && !store->trouble.cause)
        trouble_failed(&store->trouble, &store->outbox, CURLE_OPERATION_TIMEDOUT,
                       "no answer in time");
    outbox_close(&store->outbox);
    trouble_count(&store->trouble, &store->outbox, true);
}
