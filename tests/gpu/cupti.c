/* Stands in for libcupti, as its headers describe it: one subscriber, buffers that the client
 * gives, and records that come late and out of order. STANDIN_CUPTI can be "taken", "refuses",
 * "holds", which delivers nothing until a forced flush, or "costly", which takes as long over each
 * record as the agent assumes. */
#include <cupti.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/span.h"
#include "tests/gpu/driver.h"

/* The rest of what it does for a traced launch takes about half as long again. */
#define RECORD_COST_NS 1000
/* Its clock is not the monotonic one. */
#define CLOCK_OFFSET_NS (1700000000 * NS_PER_S)

#define DRIVER(name)                                                                               \
    {                                                                                              \
#name, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, false                   \
    }
#define RUNTIME(name)                                                                              \
    {                                                                                              \
#name, CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name, false                 \
    }

static struct call {
    const char *name;
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    bool enabled;
} calls[] = {
    DRIVER(cuLaunchKernel),
    DRIVER(cuLaunchKernelEx_ptsz),
    DRIVER(cuGraphLaunch),
    DRIVER(cuMemcpyHtoDAsync_v2),
    DRIVER(cuMemcpyDtoH_v2),
    DRIVER(cuMemcpyDtoD_v2),
    DRIVER(cuMemcpyPeerAsync),
    DRIVER(cuMemsetD8Async),
    DRIVER(cuCtxSynchronize),
    DRIVER(cuLaunchKernelEx),
    DRIVER(cuLaunchHostFunc),
    DRIVER(cuMemcpyDtoHAsync_v2),
    DRIVER(cuMemcpyDtoDAsync_v2),
    DRIVER(cuStreamSynchronize),
    DRIVER(cuEventSynchronize),
    DRIVER(cuMemAlloc_v2),
    DRIVER(cuMemAllocHost_v2),
    DRIVER(cuMemAllocPitch_v2),
    DRIVER(cuMemAllocManaged),
    DRIVER(cuMemAllocAsync_ptsz),
    DRIVER(cuMemFree_v2),
    DRIVER(cuMemFreeAsync),
    DRIVER(cuMemCreate),
    DRIVER(cuMemMap),
    DRIVER(cuMemMapArrayAsync),
    DRIVER(cuMemUnmap),
    DRIVER(cuMemRelease),
    RUNTIME(cudaLaunchKernel_v7000),
    RUNTIME(cudaGraphLaunch_v10000),
};

