"""Doubles 256 numbers three times and clears a texture with wgpu, all under labels, and prints the numbers' sum."""

import numpy as np
import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

SHADER = """
@group(0) @binding(0) var<storage, read_write> cells: array<u32>;

@compute @workgroup_size(32)
fn main(@builtin(global_invocation_id) id: vec3<u32>) { cells[id.x] *= 2; }
"""

# Without this flag, wgpu keeps its labels to itself.
set_instance_extras(backends=["Vulkan"], flags=["Debug"])
device = wgpu.gpu.request_adapter_sync().request_device_sync()
cells = device.create_buffer_with_data(data=np.arange(256, dtype=np.uint32), usage="STORAGE|COPY_SRC")
stage = {"module": device.create_shader_module(code=SHADER), "entry_point": "main"}
pipeline = device.create_compute_pipeline(label="double", layout="auto", compute=stage)
group = device.create_bind_group(
    layout=pipeline.get_bind_group_layout(0), entries=[{"binding": 0, "resource": {"buffer": cells}}]
)
target = device.create_texture(size=(40, 30, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT")

encoder = device.create_command_encoder()
compute = encoder.begin_compute_pass(label="physics")
compute.set_pipeline(pipeline)
compute.set_bind_group(0, group)
for _ in range(3):
    compute.dispatch_workgroups(8)
compute.end()
attachment = {"view": target.create_view(), "load_op": "clear", "store_op": "store", "clear_value": (0, 0, 1, 1)}
encoder.begin_render_pass(label="sky", color_attachments=[attachment]).end()
device.queue.submit([encoder.finish()])
print(np.frombuffer(device.queue.read_buffer(cells), dtype=np.uint32).sum())
