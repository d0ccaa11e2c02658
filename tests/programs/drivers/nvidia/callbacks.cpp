// CUPTI's callback API, for one subscriber. Part of libcupti.so.13. The fault `subscribed` has another.
#include <atomic>

#include "gpu.h"

using namespace sim;

namespace {

struct Callbacks : Observer {
    std::atomic<CUpti_CallbackFunc> callback{nullptr};
    std::atomic<bool> is_enabled[CUPTI_CB_DOMAIN_SIZE][2048];

    void tell(CUpti_CallbackDomain domain, CUpti_CallbackId event, const void *data) {
        if (CUpti_CallbackFunc function = callback; function && is_enabled[domain][event])
            function(nullptr, domain, event, data);
    }

    void tell_of_call(const Call &call, CUpti_ApiCallbackSite site) {
        CUpti_CallbackData data{};
        CUresult result = CUDA_SUCCESS;
        data.callbackSite = site;
        data.context = call.context;
        data.functionReturnValue = site == CUPTI_API_EXIT ? &result : nullptr;
        data.correlationId = call.correlation;
        tell(CUPTI_CB_DOMAIN_DRIVER_API, call.function, &data);
    }

    void on_entry(const Call &call) override { tell_of_call(call, CUPTI_API_ENTER); }

    void on_call(const Call &call) override { tell_of_call(call, CUPTI_API_EXIT); }

    void on_resource(CUpti_CallbackIdResource event, CUcontext context, std::string_view cubin) override {
        CUpti_ModuleResourceData module{0, cubin.size(), cubin.data()};
        CUpti_ResourceData data{};
        data.context = context;
        data.resourceDescriptor = cubin.empty() ? nullptr : &module;
        tell(CUPTI_CB_DOMAIN_RESOURCE, event, &data);
    }

    void on_node(CUgraphNode node, CUgraphNode original) override {
        CUpti_GraphData nodes{};
        nodes.node = node;
        CUpti_ResourceData data{};
        data.resourceDescriptor = &nodes;
        tell(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &data);
        nodes.originalNode = original;
        if (original) tell(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &data);
    }
};

// Never destroyed, since exit handlers call the driver.
Callbacks &callbacks = *new Callbacks();

}  // namespace

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *) {
    if (has_fault("subscribed") || callbacks.callback) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    [[maybe_unused]] static bool is_observing = (add_observer(&callbacks), true);
    callbacks.callback = callback;
    *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&callbacks);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
    callbacks.callback = nullptr;
    for (auto &domain : callbacks.is_enabled)
        for (auto &event : domain) event = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId event) {
    // The real one takes it, and every call is slower from then on.
    if (event == CUPTI_DRIVER_TRACE_CBID_INVALID) abort();
    callbacks.is_enabled[domain][event] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id) {
    *id = node->work.node;
    return CUPTI_SUCCESS;
}
