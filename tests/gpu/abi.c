/* Compiles only if what pytop declares of CUPTI and NVML agrees with NVIDIA's headers. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <cupti.h>
#include <nvml.h>

#include "device/nvml_abi.h"
#include "sampler/shared/cupti_abi.h"

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #theirs)
#define SIZE_OF(type, field) sizeof(((type *)0)->field)
#define FIELD(ours, our_field, theirs, their_field)                                                \
    SAME(offsetof(struct ours, our_field), offsetof(theirs, their_field));                         \
    SAME(SIZE_OF(struct ours, our_field), SIZE_OF(theirs, their_field))
#define TYPE(name, ...)                                                                            \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), __VA_ARGS__), #name)

SAME(TRACER_OK, CUPTI_SUCCESS);
SAME(TRACER_TAKEN, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(DOMAIN_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API);
SAME(SITE_ENTER, CUPTI_API_ENTER);
SAME((int)CUPTI_DRIVER_TRACE_CBID_SIZE <= CALLBACK_ID_LIMIT, 1);
SAME(FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(KIND_COPY, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(KIND_FILL, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(KIND_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(KIND_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2);
SAME(COPY_HOST_TO_DEVICE, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
SAME(COPY_DEVICE_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
SAME(COPY_HOST_TO_ARRAY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA);
SAME(COPY_ARRAY_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH);
SAME(COPY_HOST_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH);

FIELD(cupti_call, site, CUpti_CallbackData, callbackSite);
FIELD(cupti_call, correlation, CUpti_CallbackData, correlationId);
/* NOLINTBEGIN(bugprone-sizeof-expression): the fields are pointers. */
FIELD(cupti_call, arguments, CUpti_CallbackData, functionParams);
FIELD(cupti_call, result, CUpti_CallbackData, functionReturnValue);

#define ALLOCATES(theirs)                                                                          \
    FIELD(driver_allocate, key, theirs, dptr);                                                     \
    FIELD(driver_allocate, size, theirs, bytesize)
ALLOCATES(cuMemAlloc_v2_params);
ALLOCATES(cuMemAllocManaged_params);
ALLOCATES(cuMemAllocAsync_params);
ALLOCATES(cuMemAllocAsync_ptsz_params);
ALLOCATES(cuMemAllocFromPoolAsync_params);
ALLOCATES(cuMemAllocFromPoolAsync_ptsz_params);
FIELD(driver_allocate_rows, key, cuMemAllocPitch_v2_params, dptr);
FIELD(driver_allocate_rows, pitch, cuMemAllocPitch_v2_params, pPitch);
FIELD(driver_allocate_rows, width, cuMemAllocPitch_v2_params, WidthInBytes);
FIELD(driver_allocate_rows, height, cuMemAllocPitch_v2_params, Height);
FIELD(driver_create, allocate.key, cuMemCreate_params, handle);
FIELD(driver_create, allocate.size, cuMemCreate_params, size);
FIELD(driver_create, properties, cuMemCreate_params, prop);
/* NOLINTEND(bugprone-sizeof-expression) */
FIELD(driver_properties, location, CUmemAllocationProp, location.type);
FIELD(driver_map, key, cuMemMap_params, ptr);
FIELD(driver_map, handle, cuMemMap_params, handle);
FIELD(driver_map, key, cuMemUnmap_params, ptr);
FIELD(driver_map, size, cuMemUnmap_params, size);
FIELD(driver_map, key, cuMemRelease_params, handle);
FIELD(driver_map, key, cuMemFree_v2_params, dptr);
FIELD(driver_map, key, cuMemFreeAsync_params, dptr);
FIELD(driver_map, key, cuMemFreeAsync_ptsz_params, dptr);
SAME(LOCATION_DEVICE, CU_MEM_LOCATION_TYPE_DEVICE);
SAME(DRIVER_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);

#define TIMED(ours, theirs)                                                                        \
    FIELD(ours, activity.kind, theirs, kind);                                                      \
    FIELD(ours, activity.start_ns, theirs, start);                                                 \
    FIELD(ours, activity.end_ns, theirs, end);                                                     \
    FIELD(ours, correlation, theirs, correlationId)
#define KERNEL(theirs)                                                                             \
    TIMED(cupti_kernel, theirs);                                                                   \
    FIELD(cupti_kernel, name, theirs, name)
#define COPY(theirs)                                                                               \
    TIMED(cupti_copy, theirs);                                                                     \
    FIELD(cupti_copy, activity.direction, theirs, copyKind);                                       \
    FIELD(cupti_copy, activity.bytes, theirs, bytes)

/* Every version from CUDA 11 on. */
KERNEL(CUpti_ActivityKernel5);
KERNEL(CUpti_ActivityKernel6);
KERNEL(CUpti_ActivityKernel7);
KERNEL(CUpti_ActivityKernel8);
KERNEL(CUpti_ActivityKernel9);
KERNEL(CUpti_ActivityKernel10);
KERNEL(CUpti_ActivityKernel11);
KERNEL(CUpti_ActivityKernel12);
KERNEL(CUpti_ActivityKernel13);
COPY(CUpti_ActivityMemcpy3);
COPY(CUpti_ActivityMemcpy4);
COPY(CUpti_ActivityMemcpy5);
COPY(CUpti_ActivityMemcpy6);
COPY(CUpti_ActivityMemcpy7);
TIMED(cupti_copy, CUpti_ActivityMemset2);
TIMED(cupti_copy, CUpti_ActivityMemset3);
TIMED(cupti_copy, CUpti_ActivityMemset4);
TIMED(cupti_copy, CUpti_ActivityMemset5);
TIMED(cupti_peer_copy, CUpti_ActivityMemcpyPtoP2);
TIMED(cupti_peer_copy, CUpti_ActivityMemcpyPtoP3);
TIMED(cupti_peer_copy, CUpti_ActivityMemcpyPtoP4);
TIMED(cupti_peer_copy, CUpti_ActivityMemcpyPtoP5);

