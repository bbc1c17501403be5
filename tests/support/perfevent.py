"""The kernel's side of perf.data: an event's attr, and the layout it gives to records."""
import enum
import itertools
import struct
from dataclasses import dataclass

# The bits of sample_type, lowest first.
Field = enum.IntFlag("Field", """IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW
    BRANCH_STACK REGS_USER STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR
    AUX CGROUP DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT""")
# The bits of read_format.
Read = enum.IntFlag("Read", "TIME_ENABLED TIME_RUNNING ID GROUP LOST")

BASIC = Field.IP | Field.TID | Field.TIME | Field.PERIOD | Field.CALLCHAIN
USUAL = BASIC | Field.CPU | Field.IDENTIFIER

HARDWARE, SOFTWARE, TRACEPOINT, HW_CACHE, RAW = range(5)

# Bits of branch_sample_type.
BRANCH_USER, BRANCH_ANY, BRANCH_CALL_STACK = 1 << 0, 1 << 3, 1 << 11
BRANCH_HW_INDEX, BRANCH_COUNTERS = 1 << 17, 1 << 19

# Callchain entries that say whose addresses follow.
IN_HYPERVISOR, IN_KERNEL, IN_USER, IN_USER_DEFERRED, IN_GUEST, IN_GUEST_KERNEL, IN_GUEST_USER = (
    2**64 - n for n in (32, 128, 512, 640, 2048, 2176, 2560))

FLAG_BITS = {"inherit": 1, "exclude_user": 4, "exclude_kernel": 5, "exclude_hv": 6, "mmap": 8,
             "comm": 9, "freq": 10, "task": 13, "sample_id_all": 18, "exclude_guest": 20,
             "mmap2": 23, "comm_exec": 24, "use_clockid": 25, "write_backward": 27,
             "exclude_callchain_user": 22, "precise": 16, "defer_callchain": 38}

# Fills the fields that no test looks at. Mistaken for a length or an address, it shows.
FILLER = 0x5a5a5a5a5a5a5a5a


def words(order, *values):
    return struct.pack(f"{order}{len(values)}Q", *values)


def text(value):
    """A string or a path as the bytes of a C string, padded to a multiple of eight."""
    raw = value if isinstance(value, bytes) else str(value).encode()
    return raw + bytes(8 - len(raw) % 8)


@dataclass
class Event:
    """One attr. Without a name, readers have to derive one from type and config."""

    name: str = "cpu-clock"
    type: int = SOFTWARE
    config: int = 0
    fields: int = USUAL
    period: int = 250000  # A frequency, with the flag "freq".
    flags: tuple = ()
    sample_id_all: bool = True
    read_format: int = 0
    branch_type: int = 0
    user_regs: int = 0
    intr_regs: int = 0
    ids: tuple = ()  # PerfData numbers the events that have none.

    def attr(self, order, size):
        flags = ["mmap", "mmap2", "comm", "comm_exec", "task", "exclude_guest", *self.flags]
        if self.sample_id_all:
            flags.append("sample_id_all")
        # Big-endian compilers fill bit fields from the top.
        bits = {FLAG_BITS[flag] if order == "<" else 63 - FLAG_BITS[flag] for flag in flags}
        stack_size = 8192 if self.fields & Field.STACK_USER else 0
        clock = 1 if "use_clockid" in flags else 0
        whole = struct.pack(order + "II5Q24xQQIiQ", self.type, size, self.config, self.period,
                            self.fields, self.read_format, sum(1 << bit for bit in bits),
                            self.branch_type, self.user_regs, stack_size, clock, self.intr_regs)
        return whole[:size].ljust(size, b"\0")

    def trailer(self, order, *, pid, tid, time, cpu, id):
        """What ends every kernel record but a sample."""
        if not self.sample_id_all:
            return b""
        return self._present(
            (Field.TID, struct.pack(order + "ii", pid, tid)),
            (Field.TIME, words(order, time)),
            (Field.ID, words(order, id)),
            (Field.STREAM_ID, words(order, FILLER)),
            (Field.CPU, struct.pack(order + "II", cpu, 0)),
            (Field.IDENTIFIER, words(order, id)))

    def sample(self, order, *, ip, pid, tid, time, cpu, id, period, chain, counts=(), branches=(),
               raw=b"tracepoint data", stack=b"", has_regs=True, regs=None, weight=0):
        """A sample's body. `counts` holds (id, total) pairs and `branches` (from, to) pairs."""
        filler = words(order, FILLER)
        raw += bytes(-(len(raw) + 4) % 8)
        # The kernel always reserves the requested size, then says how much it could copy.
        room = len(stack) + -len(stack) % 8 + 16
        copy = words(order, room) + stack.ljust(room, b"Z") + words(order, len(stack))

        def registers(mask):
            return words(order, 2) + filler * mask.bit_count() if has_regs else words(order, 0)

        return self._present(
            (Field.IDENTIFIER, words(order, id)),
            (Field.IP, words(order, ip)),
            (Field.TID, struct.pack(order + "ii", pid, tid)),
            (Field.TIME, words(order, time)),
            (Field.ADDR, filler),
            (Field.ID, words(order, id)),
            (Field.STREAM_ID, filler),
            (Field.CPU, struct.pack(order + "II", cpu, 0)),
            (Field.PERIOD, words(order, period)),
            (Field.READ, words(order, *self._counters(counts or [(id, FILLER)]))),
            (Field.CALLCHAIN, words(order, len(chain), *chain)),
            (Field.RAW, struct.pack(order + "I", len(raw)) + raw),
            (Field.BRANCH_STACK, words(order, *self._branches(branches))),
            (Field.REGS_USER, words(order, 2, *regs) if regs else registers(self.user_regs)),
            (Field.STACK_USER, copy if stack else words(order, 0)),
            (Field.WEIGHT | Field.WEIGHT_STRUCT, words(order, weight)),
            (Field.DATA_SRC, filler),
            (Field.TRANSACTION, filler),
            (Field.REGS_INTR, registers(self.intr_regs)),
            (Field.PHYS_ADDR, filler),
            (Field.CGROUP, filler),
            (Field.DATA_PAGE_SIZE, filler),
            (Field.CODE_PAGE_SIZE, filler),
            (Field.AUX, words(order, 16) + filler * 2))

    def _present(self, *parts):
        fields = int(self.fields)
        return b"".join(part for field, part in parts if fields & field.value)

    def _counters(self, counts):
        if not self.fields & Field.READ:
            return []
        form = self.read_format
        times = [FILLER for bit in (Read.TIME_ENABLED, Read.TIME_RUNNING) if form & bit]
        members = [[total] + [id] * bool(form & Read.ID) + [0] * bool(form & Read.LOST)
                   for id, total in counts]
        if form & Read.GROUP:
            return [len(members), *times, *itertools.chain(*members)]
        return [members[0][0], *times, *members[0][1:]]

    def _branches(self, branches):
        index = [3] if self.branch_type & BRANCH_HW_INDEX else []
        counters = [FILLER] * len(branches) if self.branch_type & BRANCH_COUNTERS else []
        entries = [word for source, target in branches for word in (source, target, 0)]
        return [len(branches), *index, *entries, *counters]
