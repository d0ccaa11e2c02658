"""Builds the command and the native module with one call of Cargo, and puts both in the wheel.

The command is the same program that `cargo install` gives, and no script of Python's. An interpreter ignores signals
and sets variables as it starts, and a recorded program would inherit those.
"""

import json
import os
import platform
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.config import BuilderConfig
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CARGO_BUILD = "cargo build --release --locked -p kernscope -p kernscope-python"
LIBRARY_ENDINGS = (".so", ".dylib", ".dll")
OLDEST_MACOS = "11.0"


class CargoHook(BuildHookInterface[BuilderConfig]):
    """The variable KERNSCOPE_CARGO_BUILD replaces the call, to build with other features, a profile or a linker."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        artifacts = build(os.environ.get("KERNSCOPE_CARGO_BUILD", CARGO_BUILD), self.root)
        command = Path(artifacts["kernscope", "bin"]["executable"])
        libraries = artifacts["kernscope_python", "cdylib"]["filenames"]
        library = next(name for name in libraries if name.endswith(LIBRARY_ENDINGS))
        module = "_native.pyd" if sys.platform == "win32" else "_native.abi3.so"

        build_data["pure_python"] = False
        build_data["tag"] = f"cp310-abi3-{platform_tag()}"
        build_data["shared_scripts"] = {str(command): command.name}
        build_data["force_include"] = {library: f"kernscope/{module}"}


def build(call: str, folder: str) -> dict[tuple[str, str], Any]:
    """Cargo's account of each file that it made, by the name and the kind of its target."""
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        sys.exit("kernscope needs a Python with the GIL, as a free-threaded one cannot load a module of the stable ABI")
    words = [*shlex.split(call), "--message-format=json-render-diagnostics"]
    environment = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS} if sys.platform == "darwin" else None
    try:
        printed = subprocess.run(words, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True).stdout
    except FileNotFoundError:
        sys.exit(f"cannot run {words[0]}: building kernscope needs Rust, from https://rustup.rs. A wheel needs none")
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
    messages = [json.loads(line) for line in printed.splitlines()]
    made = [one for one in messages if one["reason"] == "compiler-artifact" and not one["profile"]["test"]]
    return {(one["target"]["name"], one["target"]["kind"][0]): one for one in made}


def platform_tag() -> str:
    # A universal Python names both of Apple's processors, and Cargo builds for one.
    name = f"macosx-{OLDEST_MACOS}-{platform.machine()}" if sys.platform == "darwin" else sysconfig.get_platform()
    return name.replace("-", "_").replace(".", "_")
