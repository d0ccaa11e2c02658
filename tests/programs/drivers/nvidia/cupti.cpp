// What all parts of libcupti.so.13 share. The fault `no_names` leaves the driver's functions unnamed, and `old`
// gives the version of CUDA 12.4.
#include "gpu.h"

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = sim::has_fault("old") ? 22 : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
    *text = result == CUPTI_SUCCESS ? "CUPTI_SUCCESS" : "a simulated error";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t function, const char **name) {
    if (sim::has_fault("no_names")) return CUPTI_ERROR_NOT_INITIALIZED;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API) return CUPTI_ERROR_INVALID_PARAMETER;
#define NAME(function) \
    case CUPTI_DRIVER_TRACE_CBID_##function: *name = #function; return CUPTI_SUCCESS
    switch (function) {
        NAME(INVALID);
        NAME(cuCtxCreate_v4);
        NAME(cuCtxDestroy_v2);
        NAME(cuCtxSynchronize);
        NAME(cuGraphLaunch);
        NAME(cuLaunchKernel);
        NAME(cuMemcpyDtoH_v2);
        NAME(cuMemcpyHtoD_v2);
        NAME(cuMemcpyPeer);
        NAME(cuMemsetD8_v2);
        NAME(cuModuleGetFunction);
        NAME(cuModuleLoad);
        NAME(cuModuleUnload);
        NAME(cuProfilerStart);
        NAME(cuProfilerStop);
        NAME(cuStreamBeginCapture_v2);
        NAME(cuStreamCreate);
        NAME(cuStreamEndCapture);
        default: return CUPTI_ERROR_INVALID_PARAMETER;
    }
}
