// Each thread reads `inputs` vectors, a grid apart, and writes one.
#version 450

layout(local_size_x = 256) in;
layout(binding = 0) buffer Cells { uvec4 cells[]; };
layout(push_constant) uniform Constants { uint inputs; };

void main() {
    uint threads = gl_NumWorkGroups.x * gl_WorkGroupSize.x, at = gl_GlobalInvocationID.x;
    uvec4 sum = uvec4(at) * uvec4(2654435761, 2246822519, 3266489917, 668265263);
    for (uint part = 1; part <= inputs; part++) sum += cells[part * threads + at];
    cells[at] = sum;
}
