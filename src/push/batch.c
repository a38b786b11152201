#include "push/batch.h"

#include "push/limits.h"

/* Sizes are not quite in proportion to the count of samples, so folding aims a little lower. */
#define AIM 0.9

bool batch_queue(const struct batch *batch, const struct protocol *protocol, struct outbox *outbox,
                 int64_t start_ns)
{
    bool folded = false;
    for (size_t i = 0; i < batch->count; i++) {
        folded |= batch->series[i].values.count > LIMIT_SAMPLES;
        series_fold(&batch->series[i], batch->profile, LIMIT_SAMPLES);
    }
    struct buffer body = {0};
    size_t size, *samples = &batch->series[0].values.count;
    while ((size = protocol->encode(batch, &body)) > LIMIT_REQUEST_BYTES && batch->count == 1 &&
           *samples > 1) {
        double limit = (double)*samples * AIM * LIMIT_REQUEST_BYTES / (double)size;
        series_fold(batch->series, batch->profile, (size_t)limit ?: 1);
        folded = true;
        buffer_consume(&body, buffer_span(&body).size);
    }
    bool splits = size > LIMIT_REQUEST_BYTES && batch->count > 1;
    if (!splits)
        outbox_add(outbox, buffer_span(&body), start_ns);
    buffer_free(&body);
    for (size_t i = 0; splits && i < batch->count; i++) {
        struct batch single = *batch;
        single.series += i;
        single.count = 1;
        folded |= batch_queue(&single, protocol, outbox, start_ns);
    }
    return folded;
}
