// A Vulkan 1.3 device with one buffer and one target, and shorthand for using them. Any failure ends the program.
#pragma once

#include <stdbool.h>
#include <vulkan/vulkan.h>

#define CHECK(call) check(call, #call)
#define INFO(type, ...) {.sType = VK_STRUCTURE_TYPE_##type, __VA_ARGS__}
#define EXTENSION(gpu, name) ((PFN_##name)vkGetInstanceProcAddr((gpu)->instance, #name))

enum { MOST_FAMILIES = 8, MOST_OBJECTS = 64 };

typedef struct {
    VkBuffer buffer;
    VkDeviceMemory memory;
    uint32_t *cells;
} Buffer;

typedef struct {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    double tick_nanos;
    uint32_t family_count;
    VkQueueFamilyProperties families[MOST_FAMILIES];
    // Of family 0.
    VkQueue queue;
    VkCommandPool pool;
    Buffer data;
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool set_pool;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    uint32_t width, height;
    VkImage image;
    VkDeviceMemory image_memory;
    VkImageView view;
    VkRenderPass pass;
    VkFramebuffer framebuffer;
    uint32_t pipeline_count;
    VkPipeline pipelines[MOST_OBJECTS];
} Gpu;

void check(VkResult result, const char *call);
double seconds(void);

// The buffer is mapped and zeroed if `is_mapped`, and else on the device.
Gpu open_gpu(VkDeviceSize bytes, bool is_mapped, uint32_t width, uint32_t height);
void close_gpu(Gpu *gpu);

// Without a `name`, it has no debug name. Without a `local_size`, it has the shader's own.
VkPipeline compute_pipeline(Gpu *gpu, const char *file, const char *name, uint32_t local_size);
// For dynamic rendering if there is no `pass`.
VkPipeline graphics_pipeline(Gpu *gpu, const char *name, VkRenderPass pass, uint32_t view_mask);
VkCommandPool command_pool(Gpu *gpu, uint32_t family);
VkQueryPool query_pool(Gpu *gpu, VkQueryType type, uint32_t count);

// It is secondary if it has something to inherit.
VkCommandBuffer begin_in(Gpu *gpu, VkCommandPool pool, VkCommandBufferUsageFlags usage,
                         const VkCommandBufferInheritanceInfo *inherited);
VkCommandBuffer begin(Gpu *gpu, VkCommandBufferUsageFlags usage);
void begin_again(VkCommandBuffer commands);
void barrier(VkCommandBuffer commands);
// It is followed by a barrier.
void dispatch(Gpu *gpu, VkCommandBuffer commands, VkPipeline pipeline, uint32_t groups, uint32_t constant);
void draw(Gpu *gpu, VkCommandBuffer commands, VkPipeline pipeline, uint32_t draws, uint32_t rounds);
void prepare_target(Gpu *gpu, VkCommandBuffer commands);
void begin_pass(Gpu *gpu, VkCommandBuffer commands, VkSubpassContents contents);
void begin_rendering(Gpu *gpu, VkCommandBuffer commands, VkRenderingFlags flags, uint32_t view_mask);
void begin_label(Gpu *gpu, VkCommandBuffer commands, const char *name);
void end_label(Gpu *gpu, VkCommandBuffer commands);

void submit(VkQueue queue, uint32_t count, const VkCommandBuffer *commands, VkFence fence);
// Ends it, submits it and waits for it.
void run(Gpu *gpu, VkCommandBuffer commands);
