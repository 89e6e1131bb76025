"""Loads damaged copies of the fixtures. Each must work or raise ValueError, within caps."""

import json
import os
import random
import resource
import signal
import warnings
import zipfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np

import krigo

ODD_VALUES = [
    None,
    -1,
    0,
    1,
    2**40,
    -(2**63),
    1e308,
    float("nan"),
    "",
    "x",
    [],
    [[]],
    {},
    {"tuple": []},
    True,
]


def cap_memory(extra):
    if "ASAN_OPTIONS" not in os.environ:  # the sanitiser reserves terabytes of addresses
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + extra, -1))


def places(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def damage(source, target, rng):
    """Change raw bytes, or change the content and keep the checksums valid."""
    if rng.random() < 0.2:
        raw = bytearray(source.read_bytes())
        raw[rng.randrange(len(raw))] = rng.randrange(256)
        target.write_bytes(raw[: rng.choice([len(raw), rng.randrange(len(raw))])])
        return
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if rng.random() < 0.2:
        name = rng.choice([name for name in members if name != "krigo.json"])
        members[name] = rng.randbytes(len(members[name]))
    else:
        document = json.loads(members["krigo.json"])
        spots = [*places(document)]
        (node, key), (donor, at) = rng.choice(spots), rng.choice(spots)
        node[key] = json.loads(json.dumps(rng.choice([donor[at], rng.choice(ODD_VALUES)])))
        members["krigo.json"] = json.dumps(document)
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def queries(model):
    """Five rows, with the kind of value that the model takes in each column."""
    rows, columns = np.zeros((5, model.n_features_in_)), getattr(model, "_columns", None)
    if columns is None or columns.is_plain:
        return rows
    rows = rows.astype(object)
    for j, clock in columns.clocks.items():
        rows[:, j] = date(2020, 1, 1) if clock.kind == "dates" else timedelta(1)
    for j in columns.levels:
        rows[:, j] = "a" if columns.levels[j].kind == "text" else 0
    return rows


def main(folder, rounds=2500):
    warnings.simplefilter("ignore")
    sources = sorted((Path(__file__).parent / "fixtures").glob("*.krigo"))
    rng, target, refused = random.Random(0), Path(folder, "damaged"), 0
    cap_memory(2**30)
    for _ in range(rounds):
        damage(rng.choice(sources), target, rng)
        signal.alarm(10)
        try:
            model = krigo.load(target)
        except ValueError:
            refused += 1
            continue
        assert len(model.predict(queries(model))) == 5
    print(f"refused {refused} of {rounds}")
