"""Builds jitdumps whose content is known by construction."""
import struct

LOAD, MOVE, DEBUG_INFO, CLOSE, UNWINDING = range(5)
V8_PADDING = 0xDEADBEEF


class JitDump:
    def __init__(self, pid=7, order="<", tsc=False, padding=0):
        self.pid, self.order, self.loads = pid, order, 0
        self.content = self.pack("6IQQ", 0x4A695444, 1, 40, 62, padding, pid, 12345, tsc)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def record(self, kind, time, body):
        self.content += self.pack("IIQ", kind, 16 + len(body), time) + body

    def load(self, time, address, size, name, code=None):
        """Returns the index by which a move names it."""
        self.loads += 1
        self.record(LOAD, time,
                    self.pack("II4Q", self.pid, self.pid, address, address, size, self.loads)
                    + name.encode() + b"\0" + (code or b"\xcc" * size))
        return self.loads

    def move(self, time, index, old, new, size):
        self.record(MOVE, time, self.pack("II5Q", self.pid, self.pid, new, old, new, size, index))

    def lines(self, time, address, entries, alignment=1):
        """Entries are (address, line, file name in bytes)."""
        body = self.pack("QQ", address, len(entries)) + b"".join(
            self.pack("QII", at, line, 0) + file + b"\0" for at, line, file in entries)
        self.record(DEBUG_INFO, time, body + bytes(-len(body) % alignment))

    def write(self, folder, cut=0):
        path = folder / f"jit-{self.pid}.dump"
        path.write_bytes(self.content[:len(self.content) - cut])
        return path
