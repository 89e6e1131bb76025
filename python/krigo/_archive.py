"""The container of a saved model: an uncompressed zip of one JSON document and raw arrays.

Nothing in a file names code to run. Kernels are rebuilt from a fixed list of classes.
"""

import json
import os
import shutil
import zipfile
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from krigo import kernels
from krigo._translate import NATIVE_TYPES

VERSION = 1
MAX_DOCUMENT_BYTES = 16 * 2**20
MAX_DEPTH = 100
MAX_KERNELS = 10_000

_DOCUMENT = "krigo.json"
_DTYPES = ("<f8", "<i8")
_KERNELS = {kind.__name__: kind for kind in (*NATIVE_TYPES, kernels.PairwiseKernel)}


class NewerFormatError(ValueError):
    pass


def write(path: Path, content: Any) -> None:
    """Write beside `path` and rename, so that a failure leaves any earlier file whole."""
    arrays: list[Any] = []
    document = json.dumps({"version": VERSION, "content": _encode(content, arrays, count(1), 0)})
    if len(document) > MAX_DOCUMENT_BYTES:
        raise ValueError("The model's description is too large to save.")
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


def _encode(value: Any, arrays: list[Any], kernels_seen: "count[int]", depth: int) -> Any:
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
    if isinstance(value, np.random.RandomState):
        return {"random_state": encode(value.get_state())}
    if type(value) in _KERNELS.values():
        _check_limits(depth, next(kernels_seen))
        parameters = {name: encode(item) for name, item in value.get_params(deep=False).items()}
        return {"kernel": [type(value).__name__, parameters]}
    raise TypeError(
        f"A {type(value).__name__} cannot be saved, since the file holds numbers and no code. "
        "Use pickle for models with custom kernels, optimisers or non-numeric inputs."
    )


def read(archive: zipfile.ZipFile, size: int) -> Any:
    """Decode an archive of `size` bytes, which is the most that its members may declare."""
    members = archive.infolist()
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise ValueError("It has compressed members.")
    if sum(member.file_size for member in members) > size:
        raise ValueError("It declares more data than it holds.")
    if archive.getinfo(_DOCUMENT).file_size > MAX_DOCUMENT_BYTES:
        raise ValueError("Its description is too large.")
    document = json.loads(archive.read(_DOCUMENT))
    if document["version"] > VERSION:
        raise NewerFormatError(
            f"The file has format version {document['version']}, but this krigo reads only up to "
            f"{VERSION}. Upgrade krigo."
        )
    unread, kernels_seen = {member.filename for member in members}, count(1)

    def decode(value: Any, depth: int) -> Any:
        _check_limits(depth)
        match value:
            case [*items]:
                return [decode(item, depth + 1) for item in items]
            case {"tuple": items}:
                return tuple(decode(items, depth))
            case {"dict": pairs}:
                return dict(decode(pair, depth) for pair in pairs)
            case {"array": [number, dtype, shape]} if dtype in _DTYPES:
                unread.remove(f"arrays/{number}")  # each once, or a small file could fill memory
                return np.frombuffer(archive.read(f"arrays/{number}"), dtype).reshape(shape).copy()
            case {"random_state": state}:
                return _random_state(*decode(state, depth + 1))
            case {"kernel": [name, parameters]}:
                _check_limits(depth, next(kernels_seen))
                return _kernel(name, {k: decode(v, depth + 1) for k, v in parameters.items()})
            case dict():
                raise ValueError("It holds a value of an unknown type.")
        return value

    return decode(document["content"], 0)


def _kernel(name: str, parameters: dict[str, Any]) -> kernels.Kernel:
    operands = (parameters[key] for key in ("k1", "k2", "kernel") if key in parameters)
    if not all(isinstance(operand, kernels.Kernel) for operand in operands):
        raise ValueError(f"It holds a {name} of something that is no kernel.")
    return _KERNELS[name](**parameters)


def _random_state(
    name: str, key: Any, position: int, has_spare: int, spare: float
) -> np.random.RandomState:
    if not 0 <= position <= len(key):  # NumPy would read from there unchecked
        raise ValueError("It holds an invalid random state.")
    rng = np.random.RandomState()
    rng.set_state((name, key, position, has_spare, spare))
    return rng
