// Runs the trials that its arguments name, each of known shape, and prints a checksum of what they computed and drew.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu.h"

enum { CELLS = 1 << 16, WIDTH = 96, HEIGHT = 64, SHORT = 10, LONG = 3000 };
static const VkCommandBufferUsageFlags SIMULTANEOUS = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
static const VkCommandBufferInheritanceInfo NOTHING = INFO(COMMAND_BUFFER_INHERITANCE_INFO);

static VkPipeline spin(Gpu *gpu, const char *name) { return compute_pipeline(gpu, "spin.comp.spv", name, 0); }

static VkCommandBuffer one_dispatch(Gpu *gpu, const char *name, VkCommandBufferUsageFlags usage, bool is_secondary) {
    VkCommandBuffer commands = begin_in(gpu, gpu->pool, usage, is_secondary ? &NOTHING : NULL);
    dispatch(gpu, commands, spin(gpu, name), 2, SHORT);
    CHECK(vkEndCommandBuffer(commands));
    return commands;
}

// Eight dispatches between timestamps of its own, whose differences go to the standard error.
static void timed(Gpu *gpu) {
    enum { COUNT = 8 };
    VkPipeline pipeline = spin(gpu, "timed");
    VkQueryPool stamps = query_pool(gpu, VK_QUERY_TYPE_TIMESTAMP, 2 * COUNT);
    VkCommandBuffer commands = begin(gpu, 0);
    vkCmdResetQueryPool(commands, stamps, 0, 2 * COUNT);
    for (uint32_t at = 0; at < COUNT; at++) {
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, stamps, 2 * at);
        dispatch(gpu, commands, pipeline, 32 * (at + 1), LONG);
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, stamps, 2 * at + 1);
    }
    run(gpu, commands);
    uint64_t ticks[2 * COUNT];
    const VkQueryResultFlags flags = VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT;
    CHECK(vkGetQueryPoolResults(gpu->device, stamps, 0, 2 * COUNT, sizeof ticks, ticks, sizeof *ticks, flags));
    for (int at = 0; at < COUNT; at++)
        fprintf(stderr, "own %.0f\n", (ticks[2 * at + 1] - ticks[2 * at]) * gpu->tick_nanos);
    vkDestroyQueryPool(gpu->device, stamps, NULL);
}

// Every kind of work outside a pass, under labels of the queue and of the command buffer.
static void kinds(Gpu *gpu) {
    VkBuffer data = gpu->data.buffer;
    VkCommandBuffer commands = begin(gpu, 0);
    begin_label(gpu, commands, "outer");
    begin_label(gpu, commands, "inner");
    dispatch(gpu, commands, compute_pipeline(gpu, "spin.comp.spv", NULL, 32), 5, SHORT);
    dispatch(gpu, commands, spin(gpu, NULL), 3, SHORT);
    end_label(gpu, commands);
    vkCmdUpdateBuffer(commands, data, 8192, 12, (uint32_t[]){2, 1, 1});
    barrier(commands);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, spin(gpu, "indirect"));
    vkCmdDispatchIndirect(commands, data, 8192);
    barrier(commands);
    vkCmdFillBuffer(commands, data, 16384, 4096, 7);
    barrier(commands);
    vkCmdCopyBuffer(commands, data, data, 2, (VkBufferCopy[]){{0, 32768, 1000}, {16384, 40000, 24}});
    end_label(gpu, commands);
    EXTENSION(gpu, vkQueueBeginDebugUtilsLabelEXT)(gpu->queue,
                                                   &(VkDebugUtilsLabelEXT)INFO(DEBUG_UTILS_LABEL_EXT, NULL, "whole"));
    run(gpu, commands);
    EXTENSION(gpu, vkQueueEndDebugUtilsLabelEXT)(gpu->queue);
}

// One command buffer is submitted 40 times, and another is recorded anew three times, with 200 dispatches.
static void reused(Gpu *gpu) {
    VkCommandBuffer same = one_dispatch(gpu, "reused", 0, false);
    VkFence fence;
    CHECK(vkCreateFence(gpu->device, &(VkFenceCreateInfo)INFO(FENCE_CREATE_INFO), NULL, &fence));
    for (int round = 0; round < 40; round++) {
        submit(gpu->queue, 1, &same, fence);
        CHECK(vkWaitForFences(gpu->device, 1, &fence, true, UINT64_MAX));
        CHECK(vkResetFences(gpu->device, 1, &fence));
    }
    vkDestroyFence(gpu->device, fence, NULL);
    VkPipeline pipeline = spin(gpu, "reset");
    for (int round = 0; round < 3; round++) {
        if (round == 1) CHECK(vkResetCommandBuffer(same, 0));
        if (round == 2) CHECK(vkResetCommandPool(gpu->device, gpu->pool, 0));
        begin_again(same);
        for (int at = 0; at < 200; at++) dispatch(gpu, same, pipeline, 1, SHORT);
        run(gpu, same);
    }
    vkFreeCommandBuffers(gpu->device, gpu->pool, 1, &same);
}

