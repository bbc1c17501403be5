"""Crafts the parts that prec appends to a sample, as docs/recording.md describes them."""
import struct

from .perfdata import PerfData
from .perfevent import USUAL, Event, Field

CODE, LOOP, LOOP_SIZE, STACK = 0x400000, 0x400200, 0x100, 0x7ffc00000000
BASE_STACK_AND_INSTRUCTION_POINTERS = 0b111 << 6


def part(tag, content):
    content += bytes(-len(content) % 8)
    return tag + struct.pack("<I", len(content)) + content


def sparse_stack(length, words):
    """`words` has the kept words by their places."""
    places = sorted(words)
    gaps = [place - before for before, place in zip([0, *places], places)]
    return part(b"STK1", struct.pack(f"<II{len(words)}Q{len(words)}H", length, len(words),
                                     *map(words.get, places), *gaps))


def python_frames(*calls):
    """Each call of the loop is a list of (name, file, line), leaf first."""
    entries = b""
    for call in calls:
        for name, file, line in call:
            text = f"{line} 1 {len(name)} {name}{file}".encode()
            entries += struct.pack("<H", len(text)) + text
        entries += struct.pack("<HQ", 0, 0)
    return part(b"PYF1", struct.pack("<II4Q", 1, len(entries), LOOP, 0, LOOP_SIZE, 0) + entries)


def recording(has_copy=False):
    fields = USUAL | (Field.REGS_USER | Field.STACK_USER if has_copy else 0)
    data = PerfData(Event(fields=fields, user_regs=BASE_STACK_AND_INSTRUCTION_POINTERS * has_copy))
    data.comm(7, "app")
    data.mmap(7, CODE, 0x1000, "/srv/demo/demo", 0x1000)
    return data


def add_sample(data, chain, *parts):
    record = data.sample(7, chain, regs=[STACK + 16, STACK, chain[0]])
    data.records.pop()
    kind, misc, _ = struct.unpack_from("<IHH", record)
    data.record(kind, record[8:] + b"".join(parts), misc)
