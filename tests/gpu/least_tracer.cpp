// The least that any tracer on CUPTI can do: ask for kernels, and throw them away. It is the floor in overhead.py.
#include <cupti.h>

#include <cstdlib>

static void requested(uint8_t **buffer, size_t *bytes, size_t *max_records) {
    *bytes = 1 << 20;
    *buffer = static_cast<uint8_t *>(malloc(*bytes));
    *max_records = 0;
}

static void completed(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t) { free(buffer); }

extern "C" int InitializeInjection() {
    if (cuptiActivityRegisterCallbacks(requested, completed) || cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        abort();
    return 1;
}
