"""Training steps of one of torchvision's models, which have other kernels than the transformer.

python3 conv_step.py STEPS [MODEL]
"""

import sys

import torch
import torchvision

name = sys.argv[2] if len(sys.argv) > 2 else "resnet18"
model = torchvision.models.get_model(name).cuda().to(memory_format=torch.channels_last)
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9)
batch = torch.randn(128, 3, 224, 224, device="cuda").to(memory_format=torch.channels_last)

for index in range(3 + int(sys.argv[1])):
    with torch.cuda.nvtx.range("step" if index >= 3 else "warm-up"):
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(batch).float().square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        torch.cuda.synchronize()
    if index == 2:
        torch.cuda.profiler.start()
