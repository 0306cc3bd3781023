"""Models as bytes: JSON and plain arrays in one zip, so that loading one never runs code."""

import io
import json
import zipfile
import zlib
from typing import Any

import numpy as np

from boilerfault.errors import InputError

FORMAT_VERSION = 2

State = dict[str, Any]


class DamagedModelError(InputError):
    """The bytes are not a model that this release can read."""


def pack(state: State) -> bytes:
    """Serialise nested dicts and lists of JSON values and numeric arrays. Equal states give equal bytes."""
    arrays: list[np.ndarray] = []

    def set_aside(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays.append(value)
        return {"$array": len(arrays) - 1}

    text = json.dumps({"format": FORMAT_VERSION, "state": state}, default=set_aside)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), text)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def unpack(payload: bytes) -> State:
    """The state that `pack` was given. The zip's checksums expose any damage."""
    try:
        with zipfile.ZipFile(io.BytesIO(payload)) as archive:

            def restore(value: dict[str, Any]) -> Any:
                if value.keys() != {"$array"}:
                    return value
                return np.load(io.BytesIO(archive.read(f"{value['$array']}.npy")), allow_pickle=False)

            content = json.loads(archive.read("model.json"), object_hook=restore)
        version, state = content["format"], content["state"]
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, OSError, RuntimeError) as error:
        raise DamagedModelError(f"The stored model is damaged ({error}).") from error
    if version > FORMAT_VERSION:
        raise InputError(f"The model has format {version}, from a newer boilerfault. Upgrade to read it.")
    return state
