// CUPTI's PC sampling. Part of libcupti.so.13. The kernels are those of capture/tests/fixtures/stalls.cubin.
//
// It has the traps of an H200. It fails beside PM sampling, a kernel that is traced has no addresses, and a GPU samples
// one context at a time. Kernel tracing cannot be turned on while it is enabled, and a graph's kernels have addresses
// only if it was enabled when they were loaded. Enabling it registers exit handlers, which free what it needs.
// Where the real one would crash, hang or spoil a capture, this one aborts.
//
// Faults: `forbidden` and `busy` refuse it, `drops` loses seven samples in each turn, and `overflow` all of them.
#include <cupti_pcsampling.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "gpu.h"

using namespace sim;

namespace {

enum Reason : uint32_t { SAMPLE_COUNT = 3, LONG_SCOREBOARD, LONG_SCOREBOARD_NOT_ISSUED, SELECTED, WAIT, GMMA, END };
constexpr const char *NAMES[END - SAMPLE_COUNT] = {
    "smsp__pcsamp_sample_count",
    "smsp__pcsamp_warps_issue_stalled_long_scoreboard",
    "smsp__pcsamp_warps_issue_stalled_long_scoreboard_not_issued",
    "smsp__pcsamp_warps_issue_stalled_selected",
    "smsp__pcsamp_warps_issue_stalled_wait",
    "smsp__pcsamp_warps_issue_stalled_warpgroup_arrive",
};
// So few that a reader must ask again.
constexpr size_t ADDRESSES_AT_ONCE = 2;

struct Session {
    CUpti_PCSamplingData *own_buffer = nullptr;
    bool wanted[END] = {};
    bool is_started = false, has_hardware = false;
    uint64_t unplaced = 0, dropped = 0;
    // By cubin, function and offset.
    std::map<std::tuple<uint64_t, std::string, uint64_t>, std::map<uint32_t, uint32_t>> samples;
};

struct Sampling : Observer {
    std::mutex state;
    std::map<CUcontext, Session> sessions;

    std::set<uint64_t> seen_cubins;
    bool is_torn_down = false;

    void on_resource(CUpti_CallbackIdResource, CUcontext context, std::string_view cubin) override {
        std::lock_guard lock(state);
        if (sessions.count(context)) seen_cubins.insert(checksum(cubin));
    }

    // A launch gives 100 samples. One that reads memory waits for it; any other waits for arithmetic.
    void on_work(const Work &work) override {
        std::lock_guard lock(state);
        auto found = sessions.find(work.context);
        if (found == sessions.end() || !found->second.is_started || !work.name) return;
        Session &session = found->second;
        if (traces_kernels() || (work.node && !seen_cubins.count(work.cubin))) return void(session.unplaced += 100);
        auto add = [&](uint64_t offset, Reason reason, uint32_t count) {
            if (session.wanted[reason]) session.samples[{work.cubin, work.name, offset}][reason] += count;
        };
        add(0x60, LONG_SCOREBOARD, work.bytes ? 80 : 10);
        add(0x60, LONG_SCOREBOARD_NOT_ISSUED, 5);
        add(0x70, WAIT, work.bytes ? 5 : 75);
        add(0x70, GMMA, 5);
        add(0x80, SELECTED, 10);
    }
};

Sampling &sampling = *new Sampling;
[[maybe_unused]] bool is_observing = (add_observer(&sampling), true);

void tear_down() {
    std::lock_guard lock(sampling.state);
    sampling.is_torn_down = true;
}

void require_whole() {
    if (sampling.is_torn_down) {
        fprintf(stderr, "PC sampling was used after its exit handlers had run\n");
        abort();
    }
}

void require_quiet() {
    if (const char *disturbance = what_goes_on()) {
        fprintf(stderr, "PC sampling was switched while %s\n", disturbance);
        abort();
    }
}

}  // namespace

bool sim::has_stall_session() {
    std::lock_guard lock(sampling.state);
    return !sampling.sessions.empty();
}

#define SESSION_FUNCTION(name, Params)                                                     \
    static CUptiResult name##Checked(Params &params, Session &session);                    \
    CUptiResult name(Params *params) {                                                     \
        std::lock_guard lock(sampling.state);                                              \
        require_whole();                                                                   \
        if (params->size != Params##Size) return CUPTI_ERROR_INVALID_PARAMETER;            \
        auto found = sampling.sessions.find(params->ctx);                                  \
        if (found == sampling.sessions.end()) return CUPTI_ERROR_INVALID_OPERATION;        \
        return name##Checked(*params, found->second);                                      \
    }                                                                                      \
    static CUptiResult name##Checked([[maybe_unused]] Params &params, [[maybe_unused]] Session &session)

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams *params) {
    if (has_fault("forbidden")) return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    [[maybe_unused]] static int once = atexit(tear_down);
    std::lock_guard lock(sampling.state);
    require_whole();
    sampling.sessions[params->ctx];
    return CUPTI_SUCCESS;
}

