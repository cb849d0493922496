"""The vertices and polygons of a PLY file, in ASCII or binary."""

from typing import NamedTuple

import numpy as np

_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
    **{"int8": "i1", "uint8": "u1", "int16": "i2", "uint16": "u2", "int32": "i4", "uint32": "u4"},
    **{"float": "f4", "double": "f8", "float32": "f4", "float64": "f8"},
}


class _Property(NamedTuple):
    name: str
    kind: str
    count_kind: str | None = None  # only a list has one


def read_ply(content: bytes) -> tuple[np.ndarray, list[np.ndarray]]:
    """The polygons come in blocks of [polygons, corners]."""
    header, ended, rest = content.partition(b"end_header")
    if not ended:
        raise ValueError("it has no whole PLY header")
    encoding, elements = _declared([line.split() for line in header.decode("latin-1").splitlines()])
    body, offset, blocks = rest if encoding == "ascii" else rest.partition(b"\n")[2], 0, {}
    if encoding == "ascii":  # as doubles, it can be read like a binary file
        body = np.array(body.split(), dtype=float).tobytes()
    for name, (count, properties) in elements.items():
        blocks[name] = _rows(body, offset, count, properties)
        offset += sum(block.nbytes for block in blocks[name])
    if len(body) - offset > len(b"\r\n"):
        raise ValueError("it holds more than its header declares")
    vertices = [np.column_stack([block[axis] for axis in "xyz"]) for block in blocks.get("vertex", [])]
    polygons = [
        block["vertex_index" if "vertex_index" in (block.dtype.names or ()) else "vertex_indices"]
        for block in blocks.get("face", [])
    ]
    return np.concatenate([np.empty((0, 3)), *vertices]), polygons


def _declared(lines: list[list[str]]) -> tuple[str, dict[str, tuple[int, list[_Property]]]]:
    encoding, elements, properties = "ascii", dict[str, tuple[int, list[_Property]]](), list[_Property]()

    def kind(name: str) -> str:
        return "f8" if encoding == "ascii" else _ORDERS[encoding] + _TYPES[name]

    for words in lines:
        match words:
            case ["format", stated, *_]:
                encoding = stated
            case ["element", name, count]:
                elements[name] = int(count), (properties := [])
            case ["property", "list", count_kind, item_kind, name]:
                properties.append(_Property(name, kind(item_kind), kind(count_kind)))
            case ["property", item_kind, name]:
                properties.append(_Property(name, kind(item_kind)))
    return encoding, elements


def _rows(body: bytes, offset: int, count: int, properties: list[_Property]) -> list[np.ndarray]:
    """Runs of rows whose lists have the same lengths. As a rule there is only one."""
    blocks, most = [], count
    while count > 0 and properties:
        layout = _layout(body, offset, properties)
        rows = _read(body, offset, layout, max(min(count, most, (len(body) - offset) // layout.itemsize), 1))
        for name in (f"{each.name} count" for each in properties if each.count_kind):
            rows = rows[: (rows[name] != rows[name][0]).argmax() or None]
        blocks.append(rows)
        offset, count, most = offset + rows.nbytes, count - len(rows), 2 * len(rows)
    return blocks


def _layout(body: bytes, offset: int, properties: list[_Property]) -> np.dtype:
    """Of the row that starts here."""
    fields: list[tuple] = []
    for name, kind, count_kind in properties:
        if count_kind:
            length = int(_read(body, offset + np.dtype(fields).itemsize, np.dtype(count_kind), 1)[0])
            fields += [(f"{name} count", count_kind), (name, kind, (length,))]
        else:
            fields.append((name, kind))
    return np.dtype(fields)


def _read(body: bytes, offset: int, layout: np.dtype, count: int) -> np.ndarray:
    if offset + count * layout.itemsize > len(body):
        raise EOFError
    return np.frombuffer(body, layout, count, offset)
