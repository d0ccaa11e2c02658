// CUPTI's activity API. Part of libcupti.so.13.
//
// A record is written when its work is submitted, on that thread, and gets its times once the work has ended. A thread
// of CUPTI's own hands over each buffer that is full and complete.
//
// Faults: `drops` loses every tenth kernel, `in_use` has another client, and `incomplete` stops a reader at a record
// with no times. `late_writes` breaks the documented contract: it writes times into buffers that it has handed over.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <list>
#include <mutex>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "gpu.h"

using namespace sim;

namespace {

// Work whose record has no times yet.
struct Running {
    uint64_t *start_field, *end_field;
    uint64_t start, end;
};

// Gives work that has ended its times, and forgets it.
void stamp(std::vector<Running> &running) {
    auto has_ended = [time = now()](const Running &work) {
        if (work.end > time) return false;
        *work.start_field = work.start;
        *work.end_field = work.end;
        return true;
    };
    running.erase(std::remove_if(running.begin(), running.end(), has_ended), running.end());
}

CUpti_ActivityMemoryKind memory_kind(bool is_host) {
    return is_host ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
}

struct Buffer {
    uint8_t *data = nullptr;
    size_t size = 0, used = 0;
    bool is_full = false;
    std::vector<Running> running;
};

enum class Take { FULL_AND_COMPLETE, COMPLETE, ALL };

struct Activity : Observer {
    CUpti_BuffersCallbackRequestFunc request = nullptr;
    CUpti_BuffersCallbackCompleteFunc complete = nullptr;
    CUpti_ActivityThreadIdType thread_ids = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
    // Held from taking buffers until the client has them, and locked first.
    std::mutex delivering;
    std::mutex state;
    std::set<CUpti_ActivityKind> kinds;
    std::set<CUpti_CallbackId> functions;
    std::list<Buffer> buffers;
    std::vector<Running> handed_over;
    std::atomic<size_t> dropped{0};
    size_t kernels = 0;

    // Gives the record's place in a buffer, or null if it is dropped.
    template <typename Record>
    Record *append(const Record &record) {
        if (buffers.empty() || buffers.back().is_full || buffers.back().used + sizeof record > buffers.back().size) {
            if (!buffers.empty()) buffers.back().is_full = true;
            Buffer fresh;
            size_t most_records;
            request(&fresh.data, &fresh.size, &most_records);
            if (!fresh.data || fresh.size < sizeof record) return dropped++, nullptr;
            if (uintptr_t(fresh.data) % ACTIVITY_RECORD_ALIGNMENT) abort();
            buffers.push_back(fresh);
        }
        Buffer &buffer = buffers.back();
        void *place = buffer.data + std::exchange(buffer.used, buffer.used + sizeof record);
        return static_cast<Record *>(memcpy(place, &record, sizeof record));
    }

    template <typename Record>
    void append_work(Record record, const Work &work) {
        record.kind = work.kind;
        record.streamId = work.stream;
        record.correlationId = work.correlation;
        record.contextId = 1;
        record.graphNodeId = work.node;
        if (Record *placed = append(record))
            buffers.back().running.push_back({&placed->start, &placed->end, work.start, work.end});
    }

