// Workloads for a real GPU. `workloads scene FRAMES MIB` renders off screen, and streams vectors of that size.
// `workloads cost ROUNDS`, run under the recorder, times a device with the layer against one without, in turns.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu.h"

enum { GROUP_BYTES = 256 * 16, PIECES = 100, FRAMES_IN_ROUND = 20 };
static const double PIECE_SECONDS = 50e-6;

static void scene(int frames, uint64_t vector_bytes) {
    const uint32_t groups = vector_bytes / GROUP_BYTES;
    Gpu gpu = open_gpu(4 * vector_bytes, false, 1920, 1080);
    VkPipeline copy = compute_pipeline(&gpu, "stream.comp.spv", "copy_particles", 0);
    VkPipeline sum = compute_pipeline(&gpu, "stream.comp.spv", "sum_forces", 0);
    VkPipeline spin = compute_pipeline(&gpu, "spin.comp.spv", "tone_map", 0);
    VkPipeline classic = graphics_pipeline(&gpu, "lit", gpu.pass, 0),
               dynamic = graphics_pipeline(&gpu, "depth", NULL, 0);
    VkCommandBuffer commands = begin(&gpu, 0);
    for (int frame = 0; frame < frames; frame++) {
        if (frame > 0) begin_again(commands);
        prepare_target(&gpu, commands);
        begin_label(&gpu, commands, "simulate");
        for (int step = 0; step < 4; step++) dispatch(&gpu, commands, copy, groups, 1);
        for (int step = 0; step < 4; step++) dispatch(&gpu, commands, sum, groups, 3);
        end_label(&gpu, commands);
        begin_label(&gpu, commands, "render");
        begin_label(&gpu, commands, "shadows");
        begin_rendering(&gpu, commands, 0, 0);
        draw(&gpu, commands, dynamic, 2, 4);
        vkCmdEndRendering(commands);
        barrier(commands);
        end_label(&gpu, commands);
        begin_pass(&gpu, commands, VK_SUBPASS_CONTENTS_INLINE);
        draw(&gpu, commands, classic, 3, 8);
        vkCmdEndRenderPass(commands);
        barrier(commands);
        dispatch(&gpu, commands, spin, 1920 * 1080 / 64, 600);
        end_label(&gpu, commands);
        run(&gpu, commands);
    }
    close_gpu(&gpu);
}

typedef struct {
    Gpu gpu;
    VkPipeline compute, graphics;
    VkQueryPool stamps;
    VkCommandBuffer frames[2];
    VkFence fences[2];
} Side;

// What makes a pass and a dispatch take `PIECE_SECONDS`, and whether each frame has some.
typedef struct {
    uint32_t rounds[2];
    bool has[2];
    bool has_own_stamps;
} Frame;

enum { PASS, DISPATCH };

static Side open_side(void) {
    Side side = {open_gpu(4 << 20, false, 256, 256)};
    Gpu *gpu = &side.gpu;
    side.compute = compute_pipeline(gpu, "spin.comp.spv", "spin", 0);
    side.graphics = graphics_pipeline(gpu, "shade", gpu->pass, 0);
    side.stamps = query_pool(gpu, VK_QUERY_TYPE_TIMESTAMP, 4 * PIECES);
    VkFenceCreateInfo signalled = INFO(FENCE_CREATE_INFO, NULL, VK_FENCE_CREATE_SIGNALED_BIT);
    for (int at = 0; at < 2; at++) {
        CHECK(vkCreateFence(gpu->device, &signalled, NULL, &side.fences[at]));
        side.frames[at] = begin(gpu, 0);
        prepare_target(gpu, side.frames[at]);
        run(gpu, side.frames[at]);
    }
    return side;
}

