// Reads GPU counters around CUDA kernels, through the shared library.
//
//   cargo build --release -p kernscope-capture
//   nvcc -I capture/include capture/examples/read.cu -L target/release -lkernscope_capture -o read
//   LD_LIBRARY_PATH=target/release ./read OUT.kscope dram__bytes_read dram__bytes_write
#include <cstdio>
#include <cstdlib>

#include "kernscope.h"

__global__ void copy(float4 *to, const float4 *from) {
    size_t at = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    to[at] = from[at];
}

static void print_message(uint32_t, const char *message, void *stream) {
    fprintf(static_cast<FILE *>(stream), "%s\n", message);
}

// The logger has already said why.
static void check(kernscope_status status) {
    if (status != KERNSCOPE_OK) exit(1);
}

int main(int argc, char **argv) {
    const struct { const char *name; size_t bytes; } samples[] = {{"1 GiB", 1ul << 30}, {"4 GiB", 4ul << 30}};
    float4 *from, *to;
    if (argc < 3 || cudaMalloc(&from, 4ul << 30) || cudaMalloc(&to, 4ul << 30)) {
        fprintf(stderr, "usage: read OUT.kscope COUNTER..., on a GPU with 8 GiB free\n");
        return 2;
    }
    copy<<<1, 256>>>(to, from);  // The first launch loads the kernel, which is not what is to be measured.
    cudaDeviceSynchronize();

    kernscope_session *session;
    size_t passes;
    kernscope_set_logger(KERNSCOPE_LOG_ERROR | KERNSCOPE_LOG_WARNING, print_message, stderr);
    check(kernscope_session_create(&session));
    for (int counter = 2; counter < argc; counter++) check(kernscope_counter_enable(session, argv[counter]));
    check(kernscope_pass_count(session, &passes));
    printf("passes: %zu\n", passes);

    while (passes--) {
        check(kernscope_pass_begin(session));
        for (const auto &sample : samples) {
            check(kernscope_sample_begin(session, sample.name));
            copy<<<sample.bytes / sizeof(float4) / 256, 256>>>(to, from);
            cudaDeviceSynchronize();
            check(kernscope_sample_end(session));
        }
        check(kernscope_pass_end(session));
    }

    for (const auto &sample : samples) {
        for (int counter = 2; counter < argc; counter++) {
            kernscope_value value;
            value.size = sizeof value;
            check(kernscope_result(session, sample.name, argv[counter], &value));
            printf("%s: %s = %.0f%s\n", sample.name, argv[counter], value.f64, value.is_estimate ? " (estimate)" : "");
        }
    }
    check(kernscope_trace_save(session, argv[1]));
    check(kernscope_session_destroy(session));
}