    template <typename Record>
    void append_copy(const Work &work) {
        Record record{};
        record.copyKind = work.direction;
        record.srcKind = memory_kind(work.direction == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
        record.dstKind = memory_kind(work.direction == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
        record.bytes = work.bytes;
        append_work(record, work);
    }

    void append_kernel(const Work &work) {
        if (has_fault("drops") && ++kernels % 10 == 0) return void(dropped++);
        CUpti_ActivityKernel10 record{};
        record.name = work.name;
        record.gridX = work.grid[0];
        record.gridY = work.grid[1];
        record.gridZ = work.grid[2];
        record.blockX = work.block[0];
        record.blockY = work.block[1];
        record.blockZ = work.block[2];
        record.dynamicSharedMemory = work.shared_bytes;
        record.staticSharedMemory = 16;
        record.registersPerThread = 40;
        append_work(record, work);
    }

    void on_work(const Work &work) override {
        std::lock_guard lock(state);
        if (!kinds.count(work.kind)) return;
        CUpti_ActivityMemset4 fill{};
        fill.bytes = work.bytes;
        switch (work.kind) {
            case CUPTI_ACTIVITY_KIND_MEMCPY: return append_copy<CUpti_ActivityMemcpy6>(work);
            case CUPTI_ACTIVITY_KIND_MEMCPY2: return append_copy<CUpti_ActivityMemcpyPtoP4>(work);
            case CUPTI_ACTIVITY_KIND_MEMSET: return append_work(fill, work);
            default: return append_kernel(work);
        }
    }

    void on_call(const Call &call) override {
        std::lock_guard lock(state);
        if (!kinds.count(CUPTI_ACTIVITY_KIND_DRIVER) && !functions.count(call.function)) return;
        CUpti_ActivityAPI record{};
        record.kind = CUPTI_ACTIVITY_KIND_DRIVER;
        record.cbid = call.function;
        record.start = call.start;
        record.end = call.end;
        record.processId = getpid();
        record.threadId = thread_ids == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM ? gettid() : pthread_self();
        record.correlationId = call.correlation;
        append(record);
    }

    bool is_delivered() override {
        std::lock_guard outer(delivering), inner(state);
        return buffers.empty();
    }

    std::list<Buffer> take(Take which) {
        std::lock_guard lock(state);
        std::list<Buffer> taken;
        stamp(handed_over);
        for (auto next = buffers.begin(); next != buffers.end();) {
            auto buffer = next++;
            stamp(buffer->running);
            if (which != Take::ALL && !buffer->running.empty()) continue;
            if (which == Take::FULL_AND_COMPLETE && !buffer->is_full) continue;
            if (has_fault("late_writes"))
                handed_over.insert(handed_over.end(), buffer->running.begin(), buffer->running.end());
            taken.splice(taken.end(), buffers, buffer);
        }
        return taken;
    }

    void deliver(Take which) {
        std::lock_guard lock(delivering);
        for (Buffer &buffer : take(which)) complete(nullptr, 0, buffer.data, buffer.size, buffer.used);
    }
};

// Never destroyed, since its thread runs on while the process exits.
Activity &activity = *new Activity;

template <typename Key>
CUptiResult set_enabled(std::set<Key> &enabled, Key key, bool is_enabled) {
    std::lock_guard lock(activity.state);
    if (!activity.request) return CUPTI_ERROR_NOT_INITIALIZED;
    if (is_enabled) enabled.insert(key);
    else enabled.erase(key);
    return CUPTI_SUCCESS;
}

struct Layout {
    size_t size;
    bool has_times;
};

template <typename Record>
Layout layout_as(const CUpti_Activity *record) {
    return {sizeof(Record), reinterpret_cast<const Record *>(record)->end != CUPTI_TIMESTAMP_UNKNOWN};
}

Layout layout_of(const CUpti_Activity *record) {
    switch (record->kind) {
        case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return layout_as<CUpti_ActivityKernel10>(record);
        case CUPTI_ACTIVITY_KIND_MEMCPY: return layout_as<CUpti_ActivityMemcpy6>(record);
        case CUPTI_ACTIVITY_KIND_MEMCPY2: return layout_as<CUpti_ActivityMemcpyPtoP4>(record);
        case CUPTI_ACTIVITY_KIND_MEMSET: return layout_as<CUpti_ActivityMemset4>(record);
        case CUPTI_ACTIVITY_KIND_DRIVER: return layout_as<CUpti_ActivityAPI>(record);
        default: abort();
    }
}

}  // namespace

bool sim::traces_kernels() {
    std::lock_guard lock(activity.state);
    return activity.kinds.count(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    if (has_fault("in_use")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    // As in the real one, a second client silently takes the first one's place, and gets its buffers.
    std::lock_guard outer(activity.delivering), inner(activity.state);
    activity.complete = complete;
    if (std::exchange(activity.request, request)) return CUPTI_SUCCESS;
    add_observer(&activity);
    std::thread([] {
        for (;; usleep(2000)) activity.deliver(Take::FULL_AND_COMPLETE);
    }).detach();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
    activity.thread_ids = type;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && has_stall_session()) return CUPTI_ERROR_NOT_COMPATIBLE;
    return set_enabled(activity.kinds, kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return set_enabled(activity.kinds, kind, false); }

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId function, uint8_t enable) {
    return set_enabled(activity.functions, function, enable);
}

// There is no simulated runtime.
CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId, uint8_t) { return CUPTI_SUCCESS; }

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    if (!activity.request) return CUPTI_ERROR_INVALID_OPERATION;
    activity.deliver(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? Take::ALL : Take::COMPLETE);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid_bytes, CUpti_Activity **record) {
    if (!buffer) return CUPTI_ERROR_INVALID_PARAMETER;
    uint8_t *next = *record ? reinterpret_cast<uint8_t *>(*record) + layout_of(*record).size : buffer;
    if (next >= buffer + valid_bytes) return CUPTI_ERROR_MAX_LIMIT_REACHED;
    auto *found = reinterpret_cast<CUpti_Activity *>(next);
    if (has_fault("incomplete") && !layout_of(found).has_times) return CUPTI_ERROR_INVALID_KIND;
    *record = found;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t *dropped) {
    if (!dropped) return CUPTI_ERROR_INVALID_PARAMETER;
    *dropped = activity.dropped.exchange(0);
    return CUPTI_SUCCESS;
}
