"""Crafts recordings whose samples land on chosen addresses of a real ELF file."""
import pathlib
import tempfile

from . import toolchain
from .commands import convert
from .perfdata import PerfData
from .perfevent import Event

PID = 7
PAGE = 0x1000
LOAD_BIAS = 0x55d0c0a00000

# Chosen addresses are no walk of frame pointers, and must not be mended as if they were one.
AIMED = Event(flags=("exclude_callchain_user",))


def save(data, **how):
    return data.write(pathlib.Path(tempfile.mkdtemp(prefix="recording-"), "perf.data"), **how)


def load(data, program, path=None, **identity):
    """Maps the program's code as the kernel would, and returns what that adds to its addresses.

    The mapping is given `path`, if any, and the program's build id unless `identity` is given.
    """
    with open(program, "rb") as file:
        is_fixed = file.read(17)[16] == 2  # ET_EXEC
    bias = 0 if is_fixed else LOAD_BIAS
    code = toolchain.code_segment(program)
    lead = code.address % PAGE
    size = -(-(lead + code.size) // PAGE) * PAGE
    data.comm(PID, "app", exec=True)
    data.mmap(PID, bias + code.address - lead, size, path or program, code.offset - lead,
              **(identity or {"build_id": toolchain.build_id(program)}))
    return bias


def aim(program, stacks, path=None, data=None, pipe=False, **identity):
    """A recording with a sample for each stack of ELF addresses. A lone address is a leaf."""
    data = data or PerfData(AIMED)
    bias = load(data, program, path, **identity)
    for stack in stacks:
        data.sample(PID, user=[bias + a for a in (stack if isinstance(stack, list) else [stack])])
    return save(data, pipe=pipe)


def look_up(program, stacks, *options):
    return convert(aim(program, stacks), *options)


def chains(conversion):
    """Each sample's frames, in the form of toolchain.llvm_chains."""
    return [[toolchain.place(frame.get("function"), frame.get("file"), frame.get("line"))
             for frame in sample["frames"]] for sample in conversion.samples]


def leaves(conversion):
    return [sample["frames"][0].get("function") for sample in conversion.samples]


def assert_same_chains(addresses, found, expected):
    """Shows the first few differences, since a diff of thousands of chains helps nobody."""
    assert len(found) == len(expected) == len(addresses) > 0
    wrong = [f"{address:#x}\n  found    {ours}\n  expected {theirs}"
             for address, ours, theirs in zip(addresses, found, expected) if ours != theirs]
    if wrong:
        raise AssertionError(f"{len(wrong)} of {len(found)} differ:\n" + "\n".join(wrong[:3]))
