#version 450

layout(location = 0) out vec4 color;
layout(push_constant) uniform Constants { layout(offset = 4) uint rounds; };

void main() {
    uint cell = uint(gl_FragCoord.x) + 4096 * uint(gl_FragCoord.y);
    for (uint round = 0; round < rounds; round++) cell = (cell ^ cell >> 7) * 1664525 + 1013904223;
    color = unpackUnorm4x8(cell);
}
