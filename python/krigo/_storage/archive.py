"""The container of a saved model: an uncompressed zip of one JSON document and raw arrays.

Nothing in a file names code to run. Kernels are rebuilt from a fixed list of classes.
"""

import json
import os
import shutil
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from krigo import kernels
from krigo._base.memory import require_memory
from krigo.kernels._read_as import ReadAs
from krigo.kernels._structure import Structure
from krigo.kernels._translate import RULES

VERSION = 2
MAX_DEPTH = 100
MAX_KERNELS = 10_000  # within one kernel

_DOCUMENT = "krigo.json"
_DTYPES = ("<f8", "<i8")
_GENERATORS = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}
_KERNELS = {kind.__name__: kind for kind in (*RULES, ReadAs, kernels.PairwiseKernel)}


class NewerFormatError(ValueError):
    pass


def require_regular(path: Path) -> None:
    """A rename would replace a pipe or a device, and reading one could wait for ever."""
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is not a regular file, but a folder, a pipe or a device.")


def write(path: Path, content: Any) -> None:
    """Write beside `path` and rename, so that a failure leaves any earlier file whole."""
    arrays: list[Any] = []
    document = json.dumps({"version": VERSION, "content": _encode(content, arrays, None, 0)})
    require_regular(path)
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"The folder {path.parent} does not exist.")
    draft = path.with_name(f".krigo-{uuid4().hex}")
    try:
        with draft.open("xb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(_DOCUMENT, document)
                for number, array in enumerate(arrays):
                    archive.writestr(f"arrays/{number}", array.tobytes())
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _check_limits(depth: int, kernels_seen: int = 0) -> None:
    if depth > MAX_DEPTH or kernels_seen > MAX_KERNELS:
        raise ValueError(f"The limits are {MAX_DEPTH} levels of nesting and {MAX_KERNELS} kernels.")


def _encode(value: Any, arrays: list[Any], kernels_seen: count[int] | None, depth: int) -> Any:
    """JSON's own values stand for themselves; anything else becomes a {tag: payload} object."""

    def encode(item: Any) -> Any:
        return _encode(item, arrays, kernels_seen, depth + 1)

    _check_limits(depth)
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [*map(encode, value)]
    if isinstance(value, tuple | range):
        return {"tuple": [*map(encode, value)]}
    if isinstance(value, Mapping):
        return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
        dtype = _DTYPES[value.dtype.kind != "f"]
        arrays.append(value.astype(dtype, copy=False))
        return {"array": [len(arrays) - 1, dtype, value.shape]}
    if np.ndim(value) == 1 and np.asarray(value).dtype.kind in "OUiub":  # names of columns
        return encode(np.asarray(value).tolist())
    if isinstance(value, np.random.RandomState):
        return {"random_state": encode(_generator_state(value))}
    if isinstance(value, Structure):
        return {"structure": encode(asdict(value))}
    if type(value) in _KERNELS.values():
        kernels_seen = kernels_seen or count(1)
        _check_limits(depth, next(kernels_seen))
        parameters = {name: encode(item) for name, item in value.get_params(deep=False).items()}
        return {"kernel": [type(value).__name__, parameters]}
    raise TypeError(
        f"A {type(value).__name__} cannot be saved, since the file holds numbers and no code. "
        "Use pickle for models with custom kernels, optimisers or non-numeric inputs."
    )


def read(archive: zipfile.ZipFile, size: int) -> tuple[int, Any]:
    """The version and content of an archive of `size` bytes, the most that it may declare."""
    members = archive.infolist()
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise ValueError("It has compressed members.")
    if sum(member.file_size for member in members) > size:
        raise ValueError("It declares more data than it holds.")
    # Parsed JSON can take thirty times the room of its text.
    require_memory(
        4 * archive.getinfo(_DOCUMENT).file_size, "Reading this model", "Save fewer targets."
    )
    document = json.loads(archive.read(_DOCUMENT))
    if document["version"] > VERSION:
        raise NewerFormatError(
            f"The file has format version {document['version']}, but this krigo reads only up to "
            f"{VERSION}. Upgrade krigo."
        )
    unread = {member.filename for member in members}

    def decode(value: Any, depth: int, kernels_seen: count[int] | None = None) -> Any:
        _check_limits(depth)
        match value:
            case [*items]:
                return [decode(item, depth + 1, kernels_seen) for item in items]
            case {"tuple": items}:
                return tuple(decode(items, depth, kernels_seen))
            case {"dict": pairs}:
                return dict(decode(pair, depth, kernels_seen) for pair in pairs)
            case {"array": [number, dtype, shape]} if dtype in _DTYPES:
                unread.remove(f"arrays/{number}")  # each once, or a small file could fill memory
                return np.frombuffer(archive.read(f"arrays/{number}"), dtype).reshape(shape).copy()
            case {"random_state": state}:
                return _random_state(decode(state, depth + 1))
            case {"structure": fields}:
                return Structure(**decode(fields, depth + 1))
            case {"kernel": [name, parameters]}:
                kernels_seen = kernels_seen or count(1)
                _check_limits(depth, next(kernels_seen))
                return _kernel(
                    name, {k: decode(v, depth + 1, kernels_seen) for k, v in parameters.items()}
                )
            case dict():
                raise ValueError("It holds a value of an unknown type.")
        return value

    return document["version"], decode(document["content"], 0)


def _kernel(name: str, parameters: dict[str, Any]) -> kernels.Kernel:
    operands = (parameters[key] for key in ("k1", "k2", "kernel") if key in parameters)
    if not all(isinstance(operand, kernels.Kernel) for operand in operands):
        raise ValueError(f"It holds a {name} of something that is no kernel.")
    return _KERNELS[name](**parameters)


def _generator_state(rng: np.random.RandomState) -> dict[str, Any]:
    """With lists for its arrays, whose words of 64 bits need not fit a signed integer."""
    state: dict[str, Any] = json.loads(
        json.dumps(rng.get_state(legacy=False), default=np.ndarray.tolist)
    )
    if state["bit_generator"] not in _GENERATORS:
        raise TypeError(f"A random_state of {state['bit_generator']} cannot be saved. Use a seed.")
    return state


def _random_state(state: Any) -> np.random.RandomState:
    """From NumPy's dict, or from the tuple that version 1 has for the Mersenne twister."""
    if isinstance(state, tuple):
        name, position, words = "MT19937", state[2], 624
    elif (name := state["bit_generator"]) == "MT19937":
        position, words = state["state"]["pos"], 624
    else:
        position, words = state.get("buffer_pos", 0), 4
    if not 0 <= position <= words:  # NumPy would read from there unchecked
        raise ValueError("It holds an invalid random state.")
    rng = np.random.RandomState(_GENERATORS[name]())
    rng.set_state(state)
    return rng
