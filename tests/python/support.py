"""The installed command, which the package's results are checked against."""

import json
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(sysconfig.get_path("scripts")) / "kernscope"
RECORDINGS = ROOT / "assets/recordings"
CARELESS = RECORDINGS / "careless_loop.kscope"
CAREFUL = RECORDINGS / "careful_loop.kscope"
KNOWN = RECORDINGS / "known_work.kscope"
SLOW = RECORDINGS / "known_work_slow.kscope"
STALLS = RECORDINGS / "known_work_stalls.kscope"
RECORD = ["record", "--counters", "none", "--stacks", "none"]


def call(*words, status=0, **options):
    """The time limit only turns a hang into a failure."""
    ended = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=600, **options)
    assert ended.returncode == status, ended.stdout + ended.stderr
    return ended


def printed(*words, status=0):
    return json.loads(call(COMMAND, *words, "--format", "json", status=status).stdout)


def dump(path, *types):
    events = map(json.loads, call(COMMAND, "dump", path).stdout.splitlines())
    return [event for event in events if event["type"] in types]


def script(source):
    Path("script.py").write_text("import kernscope\n" + textwrap.dedent(source))
    return "script.py"


def record(source, *options):
    """The script must print the same alone as when it is recorded. Gives its spans and markers in order."""
    program = [sys.executable, "-W", "error", script(source)]
    alone = call(*program)
    assert alone.stderr == ""
    assert call(COMMAND, *RECORD, *options, "--", *program).stdout == alone.stdout
    return sorted(dump("run.kscope", "span", "marker"), key=lambda event: event.get("start_ns", event.get("time_ns")))


def chrome(path, events):
    Path(path).write_text(json.dumps({"traceEvents": events}))
    return path


def kernel(name, start, length=1):
    return {"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": start, "dur": length}
