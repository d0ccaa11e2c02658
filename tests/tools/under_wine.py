"""Sets the Windows build under Wine against Linux's. `tests/targets emulate` runs it, with cargo's target folder.

It leaves a picture of the window there, as `wine.png`.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILDS = Path(sys.argv[1])
PROGRAM = BUILDS / "x86_64-pc-windows-gnu/debug/kernscope.exe"
LINUX = [str(BUILDS / "debug/kernscope")]
WINDOWS = ["wine", str(PROGRAM)]
EXAMPLES = sorted(path.name for path in (ROOT / "assets/recordings").glob("*.kscope"))


def run(*words: str | Path) -> bytes:
    done = subprocess.run(words, capture_output=True)
    assert done.returncode == 0, (words, done.stderr.decode())
    return done.stdout


def assert_same(*words: str, writes: str | None = None) -> None:
    def result(kernscope: list[str]) -> bytes:
        if writes is None:
            return run(*kernscope, *words)
        Path(writes).unlink(missing_ok=True)
        run(*kernscope, *words, "-o", writes)
        return Path(writes).read_bytes()

    assert result(WINDOWS) == result(LINUX) != b"", (words, writes)


def until(what: str, is_done: Callable[[], object]) -> None:
    deadline = time.monotonic() + 300
    while not is_done():
        assert time.monotonic() < deadline, f"never saw {what}"
        time.sleep(0.5)


def check_commands() -> None:
    for example in EXAMPLES:
        for command in "report", "summary", "explain":
            assert_same(command, example)
        assert_same("chart", example, "--kind=timeline", writes="chart.svg")
        assert_same("convert", example, writes="trace.json")
    assert_same("compare", "known_work.kscope", "known_work_slow.kscope")
    assert_same("compare", "careless_loop.kscope", "careful_loop.kscope")
    for picture in "chart.png", "chart.pdf":
        assert_same("chart", "known_work.kscope", "--kind=timeline", writes=picture)


def check_files() -> None:
    for name in "trace.json.gz", "trace.pftrace", "trace.parquet":
        assert_same("convert", "known_work.kscope", writes=name)
    for name in "trace.json.gz", "trace.pftrace":
        assert_same("report", name)
    # The trace that is saved over is open, and mapped.
    for kernscope, name in (WINDOWS, "windows.kscope"), (LINUX, "linux.kscope"):
        shutil.copy("known_work.kscope", name)
        run(*kernscope, "convert", name, "--range=0ms..20ms", "-o", name)
    assert (
        run(*LINUX, "dump", "windows.kscope") == run(*LINUX, "dump", "linux.kscope") != run(*LINUX, "dump", EXAMPLES[0])
    )


def check_capture() -> None:
    refusal = subprocess.run([*WINDOWS, "record", "--", "app"], capture_output=True, text=True)
    assert refusal.returncode == 1 and "capture needs Linux" in refusal.stderr and "--ssh" in refusal.stderr, refusal
    marks = "import nvtx\nwith nvtx.annotate('upload'): pass"
    run(*LINUX, "record", "--counters=none", "--save-later", "-o", "left.kscope", "--", sys.executable, "-c", marks)
    assert_same("report", "left.kscope", "--by=task")


def check_ssh() -> None:
    def tasks() -> list[str]:
        return [
            row["name"]
            for row in json.loads(run(*WINDOWS, "report", "far.kscope", "--by=task", "--format=json"))["rows"]
        ]

    run("x86_64-w64-mingw32-gcc", ROOT / "tests/programs/wine/ssh.c", "-o", "ssh.exe", "-lws2_32")
    name = 'it\'s "é" *'
    program = """import nvtx, os, sys, time
with nvtx.annotate(sys.argv[1]): pass
print("marked", flush=True)
while not os.path.exists("end"): time.sleep(0.1)
sys.exit(7)"""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(300)
        flags = [
            f"--ssh={server.getsockname()[1]}",
            f"--ssh-kernscope={LINUX[0]}",
            "--counters=none",
            "-o",
            "far.kscope",
        ]
        command = [*WINDOWS, "record", *flags, "--", sys.executable, "-c", program, name]
        client = subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"WINEPATH": os.getcwd()})
        with server.accept()[0] as link:
            subprocess.Popen(["sh"], stdin=link.fileno(), stdout=link.fileno(), env={"HOME": os.getcwd()})
    try:
        assert client.stdout and client.stdout.readline() == b"marked\n"
        assert tasks() == tasks() == [name]
    finally:
        Path("end").touch()
    assert client.wait(300) == 7 and tasks() == [name] and not Path("far.kscope.remote").exists()


def check_window() -> None:
    def windows() -> list[bytes]:
        search = ["xdotool", "search", "--onlyvisible", "--name", "careless_loop.kscope"]
        return subprocess.run(search, capture_output=True).stdout.split()

    def settings() -> list[Path]:
        return list(Path(os.environ["WINEPREFIX"]).glob("drive_c/users/*/AppData/Roaming/kernscope/window.json"))

    # Wine 8 loses the device that wgpu would choose.
    window = subprocess.Popen([*WINDOWS, "careless_loop.kscope"], env=os.environ | {"WGPU_BACKEND": "gl"})
    try:
        until("the run's title", windows)
        # The click is on an empty part of the menu bar. One on the search field would make the key its text.
        run("xdotool", "mousemove", "--window", windows()[0].decode(), "900", "8", "click", "1", "key", "r")
        until("the settings", lambda: any(json.loads(path.read_text())["shows_all_arrows"] for path in settings()))
        run("import", "-window", "root", BUILDS / "wine.png")
        run("xdotool", "key", "ctrl+q")
        assert window.wait(300) == 0
    finally:
        window.kill()


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    os.environ.update(XDG_CONFIG_HOME=folder, XDG_CACHE_HOME=folder, XDG_DATA_HOME=folder, WINEPREFIX=f"{folder}/wine")
    os.environ.update(LC_ALL="C.UTF-8", WINEDEBUG="-all", WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe=")
    shutil.copytree(ROOT / "assets/recordings", folder, dirs_exist_ok=True)
    library = PROGRAM.with_name("bcryptprimitives.dll")
    run("x86_64-w64-mingw32-gcc", "-shared", ROOT / "tests/programs/wine/bcryptprimitives.c", "-o", library)
    os.mkdir("wine")
    # It stays up between commands, with the services that would otherwise hold the first one's pipes.
    subprocess.run(["wineserver", "--persistent"], check=True)
    try:
        subprocess.run(["wine", "wineboot"], check=True)
        for check in check_commands, check_files, check_capture, check_ssh, check_window:
            check()
            print(check.__name__, "passed under Wine")
    finally:
        subprocess.run(["wineserver", "--kill"])
        subprocess.run(["wineserver", "--wait"])
