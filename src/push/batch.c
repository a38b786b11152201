#include "push/batch.h"

#include "push/limits.h"

/* Sizes are not quite in proportion to the count of samples, so folding aims a little lower. */
#define AIM 0.9

/* 0 if it was queued; otherwise its size. */
static size_t queue_if_it_fits(const struct batch *batch, const struct protocol *protocol,
                               struct outbox *outbox, int64_t start_ns)
{
    struct buffer body = {0};
    size_t size = protocol->encode(batch, &body);
    bool is_least = batch->count == 1 && batch->series->values.count == 1;
    if (size <= LIMIT_REQUEST_BYTES || is_least) {
        outbox_add(outbox, buffer_span(&body), start_ns);
        size = 0;
    }
    buffer_free(&body);
    return size;
}

bool batch_queue(const struct batch *batch, const struct protocol *protocol, struct outbox *outbox,
                 int64_t start_ns)
{
    size_t samples = 0;
    for (size_t i = 0; i < batch->count; i++)
        samples += batch->series[i].values.count;
    /* More would seldom fit, and trying takes as long as sending. */
    if (samples <= LIMIT_SAMPLES && !queue_if_it_fits(batch, protocol, outbox, start_ns))
        return false;
    struct batch single = *batch;
    single.count = 1;
    for (; single.series < batch->series + batch->count; single.series++) {
        series_fold(single.series, batch->profile, LIMIT_SAMPLES);
        for (size_t size; (size = queue_if_it_fits(&single, protocol, outbox, start_ns));) {
            double share = AIM * LIMIT_REQUEST_BYTES / (double)size;
            series_fold(single.series, batch->profile,
                        (size_t)((double)single.series->values.count * share) ?: 1);
        }
        samples -= single.series->values.count;
    }
    return samples > 0;
}
