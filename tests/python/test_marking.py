import sys
from pathlib import Path

import kernscope
import pytest
from support import COMMAND, RECORD, call, dump, printed, record, script

HERE = Path(__file__).parent


def names(events):
    return [event["name"] for event in events]


def end(span):
    return span["start_ns"] + span["dur_ns"]


def test_tasks_of_an_opencl_program_get_its_kernels():
    call(COMMAND, "record", "--", sys.executable, HERE / "marked_opencl.py")
    assert "twice" in call(sys.executable, HERE / "check_marked_opencl.py").stdout


def test_tasks_nest_end_on_errors_and_can_be_used_again():
    spans = record("""
        again = kernscope.task("again")
        try:
            with again, again, kernscope.task("inner"):
                raise KeyError
        except KeyError:
            print("not swallowed")
        with again:
            pass
    """)
    assert [(span["name"], span["depth"]) for span in spans] == [("again", 0), ("again", 1), ("inner", 2), ("again", 0)]
    assert all(span["finished"] for span in spans)


def test_arguments_are_exact_and_run_none_of_the_programs_code():
    task, marker = record(r"""
        import numpy

        class Tensor:
            def __float__(self): print("waited")
            __index__ = __repr__ = __str__ = __float__

        with kernscope.task(
            "a\0\ud800", name="é", most=2**64 - 1, least=-2**63, huge=2**70, vast=10**400, half=0.5, flag=True,
            nothing=None, shapes=[(2, 3), "x"], long=[0] * 65, scalar=numpy.int32(7), single=numpy.float32(1.5),
            array=numpy.ones(1), tensor=Tensor(),
        ):
            kernscope.marker("here", number=1)
    """)
    assert task["name"].startswith("a\0\ufffd")
    assert task["args"] == {
        **{"name": "é", "most": 2**64 - 1, "least": -(2**63), "huge": 2.0**70, "vast": "<int>", "half": 0.5},
        **{"flag": True, "nothing": None, "shapes": [[2, 3], "x"], "long": "<list>", "scalar": 7, "single": 1.5},
        **{"array": "<ndarray>", "tensor": "<Tensor>"},
    }
    assert (marker["type"], marker["name"], marker["args"]) == ("marker", "here", {"number": 1})


def test_counters_keep_their_values_and_unit():
    record("""
        for value in [3, -4, 2**53 + 1]:
            kernscope.counter("queued", value, unit="B")
        kernscope.counter("most", 2**64 - 1)
        for value in [1, 0.25]:
            kernscope.counter("loss", value)
    """)
    values = {}
    for sample in dump("run.kscope", "sample"):
        values.setdefault(sample["counter"], []).extend({sample["value"]} - {None})
    assert [values[name] for name in ["queued", "most", "loss"]] == [[3, -4, 2**53 + 1], [2**64 - 1], [1, 0.25]]
    run = kernscope.open("run.kscope")
    queued = run.samples("queued").to_pandas()
    assert (list(queued.value_int.dropna()), set(queued.unit)) == ([3, -4, 2**53 + 1], {"B"})
    assert list(run.samples("most").to_pandas().value_uint.dropna()) == [2**64 - 1]


def test_a_wrong_mark_fails_alike_with_a_recorder_and_without():
    spans = record("""
        import functools, pytest
        for wrong in [
            lambda: kernscope.task(3), lambda: kernscope.marker(b"x"), lambda: kernscope.counter("x", "3"),
            lambda: kernscope.task("x")(int), lambda: kernscope.task("x")(functools.cache(len)),
        ]:
            with pytest.raises(TypeError) as caught:
                wrong()
            print(caught.value)
    """)
    assert spans == []


def test_decorated_functions_keep_their_ways():
    spans = record("""
        import inspect, pickle

        @kernscope.task
        def count_down(left: int, *, by=1):
            "Its text."
            return left and count_down(left - by)

        class Model:
            @kernscope.task("method", layer=1)
            def method(self): return self
            @kernscope.task("of class")
            @classmethod
            def of_class(cls): return cls.__name__
            @kernscope.task
            @staticmethod
            def static(value): return value

        print(count_down(1), count_down.__doc__, inspect.signature(count_down), pickle.dumps(count_down))
        print(Model().method().of_class(), Model().static(5))
    """)
    assert names(spans) == ["count_down", "count_down", "method", "of class", "Model.static"]


def test_with_no_recorder_a_decorator_gives_back_the_function():
    assert not kernscope.is_recording()
    assert kernscope.task("name")(names) is kernscope.task(names) is kernscope.step()(names) is names


