"""Point cloud files: PLY, PCD and XYZ."""

import io
import re
import warnings
from pathlib import Path

import numpy as np

from muslin.drape.mesh import MAX_FILE_BYTES
from muslin.errors import MuslinError
from muslin.files import write_bytes
from muslin.tables import decode_text

_PCD_KINDS = {"F": "f", "I": "i", "U": "u"}
_NUMBER = r"([-+]?(?=[.,]?\d)\d*+(?:[{}]\d++|\.)?+(?:[eE][-+]?\d+)?)"
# A comma is either the decimal sign or the separator.
_XYZ_ROW = re.compile(
    r"^[ \t]*(?:{0}[ \t;]+{0}[ \t;]+{0}|{1}, *{1}, *{1})".format(_NUMBER.format(".,"), _NUMBER.format(".")),
    re.MULTILINE,
)


def read_cloud(path: Path) -> np.ndarray:
    """The points that hold a reading, in the file's own unit and frame."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise MuslinError(
            f"the file is over the limit of {MAX_FILE_BYTES // 10**6} MB. Crop or thin the cloud."
        )
    content = path.read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):
            decode = {".ply": _ply, ".pcd": _pcd, ".xyz": _xyz}[path.suffix.lower()]
            points = np.asarray(decode(content), np.float32).reshape(-1, 3)
    except MuslinError:
        raise
    except Exception:  # trimesh's and NumPy's parsers raise whatever their input leads them to.
        raise MuslinError("the point cloud is cut off or damaged. Export it again.") from None
    return points[(np.abs(points) < 1e9).all(axis=1) & points.any(axis=1)]


def write_cloud(path: Path, points: np.ndarray) -> None:
    """Binary PCD, which commands that look for meshes pass over."""
    header = (
        f"VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {len(points)}\nHEIGHT 1\n"
        f"VIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(points)}\nDATA binary\n"
    )
    write_bytes(path, header.encode() + points.astype("<f4").tobytes())


def _ply(content: bytes) -> np.ndarray:
    from trimesh.exchange.ply import load_ply

    loaded = load_ply(io.BytesIO(content), fix_texture=False, skip_materials=True)
    points = loaded.get("vertices", np.empty((0, 3)))
    if len(points) != loaded["metadata"]["_ply_raw"]["vertex"]["length"]:
        raise ValueError
    return points


def _xyz(content: bytes) -> np.ndarray:
    """The lines that start with x, y and z. Headings and counts do not."""
    rows = _XYZ_ROW.findall(decode_text(content))
    return np.array(" ".join(map(" ".join, rows)).replace(",", ".").split(), float)


def _pcd(content: bytes) -> np.ndarray:
    """The Point Cloud Library's format, as text, binary or compressed."""
    end = re.search(rb"^DATA +(\w+) *\r?\n", content, re.MULTILINE)
    if end is None:
        raise ValueError
    header = {
        words[0]: words[1:] for words in map(str.split, content[: end.start()].decode().splitlines()) if words
    }
    body, count = content[end.end() :], int(header["WIDTH"][0]) * int(header["HEIGHT"][0])
    wanted = [header["FIELDS"].index(axis) for axis in "xyz"]
    repeats = [int(repeat) for repeat in header.get("COUNT", ["1"] * len(header["FIELDS"]))]
    kinds = [
        np.dtype(f"<{_PCD_KINDS[k]}{int(size)}")
        for k, size in zip(header["TYPE"], header["SIZE"], strict=True)
    ]
    starts = np.cumsum(
        [0, *(kind.itemsize * repeat for kind, repeat in zip(kinds, repeats, strict=True))]
    ).tolist()
    if not 0 <= count * starts[-1] <= MAX_FILE_BYTES or min(repeats) < 1:
        raise ValueError
    if count == 0:
        return np.empty((0, 3))
    if end[1] == b"ascii":
        return np.loadtxt(io.BytesIO(body), usecols=[sum(repeats[:i]) for i in wanted]).reshape(count, 3)
    if end[1] == b"binary":
        return np.column_stack([np.ndarray(count, kinds[i], body, starts[i], starts[-1:]) for i in wanted])
    packed_bytes = int.from_bytes(body[:4], "little")
    by_field = _unpack_lzf(body[8 : 8 + packed_bytes], count * starts[max(wanted) + 1])
    return np.column_stack([np.frombuffer(by_field, kinds[i], count, starts[i] * count) for i in wanted])


def _unpack_lzf(packed: bytes, enough: int) -> bytearray:
    """Each run is either literal bytes, or a length and a distance back to copy from."""
    out, at = bytearray(), 0
    while len(out) < enough:
        run, low = divmod(packed[at], 32)
        if run == 0:
            out += packed[at + 1 : at + low + 2]
            at += low + 2
            continue
        if run == 7:
            at += 1
            run += packed[at]
        back = low * 256 + packed[at + 1] + 1
        at += 2
        if back > len(out):
            raise ValueError
        start = len(out) - back
        out += (out[start : start + run + 2] * ((run + 1) // back + 1))[: run + 2]
    return out
