#include "push/trouble.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/text.h"

/* With the back-off, about five seconds. */
#define LASTING_FAILURES 5
/* A profile has room for few notices. */
#define MAX_KINDS_TOLD 8
#define MAX_CAUSE_COLUMNS 400
/* Not codes of libcurl's, nor statuses that are ever told. */
#define KIND_REJECTED 200
#define KIND_WARNED 201

void trouble_notify(struct channel *link, enum notice_kind kind, const char *text)
{
    channel_send(link, &(struct record){.type = RECORD_NOTICE,
                                        .notice = {.kind = kind, .text = span_of(text)}});
    channel_flush(link);
}

static void tell_once(struct trouble *trouble, long kind, const char *what, const char *cause)
{
    if (map_get(&trouble->told, (uint64_t)kind) || trouble->told.count == MAX_KINDS_TOLD)
        return;
    map_set(&trouble->told, (uint64_t)kind, 1);
    char *clean = text_clean(text_head(span_of(cause), MAX_CAUSE_COLUMNS));
    char *text = alloc_format("%s push %s: %s", trouble->name, what, clean);
    trouble_notify(trouble->link, NOTICE_ERROR, text);
    free(text);
    free(clean);
}

static void set_cause(struct trouble *trouble, long kind, const char *cause)
{
    free(trouble->cause);
    trouble->cause = cause ? alloc_text(span_of(cause)) : NULL;
    trouble->cause_kind = kind;
}

void trouble_refused(struct trouble *trouble, long kind, const char *cause)
{
    set_cause(trouble, 0, NULL);
    tell_once(trouble, kind, "was refused", cause);
}

void trouble_accepted(struct trouble *trouble, int64_t rejected, const char *message)
{
    set_cause(trouble, 0, NULL);
    number_grow(&trouble->rejected, rejected);
    if (rejected)
        tell_once(trouble, KIND_REJECTED, "was refused in part", message ?: "no reason was given");
    else if (message)
        tell_once(trouble, KIND_WARNED, "got a warning", message);
}

void trouble_failed(struct trouble *trouble, const struct outbox *outbox, long kind,
                    const char *cause)
{
    set_cause(trouble, kind, cause);
    if (outbox->failures >= LASTING_FAILURES && !outbox->hurries)
        tell_once(trouble, kind, "had to wait", cause);
}

static void tell_drops(struct trouble *trouble, const struct outbox *outbox, bool is_final)
{
    static const char *const reasons[DROP_COUNT] = {[DROP_REFUSED] = "refused",
                                                    [DROP_NO_ROOM] = "for a full queue",
                                                    [DROP_TOO_OLD] = "too old",
                                                    [DROP_AT_EXIT] = "unsent at exit"};
    char list[256] = "";
    for (int i = 0, size = 0; i < DROP_COUNT; i++)
        if (outbox->dropped[i])
            size += snprintf(list + size, sizeof list - (size_t)size, "%s %zu %s", size ? "," : "",
                             outbox->dropped[i], reasons[i]);
    char *text =
        alloc_format("%s push dropped %zu of %zu requests%s:%s", trouble->name,
                     outbox_dropped(outbox), outbox->added, is_final ? "" : " so far", list);
    trouble_notify(trouble->link, NOTICE_ERROR, text);
    free(text);
}

void trouble_count(struct trouble *trouble, const struct outbox *outbox, bool is_final)
{
    size_t dropped = outbox_dropped(outbox);
    /* A first refusal has a notice of its own. */
    bool is_news = trouble->drops_told ? dropped >= 10 * trouble->drops_told
                                       : dropped >= 10 || dropped > outbox->dropped[DROP_REFUSED];
    if (is_final && trouble->cause)
        tell_once(trouble, trouble->cause_kind, "failed", trouble->cause);
    if (is_final ? dropped > 0 : is_news) {
        tell_drops(trouble, outbox, is_final);
        trouble->drops_told = dropped;
    }
    if (is_final && trouble->rejected) {
        char *text = alloc_format("%s push dropped %" PRId64 " profiles that the store rejected",
                                  trouble->name, trouble->rejected);
        trouble_notify(trouble->link, NOTICE_ERROR, text);
        free(text);
    }
}
