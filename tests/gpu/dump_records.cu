// Prints CUPTI's activity records as bytes, each with its fields as NVIDIA's own structs give them.
// The output is the fixture that the collector's decoder is tested against.
//   nvcc -arch=sm_90 dump_records.cu -I CUPTI/include -L CUPTI/lib -l:libcupti.so.13 -o dump_records
#include <cupti.h>

#include <cstdio>
#include <cstdlib>

__global__ void probe(char* out) { out[threadIdx.x] = 1; }

static void request(uint8_t** buffer, size_t* size, size_t* most) {
  *buffer = (uint8_t*)calloc(1, *size = 1 << 20);
  *most = 0;
}

template <typename T>
static T* print_bytes(CUpti_Activity* record) {
  for (size_t at = 0; at < sizeof(T); ++at) printf("%02x", ((uint8_t*)record)[at]);
  printf(" %lu %lu %u", ((T*)record)->start, ((T*)record)->end, ((T*)record)->correlationId);
  return (T*)record;
}

template <typename T>
static void print_transfer(CUpti_Activity* record) {
  T* r = print_bytes<T>(record);
  printf(" %u %u %u %lu\n", r->deviceId, r->streamId, r->graphId, r->bytes);
}

static void complete(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t valid) {
  for (CUpti_Activity* record = nullptr; cuptiActivityGetNextRecord(buffer, valid, &record) == CUPTI_SUCCESS;) {
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) print_transfer<CUpti_ActivityMemcpy6>(record);
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) print_transfer<CUpti_ActivityMemset4>(record);
    if (record->kind == CUPTI_ACTIVITY_KIND_RUNTIME) {
      auto r = print_bytes<CUpti_ActivityAPI>(record);
      printf(" %u %u\n", r->threadId, r->cbid);
    }
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      auto r = print_bytes<CUpti_ActivityKernel10>(record);
      printf(" %u %u %u %d %u %d %d %d %d %d %d %lu\n", r->deviceId, r->streamId, r->graphId,
             r->staticSharedMemory + r->dynamicSharedMemory, r->registersPerThread, r->gridX, r->gridY, r->gridZ,
             r->blockX, r->blockY, r->blockZ, (uintptr_t)r->name);
    }
  }
}

int main() {
  char host[300] = {}, *device;
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cuptiActivityRegisterCallbacks(request, complete);
  for (auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
                    CUPTI_ACTIVITY_KIND_RUNTIME})
    cuptiActivityEnable(kind);
  cudaMalloc(&device, 4096);
  cudaStreamCreate(&stream);
  cudaMemset(device, 0, 4096);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  probe<<<dim3(5, 6, 7), dim3(32, 2, 3), 512, stream>>>(device);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph, 0);
  cudaGraphLaunch(executable, stream);
  cudaDeviceSynchronize();
  return cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}
