// libcuda.so.1, with one device. A kernel's two parameters are its nanoseconds and the bytes that it reads.
//
// The kernel `waiter` keeps the GPU busy until `releaser` is launched. The fault `two_gpus` adds a device.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "gpu.h"

using namespace sim;

struct CUgraph_st {
    std::vector<CUgraphNode> nodes;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUstream_st {
    uint32_t id;
    uint64_t busy_until;
    CUgraph capturing = nullptr;
};

struct CUfunc_st {
    const char *name;
    uint64_t cubin;
};

struct CUmod_st {
    std::string cubin;
};

struct CUevent_st {
    uint64_t time;
};

namespace {

constexpr uint64_t TRANSFER_NANOSECONDS = 10000;

// Nothing here is ever destroyed: the real driver also serves exit handlers.
auto &observers = *new std::vector<Observer *>;
std::atomic<bool> is_initialised;
std::atomic<uint32_t> correlations{1}, streams{13}, nodes{1};
CUstream_st default_stream{7, 0};
std::atomic<uint64_t> busy_until;
std::atomic<int> calls_under_way, captures;
std::atomic<bool> has_waiter;
CUctx_st primary{0};
thread_local CUcontext current = &primary;

int device_count() { return has_fault("two_gpus") ? 2 : 1; }

void tell_of_resource(CUpti_CallbackIdResource event, CUcontext context, std::string_view cubin = {}) {
    for (Observer *observer : observers) observer->on_resource(event, context, cubin);
}

// Lives as long as one call to the driver.
class Traced {
    Call call;

  public:
    explicit Traced(CUpti_CallbackId function) : call{function, correlations++, now(), 0, current} {
        for (Observer *observer : observers) observer->on_entry(call);
        calls_under_way++;
    }

    ~Traced() {
        calls_under_way--;
        call.end = now();
        for (Observer *observer : observers) observer->on_call(call);
    }