/* The functions as pytop calls them, with NVIDIA's names where it has plain pointers. */
TYPE(*(CUpti_CallbackFunc)0, cupti_callback);
TYPE(*(CUpti_BuffersCallbackRequestFunc)0, cupti_buffer_request);
TYPE(*(CUpti_BuffersCallbackCompleteFunc)0, void(CUcontext, uint32_t, uint8_t *, size_t, size_t));
TYPE(cuptiSubscribe, uint32_t(CUpti_SubscriberHandle *, cupti_callback *, void *));
TYPE(cuptiSubscribe_v2,
     uint32_t(CUpti_SubscriberHandle *, cupti_callback *, void *, CUpti_SubscriberParams *));
TYPE(cuptiUnsubscribe, uint32_t(CUpti_SubscriberHandle));
TYPE(cuptiGetTimestamp, uint32_t(uint64_t *));
TYPE(cuptiActivityRegisterTimestampCallback, uint32_t(cupti_clock *));
TYPE(cuptiGetCallbackName, uint32_t(uint32_t, uint32_t, const char **));
TYPE(cuptiEnableCallback, uint32_t(uint32_t, CUpti_SubscriberHandle, uint32_t, uint32_t));
TYPE(cuptiActivityRegisterCallbacks,
     uint32_t(cupti_buffer_request *, CUpti_BuffersCallbackCompleteFunc));
TYPE(cuptiActivityEnable, uint32_t(uint32_t));
TYPE(cuptiActivityDisable, uint32_t(uint32_t));
TYPE(cuptiActivityFlushAll, uint32_t(uint32_t));
TYPE(cuptiActivityGetNextRecord, uint32_t(uint8_t *, size_t, CUpti_Activity **));
TYPE(cuptiActivityGetNumDroppedRecords, uint32_t(CUcontext, uint32_t, size_t *));

TYPE(cuDriverGetVersion, driver_version_query);
SAME(DRIVER_OK, CUDA_SUCCESS);

SAME(MANAGER_OK, NVML_SUCCESS);
SAME(MANAGER_NOT_FOUND, NVML_ERROR_NOT_FOUND);
SAME(MANAGER_TOO_SMALL, NVML_ERROR_INSUFFICIENT_SIZE);
SAME(MANAGER_NAME_SIZE, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
SAME(MANAGER_UNKNOWN_BYTES, NVML_VALUE_NOT_AVAILABLE);

SAME(sizeof(struct nvml_rates), sizeof(nvmlUtilization_t));
FIELD(nvml_rates, busy, nvmlUtilization_t, gpu);
SAME(sizeof(struct nvml_memory), sizeof(nvmlMemory_t));
FIELD(nvml_memory, total, nvmlMemory_t, total);
FIELD(nvml_memory, used, nvmlMemory_t, used);
SAME(sizeof(struct nvml_process), sizeof(nvmlProcessInfo_v1_t));
FIELD(nvml_process, pid, nvmlProcessInfo_v1_t, pid);
FIELD(nvml_process, bytes, nvmlProcessInfo_v1_t, usedGpuMemory);
SAME(sizeof(struct nvml_process_v2), sizeof(nvmlProcessInfo_v2_t));
FIELD(nvml_process_v2, process.pid, nvmlProcessInfo_v2_t, pid);
FIELD(nvml_process_v2, process.bytes, nvmlProcessInfo_v2_t, usedGpuMemory);
SAME(sizeof(struct nvml_sample), sizeof(nvmlProcessUtilizationSample_t));
FIELD(nvml_sample, pid, nvmlProcessUtilizationSample_t, pid);
FIELD(nvml_sample, time_us, nvmlProcessUtilizationSample_t, timeStamp);
FIELD(nvml_sample, busy, nvmlProcessUtilizationSample_t, smUtil);

TYPE(nvmlInit_v2, uint32_t(void));
TYPE(nvmlShutdown, uint32_t(void));
TYPE(nvmlDeviceGetCount_v2, uint32_t(uint32_t *));
TYPE(nvmlDeviceGetHandleByIndex_v2, uint32_t(uint32_t, nvmlDevice_t *));
TYPE(nvmlDeviceGetName, uint32_t(nvmlDevice_t, char *, uint32_t));
TYPE(nvmlDeviceGetUtilizationRates, uint32_t(nvmlDevice_t, nvmlUtilization_t *));
TYPE(nvmlDeviceGetMemoryInfo, uint32_t(nvmlDevice_t, nvmlMemory_t *));
TYPE(nvmlDeviceGetProcessUtilization,
     uint32_t(nvmlDevice_t, nvmlProcessUtilizationSample_t *, uint32_t *, unsigned long long));
TYPE(nvmlDeviceGetComputeRunningProcesses_v3,
     uint32_t(nvmlDevice_t, uint32_t *, nvmlProcessInfo_v2_t *));
TYPE(nvmlDeviceGetComputeRunningProcesses_v2,
     uint32_t(nvmlDevice_t, uint32_t *, nvmlProcessInfo_v2_t *));
TYPE(nvmlDeviceGetComputeRunningProcesses,
     uint32_t(nvmlDevice_t, uint32_t *, nvmlProcessInfo_v1_t *));
