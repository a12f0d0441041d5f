"""The items of a HEIF container (ISO/IEC 23008-12): pictures, their tiles and their metadata.

FFmpeg knows which tiles make up a picture, but PyAV does not pass that on.
"""

import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(eq=False)
class Item:
    kind: bytes = b""
    extents: list[memoryview] = field(default_factory=list)
    properties: list[tuple[bytes, bytes]] = field(default_factory=list)  # each one's kind and body, in order
    parts: list["Item"] = field(default_factory=list)  # the pictures that it is made from
    users: list[tuple[bytes, "Item"]] = field(default_factory=list)  # the items that refer to it, and how

    @property
    def data(self) -> bytes:
        return b"".join(self.extents)


class Fields(io.BytesIO):
    """Reads a box's body."""

    def number(self, size: int) -> int:
        if len(digits := self.read(size)) < size:
            raise EOFError("it is cut short")
        return int.from_bytes(digits, "big")

    def version(self) -> int:
        """The first field of a "full" box. Its flags are passed over."""
        return self.number(4) >> 24

    def boxes(self) -> Iterator[tuple[bytes, bytes]]:
        """The kind and body of each box from here on."""
        while len(header := self.read(8)) == 8:
            size = int.from_bytes(header[:4], "big")
            yield header[4:], self.read(self.number(8) - 16 if size == 1 else size - 8)


def primary_item(data: bytes) -> Item:
    """The picture to show, linked to all that belongs to it."""
    meta = next((body for kind, body in Fields(data).boxes() if kind == b"meta"), b"")
    boxes = dict(Fields(meta[4:]).boxes())
    if not boxes.keys() >= {b"iinf", b"iloc", b"iprp", b"pitm"}:
        raise ValueError("it does not list its pictures")
    items: dict[int, Item] = defaultdict(Item)
    _read_kinds(Fields(boxes[b"iinf"]), items)
    _read_places(Fields(boxes[b"iloc"]), items, [memoryview(data), memoryview(boxes.get(b"idat", b""))])
    _read_properties(Fields(boxes[b"iprp"]), items)
    _read_references(Fields(boxes.get(b"iref", bytes(4))), items)
    return items[int.from_bytes(boxes[b"pitm"][4:], "big")]


def _read_kinds(box: Fields, items: dict[int, Item]) -> None:
    box.number(4 if box.version() else 2)
    for entry in (Fields(body) for _, body in box.boxes()):
        item = items[entry.number(4 if entry.version() > 2 else 2)]
        item.kind = entry.read(6)[2:]


def _read_places(box: Fields, items: dict[int, Item], stores: list[memoryview]) -> None:
    version = box.version()
    (offset_size, length_size), (base_size, index_size) = divmod(box.number(1), 16), divmod(box.number(1), 16)
    id_size = 4 if version > 1 else 2
    for _ in range(box.number(id_size)):
        item, store = items[box.number(id_size)], stores[box.number(2) & 15 if version else 0]
        box.number(2)  # which file
        base, item.extents = box.number(base_size), []
        for _ in range(box.number(2)):
            box.number(index_size if version else 0)
            start, length = base + box.number(offset_size), box.number(length_size)
            item.extents.append(store[start : start + length if length else None])
            if start + length > len(store):
                raise EOFError("it is cut short")
        if sum(map(len, item.extents)) > len(store):
            raise ValueError("an item is larger than the file")


def _read_properties(box: Fields, items: dict[int, Item]) -> None:
    (_, container), *associations = box.boxes()
    properties = [(b"", b""), *Fields(container).boxes()]  # they count from 1
    for table in (Fields(body) for kind, body in associations if kind == b"ipma"):
        version, flags = table.number(1), table.number(3)
        size, mask = (2, 0x7FFF) if flags & 1 else (1, 0x7F)
        for _ in range(table.number(4)):
            item = items[table.number(4 if version else 2)]
            item.properties += [properties[table.number(size) & mask] for _ in range(table.number(1))]


def _read_references(box: Fields, items: dict[int, Item]) -> None:
    id_size = 4 if box.version() else 2
    for kind, body in box.boxes():
        reference = Fields(body)
        item = items[reference.number(id_size)]
        for other in [items[reference.number(id_size)] for _ in range(reference.number(2))]:
            other.users.append((kind, item))
            if kind == b"dimg":
                item.parts.append(other)
