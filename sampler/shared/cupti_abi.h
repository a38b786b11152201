/* The part of CUPTI's interface that the agent uses, so that it builds without NVIDIA's headers.
 * tests/gpu/abi.c holds every number and offset here to those headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    DRIVER_OK = 0,
    DRIVER_OUT_OF_MEMORY = 2,
    LOCATION_DEVICE = 1,
    TRACER_OK = 0,
    TRACER_TAKEN = 39,

    DOMAIN_DRIVER = 1,
    SITE_ENTER = 0,
    /* Above every callback id of the driver. */
    CALLBACK_ID_LIMIT = 2048,
    FLUSH_FORCED = 1,

    KIND_COPY = 1,
    KIND_FILL = 2,
    /* The kind that leaves kernels concurrent. */
    KIND_KERNEL = 10,
    KIND_PEER_COPY = 22,

    COPY_HOST_TO_DEVICE = 1,
    COPY_DEVICE_TO_HOST = 2,
    COPY_HOST_TO_ARRAY = 3,
    COPY_ARRAY_TO_HOST = 4,
    COPY_HOST_TO_HOST = 9,
};

struct cupti_call {
    uint32_t site;
    const char *function;
    const void *arguments;
    /* Only as the call returns. */
    const uint32_t *result;
    uint8_t unused[32];
    uint32_t correlation;
};

/* How the arguments of the driver's calls for memory begin. A key is an address or a handle. */
struct driver_allocate {
    const uint64_t *key;
    size_t size;
};

struct driver_allocate_rows {
    const uint64_t *key;
    const size_t *pitch;
    size_t width, height;
};

struct driver_properties {
    uint32_t unused[2], location;
};

struct driver_create {
    struct driver_allocate allocate;
    const struct driver_properties *properties;
};

/* All that free or release have only the first field, and cuMemUnmap the first two. */
struct driver_map {
    uint64_t key;
    size_t size, offset;
    uint64_t handle;
};

/* How the records of all four kinds begin. Later versions of each only append. */
struct cupti_activity {
    uint32_t kind;
    /* These two are for copies only. */
    uint8_t direction;
    uint64_t bytes;
    uint64_t start_ns, end_ns;
};

/* KIND_COPY and KIND_FILL. */
struct cupti_copy {
    struct cupti_activity activity;
    uint8_t unused[12];
    uint32_t correlation;
};

struct cupti_peer_copy {
    struct cupti_activity activity;
    uint8_t unused[28];
    uint32_t correlation;
};

struct cupti_kernel {
    struct cupti_activity activity;
    uint8_t unused[60];
    uint32_t correlation;
    int64_t grid;
    const char *name;
};

/* Gives 1000 times the major version, and ten times the minor. */
typedef uint32_t driver_version_query(int *version);

typedef uint64_t cupti_clock(void);
typedef void cupti_callback(void *context, uint32_t domain, uint32_t id, const void *call);
typedef void cupti_buffer_request(uint8_t **buffer, size_t *size, size_t *max_records);
typedef void cupti_buffer_return(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t filled);

/* clang-format off */
#define CUPTI_FUNCTIONS(X)                                                                         \
    X(cuptiSubscribe, (void **subscriber, cupti_callback *callback, void *context))                \
    X(cuptiUnsubscribe, (void *subscriber))                                                        \
    X(cuptiGetTimestamp, (uint64_t *time_ns))                                                      \
    X(cuptiGetCallbackName, (uint32_t domain, uint32_t id, const char **name))                     \
    X(cuptiEnableCallback, (uint32_t enable, void *subscriber, uint32_t domain, uint32_t id))      \
    X(cuptiActivityRegisterCallbacks, (cupti_buffer_request *request, cupti_buffer_return *done))  \
    X(cuptiActivityEnable, (uint32_t kind))                                                        \
    X(cuptiActivityDisable, (uint32_t kind))                                                       \
    X(cuptiActivityFlushAll, (uint32_t flags))                                                     \
    X(cuptiActivityGetNextRecord, (uint8_t *buffer, size_t filled, void **record))                 \
    X(cuptiActivityGetNumDroppedRecords, (void *context, uint32_t stream, size_t *dropped))
/* clang-format on */

struct cupti {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a parameter list. */
#define DECLARE(name, parameters) uint32_t(*name) parameters;
    CUPTI_FUNCTIONS(DECLARE)
#undef DECLARE
    /* NULL in older versions. */
    uint32_t (*cuptiSubscribe_v2)(void **subscriber, cupti_callback *callback, void *context,
                                  void *parameters);
    uint32_t (*cuptiActivityRegisterTimestampCallback)(cupti_clock *clock);
};
