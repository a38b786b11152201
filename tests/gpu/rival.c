/* A profiler of the program's own that is linked to CUPTI, as torch.profiler is. */
#include <cupti.h>
#include <stdlib.h>

#define BUFFER_SIZE 65536

static int kernels;

static void ignore(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const void *data)
{
    (void)context, (void)domain, (void)id, (void)data;
}

static void give(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(*size = BUFFER_SIZE);
    *max_records = 0;
}

static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled)
{
    (void)context, (void)stream, (void)size;
    for (CUpti_Activity *record = NULL;
         cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS;)
        kernels++;
    free(buffer);
}

int rival_subscribe(void)
{
    CUpti_SubscriberHandle subscriber;
    return cuptiSubscribe(&subscriber, ignore, NULL);
}

int rival_record(void)
{
    return cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
           cuptiActivityRegisterCallbacks(give, take);
}

int rival_count_kernels(void)
{
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return kernels;
}
