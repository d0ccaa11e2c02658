// A Vulkan layer that makes the driver below it look worse, in the way that FAULT names. It serves one device.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <vulkan/vk_layer.h>

#define LOAD(name) next_##name = (PFN_##name)next_for_instance(instance, #name)
#define NEXT(name) ((PFN_##name)next_for_device(device, #name))
#define HOOK(name, own) \
    if (!strcmp(wanted, #name)) return (PFN_vkVoidFunction)own;

static PFN_vkGetPhysicalDeviceQueueFamilyProperties next_vkGetPhysicalDeviceQueueFamilyProperties;
static PFN_vkEnumerateDeviceExtensionProperties next_vkEnumerateDeviceExtensionProperties;
static PFN_vkGetInstanceProcAddr next_for_instance;
static PFN_vkGetDeviceProcAddr next_for_device;
static VkInstance instance;
static VkDevice device;
static int submissions;

static bool is(const char *fault) { return !strcmp(getenv("FAULT"), fault); }

static VkResult create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                                VkInstance *made) {
    VkLayerInstanceCreateInfo *link = (void *)info->pNext;
    while (link->sType != VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO || link->function != VK_LAYER_LINK_INFO)
        link = (void *)link->pNext;
    next_for_instance = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result = ((PFN_vkCreateInstance)next_for_instance(NULL, "vkCreateInstance"))(info, allocator, made);
    instance = *made;
    LOAD(vkGetPhysicalDeviceQueueFamilyProperties);
    LOAD(vkEnumerateDeviceExtensionProperties);
    return result;
}

static VkResult create_device(VkPhysicalDevice gpu, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *made) {
    VkLayerDeviceCreateInfo *link = (void *)info->pNext;
    while (link->sType != VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO || link->function != VK_LAYER_LINK_INFO)
        link = (void *)link->pNext;
    VkLayerDeviceLink *own = link->u.pLayerInfo;
    next_for_device = own->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = own->pNext;
    VkResult result =
        ((PFN_vkCreateDevice)own->pfnNextGetInstanceProcAddr(instance, "vkCreateDevice"))(gpu, info, allocator, made);
    device = *made;
    return result;
}

static void get_families(VkPhysicalDevice gpu, uint32_t *count, VkQueueFamilyProperties *families) {
    next_vkGetPhysicalDeviceQueueFamilyProperties(gpu, count, families);
    if (families && is("no_timestamps")) families->timestampValidBits = 0;
    if (families && is("narrow_timestamps")) families->timestampValidBits = 36;
    if (families && is("only_transfers")) families->queueFlags = VK_QUEUE_TRANSFER_BIT;
}

static VkResult get_extensions(VkPhysicalDevice gpu, const char *layer, uint32_t *count, VkExtensionProperties *all) {
    VkResult result = next_vkEnumerateDeviceExtensionProperties(gpu, layer, count, all);
    for (uint32_t at = 0; all && at < *count && is("no_calibration"); at++)
        if (strstr(all[at].extensionName, "calibrated")) strcpy(all[at].extensionName, "VK_TEST_unknown");
    return result;
}

static VkResult create_query_pool(VkDevice own, const VkQueryPoolCreateInfo *info,
                                  const VkAllocationCallbacks *allocator, VkQueryPool *made) {
    return is("no_memory") ? VK_ERROR_OUT_OF_DEVICE_MEMORY : NEXT(vkCreateQueryPool)(own, info, allocator, made);
}

// The device is lost at the eleventh submission.
static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence) {
    return is("lost") && ++submissions > 10 ? VK_ERROR_DEVICE_LOST : NEXT(vkQueueSubmit)(queue, count, batches, fence);
}

// A display of 10 Hz.
static VkResult present(VkQueue queue, const VkPresentInfoKHR *info) {
    const long period = 100000000;
    VkResult result = NEXT(vkQueuePresentKHR)(queue, info);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (is("slow_display")) nanosleep(&(struct timespec){0, period - now.tv_nsec % period}, NULL);
    return result;
}

// A command that no header has, with arguments in both kinds of register and on the stack.
static int shuffle(VkCommandBuffer commands, float share, int a, int b, int c, int d, int e, int f, int g,
                   const char *last) {
    printf("%g %d %d %d %d %d %d %d %s\n", share, a, b, c, d, e, f, g, last);
    return -8;
}

static PFN_vkVoidFunction find_for_device(VkDevice own, const char *wanted) {
    HOOK(vkGetDeviceProcAddr, find_for_device)
    HOOK(vkCreateQueryPool, create_query_pool)
    HOOK(vkQueueSubmit, submit)
    HOOK(vkQueuePresentKHR, present)
    HOOK(vkCmdShuffleTEST, shuffle)
    return next_for_device(own, wanted);
}

static PFN_vkVoidFunction find_for_instance(VkInstance own, const char *wanted) {
    HOOK(vkGetInstanceProcAddr, find_for_instance)
    HOOK(vkCreateInstance, create_instance)
    HOOK(vkCreateDevice, create_device)
    HOOK(vkGetPhysicalDeviceQueueFamilyProperties, get_families)
    HOOK(vkEnumerateDeviceExtensionProperties, get_extensions)
    return next_for_instance ? next_for_instance(own, wanted) : NULL;
}

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *interface) {
    interface->pfnGetInstanceProcAddr = find_for_instance;
    interface->pfnGetDeviceProcAddr = find_for_device;
    return VK_SUCCESS;
}
