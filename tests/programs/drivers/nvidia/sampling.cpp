// CUPTI's PM sampling, of the kernels of every process. Part of libcupti.so.13.
//
// As on an H100, a session's first sample has no true start, the first after a stop covers that stop, and what an image
// has no room for is lost without a word.
//
// Faults: `forbidden` and `busy` refuse the counters, and `overflow` loses ten samples from the hardware's ring. With
// `jam` the first session's ring overflows after ten samples, and then gives nothing more. With `halts`, configuring
// or disabling a session halts the GPU, for much longer than on an H200.
#include <algorithm>
#include <cstring>
#include <utility>

#include "profiler.h"

using namespace sim;

struct CUpti_PmSampling_Object {
    Config config = 0;
    uint64_t period = 0;
    uint64_t started = 0, stopped = UINT64_MAX;
    uint64_t decoded = 0;
    uint64_t last_end = 0;
    bool is_first = false;
};

namespace {

void halt() {
    constexpr uint64_t NANOSECONDS = 50'000'000;
    if (!has_fault("halts")) return;
    uint64_t end;
    with_card([&](Card &card) { end = card.halted_until = now() + NANOSECONDS; });
    sleep_until(end);
}

constexpr size_t AVAILABILITY_BYTES = 100;

// Cores run at 1 GHz, and a kernel reads at an even rate.
Sample measure(const Card &card, uint64_t start, uint64_t end) {
    Sample sample{start, end, {}};
    sample.counts[CYCLES_ELAPSED] = (end - start) * CORES;
    for (size_t at = 0; at < card.kernel_count; at++) {
        const Card::Kernel &kernel = card.kernels[at];
        if (kernel.end <= start || end <= kernel.start) continue;
        auto run_by = [&](uint64_t time) { return std::clamp(time, kernel.start, kernel.end) - kernel.start; };
        auto read_by = [&](uint64_t time) {
            return uint64_t(__uint128_t(kernel.bytes_read) * run_by(time) / (kernel.end - kernel.start));
        };
        sample.counts[CYCLES_ACTIVE] += (run_by(end) - run_by(start)) * CORES;
        sample.counts[BYTES_READ] += read_by(end) - read_by(start);
    }
    return sample;
}

}  // namespace

PROFILER_FUNCTION(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params) { return CUPTI_SUCCESS; }

