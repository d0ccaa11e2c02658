"""Marks work through PyPI's ittapi and nvtx."""

import ittapi
import nvtx

ittapi.thread_set_name("interpreter")
with ittapi.task("itt outer", domain="d"), ittapi.task("itt inner", domain="d"):
    pass
with ittapi.event("itt event"):
    pass

with nvtx.annotate("outer"), nvtx.annotate("größe " * 900, domain="library", payload=7):
    nvtx.mark("mark", domain="library")
first = nvtx.start_range("first")
nvtx.push_range("one", domain="a")
nvtx.push_range("two", domain="b")
nvtx.pop_range(domain="a")
nvtx.end_range(first)
nvtx.pop_range(domain="b")
