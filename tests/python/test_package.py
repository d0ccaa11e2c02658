import os
import signal
import subprocess
import sys
from pathlib import Path

import kernscope
import nbclient
import nbformat
import pytest
from support import COMMAND, KNOWN, RECORD, ROOT, call, dump, script

FORMS = pytest.mark.parametrize("command", [[COMMAND], [sys.executable, "-m", "kernscope"]], ids=["command", "module"])
OTHER_PYTHONS = sorted((ROOT / "tests/.venv/pythons").glob("*/bin/python"))


@FORMS
def test_the_command_has_the_packages_version(command):
    assert call(*command, "--version").stdout == f"kernscope {kernscope.__version__}\n"


@FORMS
def test_a_recorded_program_inherits_nothing_from_python(command):
    # In the C locale, Python sets LC_CTYPE.
    environment = {"PATH": os.environ["PATH"]}
    program = ["sh", "-c", 'echo "${LC_CTYPE-unset}" "$1"; env --list-signal-handling true 2>&1; exit 7', "sh", "é '"]
    alone = call(*program, status=7, env=environment).stdout
    assert call(*command, *RECORD, "--", *program, status=7, env=environment).stdout == alone


@FORMS
def test_a_signal_reaches_the_recorded_program(command):
    words = [*command, *RECORD, "--", "sh", "-c", "echo ready; exec sleep 600"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as recorder:
        assert recorder.stdout.readline() == b"ready\n"
        recorder.terminate()
    assert recorder.returncode == 128 + signal.SIGTERM and Path("run.kscope").exists()


@pytest.mark.parametrize("python", OTHER_PYTHONS, ids=lambda python: python.parents[1].name)
def test_one_module_serves_each_python(python):
    Path("kernscope").symlink_to(Path(kernscope.__file__).parent)
    source = f"""
        @kernscope.task("read", shape=(1, 2))
        def read():
            run = kernscope.open({str(KNOWN)!r})
            return run.report(counters="none")["rows"][0]["count"], len(run.spans())
        print(read())
    """
    here = call(sys.executable, script(source)).stdout
    assert call(COMMAND, *RECORD, "--", python, "script.py").stdout == here
    assert [(span["name"], span["args"]) for span in dump("run.kscope", "span")] == [("read", {"shape": [1, 2]})]


def test_the_stub_matches_the_native_module():
    assert "Success" in call(sys.executable, "-m", "mypy.stubtest", "kernscope._native").stdout


def test_types_reach_a_users_program():
    source = """
        @kernscope.task("double")
        def double(value: int) -> int:
            with kernscope.step():
                return 2 * value

        run = kernscope.open("run.kscope")
        run.chart("flame", against=run, range="steady").save("flame.pdf")
        double("text")  # type: ignore[arg-type]
        run.report(by="colour")  # type: ignore[arg-type]
        run.summary(colour="red")  # type: ignore[call-arg]
    """
    # It also fails for a line that is not the error that its comment names.
    assert "Success" in call(sys.executable, "-m", "mypy", "--strict", script(source)).stdout


def test_the_example_notebook_runs_and_shows_its_charts():
    notebook = nbformat.read(ROOT / "docs/example.ipynb", as_version=4)
    client = nbclient.NotebookClient(notebook, startup_timeout=600, resources={"metadata": {"path": ROOT / "docs"}})
    client.km = client.create_kernel_manager()
    client.km.transport = "ipc"
    client.km.ip = str(Path("kernel").resolve())
    client.execute(cleanup_kc=True)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/svg+xml" in data for data in shown) == 3
    assert any("waits for the data loader" in data.get("text/html", "") for data in shown)
