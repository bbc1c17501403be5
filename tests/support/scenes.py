"""Small crafted recordings that several test files start from, and ways to look at results."""
import pathlib
import tempfile

from .commands import convert
from .perfdata import KERNEL_TEXT, PerfData
from .perfevent import HARDWARE, Event

APP, LIB = 0x400000, 0x7f0000000000
APP_PATH, LIB_PATH = "/no/such/app", "/no/such/libc.so"
APP_ID = "0123456789abcdef0123456789abcdef01234567"

CPU_CLOCK = Event()
FAULTS = Event("page-faults", config=2, period=1)
CYCLES = Event("cycles", type=HARDWARE, period=1000)

KERNEL_FUNCTIONS = ["entry", "sys_read", "sys_write", "copy", "odd;name"]


def app(*events, **how):
    """Process 7, "app", with 0x1000 to 0x11000 of its file at APP, a library and a kernel."""
    data = PerfData(*events, **how)
    data.kernel_mmap()
    data.comm(7, "app", exec=True)
    data.mmap(7, APP, 0x10000, APP_PATH, 0x1000, build_id=APP_ID)
    data.mmap(7, LIB, 0x10000, LIB_PATH, inode=42)
    return data


def kernel_stack(*names):
    """An address inside each of these KERNEL_FUNCTIONS."""
    return [KERNEL_TEXT + 0x1010 + 0x1000 * KERNEL_FUNCTIONS.index(name) for name in names]


def save(data, folder, name="perf.data", **how):
    """Writes the recording and a kallsyms file; returns the arguments that convert them."""
    kallsyms = folder / "kallsyms"
    kallsyms.write_text("".join(f"{KERNEL_TEXT + 0x1000 * n:x} T {symbol}\n" for n, symbol
                                in enumerate(["_text", *KERNEL_FUNCTIONS, "_etext"])))
    return [data.write(folder / name, **how), "--kallsyms", kallsyms]


def workload():
    """Six samples of 1000 ns in all: 600 in copy, 300 in sys_write and 100 in the program."""
    data = app()
    data.fork(7, 7, tid=8)
    data.comm(7, "worker", tid=8)
    for period in 100, 200, 250:
        data.sample(7, [LIB + 0x20, APP + 0x30], kernel_stack("copy", "sys_read", "entry"),
                    period=period)
    data.sample(7, [LIB + 0x40], kernel_stack("sys_write", "entry"), period=300, tid=8)
    data.sample(7, [LIB + 0x40], kernel_stack("copy", "sys_write", "entry"), period=50, tid=8)
    data.sample(7, [APP + 0x50], period=100)
    return data


WORKLOAD_COLLAPSED = """\
app;[app] 100
app;[app];[libc.so];entry;sys_read;copy 550
worker;[libc.so];entry;sys_write 300
worker;[libc.so];entry;sys_write;copy 50
"""


def convert_bytes(content, *options, **how):
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "crafted.data")
        path.write_bytes(content)
        return convert(path, *options, **how)


def samples_of(data, *options, **container):
    """The samples of a sound recording: --strict shows that no part of it was passed over."""
    return convert_bytes(data.to_bytes(**container), "--strict", *options).samples


def addresses(sample):
    return [int(frame["address"], 16) for frame in sample["frames"] if frame["kind"] != "marker"]


def places(sample):
    """Each frame's (module, offset), or None where no mapping holds it."""
    return [(frame["module"], int(frame["offset"], 16)) if "module" in frame else None
            for frame in sample["frames"]]


def column(samples, *keys):
    """One key's values, or tuples of several keys' values, with None for what is left out."""
    rows = [tuple(sample.get(key) for key in keys) for sample in samples]
    return rows if len(keys) > 1 else [value for (value,) in rows]
