"""Turns a recording with copies of stacks into the one that perf record -g would have made.

Both then hold the very same samples, so unwinding the first says what the second must mean.
"""
import struct

from .perfdata import HEADER_ATTR, SAMPLE
from .perfevent import IN_USER, Field

COPIED = Field.REGS_USER | Field.STACK_USER | Field.DATA_SRC
BEFORE_CHAIN = (Field.IDENTIFIER | Field.IP | Field.TID | Field.TIME | Field.ADDR | Field.ID
                | Field.CPU | Field.PERIOD)
OMITS_USER_CHAIN = 1 << 22
FRAME_POINTER, STACK_POINTER, ADDRESS = 6, 7, 8  # Among x86-64's registers.


def follow_frame_pointers(frame, stack_start, stack):
    """The kernel's walk, as far as the copy reaches."""
    chain = []
    while 0 <= frame - stack_start <= len(stack) - 16 and len(chain) < 120:
        frame, returns_to = struct.unpack_from("QQ", stack, frame - stack_start)
        chain.append(returns_to)
    return chain


def as_walked(piped):
    """Takes and gives the bytes of perf record -o -, for one event of user code."""
    parts, at = [piped[:16]], 16
    while at < len(piped):
        kind, misc, size = struct.unpack_from("IHH", piped, at)
        body, at = bytearray(piped[at + 8:at + size]), at + size
        if kind == HEADER_ATTR:
            fields, _, flags = struct.unpack_from("QQQ", body, 24)
            (registers,) = struct.unpack_from("Q", body, 80)
            struct.pack_into("Q", body, 24, fields & ~int(COPIED))
            struct.pack_into("Q", body, 40, flags & ~OMITS_USER_CHAIN)
            struct.pack_into("QI", body, 80, 0, 0)
        elif kind == SAMPLE:
            chain_at = 8 * (fields & BEFORE_CHAIN).bit_count()
            registers_at = chain_at + 16 + 8 * struct.unpack_from("Q", body, chain_at)[0]
            values = struct.unpack_from("9Q", body, registers_at)
            stack_at = registers_at + 8 * registers.bit_count() + 8
            (room,) = struct.unpack_from("Q", body, stack_at - 8)
            (used,) = struct.unpack_from("Q", body, stack_at + room) if room else (0,)
            chain = [IN_USER, values[ADDRESS], *follow_frame_pointers(
                values[FRAME_POINTER], values[STACK_POINTER], body[stack_at:stack_at + used])]
            body[chain_at:] = struct.pack(f"{len(chain) + 1}Q", len(chain), *chain)
        parts += [struct.pack("IHH", kind, misc, 8 + len(body)), body]
    return b"".join(parts)
