// A CUDA program for the simulated driver. Each argument names a trial, or after a `!` is a shell command.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "drivers/nvidia/gpu.h"

namespace {

constexpr uint64_t MILLISECOND = 1000000;
constexpr uint64_t HOUR = 3600000 * MILLISECOND;

void launch(const char *name, int count, uint64_t nanoseconds, uint64_t bytes_read = 0) {
    CUfunction function;
    CUstream stream;
    void *parameters[] = {&nanoseconds, &bytes_read};
    cuModuleGetFunction(&function, nullptr, name);
    cuStreamCreate(&stream, 0);
    while (count--) cuLaunchKernel(function, 2, 3, 4, 8, 4, 2, 1024, stream, parameters, nullptr);
}

void work() {
    cuMemsetD8(0, 0, 100);
    cuMemcpyHtoD(0, nullptr, 200);
    launch("_Z4leftPf", 50, 20000, 1 << 20);
    launch("_Z5rightPf", 50, 30000, 1 << 10);
    cuCtxSynchronize();
    cuMemcpyPeer(0, nullptr, 0, nullptr, 300);
    cuMemcpyDtoH(nullptr, 0, 400);
}

void one_by_one() {
    for (int count = 0; count < 10; count++) {
        launch("heavy", 1, 5 * MILLISECOND, 1000000);
        cuCtxSynchronize();
        launch("light", 1, 3 * MILLISECOND, 100000);
        cuCtxSynchronize();
    }
}

void steps(int count) {
    while (count--) {
        launch("forward", 1, 15 * MILLISECOND, 1000000);
        launch("backward", 1, 25 * MILLISECOND, 3000000);
        cuCtxSynchronize();
    }
}

// Ends without waiting for any other stream.
void brief() {
    launch("brief", 100, 1000);
    usleep(1000);
}

// Few kernels in each period keep buffers small, so that enough of one size come back to be used again.
void reuse() {
    for (int count = 0; count < 15; count++) {
        launch("reuse", 40, 1000);
        simAwaitDelivery();
    }
}

// Enough for buffers to grow.
void flood() {
    std::vector<std::thread> threads;
    for (int count = 0; count < 4; count++) threads.emplace_back(launch, "flood", 4000, 1000, 0);
    for (std::thread &thread : threads) thread.join();
    cuCtxSynchronize();
}

void capture(const char *name, CUstream stream) {
    uint64_t nanoseconds = 1000, bytes_read = 0;
    void *parameters[] = {&nanoseconds, &bytes_read};
    CUfunction function;
    cuModuleGetFunction(&function, nullptr, name);
    cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, parameters, nullptr);
}

void graph() {
    CUstream stream;
    CUgraph graph;
    CUgraphExec executable;
    cuStreamCreate(&stream, 0);
    cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    capture("first node", stream);
    capture("second node", stream);
    cuStreamEndCapture(stream, &graph);
    cuGraphInstantiate(&executable, graph, 0);
    for (int count = 0; count < 3; count++) cuGraphLaunch(executable, stream);
    cuCtxSynchronize();
}

// The child inherits the collector's exit handler, but none of the driver's threads.
void fork_and_exit() {
    int status;
    if (fork() == 0) exit(0);
    if (wait(&status) < 0 || status != 0) abort();
}

// Asks the recorder to stop, which passes that on.
void terminate() {
    kill(getppid(), SIGTERM);
    for (;;) pause();
}

void await_second_session() {
    for (int sessions = 0; sessions < 2; usleep(1000))
        sim::with_card([&](sim::Card &card) { sessions = card.period ? card.counter_sessions : 0; });
}

bool works_at_exit;

// Runs after the collector's handler, as the destructors of a program's statics do.
void at_exit() {
    if (!works_at_exit) return;
    launch("too late", 200, 1000);
    cuCtxSynchronize();
    // CUPTI's own thread gets a turn.
    usleep(20000);
}

}  // namespace

int main(int argc, char **argv) {
    const std::map<std::string, void (*)()> trials = {
        {"work", work},
        {"one by one", one_by_one},
        {"brief", brief},
        {"reuse", reuse},
        {"flood", flood},
        {"graph", graph},
        {"fork", fork_and_exit},
        {"terminate", terminate},
        {"endless", [] { launch("endless", 3, HOUR); }},
        {"outlast", [] { launch("outlast", 3, 200 * MILLISECOND); works_at_exit = true; }},
        {"delivery", simAwaitDelivery},
        {"2 periods", [] { simAwaitPeriods(2); }},
        {"30 periods", [] { simAwaitPeriods(30); }},
        {"20 steps", [] { steps(20); }},
        {"400 steps", [] { steps(400); }},
        {"start", [] { cuProfilerStart(); }},
        {"stop", [] { cuProfilerStop(); }},
        {"second session", await_second_session},
        {"rest", [] { sleep(1); }},
    };
    // A trial that hangs fails.
    alarm(300);
    atexit(at_exit);
    cuInit(0);
    for (int at = 1; at < argc; at++) {
        if (argv[at][0] != '!') trials.at(argv[at])();
        else if (system(argv[at] + 1) != 0) return 1;
    }
}
