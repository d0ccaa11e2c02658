// A simulated NVIDIA GPU, shared by its driver, CUPTI and NVML. Its times and counts are synthetic.
//
// Work takes the time that it asks for, and does nothing. SIM_CARD names the file through which processes share the
// card, and SIM_FAULT what goes wrong.
#pragma once

#include <cuda.h>
#include <cupti.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>

namespace sim {

constexpr int CORES = 100;
// Each card has its own, since recorders find each other by it.
CUuuid card_uuid();

bool has_fault(const char *name);
// Epoch nanoseconds, as CUPTI gives them.
uint64_t now();
void sleep_until(uint64_t time);

struct Call {
    CUpti_CallbackId function;
    uint32_t correlation;
    uint64_t start, end;
    CUcontext context;
};

struct Work {
    CUpti_ActivityKind kind;
    uint32_t stream;
    uint64_t nanoseconds;
    // Copied or filled; for a kernel, read from memory.
    uint64_t bytes;
    CUpti_ActivityMemcpyKind direction;
    const char *name;
    std::array<uint32_t, 3> grid, block;
    uint32_t shared_bytes;
    // The checksum of its code.
    uint64_t cubin;
    // The driver fills in these.
    CUcontext context;
    uint32_t correlation;
    uint64_t start, end;
    // 0 outside a graph.
    uint64_t node;
};

// What the driver tells CUPTI, on the calling thread. Each part of CUPTI has an observer of its own.
struct Observer {
    virtual void on_entry(const Call &) {}
    // `original` is null unless the node is a clone.
    virtual void on_node(CUgraphNode, CUgraphNode) {}
    // `cubin` is empty unless the event is a module's.
    virtual void on_resource(CUpti_CallbackIdResource, CUcontext, std::string_view) {}
    virtual void on_work(const Work &) {}
    virtual void on_call(const Call &) {}
    // Whether its client has all the records so far.
    virtual bool is_delivered() { return true; }
};
void add_observer(Observer *observer);

inline uint64_t checksum(std::string_view cubin) { return std::hash<std::string_view>()(cubin); }
// Null if no thread is in the driver, nothing is being captured, and all work has ended.
const char *what_goes_on();
// What CUPTI's activity API and its PC sampling know of each other.
bool traces_kernels();
bool has_stall_session();
// Of PC sampling in this process.
extern std::atomic<int> stall_sessions_started, stall_sessions_ended;

// What every process sees.
struct Card {
    // 0 while nothing samples.
    uint64_t period;
    bool has_counter_session;
    // How many have been opened.
    int counter_sessions;
    // Work that starts before this time makes no progress until then.
    uint64_t halted_until;
    size_t kernel_count;
    struct Kernel {
        uint64_t start, end, bytes_read;
    } kernels[1 << 16];
};
// Runs `use` with the card locked.
void with_card(const std::function<void(Card &)> &use);

}  // namespace sim

struct CUctx_st {
    CUdevice device;
};

struct CUgraphNode_st {
    sim::Work work;
};

// For a test's program, so that it need not guess how long to sleep.
extern "C" {
// NVIDIA declares these two in a header of another package.
CUresult cuProfilerStart();
CUresult cuProfilerStop();
// Waits until a sampler runs, and then for this many of its periods.
void simAwaitPeriods(unsigned count);
// Waits until CUPTI's client has every record so far.
void simAwaitDelivery();
}
