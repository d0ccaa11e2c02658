#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const VkFormat FORMAT = VK_FORMAT_R8G8B8A8_UNORM;
static const VkPushConstantRange CONSTANTS[] = {{VK_SHADER_STAGE_COMPUTE_BIT, 0, 4},
                                                {VK_SHADER_STAGE_FRAGMENT_BIT, 4, 4}};
static const VkImageSubresourceRange LAYERS = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 2};

// Read-only, so a layer that turned a feature on in place would crash.
static const VkPhysicalDeviceVulkan11Features FEATURES_1_1 =
    INFO(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, .multiview = true);
static const VkPhysicalDeviceVulkan12Features FEATURES_1_2 =
    INFO(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, (void *)&FEATURES_1_1, .timelineSemaphore = true);
static const VkPhysicalDeviceFeatures2 FEATURES = INFO(PHYSICAL_DEVICE_FEATURES_2, (void *)&FEATURES_1_2);
static const VkPhysicalDeviceFeatures2 WITH_STATISTICS =
    INFO(PHYSICAL_DEVICE_FEATURES_2, (void *)&FEATURES_1_2, .features.pipelineStatisticsQuery = true);

void check(VkResult result, const char *call) {
    if (result == VK_SUCCESS) return;
    printf("%s gave %d\n", call, result);
    exit(3);
}

double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static VkDeviceMemory allocate(Gpu *gpu, VkMemoryRequirements needs, VkMemoryPropertyFlags wanted) {
    VkPhysicalDeviceMemoryProperties all;
    vkGetPhysicalDeviceMemoryProperties(gpu->physical, &all);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || (all.memoryTypes[type].propertyFlags & wanted) != wanted) type++;
    VkMemoryAllocateInfo info = INFO(MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = type);
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(gpu->device, &info, NULL, &memory));
    return memory;
}

static void open_device(Gpu *gpu) {
    const char *extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    VkApplicationInfo application = INFO(APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3);
    // The program's own layers lie below those of the environment.
    const char *layer = getenv("OWN_LAYER");
    VkInstanceCreateInfo instance =
        INFO(INSTANCE_CREATE_INFO, NULL, 0, &application, layer != NULL, &layer, 1, &extension);
    CHECK(vkCreateInstance(&instance, NULL, &gpu->instance));
    uint32_t count = 1;
    vkEnumeratePhysicalDevices(gpu->instance, &count, &gpu->physical);
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(gpu->physical, &properties);
    gpu->tick_nanos = properties.limits.timestampPeriod;
    gpu->family_count = MOST_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(gpu->physical, &gpu->family_count, gpu->families);

    VkDeviceQueueCreateInfo queues[MOST_FAMILIES];
    const float priorities[] = {1, 1};
    for (uint32_t family = 0; family < gpu->family_count; family++) {
        if (gpu->families[family].queueCount > 2) gpu->families[family].queueCount = 2;
        queues[family] = (VkDeviceQueueCreateInfo)INFO(DEVICE_QUEUE_CREATE_INFO, NULL, 0, family,
                                                       gpu->families[family].queueCount, priorities);
    }
    VkPhysicalDeviceVulkan13Features features =
        INFO(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, (void *)(getenv("OWN_STATISTICS") ? &WITH_STATISTICS : &FEATURES),
             .synchronization2 = true, .dynamicRendering = true);
    VkDeviceCreateInfo device = INFO(DEVICE_CREATE_INFO, &features, 0, gpu->family_count, queues);
    CHECK(vkCreateDevice(gpu->physical, &device, NULL, &gpu->device));
    vkGetDeviceQueue(gpu->device, 0, 0, &gpu->queue);
    gpu->pool = command_pool(gpu, 0);
}