SESSION_FUNCTION(cuptiPCSamplingGetNumStallReasons, CUpti_PCSamplingGetNumStallReasonsParams) {
    *params.numStallReasons = std::size(NAMES);
    return CUPTI_SUCCESS;
}

SESSION_FUNCTION(cuptiPCSamplingGetStallReasons, CUpti_PCSamplingGetStallReasonsParams) {
    for (size_t at = 0; at < params.numStallReasons; at++) {
        params.stallReasonIndex[at] = SAMPLE_COUNT + at;
        strncpy(params.stallReasons[at], NAMES[at], CUPTI_STALL_REASON_STRING_SIZE);
    }
    return CUPTI_SUCCESS;
}

SESSION_FUNCTION(cuptiPCSamplingSetConfigurationAttribute, CUpti_PCSamplingConfigurationInfoParams) {
    for (size_t at = 0; at < params.numAttributes; at++) {
        auto &[type, status, data] = params.pPCSamplingConfigurationInfo[at];
        if (type == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON)
            for (size_t index = 0; index < data.stallReasonData.stallReasonCount; index++)
                session.wanted[data.stallReasonData.pStallReasonIndex[index]] = true;
        if (type == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER)
            session.own_buffer = static_cast<CUpti_PCSamplingData *>(data.samplingDataBufferData.samplingDataBuffer);
        // Kernels that wait for each other would hang in the other mode.
        if (type == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE &&
            data.collectionModeData.collectionMode != CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS)
            abort();
    }
    return CUPTI_SUCCESS;
}

SESSION_FUNCTION(cuptiPCSamplingStart, CUpti_PCSamplingStartParams) {
    require_quiet();
    bool is_busy = has_fault("busy");
    for (auto &[context, other] : sampling.sessions)
        is_busy |= other.is_started && context->device == params.ctx->device;
    if (is_busy) return CUPTI_ERROR_HARDWARE_BUSY;
    bool is_counting;
    with_card([&](Card &card) { is_counting = card.has_counter_session; });
    if (is_counting || !session.own_buffer) return CUPTI_ERROR_UNKNOWN;
    session.is_started = session.has_hardware = true;
    session.dropped = has_fault("drops") ? 7 : 0;
    stall_sessions_started++;
    return CUPTI_SUCCESS;
}

SESSION_FUNCTION(cuptiPCSamplingStop, CUpti_PCSamplingStopParams) {
    require_quiet();
    session.is_started = false;
    return CUPTI_SUCCESS;
}

SESSION_FUNCTION(cuptiPCSamplingGetData, CUpti_PCSamplingGetDataParams) {
    auto &batch = *static_cast<CUpti_PCSamplingData *>(params.pcSamplingData);
    if (&batch == session.own_buffer || batch.size != sizeof batch) return CUPTI_ERROR_INVALID_PARAMETER;
    if (has_fault("overflow")) return CUPTI_ERROR_OUT_OF_MEMORY;
    batch.nonUsrKernelsTotalSamples = std::exchange(session.unplaced, 0);
    batch.droppedSamples = std::exchange(session.dropped, 0);
    for (batch.totalNumPcs = 0; batch.totalNumPcs < ADDRESSES_AT_ONCE && !session.samples.empty();) {
        auto taken = session.samples.extract(session.samples.begin());
        auto &[cubin, function, offset] = taken.key();
        CUpti_PCSamplingPCData &address = batch.pPcData[batch.totalNumPcs++];
        address.cubinCrc = cubin;
        address.functionName = strdup(function.c_str());
        address.pcOffset = offset;
        address.stallReasonCount = 0;
        for (auto [reason, count] : taken.mapped()) address.stallReason[address.stallReasonCount++] = {reason, count};
    }
    batch.remainingNumPcs = session.samples.size();
    return CUPTI_SUCCESS;
}

SESSION_FUNCTION(cuptiPCSamplingDisable, CUpti_PCSamplingDisableParams) {
    if (session.has_hardware) {
        require_quiet();
        // The real one fills its own buffer once more.
        session.own_buffer->totalNumPcs = 0;
        stall_sessions_ended++;
    }
    sampling.sessions.erase(params.ctx);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams *params) {
    if (params->size != CUpti_GetCubinCrcParamsSize) return CUPTI_ERROR_INVALID_PARAMETER;
    params->cubinCrc = checksum({static_cast<const char *>(params->cubin), params->cubinSize});
    return CUPTI_SUCCESS;
}
