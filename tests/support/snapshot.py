"""Runs programs/snapshot.c, and makes a recording of --call-graph dwarf from what it prints."""
import os
import platform

from . import toolchain
from .commands import run
from .perfdata import PerfData
from .perfevent import USUAL, Event, Field

SOURCE = toolchain.PROGRAMS / "snapshot.c"
# Leaf first, without the C library's frames.
INLINED_STACK = ["take_snapshot", "inner", "outer", "realigned", "compare", "sort", "main",
                 "_start"]
PHYSICAL_STACK = [name for name in INLINED_STACK if name not in ("inner", "outer")]
MASKS = {"x86_64": 0xff0fff, "aarch64": (1 << 33) - 1}
ADDRESS_AT = {"x86_64": 8, "aarch64": 32}


class Snapshot:
    def __init__(self, program, *arguments, machine=platform.machine(), runner=(), root=""):
        self.program, self.machine, self.maps = program, machine, []
        for kind, *words in map(str.split, run(*runner, program, *arguments).stdout.splitlines()):
            if kind == "map" and words[3].startswith("/"):
                path = words[3] if words[3] == str(program) else root + words[3]
                self.maps.append([*(int(word, 16) for word in words[:3]), path,
                                  toolchain.build_id(path)])
            elif kind == "registers":
                self.registers = [int(word, 16) for word in words][:MASKS[machine].bit_count()]
            elif kind == "return":
                self.sort_returns_to = int(words[0], 16)
            elif kind == "stack":
                self.stack = bytes.fromhex(words[0])

    def recording(self, folder, path=None, stack_size=None):
        """`path` is where the program is said to have run from."""
        event = Event(fields=USUAL | Field.REGS_USER | Field.STACK_USER,
                      user_regs=MASKS[self.machine])
        data = PerfData(event, arch=self.machine)
        data.comm(7, "snapshot", exec=True)
        for start, size, offset, file, build_id in self.maps:
            data.mmap(7, start, size, path if path and file == str(self.program) else file, offset,
                      build_id=build_id)
        data.sample(7, ip=self.registers[ADDRESS_AT[self.machine]], regs=self.registers,
                    stack=self.stack[:stack_size])
        return data.write(folder / "perf.data")


def own_frames(sample):
    return [frame for frame in sample["frames"]
            if not os.path.basename(frame.get("module", "")).startswith("libc")]


def own_functions(sample):
    return [frame.get("function") for frame in own_frames(sample)]