static void make_data(Gpu *gpu, VkDeviceSize bytes, bool is_mapped) {
    const VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT;
    const VkMemoryPropertyFlags mapped = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    Buffer *data = &gpu->data;
    CHECK(vkCreateBuffer(gpu->device, &(VkBufferCreateInfo)INFO(BUFFER_CREATE_INFO, .size = bytes, .usage = usage),
                         NULL, &data->buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(gpu->device, data->buffer, &needs);
    data->memory = allocate(gpu, needs, is_mapped ? mapped : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    CHECK(vkBindBufferMemory(gpu->device, data->buffer, data->memory, 0));
    if (is_mapped) {
        CHECK(vkMapMemory(gpu->device, data->memory, 0, VK_WHOLE_SIZE, 0, (void **)&data->cells));
        memset(data->cells, 0, bytes);
    }

    const VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutBinding binding = {0, storage, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayoutCreateInfo set_layout = INFO(DESCRIPTOR_SET_LAYOUT_CREATE_INFO, NULL, 0, 1, &binding);
    CHECK(vkCreateDescriptorSetLayout(gpu->device, &set_layout, NULL, &gpu->set_layout));
    VkDescriptorPoolCreateInfo pool =
        INFO(DESCRIPTOR_POOL_CREATE_INFO, NULL, 0, 1, 1, &(VkDescriptorPoolSize){storage, 1});
    CHECK(vkCreateDescriptorPool(gpu->device, &pool, NULL, &gpu->set_pool));
    VkDescriptorSetAllocateInfo set = INFO(DESCRIPTOR_SET_ALLOCATE_INFO, NULL, gpu->set_pool, 1, &gpu->set_layout);
    CHECK(vkAllocateDescriptorSets(gpu->device, &set, &gpu->set));
    VkWriteDescriptorSet write =
        INFO(WRITE_DESCRIPTOR_SET, .dstSet = gpu->set, .descriptorCount = 1, .descriptorType = storage,
             .pBufferInfo = &(VkDescriptorBufferInfo){data->buffer, 0, VK_WHOLE_SIZE});
    vkUpdateDescriptorSets(gpu->device, 1, &write, 0, NULL);
    VkPipelineLayoutCreateInfo layout = INFO(PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &gpu->set_layout, 2, CONSTANTS);
    CHECK(vkCreatePipelineLayout(gpu->device, &layout, NULL, &gpu->layout));
}

static void name_object(Gpu *gpu, VkObjectType type, void *object, const char *name) {
    VkDebugUtilsObjectNameInfoEXT info = INFO(DEBUG_UTILS_OBJECT_NAME_INFO_EXT, NULL, type, (uint64_t)object, name);
    if (name) CHECK(EXTENSION(gpu, vkSetDebugUtilsObjectNameEXT)(gpu->device, &info));
}

static void make_target(Gpu *gpu) {
    VkImageCreateInfo image =
        INFO(IMAGE_CREATE_INFO, .imageType = VK_IMAGE_TYPE_2D, .format = FORMAT, .extent = {gpu->width, gpu->height, 1},
             .mipLevels = 1, .arrayLayers = LAYERS.layerCount, .samples = 1,
             .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                      VK_IMAGE_USAGE_TRANSFER_DST_BIT);
    CHECK(vkCreateImage(gpu->device, &image, NULL, &gpu->image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(gpu->device, gpu->image, &needs);
    gpu->image_memory = allocate(gpu, needs, 0);
    CHECK(vkBindImageMemory(gpu->device, gpu->image, gpu->image_memory, 0));
    VkImageViewCreateInfo view = INFO(IMAGE_VIEW_CREATE_INFO, NULL, 0, gpu->image, VK_IMAGE_VIEW_TYPE_2D_ARRAY, FORMAT,
                                      .subresourceRange = LAYERS);
    CHECK(vkCreateImageView(gpu->device, &view, NULL, &gpu->view));

    const VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
    VkAttachmentDescription attachment = {
        .format = FORMAT, .samples = 1, .initialLayout = general, .finalLayout = general};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1,
                                    .pColorAttachments = &(VkAttachmentReference){0, general}};
    VkRenderPassCreateInfo pass = INFO(RENDER_PASS_CREATE_INFO, NULL, 0, 1, &attachment, 1, &subpass);
    CHECK(vkCreateRenderPass(gpu->device, &pass, NULL, &gpu->pass));
    name_object(gpu, VK_OBJECT_TYPE_RENDER_PASS, gpu->pass, "forward");
    VkFramebufferCreateInfo framebuffer =
        INFO(FRAMEBUFFER_CREATE_INFO, NULL, 0, gpu->pass, 1, &gpu->view, gpu->width, gpu->height, 1);
    CHECK(vkCreateFramebuffer(gpu->device, &framebuffer, NULL, &gpu->framebuffer));
}

Gpu open_gpu(VkDeviceSize bytes, bool is_mapped, uint32_t width, uint32_t height) {
    Gpu gpu = {.width = width, .height = height};
    open_device(&gpu);
    make_data(&gpu, bytes, is_mapped);
    make_target(&gpu);
    return gpu;
}

void close_gpu(Gpu *gpu) {
    VkDevice device = gpu->device;
    while (gpu->pipeline_count) vkDestroyPipeline(device, gpu->pipelines[--gpu->pipeline_count], NULL);
    vkDestroyCommandPool(device, gpu->pool, NULL);
    vkDestroyFramebuffer(device, gpu->framebuffer, NULL);
    vkDestroyRenderPass(device, gpu->pass, NULL);
    vkDestroyImageView(device, gpu->view, NULL);
    vkDestroyImage(device, gpu->image, NULL);
    vkFreeMemory(device, gpu->image_memory, NULL);
    vkDestroyPipelineLayout(device, gpu->layout, NULL);
    vkDestroyDescriptorPool(device, gpu->set_pool, NULL);
    vkDestroyDescriptorSetLayout(device, gpu->set_layout, NULL);
    vkDestroyBuffer(device, gpu->data.buffer, NULL);
    vkFreeMemory(device, gpu->data.memory, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(gpu->instance, NULL);
}

static VkPipelineShaderStageCreateInfo stage(Gpu *gpu, const char *path, VkShaderStageFlagBits kind) {
    static uint32_t code[1 << 14];
    FILE *file = fopen(path, "rb");
    check(file ? VK_SUCCESS : VK_ERROR_UNKNOWN, path);
    VkShaderModuleCreateInfo info = INFO(SHADER_MODULE_CREATE_INFO, NULL, 0, fread(code, 1, sizeof code, file), code);
    fclose(file);
    VkPipelineShaderStageCreateInfo made = INFO(PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = kind, .pName = "main");
    CHECK(vkCreateShaderModule(gpu->device, &info, NULL, &made.module));
    return made;
}

VkPipeline compute_pipeline(Gpu *gpu, const char *file, const char *name, uint32_t local_size) {
    VkComputePipelineCreateInfo info = INFO(
        COMPUTE_PIPELINE_CREATE_INFO, .stage = stage(gpu, file, VK_SHADER_STAGE_COMPUTE_BIT), .layout = gpu->layout);
    VkSpecializationMapEntry entry = {0, 0, sizeof local_size};
    VkSpecializationInfo constants = {1, &entry, sizeof local_size, &local_size};
    if (local_size) info.stage.pSpecializationInfo = &constants;
    VkPipeline *made = &gpu->pipelines[gpu->pipeline_count++];
    CHECK(vkCreateComputePipelines(gpu->device, NULL, 1, &info, NULL, made));
    vkDestroyShaderModule(gpu->device, info.stage.module, NULL);
    name_object(gpu, VK_OBJECT_TYPE_PIPELINE, *made, name);
    return *made;
}

VkPipeline graphics_pipeline(Gpu *gpu, const char *name, VkRenderPass pass, uint32_t view_mask) {
    VkPipelineShaderStageCreateInfo stages[] = {stage(gpu, "cover.vert.spv", VK_SHADER_STAGE_VERTEX_BIT),
                                                stage(gpu, "shade.frag.spv", VK_SHADER_STAGE_FRAGMENT_BIT)};
    VkPipelineRenderingCreateInfo rendering = INFO(PIPELINE_RENDERING_CREATE_INFO, NULL, view_mask, 1, &FORMAT);
    VkViewport viewport = {0, 0, gpu->width, gpu->height, 0, 1};
    VkRect2D area = {.extent = {gpu->width, gpu->height}};
    VkPipelineColorBlendAttachmentState blend = {.colorWriteMask = 15};
    VkPipelineVertexInputStateCreateInfo input = INFO(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO);
    VkPipelineInputAssemblyStateCreateInfo assembly =
        INFO(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST);
    VkPipelineViewportStateCreateInfo viewports =
        INFO(PIPELINE_VIEWPORT_STATE_CREATE_INFO, NULL, 0, 1, &viewport, 1, &area);
    VkPipelineRasterizationStateCreateInfo raster = INFO(PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1);
    VkPipelineMultisampleStateCreateInfo samples =
        INFO(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, .rasterizationSamples = 1);
    VkPipelineColorBlendStateCreateInfo blends =
        INFO(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, .attachmentCount = 1, .pAttachments = &blend);
    VkGraphicsPipelineCreateInfo info =
        INFO(GRAPHICS_PIPELINE_CREATE_INFO, pass ? NULL : &rendering, 0, 2, stages, &input, &assembly, NULL, &viewports,
             &raster, &samples, NULL, &blends, NULL, gpu->layout, pass);
    VkPipeline *made = &gpu->pipelines[gpu->pipeline_count++];
    CHECK(vkCreateGraphicsPipelines(gpu->device, NULL, 1, &info, NULL, made));
    for (int at = 0; at < 2; at++) vkDestroyShaderModule(gpu->device, stages[at].module, NULL);
    name_object(gpu, VK_OBJECT_TYPE_PIPELINE, *made, name);
    return *made;
}

VkCommandPool command_pool(Gpu *gpu, uint32_t family) {
    VkCommandPoolCreateInfo info =
        INFO(COMMAND_POOL_CREATE_INFO, NULL, VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family);
    VkCommandPool pool;
    CHECK(vkCreateCommandPool(gpu->device, &info, NULL, &pool));
    return pool;
}

VkQueryPool query_pool(Gpu *gpu, VkQueryType type, uint32_t count) {
    VkQueryPoolCreateInfo info =
        INFO(QUERY_POOL_CREATE_INFO, NULL, 0, type, count, VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT);
    VkQueryPool pool;
    CHECK(vkCreateQueryPool(gpu->device, &info, NULL, &pool));
    return pool;
}

VkCommandBuffer begin_in(Gpu *gpu, VkCommandPool pool, VkCommandBufferUsageFlags usage,
                         const VkCommandBufferInheritanceInfo *inherited) {
    VkCommandBufferLevel level = inherited ? VK_COMMAND_BUFFER_LEVEL_SECONDARY : VK_COMMAND_BUFFER_LEVEL_PRIMARY;
    VkCommandBufferAllocateInfo info = INFO(COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool, level, 1);
    VkCommandBuffer commands;
    CHECK(vkAllocateCommandBuffers(gpu->device, &info, &commands));
    CHECK(vkBeginCommandBuffer(commands,
                               &(VkCommandBufferBeginInfo)INFO(COMMAND_BUFFER_BEGIN_INFO, NULL, usage, inherited)));
    return commands;
}

VkCommandBuffer begin(Gpu *gpu, VkCommandBufferUsageFlags usage) { return begin_in(gpu, gpu->pool, usage, NULL); }

void begin_again(VkCommandBuffer commands) {
    CHECK(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo)INFO(COMMAND_BUFFER_BEGIN_INFO)));
}

void barrier(VkCommandBuffer commands) {
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkMemoryBarrier memory =
        INFO(MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT, VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
    vkCmdPipelineBarrier(commands, all, all, 0, 1, &memory, 0, NULL, 0, NULL);
}

void dispatch(Gpu *gpu, VkCommandBuffer commands, VkPipeline pipeline, uint32_t groups, uint32_t constant) {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, gpu->layout, 0, 1, &gpu->set, 0, NULL);
    vkCmdPushConstants(commands, gpu->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof constant, &constant);
    vkCmdDispatch(commands, groups, 1, 1);
    barrier(commands);
}

void draw(Gpu *gpu, VkCommandBuffer commands, VkPipeline pipeline, uint32_t draws, uint32_t rounds) {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    vkCmdPushConstants(commands, gpu->layout, VK_SHADER_STAGE_FRAGMENT_BIT, 4, sizeof rounds, &rounds);
    while (draws--) vkCmdDraw(commands, 3, 1, 0, 0);
}

void prepare_target(Gpu *gpu, VkCommandBuffer commands) {
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkImageMemoryBarrier change =
        INFO(IMAGE_MEMORY_BARRIER, .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT, .newLayout = VK_IMAGE_LAYOUT_GENERAL,
             .image = gpu->image, .subresourceRange = LAYERS);
    vkCmdPipelineBarrier(commands, all, all, 0, 0, NULL, 0, NULL, 1, &change);
    vkCmdClearColorImage(commands, gpu->image, VK_IMAGE_LAYOUT_GENERAL, &(VkClearColorValue){0}, 1, &LAYERS);
    barrier(commands);
}

void begin_pass(Gpu *gpu, VkCommandBuffer commands, VkSubpassContents contents) {
    VkRenderPassBeginInfo info =
        INFO(RENDER_PASS_BEGIN_INFO, NULL, gpu->pass, gpu->framebuffer, {.extent = {gpu->width, gpu->height}});
    vkCmdBeginRenderPass(commands, &info, contents);
}

void begin_rendering(Gpu *gpu, VkCommandBuffer commands, VkRenderingFlags flags, uint32_t view_mask) {
    VkRenderingAttachmentInfo color = INFO(RENDERING_ATTACHMENT_INFO, NULL, gpu->view, VK_IMAGE_LAYOUT_GENERAL);
    VkRenderingInfo info =
        INFO(RENDERING_INFO, NULL, flags, {.extent = {gpu->width, gpu->height}}, 1, view_mask, 1, &color);
    vkCmdBeginRendering(commands, &info);
}

void begin_label(Gpu *gpu, VkCommandBuffer commands, const char *name) {
    EXTENSION(gpu, vkCmdBeginDebugUtilsLabelEXT)(commands,
                                                 &(VkDebugUtilsLabelEXT)INFO(DEBUG_UTILS_LABEL_EXT, NULL, name));
}

void end_label(Gpu *gpu, VkCommandBuffer commands) { EXTENSION(gpu, vkCmdEndDebugUtilsLabelEXT)(commands); }

void submit(VkQueue queue, uint32_t count, const VkCommandBuffer *commands, VkFence fence) {
    VkSubmitInfo batch = INFO(SUBMIT_INFO, .commandBufferCount = count, .pCommandBuffers = commands);
    CHECK(vkQueueSubmit(queue, 1, &batch, fence));
}

void run(Gpu *gpu, VkCommandBuffer commands) {
    CHECK(vkEndCommandBuffer(commands));
    submit(gpu->queue, 1, &commands, NULL);
    CHECK(vkQueueWaitIdle(gpu->queue));
}
