"""Runs a program under qemu-user one instruction at a time, and takes a sample at each.

A sample has the chain that the kernel would have walked. It also has the true one, which comes from
watching calls and returns, and so owes nothing to frame pointers or call-frame information.
"""
import contextlib
import os
import re
import socket
import struct
import subprocess
import tempfile
import time
from collections import namedtuple

from . import aiming, toolchain
from .commands import run
from .perfdata import PerfData
from .perfevent import USUAL, Event, Field

CROSS_ROOT = "/usr/aarch64-linux-gnu"
AT_ENTRY = 9
LINK_REGISTER = 30
ADDRESS_MASK = 2**48 - 1
LONGEST_INSTRUCTION = 15
MOST_STEPS = 20000

Registers = namedtuple("Registers", "address stack frame link")
# Where those are among the words that the debugger is sent. x86-64 has no link register.
REGISTERS_AT = {"x86_64": (16, 7, 6, 0), "aarch64": (32, 31, 29, LINK_REGISTER)}
Step = namedtuple("Step", "walked link truth")
Mapping = namedtuple("Mapping", "path bias")


class Debugger:
    """As much of GDB's remote protocol as stepping takes."""

    def __init__(self, connection, machine):
        self.connection, self.machine = connection, machine

    def ask(self, request):
        self.connection.sendall(f"+${request}#{sum(request.encode()) % 256:02x}".encode())
        reply = b""
        while reply[-3:-2] != b"#":
            part = self.connection.recv(1 << 16)
            assert part, "qemu has ended"
            reply += part
        return reply[reply.index(b"$") + 1:-3]

    def registers(self):
        raw = bytes.fromhex(self.ask("g").decode())
        return Registers(*(struct.unpack_from("<Q", raw, 8 * at)[0]
                           for at in REGISTERS_AT[self.machine]))

    def read(self, address, size):
        reply = self.ask(f"m{address:x},{size:x}")
        return None if reply.startswith(b"E") else bytes.fromhex(reply.decode())

    def words(self, address, count):
        raw = self.read(address, 8 * count)
        return raw and struct.unpack(f"<{count}Q", raw)

    def entry_point(self):
        escaped = self.ask("qXfer:auxv:read::0,400")[1:]
        raw = re.sub(b"(?s)}(.)", lambda found: bytes([found[1][0] ^ 0x20]), escaped)
        return dict(struct.iter_unpack("<QQ", raw))[AT_ENTRY]

    def run_to(self, address):
        """Returns the thread that got there."""
        self.ask(f"Z0,{address:x},4")
        reply = self.ask("c")
        assert reply.startswith(b"T05"), f"the program stopped with {reply}"
        self.ask(f"z0,{address:x},4")
        return re.search(b"thread:([^;]+)", reply)[1].decode()


@contextlib.contextmanager
def debugging(machine, program, *arguments):
    """The socket's name is relative, since its whole path may be too long for an address."""
    options = ["-cpu", "max", "-L", CROSS_ROOT] if machine == "aarch64" else []
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as connection:
        qemu = subprocess.Popen([f"qemu-{machine}", *options, "-g", "socket", program, *arguments],
                                cwd=folder, stdin=subprocess.DEVNULL,
                                env={**os.environ, "GODEBUG": "asyncpreemptoff=1"})
        handle = os.open(folder, os.O_PATH)
        try:
            while connection.connect_ex(f"/proc/self/fd/{handle}/socket"):
                assert qemu.poll() is None, "qemu has ended"
                time.sleep(0.01)
            connection.settimeout(120)
            yield Debugger(connection, machine)
        finally:
            os.close(handle)
            qemu.kill()
            qemu.wait()


def walk(debugger, registers):
    """The kernel's walk. On AArch64 it strips signatures, and only ever goes up the stack."""
    chain, frame = [registers.address], registers.frame
    while len(chain) < 100 and (record := debugger.words(frame, 2)):
        if debugger.machine == "aarch64":
            if frame % 8:
                break
            chain.append(record[1] & ADDRESS_MASK)
            if record[0] <= frame:
                break
        else:
            chain.append(record[1])
        frame = record[0]
    return chain


def return_address(debugger, registers):
    """At a function's first instruction."""
    if debugger.machine == "aarch64":
        return registers.link
    return debugger.words(registers.stack, 1)[0]


def has_called(debugger, before, after):
    if debugger.machine == "aarch64":
        return after.link == before.address + 4
    return (after.stack == before.stack - 8
            and 0 < return_address(debugger, after) - before.address <= LONGEST_INSTRUCTION)


def step_through(debugger, thread):
    """From a function's first instruction until it returns."""
    now = debugger.registers()
    pushed = 8 if debugger.machine == "x86_64" else 0
    steps, calls = [], [(return_address(debugger, now), now.stack + pushed)]
    while calls:
        assert len(steps) < MOST_STEPS
        steps.append(Step(walk(debugger, now), now.link,
                          [now.address, *(address for address, _ in reversed(calls))]))
        debugger.ask(f"vCont;s:{thread}")
        before, now = now, debugger.registers()
        if (now.address, now.stack) == calls[-1]:
            calls.pop()
        elif has_called(debugger, before, now):
            calls.append((return_address(debugger, now), now.stack + pushed))
    return steps


def libraries(debugger, program, bias):
    """Follows the dynamic linker's list, which the program's DT_DEBUG entry leads to."""
    dynamic = re.search(r"DYNAMIC +\S+ (\S+) \S+ (\S+)", run("readelf", "-lW", program).stdout)
    if not dynamic:
        return
    tags = debugger.words(bias + int(dynamic[1], 16), int(dynamic[2], 16) // 8)
    dt_debug = 21
    _, link = debugger.words(dict(zip(tags[::2], tags[1::2]))[dt_debug], 2)
    while link:
        bias, name, _, link = debugger.words(link, 4)
        path = ""
        while (letter := debugger.read(name + len(path), 1)) != b"\0":
            path += letter.decode()
        if debugger.machine == "aarch64" and os.path.isfile(CROSS_ROOT + path):
            path = CROSS_ROOT + path
        if path.startswith("/"):
            yield Mapping(path, bias)


class Trace:
    """Every instruction of one call of a function, and of all that it calls."""

    def __init__(self, machine, program, function, *arguments):
        self.machine = machine
        with open(program, "rb") as file:
            (entry,) = struct.unpack_from("<Q", file.read(32), 24)
        with debugging(machine, program, *arguments) as debugger:
            bias = debugger.entry_point() - entry
            thread = debugger.run_to(bias + toolchain.starts(program)[function])
            self.mappings = [Mapping(program, bias), *libraries(debugger, program, bias)]
            self.steps = step_through(debugger, thread)

    def recording(self, has_link_register=False, steps=None):
        """Since 5.17, perf record -g asks for the link register on AArch64."""
        event = (Event(fields=USUAL | Field.REGS_USER, user_regs=1 << LINK_REGISTER)
                 if has_link_register else Event())
        data = PerfData(event, arch=self.machine)
        data.comm(aiming.PID, "app", exec=True)
        for path, bias in self.mappings:
            code = toolchain.code_segment(path)
            lead = code.address % aiming.PAGE
            size = -(-(lead + code.size) // aiming.PAGE) * aiming.PAGE
            data.mmap(aiming.PID, bias + code.address - lead, size, path, code.offset - lead,
                      build_id=toolchain.build_id(path))
        for step in steps or self.steps:
            data.sample(aiming.PID, step.walked, regs=[step.link])
        return aiming.save(data)
