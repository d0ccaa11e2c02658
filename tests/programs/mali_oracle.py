"""Evaluates Arm's specification on random counts, with Python's own arithmetic.

For each layout it writes the counts under each tool's names, as LAYOUT.SPELLING.csv, and prints every counter's value.
"""

import csv
import json
import random
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

CONSTANTS = {
    "MALI_CONFIG_SHADER_CORE_COUNT": 7,
    "MALI_CONFIG_L2_CACHE_COUNT": 3,
    "MALI_CONFIG_EXT_BUS_BYTE_SIZE": 32,
    "MALI_CONFIG_TIME_SPAN": 0.002,
}
folder = Path(sys.argv[1])
entries = [entry for file in sorted(folder.glob("counterinfo/*.xml")) for entry in ElementTree.parse(file).getroot()]


def evaluate(name, own, values):
    if name not in values:
        equation = " ".join(own[name].findtext("Equation").split())
        inputs = {other: evaluate(other, own, values) for other in re.findall(r"M[Aa]\w+", equation)}
        values[name] = eval(equation, {}, inputs)
    return values[name]


def spellings(entry, key, hardware_names):
    sources = [node.text for node in entry if node.tag in ("SourceName", "SourceAlias")]
    hardware = next(name for name in sources if name in hardware_names)
    return {
        "hardware": hardware,
        "gator": f"ARM_{key.replace(' ', '-')}_{hardware}",
        "specification": entry.findtext("MachineName"),
        "perfetto": entry.findtext("HumanName"),
        "streamline": f"Mali {entry.findtext('GroupName')}:{entry.findtext('GroupHumanName')}",
    }


results = {}
for file in sorted(folder.glob("hardwarelayout/*.xml")):
    layout = ElementTree.parse(file).getroot()
    key = layout.get("gpu")
    own = {e.findtext("MachineName"): e for e in entries if key in [gpu.text for gpu in e.find("SupportedGPUs")]}
    raw = [name for name, entry in own.items() if entry.find("Equation") is None]
    generator = random.Random(key)
    rows = [[generator.randrange(1, 1 << generator.randrange(16, 34)) for _ in raw] for _ in range(2)]
    names = [spellings(own[name], key, {counter.get("name") for counter in layout.iter("Counter")}) for name in raw]
    for spelling in names[0]:
        with Path(f"{key}.{spelling}.csv").open("w") as table:
            header = ["start_ms", "end_ms", *(name[spelling] for name in names)]
            csv.writer(table).writerows([header, [0, 1, *rows[0]], [1, 2, *rows[1]]])
    values = CONSTANTS | {name: a + b for name, a, b in zip(raw, *rows, strict=True)}
    derived = {name: evaluate(name, own, values) for name in own if name not in raw}
    results[key] = {"raw": {name: values[name] for name in raw}, "derived": derived}
print(json.dumps(results))
