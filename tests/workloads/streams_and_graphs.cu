// CUDA's less plain ways of launching work.
//   nvcc -O2 -arch=sm_90 streams_and_graphs.cu -o streams_and_graphs -lcuda
//   ./streams_and_graphs          2 streams of 50 `left` and `right`, 10 launches of a graph of 3 `node`, 3 transfers
//   ./streams_and_graphs forever  5 ms kernels with one always in flight; prints how many have finished
#include <cstdio>
#include <cstring>

__device__ void spin(long cycles) {
  for (long start = clock64(); clock64() - start < cycles;) {}
}

__global__ void left() { spin(100000); }
__global__ void right() { spin(150000); }
__global__ void node() { spin(20000); }
__global__ void beat() { spin(10000000); }

int main(int argc, char** argv) {
  cudaStream_t a, b;
  cudaStreamCreate(&a);
  cudaStreamCreate(&b);
  if (argc > 1 && !strcmp(argv[1], "forever")) {
    cudaStream_t streams[] = {a, b};
    beat<<<1, 32, 0, a>>>();
    for (int finished = 1;; ++finished) {
      beat<<<1, 32, 0, streams[finished % 2]>>>();
      cudaStreamSynchronize(streams[(finished + 1) % 2]);
      printf("%d\n", finished);
      fflush(stdout);
    }
  }
  static char host[1 << 20];
  char* device;
  cudaMalloc(&device, sizeof host);
  cudaMemsetAsync(device, 1, sizeof host, a);
  cudaMemcpyAsync(device, host, 4096, cudaMemcpyHostToDevice, a);
  for (int k = 0; k < 50; ++k) {
    left<<<2, 64, 1024, a>>>();
    right<<<dim3(2, 3, 4), dim3(8, 4, 2), 0, b>>>();
  }
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
  for (int k = 0; k < 3; ++k) node<<<1, 32, 0, a>>>();
  cudaStreamEndCapture(a, &graph);
  cudaGraphInstantiate(&executable, graph, 0);
  for (int k = 0; k < 10; ++k) cudaGraphLaunch(executable, a);
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  return cudaDeviceSynchronize() != cudaSuccess;
}