def test_a_generators_task_leaves_out_its_consumer():
    spans = record("""
        import inspect, weakref

        class Batch: pass

        @kernscope.task("load")
        def load():
            try:
                print((yield Batch()))
                yield 2
            except KeyError:
                yield "caught"
            finally:
                print("cleaned up")
            return "returned"

        def whole():
            print((yield from load()))

        batches = whole()
        print(inspect.isgeneratorfunction(load), weakref.ref(next(batches))())
        with kernscope.task("consume"):
            pass
        print(batches.send("sent"), batches.throw(KeyError()), list(batches))
        closed = load()
        next(closed)
        closed.close()
    """)
    assert names(spans) == ["load", "consume"] + ["load"] * 5
    assert all(span["depth"] == 0 and span["finished"] for span in spans)


def test_coroutines_overlap_and_keep_their_own_ends():
    spans = record("""
        import asyncio, inspect

        @kernscope.task("call", port=80)
        async def wait(event):
            await event.wait()
            return "done"

        async def main():
            events = [asyncio.Event(), asyncio.Event()]
            calls = [asyncio.create_task(wait(event)) for event in events]
            async with kernscope.task("block"):
                await asyncio.sleep(0)
            for event, call in zip(events, calls):
                event.set()
                print(await call)

        print(inspect.iscoroutinefunction(wait))
        asyncio.run(main())
    """)
    block, first, second = spans
    assert names(spans) == ["block", "call", "call"] and first["args"] == {"port": 80}
    assert second["start_ns"] <= end(block) <= end(first) < end(second)


def test_an_async_generator_is_resumed_and_closed_as_it_would_be():
    spans = record("""
        import asyncio, inspect

        @kernscope.task("stream")
        async def stream():
            try:
                print((yield 1))
                yield 2
            finally:
                await asyncio.sleep(0)
                print("cleaned up")

        async def main():
            global left_open
            print([item async for item in stream()])
            left_open = stream()
            print(await anext(left_open), await left_open.asend("sent"))

        print(inspect.isasyncgenfunction(stream))
        asyncio.run(main())
    """)
    assert names(spans) == ["stream"] * 6 and all(span["finished"] for span in spans)


def test_blocks_that_end_out_of_order_do_not_swap_their_ends():
    first, second, rest, between = record("""
        def block(name):
            with kernscope.task(name):
                yield

        first, second = block("first"), block("second")
        next(first), next(second), list(first)
        kernscope.marker("between")
        list(second)
    """)
    assert names([first, second, rest]) == ["first", "second", "second"]
    assert end(first) <= between["time_ns"] <= end(rest)


@pytest.mark.parametrize(
    "loop, kind",
    [
        ("kernscope.step(); work()", "marker"),
        ("with kernscope.step(): work()", "span"),
        ("kernscope.step()(work)()", "span"),
    ],
)
def test_each_form_of_step_marks_the_steps(loop, kind):
    events = record(f"""
        def work():
            with kernscope.task("work"):
                sum(range(10000))
        for _ in range(7):
            {loop}
    """)
    assert [event["type"] for event in events if event["name"] == "step"] == [kind] * 7
    steps = printed("summary", "run.kscope", "--by", "step")["rows"]
    assert printed("summary", "run.kscope")["step_source"] == "marked"
    assert [step["start_ns"] for step in steps] == [
        event.get("start_ns", event.get("time_ns")) for event in events[::2]
    ]


def test_a_paused_recording_has_only_what_lies_between_start_and_stop():
    source = """
        for name, then in [("before", kernscope.start), ("during", kernscope.stop), ("after", int)]:
            with kernscope.task(name, of=name):
                pass
            then()
    """
    assert [(span["name"], span["args"]) for span in record(source, "--paused")] == [("during", {"of": "during"})]


def test_threads_and_forked_workers_have_their_own_tasks():
    spans = record("""
        import multiprocessing, threading

        @kernscope.task("work")
        def work():
            kernscope.counter("done", 1)

        work()
        for start in [multiprocessing.get_context("fork").Process, threading.Thread]:
            with kernscope.task("wait"):
                worker = start(target=work)
                worker.start()
                worker.join()
    """)
    assert len({span["track"] for span in spans if span["name"] == "work" and span["finished"]}) == 3


def test_marking_imports_nothing_more():
    source = "import sys; old = set(sys.modules); import kernscope; kernscope.task('a'); print(*set(sys.modules) - old)"
    alone = call(sys.executable, "-c", source).stdout
    assert set(alone.split()) == {"kernscope", "kernscope._errors", "kernscope._native"}


def test_a_task_that_is_open_at_the_exit_is_unfinished():
    call(COMMAND, *RECORD, "--", sys.executable, script("kernscope.task('open').__enter__()"))
    assert [span["finished"] for span in dump("run.kscope", "span")] == [False]
