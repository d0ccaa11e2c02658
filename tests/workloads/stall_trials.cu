// Programs that are awkward for stall sampling. Each repeats its work for some seconds, and fails at any error.
//   nvcc -O2 -lineinfo -arch=native stall_trials.cu -o stall_trials -lcuda
//   nvcc -O2 -lineinfo -arch=native -cubin stall_trials.cu      for the trials that load a module
//   ./stall_trials TRIAL [MILLISECONDS]
#include <cuda.h>
#include <execinfo.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#define CHECK(call)                                  \
  if (int status = (call)) {                         \
    fprintf(stderr, "%s gave %d\n", #call, status);  \
    exit(1);                                         \
  }

constexpr int BLOCKS = 4096, THREADS = 256;

__device__ float chain(float x) {
  for (int k = 0; k < 8192; ++k) x = fmaf(x, 0.999f, 0.5f);
  return x;
}

extern "C" __global__ void first(float* out) { out[threadIdx.x] = chain(threadIdx.x); }
extern "C" __global__ void second(float* out) { out[threadIdx.x] = chain(blockIdx.x); }
extern "C" __global__ void waiter(volatile int* flag) { while (!*flag) {} }
extern "C" __global__ void releaser(volatile int* flag) { *flag = 1; }

static std::chrono::steady_clock::time_point deadline;

static bool goes_on() { return std::chrono::steady_clock::now() < deadline; }

static void sleep_ms(int count) { std::this_thread::sleep_for(std::chrono::milliseconds(count)); }

struct Queue {
  cudaStream_t stream;
  float* out;

  Queue() {
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaMalloc(&out, THREADS * sizeof(float)));
  }
  void launch(void (*kernel)(float*)) { kernel<<<BLOCKS, THREADS, 0, stream>>>(out); }
  void wait() { CHECK(cudaStreamSynchronize(stream)); }

  cudaGraphExec_t capture(int pause_ms) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch(first);
    sleep_ms(pause_ms);
    launch(second);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    return executable;
  }
};

static void threads() {
  std::vector<std::thread> all;
  for (int count = 0; count < 4; ++count)
    all.emplace_back([count] {
      for (Queue queue; goes_on(); queue.wait()) queue.launch(count % 2 ? first : second);
    });
  for (std::thread& thread : all) thread.join();
}

// It never waits, so the queue is always full.
static void unsynchronised() {
  Queue queue;
  while (goes_on()) queue.launch(first);
  queue.wait();
}

static void graphs() {
  Queue queue;
  for (cudaGraphExec_t graph = queue.capture(0); goes_on(); queue.wait()) CHECK(cudaGraphLaunch(graph, queue.stream));
}

static void captures() {
  for (Queue queue; goes_on(); queue.wait()) {
    cudaGraphExec_t graph = queue.capture(20);
    for (int count = 0; count < 20; ++count) CHECK(cudaGraphLaunch(graph, queue.stream));
  }
}

// One kernel runs until a later one lets it end.
static void waiting() {
  Queue one, other;
  int* flag = reinterpret_cast<int*>(one.out);
  // Loading a kernel lazily would wait for the waiter.
  releaser<<<1, 1, 0, one.stream>>>(flag);
  while (goes_on()) {
    CHECK(cudaMemsetAsync(flag, 0, sizeof *flag, one.stream));
    one.wait();
    waiter<<<1, 1, 0, one.stream>>>(flag);
    sleep_ms(10);
    releaser<<<1, 1, 0, other.stream>>>(flag);
    one.wait();
    sleep_ms(10);
  }
}

struct Loaded {
  CUmodule module;
  CUfunction function;

  explicit Loaded(const char* kernel) {
    CHECK(cuModuleLoad(&module, "stall_trials.cubin"));
    CHECK(cuModuleGetFunction(&function, module, kernel));
  }
  ~Loaded() { CHECK(cuModuleUnload(module)); }

  void launch(Queue& queue) {
    void* parameters[] = {&queue.out};
    CHECK(cuLaunchKernel(function, BLOCKS, 1, 1, THREADS, 1, 1, 0, queue.stream, parameters, nullptr));
  }
};

static void modules() {
  Queue queue;
  for (int round = 0; goes_on(); ++round) {
    Loaded loaded(round % 2 ? "first" : "second");
    for (int count = 0; count < 300; ++count, queue.wait()) loaded.launch(queue);
  }
}

// Its code is loaded after the first turn, and is launched only as a graph.
static void late_graph() {
  Queue queue;
  for (int count = 0; count < 1000; ++count, sleep_ms(1)) queue.launch(second);
  Loaded loaded("first");
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CHECK(cudaStreamBeginCapture(queue.stream, cudaStreamCaptureModeGlobal));
  loaded.launch(queue);
  CHECK(cudaStreamEndCapture(queue.stream, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph, 0));
  for (; goes_on(); queue.wait()) CHECK(cudaGraphLaunch(executable, queue.stream));
}

static void contexts() {
  auto in_own_context = [](void (*kernel)(float*)) {
    CUcontext context;
    CHECK(cuCtxCreate(&context, nullptr, 0, 0));
    for (Queue queue; goes_on(); queue.wait()) queue.launch(kernel);
    CHECK(cuCtxDestroy(context));
  };
  CHECK(cuInit(0));
  std::thread other(in_own_context, first);
  in_own_context(second);
  other.join();
}

// A switch waits for the GPU, so one comes just as the program exits.
static void long_waits() {
  for (Queue queue; goes_on(); queue.wait())
    for (int count = 0; count < 100; ++count) queue.launch(first);
}

static void exit_in_thread() {
  std::thread([] {
    long_waits();
    exit(0);
  }).join();
}

// Its handler is older than the context, so it runs after those of NVIDIA's sampling libraries, and for whole turns.
static void reset_at_exit() {
  int devices;
  CHECK(cudaGetDeviceCount(&devices));
  atexit([] {
    deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(600);
    long_waits();
    CHECK(cudaDeviceReset());
  });
  threads();
}

// A rare fault has to show its place the first time.
static void print_stack_and_die(int signal) {
  void* frames[32];
  backtrace_symbols_fd(frames, backtrace(frames, 32), STDERR_FILENO);
  _exit(128 + signal);
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> trials = {
      {"threads", threads},
      {"unsynchronised", unsynchronised},
      {"graphs", graphs},
      {"late_graph", late_graph},
      {"captures", captures},
      {"waiting", waiting},
      {"modules", modules},
      {"contexts", contexts},
      {"long_waits", long_waits},
      {"exit_in_thread", exit_in_thread},
      {"reset_at_exit", reset_at_exit},
  };
  signal(SIGSEGV, print_stack_and_die);
  CHECK(cuInit(0));
  deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(argc > 2 ? atoi(argv[2]) : 3000);
  trials.at(argv[1])();
}
