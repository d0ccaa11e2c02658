// Steps a generator `rounds` times in each thread.
#version 450

layout(local_size_x = 64, local_size_x_id = 0) in;
layout(binding = 0) buffer Cells { uint cells[]; };
layout(push_constant) uniform Constants { uint rounds; };

void main() {
    uint cell = cells[gl_GlobalInvocationID.x];
    for (uint round = 0; round < rounds; round++) cell = (cell ^ cell >> 7) * 1664525 + 1013904223;
    cells[gl_GlobalInvocationID.x] = cell;
}
