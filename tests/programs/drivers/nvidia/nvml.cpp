// libnvidia-ml.so.1, for a card that draws 250 W and whose GPM metrics all read 40. It has no other sensor.
#include <nvml.h>

#include <cstdio>

#include "gpu.h"

struct nvmlDevice_st {};
struct nvmlGpmSample_st {
    uint64_t time;
};

nvmlReturn_t nvmlInit() { return NVML_SUCCESS; }

nvmlReturn_t nvmlShutdown() { return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceGetCount(unsigned *count) {
    *count = 1;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t *device) {
    static nvmlDevice_st card;
    *device = &card;
    return index == 0 ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t, char *uuid, unsigned length) {
    int used = snprintf(uuid, length, "GPU-");
    for (unsigned char byte : sim::card_uuid().bytes) used += snprintf(uuid + used, length - used, "%02x", byte);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t, unsigned *milliwatts) {
    *milliwatts = 250000;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t, nvmlClockType_t, unsigned *) { return NVML_ERROR_NOT_SUPPORTED; }

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t, nvmlGpmSupport_t *support) {
    support->isSupportedDevice = 1;
    return support->version == NVML_GPM_SUPPORT_VERSION ? NVML_SUCCESS : NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *sample) {
    *sample = new nvmlGpmSample_st;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) {
    delete sample;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t, nvmlGpmSample_t sample) {
    sample->time = sim::now();
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *query) {
    if (query->sample1->time >= query->sample2->time) return NVML_ERROR_INVALID_ARGUMENT;
    for (unsigned at = 0; at < query->numMetrics; at++) {
        query->metrics[at].nvmlReturn = NVML_SUCCESS;
        query->metrics[at].value = 40;
    }
    return NVML_SUCCESS;
}
