import shutil
import sys
import xml.etree.ElementTree
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kernscope
import pytest
from support import CAREFUL, CARELESS, COMMAND, KNOWN, ROOT, SLOW, STALLS, call, chrome, kernel, printed, script

READ = "dram__bytes_read.sum / duration"


@pytest.mark.parametrize(
    "command, path, options, words",
    [
        ("summary", CARELESS, {}, []),
        ("summary", CAREFUL, {"by": "step", "range": "steady", "step": None}, ["--by=step", "--range=steady"]),
        ("explain", CARELESS, {}, []),
        (
            "explain",
            KNOWN,
            {"if_faster": {"triad": 2}, "if_free_launches": True},
            ["--if-faster=triad=2", "--if-free-launches"],
        ),
        ("report", KNOWN, {"metric": [f"a={READ}", "b=2 * a"]}, [f"--metric=a={READ}", "--metric=b=2 * a"]),
        ("report", CARELESS, {"by": "line", "counters": "none"}, ["--by=line", "--counters=none"]),
        ("report", ROOT / "tests/fixtures/mistakes/host_work-sound.json.zst", {"gpu": "H200"}, ["--gpu=H200"]),
        ("gaps", CAREFUL, {"range": "step:3"}, ["--range=step:3"]),
        ("source", STALLS, {"kernel": "triad"}, ["--kernel=triad"]),
    ],
)
def test_a_result_is_the_commands_json(command, path, options, words):
    assert getattr(kernscope.open(path), command)(**options) == printed(command, path, *words)


def test_options_hold_for_one_call():
    run = kernscope.open(KNOWN)
    assert "mine" in run.report(metric={"mine": READ})["rows"][0]["metrics"]
    run.summary(step="triad")
    assert (run.report(), run.summary()) == (printed("report", KNOWN), printed("summary", KNOWN))


def test_several_files_are_one_run():
    parts = [chrome("a.json", [kernel("a", 0)]), chrome("b.json", [kernel("b", 5)])]
    assert kernscope.open(*parts).report() == printed("report", *parts)


def test_compare_takes_runs_paths_and_lists():
    base = kernscope.open(KNOWN)
    assert kernscope.compare(base, str(SLOW)) == printed("compare", KNOWN, SLOW)
    several = printed("compare", "--base", KNOWN, KNOWN, "--new", SLOW, "--by", "task")
    assert kernscope.compare([base, KNOWN], [SLOW], by="task") == several


def test_runs_from_one_path_stay_apart():
    runs = []
    for source in [KNOWN, SLOW]:
        call(COMMAND, "convert", source, "-o", "run.kscope")
        runs.append(kernscope.open("run.kscope"))
    assert kernscope.compare(*runs)["verdict"] == "slower"


def test_a_gate_raises_what_the_command_says():
    assert kernscope.compare(SLOW, KNOWN, fail_above="5%")["verdict"] == "faster"
    with pytest.raises(kernscope.GateError) as caught:
        kernscope.compare(KNOWN, SLOW, fail_above="5%")
    said = call(COMMAND, "compare", KNOWN, SLOW, "--fail-above", "5%", status=caught.value.exit_status).stderr
    assert said.endswith(f"kernscope: {caught.value}\n") and caught.value.comparison["verdict"] == "slower"


@pytest.mark.parametrize(
    "path, options, status",
    [
        ("missing.kscope", {}, 1),
        ("cut.kscope", {}, 1),
        ("words.json", {}, 1),
        (KNOWN, {"range": "step:9999"}, 1),
        (KNOWN, {"metric": "a=no_such_counter"}, 1),
        (KNOWN, {"by": "colour"}, 2),
        (KNOWN, {"range": "soon"}, 2),
        (KNOWN, {"colour": "red"}, 2),
    ],
)
def test_an_error_has_the_commands_message(path, options, status):
    Path("cut.kscope").write_bytes(KNOWN.read_bytes()[:100_000])
    Path("words.json").write_text("{ not JSON")
    with pytest.raises(kernscope.Error) as caught:
        kernscope.open(path).report(**options)
    said = call(
        COMMAND, "report", path, *(f"--{name}={value}" for name, value in options.items()), status=status
    ).stderr
    assert said.split("\n\n")[0].rstrip() == f"error: {caught.value}"
    assert isinstance(caught.value, kernscope.UsageError) == (status == 2)


