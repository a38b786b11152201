/* pytop-push, the helper that sends profiles to stores. Only it loads libcurl and protobuf-c, and
 * only it waits for a network. See capture/pusher.h for what it is told on its standard input. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "capture/descriptors.h"
#include "capture/program.h"
#include "capture/pusher.h"
#include "profile/feed/feed.h"
#include "push/batch.h"
#include "push/identity.h"
#include "push/store.h"
#include "push/tally.h"

#define MAX_WAIT_NS (60 * NS_PER_S)

static const struct protocol *const protocols[] = {&pyroscope_protocol, &otlp_protocol};

struct helper {
    struct channel link;
    struct profile *profile;
    struct feed *feed;
    struct tally tally;
    struct identity identity;
    CURLM *transfers;
    struct store stores[COUNT_OF(protocols)];
    size_t store_count;
    bool has_folded;
    /* INT64_MAX until the stream has ended. */
    int64_t deadline_ns;
};

/* Requests also age while the machine sleeps. */
static int64_t now(void)
{
    return clock_read(CLOCK_BOOTTIME);
}

static bool configure(struct helper *helper, struct settings settings, struct error *error)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK ||
        !(helper->transfers = curl_multi_init()))
        return error_set(error, "cannot push: libcurl did not start");
    if (!identity_read(&helper->identity, settings, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        const struct protocol *protocol = protocols[i];
        struct setting url = settings_find(settings, protocol->option, protocol->variable);
        if (url.value &&
            (!store_open(&helper->stores[helper->store_count++], protocol, url, &helper->link,
                         error) ||
             (protocol->check && !protocol->check(&helper->identity.attributes, error))))
            return false;
    }
    return true;
}

static void queue_host(struct helper *helper, struct host_tally *host, int64_t start_ns,
                       int64_t end_ns)
{
    struct series series[SAMPLE_TYPE_COUNT];
    size_t count = tally_take(host, helper->profile, series);
    if (!count)
        return;
    struct pairs attributes = identity_of_host(&helper->identity, helper->profile, host->name);
    struct batch batch = {
        helper->profile, &attributes, helper->identity.label_keys, start_ns, end_ns, series, count};
    bool folded = false;
    for (size_t i = 0; i < helper->store_count; i++)
        folded |= batch_queue(&batch, helper->stores[i].protocol, &helper->stores[i].outbox,
                              now() - (end_ns - start_ns));
    if (folded && !helper->has_folded)
        trouble_notify(&helper->link, NOTICE_INFO,
                       "to fit the store, pushes count the smallest stacks as their callers");
    helper->has_folded |= folded;
    pairs_free(&attributes);
    while (count)
        free(series[--count].values.items);
}

static bool take_record(struct helper *helper, const struct record *record, struct error *error)
{
    if (record->type != RECORD_CONTROL)
        return feed_record(helper->feed, record, error);
    if (record->control.kind == CONTROL_PUSH) {
        tally_absorb(&helper->tally, helper->profile);
        for (size_t i = 0; i < helper->tally.hosts.count; i++)
            queue_host(helper, &helper->tally.hosts.items[i], (int64_t)record->control.value,
                       (int64_t)record->control.extra);
    }
    return true;
}

static void read_link(struct helper *helper)
{
    struct record record;
    enum wire_result result;
    struct error error;
    channel_fill(&helper->link);
    while ((result = channel_next(&helper->link, &record)) == WIRE_OK &&
           take_record(helper, &record, &error))
        continue;
    if (result == WIRE_INCOMPLETE && !helper->link.ended)
        return;
    if (result != WIRE_INCOMPLETE) {
        char *text = alloc_format(PUSHER_FILE_NAME " lost an interval: %s",
                                  result == WIRE_OK ? error.message : channel_problem(result));
        trouble_notify(&helper->link, NOTICE_ERROR, text);
        free(text);
    }
    helper->deadline_ns = now() + PUSHER_FLUSH_NS;
    for (size_t i = 0; i < helper->store_count; i++)
        outbox_hurry(&helper->stores[i].outbox);
}

/* Returns when a store next has something to do; INT64_MAX if none has. */
static int64_t tend_stores(struct helper *helper)
{
    int count;
    curl_multi_perform(helper->transfers, &count);
    for (CURLMsg *done; (done = curl_multi_info_read(helper->transfers, &count));) {
        char *store = NULL;
        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &store);
        store_conclude((struct store *)store, helper->transfers, done->data.result, now());
    }
    int64_t due_ns = INT64_MAX;
    for (size_t i = 0; i < helper->store_count; i++) {
        struct store *store = &helper->stores[i];
        store_send(store, helper->transfers, now());
        /* libcurl knows when a transfer needs it. */
        due_ns = number_min(due_ns, store->headers ? helper->deadline_ns - 1
                                                   : outbox_due_ns(&store->outbox));
    }
    return due_ns;
}

static void serve(struct helper *helper)
{
    for (;;) {
        bool is_ending = helper->deadline_ns != INT64_MAX;
        int64_t due_ns = tend_stores(helper);
        if (is_ending && number_max(due_ns, now()) >= helper->deadline_ns)
            break;
        struct curl_waitfd link = {.fd = helper->link.fd, .events = CURL_WAIT_POLLIN};
        int64_t wait_ns = number_within(due_ns - now(), 0, MAX_WAIT_NS);
        curl_multi_poll(helper->transfers, &link, !is_ending, (int)(wait_ns / NS_PER_MS) + 1, NULL);
        if (!is_ending)
            read_link(helper);
    }
    for (size_t i = 0; i < helper->store_count; i++)
        store_close(&helper->stores[i]);
}

int main(int count, char **arguments)
{
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        (void)fputs(PUSHER_FILE_NAME ": pytop runs this itself; see pytop --help\n", stderr);
        return EXIT_PYTOP_FAILED;
    }
    descriptors_reserve_standard();
    clock_bypass_fakes();
    struct helper helper = {.profile = profile_new(NULL), .deadline_ns = INT64_MAX};
    struct error error;
    helper.feed = feed_new(helper.profile, NULL, NULL);
    channel_open(&helper.link, STDIN_FILENO, -1);
    channel_greet(&helper.link, ROLE_VIEWER);
    if (!configure(&helper, settings_of(arguments + (count > 0)), &error)) {
        trouble_notify(&helper.link, NOTICE_ERROR, error.message);
        _exit(EXIT_PYTOP_FAILED);
    }
    channel_control(&helper.link, (struct record_control){.kind = CONTROL_SYNC});
    channel_flush(&helper.link);
    /* Staying in the directory would keep its file system from being unmounted. */
    (void)!chdir("/");
    serve(&helper);
    channel_control(&helper.link, (struct record_control){.kind = CONTROL_SYNC});
    channel_flush(&helper.link);
    /* A thread of libcurl's may still be looking up a name. */
    _exit(0);
}
