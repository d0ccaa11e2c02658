// Turns the plate's temperatures into colours. After a change, run:
//   glslangValidator -V glow.comp -e glow --source-entrypoint main -g0 -o glow.spv
#version 450

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) buffer Cells { uint cells[]; };

void main() {
    uint at = gl_GlobalInvocationID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x + gl_GlobalInvocationID.x;
    float heat = uintBitsToFloat(cells[at]) / 100;
    cells[at] = packUnorm4x8(vec4(3 * heat - vec3(0, 1, 2), 1));
}
