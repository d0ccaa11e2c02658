"""Runs each kind of OpenCL command, and prints everything that a layer could change."""

import numpy as np
import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
timed = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
source = "kernel void twice(global float* x) { x[get_global_id(1) * 32 + get_global_id(0)] *= 2; }"
twice = cl.Program(context, source).build().twice
a, b = (cl.Buffer(context, cl.mem_flags.READ_WRITE, 1024) for _ in range(2))

cl.enqueue_fill_buffer(queue, b, np.float32(0), 0, 1024)
cl.enqueue_copy(queue, a, np.ones(256, np.float32))
events = [twice(queue, (32, 8), (4, 2), a) for _ in range(5)]
cl.enqueue_copy(queue, b, a, byte_count=512)
mapped, _ = cl.enqueue_map_buffer(queue, b, cl.map_flags.READ, 0, (256,), np.float32)
print(mapped.sum(), queue.properties, timed.properties, queue.get_info(cl.command_queue_info.PROPERTIES_ARRAY))
mapped.base.release(queue)
queue.finish()
try:
    print(events[0].profile.start)
except cl.RuntimeError as error:
    print(error.code)
event = twice(timed, (32, 8), None, a)
event.wait()
print(event.profile.end >= event.profile.start > 0)