    // Returns when the work will end.
    uint64_t submit(Work work, CUstream stream) {
        if (!stream) stream = &default_stream;
        work.stream = stream->id;
        work.correlation = call.correlation;
        work.context = current;
        if (work.name && !strcmp(work.name, "waiter")) has_waiter = true;
        if (work.name && !strcmp(work.name, "releaser")) has_waiter = false;
        with_card([&](Card &card) {
            work.start = std::max(now(), stream->busy_until);
            work.end = stream->busy_until = std::max(work.start, card.halted_until) + work.nanoseconds;
            busy_until = std::max(busy_until.load(), work.end);
            if (work.kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return;
            if (card.kernel_count == std::size(card.kernels)) abort();
            card.kernels[card.kernel_count++] = {work.start, work.end, work.bytes};
        });
        for (Observer *observer : observers) observer->on_work(work);
        return work.end;
    }
};

CUgraphNode make_node(Work work, CUgraphNode original) {
    work.node = nodes++;
    CUgraphNode node = new CUgraphNode_st{work};
    for (Observer *observer : observers) observer->on_node(node, original);
    return node;
}

CUresult transfer(CUpti_CallbackId function, CUpti_ActivityKind kind, CUpti_ActivityMemcpyKind direction, size_t bytes) {
    Work work{};
    work.kind = kind;
    work.direction = direction;
    work.bytes = bytes;
    work.nanoseconds = TRANSFER_NANOSECONDS;
    Traced call(function);
    sleep_until(call.submit(work, nullptr));
    return CUDA_SUCCESS;
}

}  // namespace

void sim::add_observer(Observer *observer) { observers.push_back(observer); }

const char *sim::what_goes_on() {
    if (calls_under_way) return "a thread was in the driver";
    if (captures) return "a graph was being captured";
    return has_waiter || now() < busy_until ? "the GPU was busy" : nullptr;
}

void simAwaitDelivery() {
    for (Observer *observer : observers)
        while (!observer->is_delivered()) usleep(1000);
}

// As in the real driver, the injected library runs before the devices can be asked for.
CUresult cuInit(unsigned) {
    static std::once_flag once;
    std::call_once(once, [] {
        if (const char *path = getenv("CUDA_INJECTION64_PATH"))
            reinterpret_cast<int (*)()>(dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
        is_initialised = true;
        tell_of_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, &primary);
    });
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    if (!is_initialised) return CUDA_ERROR_NOT_INITIALIZED;
    *count = device_count();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return ordinal < device_count() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice) {
    snprintf(name, length, "Simulated GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
    *uuid = card_uuid();
    uuid->bytes[15] = has_fault("mig") ? 0x11 : device;
    return CUDA_SUCCESS;
}

// The header gives this name to the later version, and the driver still exports the first, which knows no slices.
#undef cuDeviceGetUuid
extern "C" CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice) {
    *uuid = card_uuid();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
    switch (attribute) {
        case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = CORES; break;
        case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: *value = 1000000; break;
        case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: *value = 2000000; break;
        case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: *value = 4096; break;
        case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: *value = 2048; break;
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; break;
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; break;
        default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *, unsigned, CUdevice device) {
    Traced call(CUPTI_DRIVER_TRACE_CBID_cuCtxCreate_v4);
    *context = current = new CUctx_st{device};
    tell_of_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, current);
    return CUDA_SUCCESS;
}

CUresult cuCtxDestroy(CUcontext context) {
    Traced call(CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2);
    tell_of_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, context);
    if (current == context) current = &primary;
    delete context;
    return CUDA_SUCCESS;
}

CUresult cuProfilerStart() {
    Traced call(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
    return CUDA_SUCCESS;
}

CUresult cuProfilerStop() {
    Traced call(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    *device = current->device;
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned) {
    *event = new CUevent_st{};
    return CUDA_SUCCESS;
}

// The real one spoils a capture.
CUresult cuCtxRecordEvent(CUcontext, CUevent event) {
    if (captures) abort();
    event->time = busy_until;
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) { return has_waiter || now() < event->time ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS; }

CUresult cuEventDestroy(CUevent event) {
    delete event;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoad(CUmodule *module, const char *path) {
    Traced call(CUPTI_DRIVER_TRACE_CBID_cuModuleLoad);
    std::ifstream file(path, std::ios::binary);
    if (!file) return CUDA_ERROR_FILE_NOT_FOUND;
    *module = new CUmod_st{{std::istreambuf_iterator<char>(file), {}}};
    tell_of_resource(CUPTI_CBID_RESOURCE_MODULE_LOADED, current, (*module)->cubin);
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
    Traced call(CUPTI_DRIVER_TRACE_CBID_cuModuleUnload);
    delete module;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned) {
    Traced call(CUPTI_DRIVER_TRACE_CBID_cuStreamCreate);
    *stream = new CUstream_st{streams++, 0};
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    Traced call(CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction);
    *function = new CUfunc_st{strdup(name), module ? checksum(module->cubin) : 0};
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **parameters,
                        void **) {
    Work work{};
    work.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    work.name = function->name;
    work.cubin = function->cubin;
    work.grid = {grid_x, grid_y, grid_z};
    work.block = {block_x, block_y, block_z};
    work.shared_bytes = shared_bytes;
    work.nanoseconds = *static_cast<uint64_t *>(parameters[0]);
    work.bytes = *static_cast<uint64_t *>(parameters[1]);
    Traced call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
    if (stream && stream->capturing) stream->capturing->nodes.push_back(make_node(work, nullptr));
    else call.submit(work, stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
    Traced call(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2);
    captures++;
    stream->capturing = new CUgraph_st;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    Traced call(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture);
    captures--;
    *graph = std::exchange(stream->capturing, nullptr);
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiate(CUgraphExec *executable, CUgraph graph, unsigned long long) {
    *executable = new CUgraphExec_st;
    for (CUgraphNode node : graph->nodes) (*executable)->nodes.push_back(make_node(node->work, node));
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    Traced call(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch);
    for (CUgraphNode node : executable->nodes) call.submit(node->work, stream);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr, const void *, size_t bytes) {
    return transfer(CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2, CUPTI_ACTIVITY_KIND_MEMCPY,
                    CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, bytes);
}

CUresult cuMemcpyDtoH(void *, CUdeviceptr, size_t bytes) {
    return transfer(CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2, CUPTI_ACTIVITY_KIND_MEMCPY,
                    CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, bytes);
}

CUresult cuMemcpyPeer(CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, size_t bytes) {
    return transfer(CUPTI_DRIVER_TRACE_CBID_cuMemcpyPeer, CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
                    bytes);
}

CUresult cuMemsetD8(CUdeviceptr, unsigned char, size_t bytes) {
    return transfer(CUPTI_DRIVER_TRACE_CBID_cuMemsetD8_v2, CUPTI_ACTIVITY_KIND_MEMSET,
                    CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN, bytes);
}

CUresult cuCtxSynchronize() {
    Traced call(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize);
    sleep_until(busy_until);
    return CUDA_SUCCESS;
}