// A primary runs a secondary three times, and is itself pending six times behind a semaphore that the host signals
// only afterwards. A layer that waited for anything here would never return.
static void simultaneous(Gpu *gpu) {
    VkCommandBuffer secondary = one_dispatch(gpu, "secondary", SIMULTANEOUS, true);
    VkCommandBuffer primary = begin(gpu, SIMULTANEOUS);
    vkCmdExecuteCommands(primary, 2, (VkCommandBuffer[]){secondary, secondary});
    dispatch(gpu, primary, spin(gpu, "primary"), 2, SHORT);
    vkCmdExecuteCommands(primary, 1, &secondary);
    CHECK(vkEndCommandBuffer(primary));

    VkSemaphoreTypeCreateInfo timeline = INFO(SEMAPHORE_TYPE_CREATE_INFO, NULL, VK_SEMAPHORE_TYPE_TIMELINE);
    VkSemaphore gate;
    CHECK(vkCreateSemaphore(gpu->device, &(VkSemaphoreCreateInfo)INFO(SEMAPHORE_CREATE_INFO, &timeline), NULL, &gate));
    VkCommandBufferSubmitInfo entry = INFO(COMMAND_BUFFER_SUBMIT_INFO, NULL, primary), twice[] = {entry, entry};
    for (uint64_t value = 1; value <= 3; value++) {
        VkSemaphoreSubmitInfo wait =
            INFO(SEMAPHORE_SUBMIT_INFO, NULL, gate, value, VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT);
        VkSemaphoreSubmitInfo signal = wait;
        signal.value++;
        CHECK(vkQueueSubmit2(gpu->queue, 1,
                             &(VkSubmitInfo2)INFO(SUBMIT_INFO_2, NULL, 0, 1, &wait, 2, twice, 1, &signal), NULL));
    }
    CHECK(vkSignalSemaphore(gpu->device, &(VkSemaphoreSignalInfo)INFO(SEMAPHORE_SIGNAL_INFO, NULL, gate, 1)));
    CHECK(vkWaitSemaphores(
        gpu->device, &(VkSemaphoreWaitInfo)INFO(SEMAPHORE_WAIT_INFO, NULL, 0, 1, &gate, &(uint64_t){4}), UINT64_MAX));
    CHECK(vkQueueWaitIdle(gpu->queue));
    vkDestroySemaphore(gpu->device, gate, NULL);
}

// A batch whose list of command buffers cannot grow, since another list must match it.
static void masked(Gpu *gpu) {
    VkCommandBuffer commands = one_dispatch(gpu, "masked", 0, false);
    VkDeviceGroupSubmitInfo masks =
        INFO(DEVICE_GROUP_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBufferDeviceMasks = &(uint32_t){1});
    VkSubmitInfo batch = INFO(SUBMIT_INFO, &masks, .commandBufferCount = 1, .pCommandBuffers = &commands);
    CHECK(vkQueueSubmit(gpu->queue, 1, &batch, NULL));
    CHECK(vkDeviceWaitIdle(gpu->device));
}

// Five passes, of 1 to 5 draws: classic, in a secondary, dynamic, of two views, and suspended across command buffers.
static void passes(Gpu *gpu) {
    VkPipeline classic = graphics_pipeline(gpu, "classic", gpu->pass, 0),
               dynamic = graphics_pipeline(gpu, NULL, NULL, 0);
    VkCommandBufferInheritanceInfo inherited = INFO(COMMAND_BUFFER_INHERITANCE_INFO, NULL, gpu->pass);
    VkCommandBuffer secondary = begin_in(gpu, gpu->pool, VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT, &inherited);
    draw(gpu, secondary, classic, 2, SHORT);
    CHECK(vkEndCommandBuffer(secondary));

    VkCommandBuffer first = begin(gpu, 0), second = begin(gpu, 0);
    prepare_target(gpu, first);
    begin_pass(gpu, first, VK_SUBPASS_CONTENTS_INLINE);
    draw(gpu, first, classic, 1, SHORT);
    vkCmdEndRenderPass(first);
    barrier(first);
    begin_pass(gpu, first, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
    vkCmdExecuteCommands(first, 1, &secondary);
    vkCmdEndRenderPass(first);
    barrier(first);
    begin_label(gpu, first, "shadows");
    begin_rendering(gpu, first, 0, 0);
    draw(gpu, first, dynamic, 3, SHORT);
    vkCmdEndRendering(first);
    end_label(gpu, first);
    barrier(first);
    begin_rendering(gpu, first, 0, 3);
    draw(gpu, first, graphics_pipeline(gpu, "stereo", NULL, 3), 4, SHORT);
    vkCmdEndRendering(first);
    barrier(first);
    begin_rendering(gpu, first, VK_RENDERING_SUSPENDING_BIT, 0);
    draw(gpu, first, dynamic, 2, SHORT);
    vkCmdEndRendering(first);
    begin_rendering(gpu, second, VK_RENDERING_RESUMING_BIT, 0);
    draw(gpu, second, dynamic, 3, SHORT + 1);
    vkCmdEndRendering(second);
    barrier(second);
    VkBufferImageCopy region = {2 * CELLS, .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 2},
                                .imageExtent = {WIDTH, HEIGHT, 1}};
    vkCmdCopyImageToBuffer(second, gpu->image, VK_IMAGE_LAYOUT_GENERAL, gpu->data.buffer, 1, &region);
    CHECK(vkEndCommandBuffer(first));
    CHECK(vkEndCommandBuffer(second));
    submit(gpu->queue, 2, (VkCommandBuffer[]){first, second}, NULL);
    CHECK(vkQueueWaitIdle(gpu->queue));
}

