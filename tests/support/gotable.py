"""Builds a tiny ELF file with Go's table of functions, in the layout of a given release.

main.outer has 0x40 bytes on line 10, of which the middle 0x20 are main.inner's line 3, inlined
from line 11. main.last follows, with 0x20 bytes on line 20.
"""
import struct

TEXT = 0x401000
TABLE, MODULE, TREES = 0x402000, 0x403000, 0x404000
MAGICS = {16: 0xfffffffa, 18: 0xfffffff0, 20: 0xfffffff1}
NAMES = b"\0main.outer\0main.inner\0main.last\0"
FILES = b"a.go\0b.go\0"


def steps(*runs):
    """Runs are (value, bytes of code), all small enough for one byte."""
    encoded, last = b"", -1
    for value, size in runs:
        change, last = value - last, value
        encoded += bytes([change * 2 if change >= 0 else -change * 2 - 1, size])
    return encoded + b"\0"


def table(release):
    values, records = b"\0", []

    def place(*runs):
        nonlocal values
        at, values = len(values), values + steps(*runs)
        return at

    word, base = ("Q", TEXT) if release == 16 else ("I", 0)
    for name, start, size, lines, files, calls in [
            (b"main.outer", 0, 0x40, [(10, 16), (3, 32), (11, 16)], [(0, 16), (1, 32), (0, 16)],
             [(0, 0)]),
            (b"main.last", 0x40, 0x20, [(20, 32)], [(0, 32)], None)]:
        record = struct.pack(f"<{word}3I", base + start, NAMES.index(name), 0, 0)
        record += struct.pack("<5I", place((8, size)), place(*files), place(*lines), 3, 0)
        record += struct.pack("<I", lines[0][0]) * (release == 20) + bytes([0, 0, 0, 4])
        inlined = place((-1, 16), (0, 32), (-1, 16)) if calls else 0
        records.append(record + struct.pack("<7I", 0, 0, inlined, 0, 0, 0, 0))
    first = 5 * struct.calcsize(word)
    index = struct.pack(f"<5{word}", base, first, base + 0x40, first + len(records[0]), base + 0x60)
    parts = [NAMES, struct.pack("<2I", 0, 5), FILES, values, index + b"".join(records)]
    counts = [2, 2] + [TEXT] * (release > 16)
    offsets = [8 + 8 * (len(counts) + 5) + sum(map(len, parts[:n])) for n in range(5)]
    header = struct.pack(f"<I4B{len(counts) + 5}Q", MAGICS[release], 0, 0, 1, 8, *counts, *offsets)
    return header + b"".join(parts), offsets[0]


def elf(sections):
    """Sections are (name, address, flags, content), and each is a segment too."""
    names = b"\0.shstrtab\0" + b"".join(section[0].encode() + b"\0" for section in sections)
    at = 64 + 56 * len(sections)
    segments, headers, body = b"", bytes(64) + struct.pack(
        "<2I4Q2I2Q", 1, 3, 0, 0, at, len(names), 0, 0, 1, 0), names
    for name, address, flags, content in sections:
        offset, size = at + len(body), len(content)
        segments += struct.pack("<2I6Q", 1, 4 | flags >> 2, offset, address, address, size, size, 1)
        headers += struct.pack("<2I4Q2I2Q", names.index(name.encode() + b"\0"), 1, flags, address,
                               offset, size, 0, 0, 1, 0)
        body += content
    body += bytes(-len(body) % 8)
    return b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack(
        "<2HI3QI6H", 2, 62, 1, TEXT, 64, at + len(body), 0, 64, 56, len(sections), 64,
        2 + len(sections), 1) + segments + body + headers


def program(release):
    content, names_at = table(release)
    module = [0] * 41
    module[0], module[1], module[22] = TABLE, TABLE + names_at, TEXT
    module[38 if release == 18 else 40] = TREES
    inner, call = NAMES.index(b"main.inner"), 0x30
    tree = (struct.pack("<5I", 0, 0, 0, inner, call) if release == 18
            else struct.pack("<4I", 0, inner, call, 2))
    return elf([(".text", TEXT, 6, bytes(0x60)), (".gopclntab", TABLE, 2, content),
                (".noptrdata", MODULE, 2, struct.pack("<41Q", *module)),
                (".rodata", TREES, 2, tree)])