static void record_frame(Side *side, Frame frame, int slot) {
    VkCommandBuffer commands = side->frames[slot];
    uint32_t stamp = 2 * PIECES * slot;
    begin_again(commands);
    if (frame.has_own_stamps) vkCmdResetQueryPool(commands, side->stamps, stamp, 2 * PIECES);
    for (int piece = 0; piece < PIECES; piece++) {
        if (frame.has_own_stamps)
            vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, side->stamps, stamp++);
        if (frame.has[PASS] && (piece % 2 || !frame.has[DISPATCH])) {
            begin_pass(&side->gpu, commands, VK_SUBPASS_CONTENTS_INLINE);
            draw(&side->gpu, commands, side->graphics, 1, frame.rounds[PASS]);
            vkCmdEndRenderPass(commands);
            barrier(commands);
        } else {
            dispatch(&side->gpu, commands, side->compute, 2048, frame.rounds[DISPATCH]);
        }
        if (frame.has_own_stamps)
            vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, side->stamps, stamp++);
    }
    CHECK(vkEndCommandBuffer(commands));
}

// Each is recorded anew while the one before it runs, as a game does.
static double frame_seconds(Side *side, Frame frame, int frames) {
    double start = seconds();
    for (int at = 0; at < frames; at++) {
        VkFence *fence = &side->fences[at % 2];
        CHECK(vkWaitForFences(side->gpu.device, 1, fence, true, UINT64_MAX));
        CHECK(vkResetFences(side->gpu.device, 1, fence));
        record_frame(side, frame, at % 2);
        submit(side->gpu.queue, 1, &side->frames[at % 2], *fence);
    }
    CHECK(vkQueueWaitIdle(side->gpu.queue));
    return (seconds() - start) / frames;
}

// The host's time for one dispatch: recorded, submitted with 999 others, and seen to be over. The wait is left out.
static double dispatch_seconds(Side *side) {
    enum { COUNT = 1000 };
    Gpu *gpu = &side->gpu;
    VkCommandBuffer commands = side->frames[0];
    double start = seconds();
    begin_again(commands);
    dispatch(gpu, commands, side->compute, 1, 1);
    for (int at = 1; at < COUNT; at++) vkCmdDispatch(commands, 1, 1, 1);
    CHECK(vkEndCommandBuffer(commands));
    submit(gpu->queue, 1, &commands, NULL);
    double submitted = seconds();
    while (seconds() < submitted + 0.03) {
    }
    double resumed = seconds();
    CHECK(vkQueueWaitIdle(gpu->queue));
    return (submitted - start + seconds() - resumed) / COUNT;
}

static uint32_t calibrate(Side *side, int kind) {
    Frame frame = {{16, 16}};
    frame.has[kind] = true;
    for (int attempt = 0; attempt < 8; attempt++) {
        frame.rounds[kind] *= PIECES * PIECE_SECONDS / frame_seconds(side, frame, 4);
        if (frame.rounds[kind] == 0) return 1;
    }
    return frame.rounds[kind];
}

static void cost(int rounds) {
    Side layered = open_side();
    unsetenv("VK_INSTANCE_LAYERS");
    Side bare = open_side();
    Frame frame = {{calibrate(&bare, PASS), calibrate(&bare, DISPATCH)}, {true, true}}, stamped = frame;
    stamped.has_own_stamps = true;
    puts("dispatch_bare,dispatch_layered,frame_bare,frame_layered,frame_stamped");
    while (rounds--) {
        printf("%g,", dispatch_seconds(&bare));
        printf("%g,", dispatch_seconds(&layered));
        printf("%g,", frame_seconds(&bare, frame, FRAMES_IN_ROUND));
        printf("%g,", frame_seconds(&layered, frame, FRAMES_IN_ROUND));
        printf("%g\n", frame_seconds(&bare, stamped, FRAMES_IN_ROUND));
    }
}

int main(int count, char **words) {
    if (count == 4 && !strcmp(words[1], "scene"))
        scene(atoi(words[2]), (uint64_t)atoi(words[3]) << 20);
    else if (count == 3 && !strcmp(words[1], "cost"))
        cost(atoi(words[2]));
    else
        return 2;
}
