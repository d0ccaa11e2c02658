"""An OpenCL loop that marks its steps, and what it does in each."""

import kernscope
import numpy
import pyopencl

STEPS = 12
SOURCE = "kernel void twice(global float *field) { field[get_global_id(0)] *= 2; }"

queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
twice = pyopencl.Program(queue.context, SOURCE).build().twice
values = numpy.ones(1 << 18, numpy.float32)
field = pyopencl.Buffer(queue.context, pyopencl.mem_flags.READ_WRITE, values.nbytes)


@kernscope.task
def compute():
    twice(queue, values.shape, None, field)


for number in range(STEPS):
    with kernscope.step(number=number):
        with kernscope.task("upload", bytes=values.nbytes):
            pyopencl.enqueue_copy(queue, field, values)
        compute()
        pyopencl.enqueue_copy(queue, values, field)
        kernscope.counter("first value", values[0])
