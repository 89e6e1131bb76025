"""The tables of a run: printed as they come, and kept in `results.json`, section by section."""

import json
import platform
import sys
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from cpuinfo import get_cpu_info

from bench.timing import peak_flops
from krigo import _core

FILE = Path(__file__).with_name("results.json")
PEERS = {"sklearn": "scikit-learn"} | {
    name: name for name in ("scipy", "gpflash", "gpboost", "gpytorch")
}


def machine():
    return {
        "processor": get_cpu_info()["brand_raw"],
        "instruction set": _core.isa,
        "threads": _core.thread_count(),
        "peak GFLOP/s": round(peak_flops() / 1e9),
        "Python": platform.python_version(),
        **{name: version(name) for module, name in PEERS.items() if module in sys.modules},
    }


def printed(rows):
    """Each row is a dict. A change of columns starts a new Markdown table."""
    columns = None
    for row in rows:
        if [*row] != columns:
            columns = [*row]
            print("\n| " + " | ".join(columns) + " |\n|---|" + "--:|" * (len(columns) - 1))
        print("| " + " | ".join(map(str, row.values())) + " |", flush=True)
        yield row


def read():
    return json.loads(FILE.read_text()) if FILE.exists() else {}


def keep(section, rows):
    """A section is a list: the machine, and then its rows, one a line and to three digits."""
    text = json.dumps([machine(), *rows], default=asdict)
    results = read() | {section: json.loads(text, parse_float=lambda x: float(f"{float(x):.3g}"))}
    blocks = (
        f'"{name}": [\n' + ",\n".join(json.dumps(row, ensure_ascii=False) for row in lines) + "\n]"
        for name, lines in results.items()
    )
    FILE.write_text("{\n" + ",\n".join(blocks) + "\n}\n")