// Counts the invocations of a dispatch for itself. It needs OWN_STATISTICS.
static void counted(Gpu *gpu) {
    VkQueryPool pool = query_pool(gpu, VK_QUERY_TYPE_PIPELINE_STATISTICS, 1);
    VkCommandBuffer commands = begin(gpu, 0);
    vkCmdResetQueryPool(commands, pool, 0, 1);
    vkCmdBeginQuery(commands, pool, 0, 0);
    dispatch(gpu, commands, spin(gpu, "counted"), 3, SHORT);
    vkCmdEndQuery(commands, pool, 0);
    run(gpu, commands);
    uint32_t invocations;
    CHECK(vkGetQueryPoolResults(gpu->device, pool, 0, 1, 4, &invocations, 4, VK_QUERY_RESULT_WAIT_BIT));
    printf("%u invocations\n", invocations);
    vkDestroyQueryPool(gpu->device, pool, NULL);
}

// Sets a constant of graphics, and then only computes.
static void half_set(Gpu *gpu) {
    VkCommandBuffer commands = begin(gpu, 0);
    vkCmdPushConstants(commands, gpu->layout, VK_SHADER_STAGE_FRAGMENT_BIT, 4, 4, &(uint32_t){1});
    dispatch(gpu, commands, spin(gpu, "half set"), 1, SHORT);
    run(gpu, commands);
}

typedef struct {
    Gpu *gpu;
    VkPipeline pipeline;
} Job;

static void *work_on_thread(void *argument) {
    static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
    Job *job = argument;
    VkDevice device = job->gpu->device;
    VkCommandPool pool = command_pool(job->gpu, 0);
    VkFence fence;
    CHECK(vkCreateFence(device, &(VkFenceCreateInfo)INFO(FENCE_CREATE_INFO), NULL, &fence));
    for (int round = 0; round < 25; round++) {
        VkCommandBuffer commands = begin_in(job->gpu, pool, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, NULL);
        for (int at = 0; at < 3; at++) dispatch(job->gpu, commands, job->pipeline, 1, SHORT);
        CHECK(vkEndCommandBuffer(commands));
        pthread_mutex_lock(&queue_lock);
        submit(job->gpu->queue, 1, &commands, fence);
        pthread_mutex_unlock(&queue_lock);
        CHECK(vkWaitForFences(device, 1, &fence, true, UINT64_MAX));
        CHECK(vkResetFences(device, 1, &fence));
        vkFreeCommandBuffers(device, pool, 1, &commands);
    }
    vkDestroyFence(device, fence, NULL);
    vkDestroyCommandPool(device, pool, NULL);
    return NULL;
}

// Four threads each record and submit 75 dispatches.
static void threads(Gpu *gpu) {
    Job job = {gpu, spin(gpu, "threaded")};
    pthread_t all[4];
    for (int at = 0; at < 4; at++) pthread_create(&all[at], NULL, work_on_thread, &job);
    for (int at = 0; at < 4; at++) pthread_join(all[at], NULL);
}

