// A CUDA program for the simulated driver, whose stalls are sampled. Each argument names a trial, and they run in order.
//
// No trial guesses how long a turn takes: each works until the simulated CUPTI has seen what it needs.
#include <signal.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "drivers/nvidia/gpu.h"

namespace {

constexpr uint64_t MILLISECOND = 1000000;

struct Kernel {
    CUfunction function;
    uint64_t nanoseconds, bytes_read;

    Kernel(CUmodule module, const char *name, uint64_t nanoseconds, uint64_t bytes_read)
        : nanoseconds(nanoseconds), bytes_read(bytes_read) {
        cuModuleGetFunction(&function, module, name);
    }

    void launch(CUstream stream = nullptr) {
        void *parameters[] = {&nanoseconds, &bytes_read};
        cuLaunchKernel(function, 200, 1, 1, 256, 1, 1, 0, stream, parameters, nullptr);
    }
};

CUmodule load() {
    CUmodule module;
    if (cuModuleLoad(&module, "stalls.cubin")) abort();
    return module;
}

// Runs `step` until so many more sessions have begun and ended, and for a while after that.
template <typename Step>
void through_turns(int count, Step step) {
    for (int wanted = sim::stall_sessions_started + count; sim::stall_sessions_ended < wanted;) step();
    for (int more = 0; more < 10; more++) step();
}

template <typename Step>
void into_a_turn(Step step) {
    for (int before = sim::stall_sessions_started; sim::stall_sessions_started == before;) step();
    step();
}

struct Steps {
    CUmodule module = load();
    Kernel left{module, "_Z4leftPf", 2 * MILLISECOND, 1 << 20};
    Kernel right{module, "_Z5rightPf", MILLISECOND, 0};

    void operator()() {
        left.launch();
        right.launch();
        cuCtxSynchronize();
    }
};

void regressed() {
    Steps steps;
    steps.right.nanoseconds *= 3;
    steps.right.bytes_read = 1 << 20;
    through_turns(2, steps);
}

void threads() {
    std::vector<std::thread> all;
    for (int count = 0; count < 4; count++) all.emplace_back([] { through_turns(3, Steps()); });
    for (std::thread &thread : all) thread.join();
}

void captures() {
    Steps steps;
    CUstream stream;
    cuStreamCreate(&stream, 0);
    through_turns(2, [&] {
        CUgraph graph;
        CUgraphExec executable;
        cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
        steps.left.launch(stream);
        usleep(8000);
        cuStreamEndCapture(stream, &graph);
        cuGraphInstantiate(&executable, graph, 0);
        cuGraphLaunch(executable, stream);
        cuCtxSynchronize();
    });
}

void waiting() {
    Steps steps;
    Kernel waiter(steps.module, "waiter", 1000, 0), releaser(steps.module, "releaser", 1000, 0);
    through_turns(2, [&] {
        waiter.launch();
        usleep(2000);
        releaser.launch();
        steps();
        steps();
    });
}

// The first module is unloaded in the middle of a turn, and the second is loaded late.
void modules() {
    Steps steps;
    into_a_turn([&] { steps.left.launch(), cuCtxSynchronize(); });
    cuModuleUnload(steps.module);
    if (sim::stall_sessions_ended != sim::stall_sessions_started) abort();
    Steps late;
    into_a_turn([&] { late.right.launch(), cuCtxSynchronize(); });
}

// The second context is on the last device.
void contexts() {
    auto work = [](CUdevice device, Kernel Steps::*kernel) {
        CUcontext context;
        cuCtxCreate(&context, nullptr, 0, device);
        Steps steps;
        through_turns(4, [&] { (steps.*kernel).launch(), cuCtxSynchronize(); });
        cuCtxDestroy(context);
    };
    int devices;
    cuDeviceGetCount(&devices);
    std::thread other(work, devices - 1, &Steps::right);
    work(0, &Steps::left);
    other.join();
}

void for_two_seconds() {
    Steps steps;
    for (uint64_t end = sim::now() + 2000 * MILLISECOND; sim::now() < end;) steps();
}

}  // namespace

int main(int argc, char **argv) {
    const std::map<std::string, void (*)()> trials = {
        {"two turns", [] { through_turns(2, Steps()); }},
        {"one turn", [] { through_turns(1, Steps()); }},
        {"into a turn", [] { into_a_turn(Steps()); }},
        {"regressed", regressed},
        {"threads", threads},
        {"captures", captures},
        {"waiting", waiting},
        {"modules", modules},
        {"contexts", contexts},
        {"two seconds", for_two_seconds},
        {"endless kernel", [] { Kernel(load(), "endless", 3600000 * MILLISECOND, 0).launch(); }},
        {"nothing", [] {}},
        {"counters", [] { simAwaitPeriods(2); }},
        {"kill", [] { raise(SIGKILL); }},
    };
    // A trial that hangs fails.
    alarm(300);
    cuInit(0);
    for (int at = 1; at < argc; at++) trials.at(argv[at])();
}