def test_a_warning_is_the_commands_and_points_at_the_caller():
    path = chrome("open.json", [kernel("a", 0), {"ph": "E", "pid": 1, "tid": 1, "ts": 5}])
    with pytest.warns(kernscope.TraceWarning) as caught:
        report = kernscope.open(path).report()
    assert "".join(f"warning: {one.message}\n" for one in caught) == call(COMMAND, "report", path).stderr
    assert [one.message.code for one in caught] == [warning["code"] for warning in report["warnings"]]
    assert {one.filename for one in caught} == {__file__}


def test_a_file_that_shrinks_while_it_is_open_is_an_error():
    run = kernscope.open(shutil.copy(KNOWN, "run.kscope"))
    Path("run.kscope").write_bytes(b"")
    with pytest.raises(kernscope.Error, match="run.kscope was written over"):
        run.spans()


@pytest.mark.parametrize("ending", ["svg", "png"])
def test_a_chart_is_the_commands(ending):
    kernscope.open(SLOW).chart("histogram", against=KNOWN, kernel="triad", size="500x300").save(f"ours.{ending}")
    words = ["--kind=histogram", "--against", KNOWN, "--kernel=triad", "--size=500x300"]
    call(COMMAND, "chart", SLOW, *words, "-o", f"theirs.{ending}")
    assert Path(f"ours.{ending}").read_bytes() == Path(f"theirs.{ending}").read_bytes()


def test_names_stay_text_in_a_notebook():
    name = "<script>a&b\x1b"
    run = kernscope.open(chrome(f"{name}.json", [kernel(name, 0)]))
    picture = xml.etree.ElementTree.fromstring(run.chart("kernels")._repr_svg_())
    assert "<script>" in "".join(picture.itertext()) and not picture.findall(".//{*}script")
    with pytest.raises(kernscope.Error) as caught:
        run.report(range="steady")
    assert "<script>" in str(caught.value) and "\x1b" not in str(caught.value) + repr(run)


def test_threads_share_a_run():
    run = kernscope.open(CAREFUL)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: run.summary(), range(3))) == [printed("summary", CAREFUL)] * 3


def test_other_threads_run_meanwhile():
    """Opening waits for a pipe that only another thread of Python's fills."""
    source = f"""
        import os, pathlib, threading
        os.mkfifo("pipe")
        def fill():
            with open("pipe", "wb") as pipe:
                pipe.write(pathlib.Path({chrome("a.json", [kernel("piped", 0)])!r}).read_bytes())
        threading.Thread(target=fill).start()
        print(kernscope.open("pipe").report()["rows"][0]["name"])
    """
    assert call(sys.executable, script(source)).stdout == "piped\n"


def test_ctrl_c_cancels_the_work():
    """The pipe never ends, so only cancelling can end the call."""
    source = """
        import os, signal, threading
        os.mkfifo("pipe")
        def fill():
            try:
                with open("pipe", "wb", buffering=0) as pipe:
                    os.kill(os.getpid(), signal.SIGINT)
                    while not threading.Event().wait(0.01):
                        pipe.write(b" " * 65536)
            except BrokenPipeError:
                pass
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=fill).start()
        try:
            kernscope.open("pipe")
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert call(sys.executable, script(source)).stdout == "interrupted\n"


def test_a_forked_child_reads_after_its_parent_has():
    source = f"""
        import multiprocessing, os, time
        def read(run):
            new = kernscope.open({str(SLOW)!r})
            return kernscope.compare(run, new)["verdict"], len(run.spans())
        def in_child():
            assert read(run) == expected
        run = kernscope.open({str(KNOWN)!r})
        expected = read(run)
        child = multiprocessing.get_context("fork").Process(target=in_child)
        child.start()
        child.join()
        print(child.exitcode)
        # A thread that has been joined may be listed a moment longer.
        while len(os.listdir("/proc/self/task")) > 1:
            time.sleep(0.01)
    """
    assert call(sys.executable, script(source)).stdout == "0\n"


def test_cached_results_belong_to_the_module_and_not_to_the_interpreter():
    path = chrome("many.json", [kernel("abc"[index % 3], 2 * index) for index in range(50_000)])
    call(COMMAND, "convert", path, "-o", "many.kscope")
    package = Path(shutil.copytree(Path(kernscope.__file__).parent, "kernscope"))

    def results_after_reading():
        call(sys.executable, script("kernscope.open('many.kscope').summary()"))
        return len(list(Path("XDG_CACHE_HOME").rglob("*.result")))

    first = results_after_reading()
    assert results_after_reading() == first > 0
    (package / "_native.abi3.so").touch()
    assert results_after_reading() == 2 * first
