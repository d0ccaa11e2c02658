"""`python -m kernscope` becomes the command that was installed with this package, which need not be on the path."""

import os
import signal
import subprocess
import sys
from importlib import metadata
from pathlib import Path


def command() -> Path:
    name = "kernscope.exe" if sys.platform == "win32" else "kernscope"
    listed = [Path(file.locate()) for file in metadata.files("kernscope") or [] if file.name == name]
    # `pip install --target` lists a place that it then moves the command from.
    for path in [*listed, Path(__file__).parent.parent / "bin" / name]:
        if path.is_file():
            return path.resolve()
    sys.exit("error: the kernscope command is missing from this environment: install the package again")


def first_environment() -> dict[bytes, bytes]:
    """The variables from before Python started, which in the C locale sets LC_CTYPE."""
    try:
        entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    except OSError:
        return {os.fsencode(name): os.fsencode(value) for name, value in os.environ.items()}
    pairs = (entry.partition(b"=") for entry in entries)
    return {name: value for name, equals, value in pairs if name and equals}


def main() -> None:
    path = command()
    if sys.platform == "win32":
        # There a process cannot become another. The command gets Ctrl-C from the console.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.exit(subprocess.call([path, *sys.argv[1:]]))
    else:
        # Python ignores these two as it starts, and a recorded program would inherit that.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execve(path, [str(path), *sys.argv[1:]], first_environment())


if __name__ == "__main__":
    main()