PROFILER_FUNCTION(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params) {
    params.pChipName = CHIP;
    return params.deviceIndex == 0 ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

PROFILER_FUNCTION(cuptiPmSamplingGetCounterAvailability, CUpti_PmSampling_GetCounterAvailability_Params) {
    if (has_fault("forbidden")) return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    if (params.pCounterAvailabilityImage) memset(params.pCounterAvailabilityImage, 1, AVAILABILITY_BYTES);
    params.counterAvailabilityImageSize = AVAILABILITY_BYTES;
    return CUPTI_SUCCESS;
}

PROFILER_FUNCTION(cuptiPmSamplingEnable, CUpti_PmSampling_Enable_Params) {
    bool was_taken = false, is_first = false;
    if (has_fault("busy")) return CUPTI_ERROR_HARDWARE_BUSY;
    with_card([&](Card &card) {
        was_taken = std::exchange(card.has_counter_session, true);
        is_first = card.counter_sessions++ == 0;
    });
    if (was_taken) return CUPTI_ERROR_HARDWARE_BUSY;
    params.pPmSamplingObject = new CUpti_PmSampling_Object;
    params.pPmSamplingObject->is_first = is_first;
    return CUPTI_SUCCESS;
}

PROFILER_FUNCTION(cuptiPmSamplingDisable, CUpti_PmSampling_Disable_Params) {
    halt();
    with_card([](Card &card) {
        card.has_counter_session = false;
        card.period = 0;
    });
    delete params.pPmSamplingObject;
    return CUPTI_SUCCESS;
}

PROFILER_FUNCTION(cuptiPmSamplingSetConfig, CUpti_PmSampling_SetConfig_Params) {
    if (params.configSize != sizeof(Config) || params.samplingInterval == 0) return CUPTI_ERROR_INVALID_PARAMETER;
    if (params.triggerMode != CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL) return CUPTI_ERROR_NOT_SUPPORTED;
    halt();
    memcpy(&params.pPmSamplingObject->config, params.pConfig, sizeof(Config));
    params.pPmSamplingObject->period = params.samplingInterval;
    return CUPTI_SUCCESS;
}

PROFILER_FUNCTION(cuptiPmSamplingStart, CUpti_PmSampling_Start_Params) {
    auto &sampler = *params.pPmSamplingObject;
    if (sampler.period == 0) return CUPTI_ERROR_INVALID_OPERATION;
    sampler.started = now();
    sampler.stopped = UINT64_MAX;
    sampler.decoded = 0;
    with_card([&](Card &card) { card.period = sampler.period; });
    return CUPTI_SUCCESS;
}

PROFILER_FUNCTION(cuptiPmSamplingStop, CUpti_PmSampling_Stop_Params) {
    params.pPmSamplingObject->stopped = now();
    with_card([](Card &card) { card.period = 0; });
    return CUPTI_SUCCESS;
}

PROFILER_FUNCTION(cuptiPmSamplingGetCounterDataSize, CUpti_PmSampling_GetCounterDataSize_Params) {
    params.counterDataSize = Image::bytes_for(params.maxSamples);
    return CUPTI_SUCCESS;
}

PROFILER_FUNCTION(cuptiPmSamplingCounterDataImageInitialize, CUpti_PmSampling_CounterDataImage_Initialize_Params) {
    if (params.counterDataSize < sizeof(Image)) return CUPTI_ERROR_INVALID_PARAMETER;
    size_t capacity = (params.counterDataSize - sizeof(Image)) / sizeof(Sample);
    *reinterpret_cast<Image *>(params.pCounterData) = {Image::MAGIC, params.pPmSamplingObject->config, capacity, 0};
    return CUPTI_SUCCESS;
}

PROFILER_FUNCTION(cuptiPmSamplingDecodeData, CUpti_PmSampling_DecodeData_Params) {
    auto &sampler = *params.pPmSamplingObject;
    Image *image = Image::at(params.pCounterDataImage, params.counterDataImageSize);
    if (!image) return CUPTI_ERROR_INVALID_PARAMETER;
    params.overflow = has_fault("jam") && sampler.is_first && sampler.decoded >= 10;
    if (params.overflow) return CUPTI_ERROR_OUT_OF_MEMORY;
    params.decodeStopReason = CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS;
    with_card([&](Card &card) {
        uint64_t taken = (std::min(now(), sampler.stopped) - sampler.started) / sampler.period;
        for (; sampler.decoded < taken; sampler.decoded++) {
            uint64_t end = sampler.started + (sampler.decoded + 1) * sampler.period;
            uint64_t start = std::exchange(sampler.last_end, end);
            if (has_fault("overflow") && sampler.decoded / 10 == 1) {
                params.overflow = true;
            } else if (image->count < image->capacity) {
                image->samples()[image->count++] = measure(card, start, end);
            }
        }
    });
    return CUPTI_SUCCESS;
}

PROFILER_FUNCTION(cuptiPmSamplingGetCounterDataInfo, CUpti_PmSampling_GetCounterDataInfo_Params) {
    Image *image = Image::at(params.pCounterDataImage, params.counterDataImageSize);
    if (!image) return CUPTI_ERROR_INVALID_PARAMETER;
    params.numTotalSamples = image->capacity;
    params.numPopulatedSamples = params.numCompletedSamples = image->count;
    return CUPTI_SUCCESS;
}

PROFILER_FUNCTION(cuptiPmSamplingCounterDataGetSampleInfo, CUpti_PmSampling_CounterData_GetSampleInfo_Params) {
    Image *image = Image::at(params.pCounterDataImage, params.counterDataImageSize);
    if (!image || params.sampleIndex >= image->count) return CUPTI_ERROR_INVALID_PARAMETER;
    params.startTimestamp = image->samples()[params.sampleIndex].start;
    params.endTimestamp = image->samples()[params.sampleIndex].end;
    return CUPTI_SUCCESS;
}