struct buffer {
    struct buffer *older;
    uint8_t *bytes;
    size_t size, filled;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_CallbackFunc callback;
static void *callback_context;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static bool kinds[CUPTI_ACTIVITY_KIND_COUNT];
/* A flush that is not forced delivers only those that were there at the one before. */
static struct buffer *fresh, *ripe, *late;

static bool is(const char *mode)
{
    const char *chosen = getenv("STANDIN_CUPTI");
    return chosen && strcmp(chosen, mode) == 0;
}

static size_t record_size(CUpti_ActivityKind kind)
{
    return kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? sizeof(CUpti_ActivityKernel13)
           : kind == CUPTI_ACTIVITY_KIND_MEMCPY          ? sizeof(CUpti_ActivityMemcpy7)
           : kind == CUPTI_ACTIVITY_KIND_MEMSET          ? sizeof(CUpti_ActivityMemset5)
                                                         : sizeof(CUpti_ActivityMemcpyPtoP5);
}

static void *room_for(CUpti_ActivityKind kind)
{
    size_t size = record_size(kind), max_records = 1;
    if (!fresh || fresh->filled + size > fresh->size) {
        struct buffer *buffer = malloc(sizeof *buffer);
        *buffer = (struct buffer){.older = fresh};
        request(&buffer->bytes, &buffer->size, &max_records);
        if ((uintptr_t)buffer->bytes % ACTIVITY_RECORD_ALIGNMENT || buffer->size < size ||
            max_records)
            abort();
        fresh = buffer;
    }
    fresh->filled += size;
    /* So that a field which is read at the wrong place cannot pass for zero. */
    return memset(fresh->bytes + fresh->filled - size, 0x55, size);
}

/* CUPTI owns the names, and shares each among its records. */
static const char *keep_name(const char *name)
{
    static char *names[16];
    size_t i = 0;
    while (names[i] && strcmp(names[i], name) != 0)
        if (++i == COUNT_OF(names))
            abort();
    return names[i] ? names[i] : (names[i] = strdup(name));
}

#define FILL(type, record)                                                                         \
    type *(record) = room_for(job->kind);                                                          \
    (record)->kind = job->kind;                                                                    \
    (record)->start = start_ns + CLOCK_OFFSET_NS;                                                  \
    (record)->end = job->time_ns ? (record)->start + job->time_ns : 0;                             \
    (record)->deviceId = job->device;                                                              \
    (record)->correlationId = correlation

static void add_record(const struct job *job, uint32_t correlation, uint64_t start_ns)
{
    if (job->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        FILL(CUpti_ActivityKernel13, kernel);
        kernel->name = keep_name(job->kernel);
    } else if (job->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        FILL(CUpti_ActivityMemcpy7, copy);
        copy->copyKind = job->direction;
        copy->bytes = job->bytes;
    } else if (job->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        FILL(CUpti_ActivityMemset5, fill);
        fill->bytes = job->bytes;
    } else {
        FILL(CUpti_ActivityMemcpyPtoP5, copy);
        copy->bytes = job->bytes;
    }
}

static void announce(const char *name, const struct job *job, CUpti_ApiCallbackSite site,
                     uint32_t correlation)
{
    uint32_t result = job->result;
    CUpti_CallbackData data = {.callbackSite = site,
                               .functionName = name,
                               .functionParams = job->arguments,
                               .functionReturnValue = site == CUPTI_API_EXIT ? &result : NULL,
                               .correlationId = correlation};
    CUpti_CallbackFunc subscriber = callback;
    for (size_t i = 0; name && subscriber && i < COUNT_OF(calls); i++)
        if (strcmp(calls[i].name, name) == 0) {
            if (calls[i].enabled)
                subscriber(callback_context, calls[i].domain, calls[i].id, &data);
            return;
        }
}

static void trace(const struct job *job, uint32_t correlation)
{
    announce(job->runtime_call, job, CUPTI_API_ENTER, correlation);
    announce(job->driver_call, job, CUPTI_API_ENTER, correlation);
    bool is_recorded = request && kinds[job->kind];
    int64_t until_ns = is_recorded && is("costly") ? clock_now() + RECORD_COST_NS : 0;
    uint64_t start_ns = driver_queue(job);
    if (is_recorded) {
        pthread_mutex_lock(&lock);
        struct buffer *others = fresh;
        fresh = job->is_late ? late : fresh;
        for (uint32_t i = 0; i < job->records; i++)
            add_record(job, correlation, start_ns + i * job->time_ns);
        if (job->is_late) {
            late = fresh;
            fresh = others;
        }
        pthread_mutex_unlock(&lock);
    }
    while (until_ns && clock_now() < until_ns)
        continue;
    driver_wait(job);
    announce(job->driver_call, job, CUPTI_API_EXIT, correlation);
    announce(job->runtime_call, job, CUPTI_API_EXIT, correlation);
}

CUptiResult cuptiGetTimestamp(uint64_t *time_ns)
{
    *time_ns = clock_now() + CLOCK_OFFSET_NS;
    return CUPTI_SUCCESS;
}

/* The real one would mix two clocks in the records of a client that is at work. */
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc function)
{
    return function && !kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL]
               ? CUPTI_SUCCESS
               : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function,
                           void *context)
{
    if (callback || is("taken"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    callback = function;
    callback_context = context;
    driver_tool = trace;
    *subscriber = (CUpti_SubscriberHandle)calls;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function,
                              void *context, CUpti_SubscriberParams *parameters)
{
    return parameters && !parameters->structSize ? CUPTI_ERROR_INVALID_PARAMETER
                                                 : cuptiSubscribe(subscriber, function, context);
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    if (subscriber != (CUpti_SubscriberHandle)calls || !callback)
        return CUPTI_ERROR_INVALID_PARAMETER;
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        calls[i].enabled = false;
    callback = NULL;
    return CUPTI_SUCCESS;
}

static struct call *find_call(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].domain == domain && calls[i].id == id)
            return &calls[i];
    return NULL;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    const struct call *call = find_call(domain, id);
    *name = call ? call->name : NULL;
    return call ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    struct call *call = find_call(domain, id);
    if (!call || subscriber != (CUpti_SubscriberHandle)calls)
        return CUPTI_ERROR_INVALID_PARAMETER;
    /* Each makes one of the driver's, so listening to it would only cost time. */
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        abort();
    call->enabled = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
                                           CUpti_BuffersCallbackCompleteFunc completed)
{
    request = requested;
    complete = completed;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    /* That kind makes kernels run one at a time. */
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL)
        abort();
    if (is("refuses"))
        return CUPTI_ERROR_NOT_COMPATIBLE;
    kinds[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    kinds[kind] = false;
    return CUPTI_SUCCESS;
}

static void deliver(struct buffer *buffer)
{
    for (struct buffer *older; buffer; buffer = older) {
        older = buffer->older;
        complete(NULL, 0, buffer->bytes, buffer->size, buffer->filled);
        free(buffer);
    }
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    driver_touch_device();
    if (!complete)
        return CUPTI_ERROR_INVALID_OPERATION;
    bool forced = flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
    if (!forced && is("holds"))
        return CUPTI_SUCCESS;
    pthread_mutex_lock(&lock);
    struct buffer *newer = forced ? fresh : NULL, *older = ripe;
    ripe = forced ? NULL : fresh;
    fresh = NULL;
    pthread_mutex_unlock(&lock);
    deliver(newer);
    deliver(older);
    if (forced) {
        deliver(late);
        late = NULL;
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t filled, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + record_size((*record)->kind) : buffer;
    if (next >= buffer + filled)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
    (void)context, (void)stream;
    *dropped = 0;
    return CUPTI_SUCCESS;
}