// Each queue that can copy fills 64 bytes three times. It prints how many queues those are.
static void queues(Gpu *gpu) {
    const VkQueueFlags ordinary =
        VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT | VK_QUEUE_SPARSE_BINDING_BIT;
    int used = 0;
    for (uint32_t family = 0; family < gpu->family_count; family++) {
        if (gpu->families[family].queueFlags & ~ordinary) continue;
        VkCommandPool pool = command_pool(gpu, family);
        for (uint32_t index = 0; index < gpu->families[family].queueCount; index++, used++) {
            VkQueue queue;
            vkGetDeviceQueue(gpu->device, family, index, &queue);
            VkCommandBuffer commands = begin_in(gpu, pool, 0, NULL);
            vkCmdFillBuffer(commands, gpu->data.buffer, 64 * used, 64, used + 1);
            CHECK(vkEndCommandBuffer(commands));
            for (int round = 0; round < 3; round++) {
                submit(queue, 1, &commands, NULL);
                CHECK(vkQueueWaitIdle(queue));
            }
        }
        vkDestroyCommandPool(gpu->device, pool, NULL);
    }
    printf("%d queues\n", used);
}

// One command buffer is submitted to two queues at once, 20 times. Family 0 must have two.
static void rivals(Gpu *gpu) {
    VkQueue other;
    vkGetDeviceQueue(gpu->device, 0, 1, &other);
    VkCommandBuffer commands = begin(gpu, SIMULTANEOUS);
    dispatch(gpu, commands, spin(gpu, "rival"), 512, 0);
    CHECK(vkEndCommandBuffer(commands));
    for (int round = 0; round < 40; round++) submit(round % 2 ? other : gpu->queue, 1, &commands, NULL);
    CHECK(vkDeviceWaitIdle(gpu->device));
}

// Dies with a dispatch that waits for an event.
static void killed(Gpu *gpu) {
    VkEvent never;
    CHECK(vkCreateEvent(gpu->device, &(VkEventCreateInfo)INFO(EVENT_CREATE_INFO), NULL, &never));
    VkCommandBuffer commands = begin(gpu, 0);
    vkCmdWaitEvents(commands, 1, &never, VK_PIPELINE_STAGE_HOST_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, NULL, 0,
                    NULL, 0, NULL);
    dispatch(gpu, commands, spin(gpu, "stuck"), 1, SHORT);
    CHECK(vkEndCommandBuffer(commands));
    submit(gpu->queue, 1, &commands, NULL);
    raise(SIGKILL);
}

// Dispatches that follow each other, one after a change of layout, and one after a wait for the host.
static void gaps(Gpu *gpu) {
    VkEvent go;
    CHECK(vkCreateEvent(gpu->device, &(VkEventCreateInfo)INFO(EVENT_CREATE_INFO), NULL, &go));
    VkCommandBuffer commands = begin(gpu, 0);
    dispatch(gpu, commands, spin(gpu, "first"), 1, SHORT);
    dispatch(gpu, commands, spin(gpu, "next"), 1, SHORT);
    prepare_target(gpu, commands);
    vkCmdWaitEvents(commands, 1, &go, VK_PIPELINE_STAGE_HOST_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, NULL, 0, NULL,
                    0, NULL);
    dispatch(gpu, commands, spin(gpu, "waited"), 1, SHORT);
    CHECK(vkSetEvent(gpu->device, go));
    run(gpu, commands);
    vkDestroyEvent(gpu->device, go, NULL);
}

// Needs the layer of faults.
static void unknown(Gpu *gpu) {
    typedef int Shuffle(VkCommandBuffer, float, int, int, int, int, int, int, int, const char *);
    Shuffle *shuffle = (Shuffle *)vkGetDeviceProcAddr(gpu->device, "vkCmdShuffleTEST");
    VkCommandBuffer commands = begin(gpu, 0);
    for (int at = 0; at < 2; at++) {
        dispatch(gpu, commands, spin(gpu, "known"), 1, SHORT);
        printf("%d\n", shuffle(commands, 0.5, 1, 2, 3, 4, 5, 6, 7, "last"));
    }
    run(gpu, commands);
}

#define TRIAL(name) {#name, name}
static const struct {
    const char *name;
    void (*run)(Gpu *);
} TRIALS[] = {TRIAL(timed),   TRIAL(kinds),   TRIAL(reused), TRIAL(simultaneous), TRIAL(masked), TRIAL(passes),
              TRIAL(counted), TRIAL(threads), TRIAL(queues), TRIAL(rivals),       TRIAL(killed), TRIAL(half_set),
              TRIAL(gaps),    TRIAL(unknown)};

int main(int count, char **words) {
    alarm(120);
    Gpu gpu = open_gpu(4 * CELLS, true, WIDTH, HEIGHT);
    for (int word = 1; word < count; word++) {
        size_t trial = 0;
        while (strcmp(TRIALS[trial].name, words[word]))
            if (++trial == sizeof TRIALS / sizeof *TRIALS) return 2;
        TRIALS[trial].run(&gpu);
    }
    uint32_t checksum = 0;
    for (int at = 0; at < CELLS; at++) checksum = checksum * 31 + gpu.data.cells[at];
    printf("checksum %08x\n", checksum);
    close_gpu(&gpu);
}
