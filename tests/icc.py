"""Small ICC profiles, built from their published numbers."""

import struct

_D50 = (0.9642, 1.0, 0.8249)


def _xyz(values):
    return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(value * 65536) for value in values))


def _gamma(value):
    return b"curv\0\0\0\0" + struct.pack(">IH2x", 1, round(value * 256))


def _profile(kind, space, connection, tags):
    tags = {b"wtpt": _xyz(_D50), **tags}
    start, table, data = 132 + 12 * len(tags), b"", b""
    for name, body in tags.items():
        table += name + struct.pack(">II", start + len(data), len(body))
        data += body
    header = struct.pack(">I4xI", start + len(data), 0x02100000) + kind + space + connection + bytes(12) + b"acsp"
    header = (header.ljust(68, b"\0") + _xyz(_D50)[8:]).ljust(128, b"\0")
    return header + struct.pack(">I", len(tags)) + table + data


def _ink_table():
    """Any ink makes neutral grey: lightness 100 with none, 50 with full black."""
    smoothstep = bytes(range(256))
    corners = b"".join(bytes([128 if corner & 1 else 255, 128, 128]) for corner in range(16))
    matrix = struct.pack(">9i", *(65536 * (entry % 4 == 0) for entry in range(9)))
    return b"mft1\0\0\0\0" + bytes([4, 3, 2, 0]) + matrix + smoothstep * 4 + corners + smoothstep * 3


ADOBE_RGB = _profile(
    b"mntr",
    b"RGB ",
    b"XYZ ",
    {
        b"rXYZ": _xyz((0.60974, 0.31111, 0.01947)),
        b"gXYZ": _xyz((0.20528, 0.62567, 0.06087)),
        b"bXYZ": _xyz((0.14919, 0.06322, 0.74457)),
        **dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), _gamma(2.2)),
    },
)
LINEAR_GREY = _profile(b"mntr", b"GRAY", b"XYZ ", {b"kTRC": _gamma(1)})
GREY_INKS = _profile(b"scnr", b"CMYK", b"Lab ", {b"A2B0": _ink_table()})
