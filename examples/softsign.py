"""Build a kernel, run it on the CPU, and compare its results with numpy's."""

import numpy as np

from wavesmith import emulator
from wavesmith.builder import Builder

# y[i] = scale * x[i] / (1 + |x[i]|), with one lane for each element.
b = Builder("softsign", "gfx942")
x = b.array("x", "f32", "read")
y = b.array("y", "f32", "write")
scale = b.parameter("scale", "f32")
count = b.parameter("count", "u32")
b.set_grid([count], [256])

index = b.compute(b.global_id())
with b.if_(index < count):
    value = x[index]
    y[index] = scale * value / (1 + abs(value))

kernel = b.finish()
print(kernel.listing())

inputs = np.random.default_rng(0).standard_normal(1000, dtype=np.float32)
outputs = np.zeros_like(inputs)
report = emulator.launch(kernel, {"x": inputs, "y": outputs, "scale": 3, "count": 1000})

np.testing.assert_array_equal(outputs, 3 * inputs / (1 + abs(inputs)))
print(f"equal to numpy's, in {report.instructions} instructions")
