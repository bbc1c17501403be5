"""What the fuzz targets start from: the fixtures, and small files made like the tests' own."""
import gzip
import os
import shutil
import struct
import subprocess

from . import annex, gotable, toolchain
from .commands import BUILD, ROOT, TESTDATA, pconv, run
from .jfr import Chunk
from .jitdump import JitDump
from .perfdata import COMPRESSED2, KERNEL_TEXT, PerfData
from .perfevent import TRACEPOINT, USUAL, Event, Field

REPLAY = BUILD / "tests/replay"
LARGEST = 1 << 16
FEATURE_TRACING_DATA = 1
INDEX_HEADER_SIZE = 128


def targets():
    return run(REPLAY).stdout.split()


def replay(target, files):
    """Returns those that the target made sense of."""
    done = subprocess.run([REPLAY, target, *files], cwd=ROOT, capture_output=True, timeout=120,
                          text=True, errors="replace")
    assert done.returncode == 0, f"{target} fails on {done.stdout.split()[-1:]}:\n{done.stderr}"
    return [file for file, line in zip(files, done.stdout.splitlines()) if line.endswith(" yes")]


def recording():
    data = PerfData()
    data.kernel_mmap()
    data.comm(7, "app")
    data.mmap(7, 0x400000, 0x1000, "/srv/demo/demo", 0x1000,
              build_id=toolchain.build_id(TESTDATA / "demo"))
    data.fork(7, 8)
    data.ksymbol(KERNEL_TEXT + 0x2000000, 64, "bpf_prog")
    data.lost(3)
    for offset in 0x140, 0x180, 0x1c0:
        data.sample(8, user=[0x400000 + offset, 0x400060], kernel=[KERNEL_TEXT + offset])
    return data


def traced(fields=b"\tfield:char prev_comm[4];\toffset:0;\tsize:4;\tsigned:0;\n"
                  b"\tfield:long prev_state;\toffset:4;\tsize:4;\tsigned:1;\n"
                  b"\tfield:pid_t next_pid;\toffset:8;\tsize:4;\tsigned:1;\n"):
    """A recording of a tracepoint with these fields."""
    data = PerfData(Event("sched:sched_switch", TRACEPOINT, 5, USUAL | Field.RAW))
    common = b"\tfield:int common_pid;\toffset:12;\tsize:4;\tsigned:1;\n"
    text = b"name: sched_switch\nID: 5\nformat:\n" + common + b"\n" + fields + b"\nprint fmt: \n"
    data.features[FEATURE_TRACING_DATA] = (
        b"\x17\x08\x44tracing0.6\0" + bytes(6 + 9 + 9) + data.pack("II", 0, 1) + b"sched\0"
        + data.pack("IQ", 1, len(text)) + text)
    for pid in 7, 8, 7:
        data.sample(pid, [0x400010], raw=data.pack("4s3i", b"app", 1, 15 - pid, pid))
    return data


def with_annexes():
    data = annex.recording(has_copy=True)
    chain = [annex.CODE + 0x140, annex.LOOP + 0x10, annex.CODE + 0x60]
    for calls in [[("f", "/a.py", 3)]], [[("f", "/a.py", 4)], [("g", "/b.py", 1)]]:
        annex.add_sample(data, chain, annex.sparse_stack(8, {0: chain[1], 2: annex.STACK + 48}),
                         annex.python_frames(*calls))
    return data


def make_profiles(folder):
    with_annexes().write(folder / "annexes.data")
    traced().write(folder / "traced.data")
    data = recording()
    source = data.write(folder / "crafted.data")
    data.write(folder / "packed.data", pipe=True, compress=COMPRESSED2)
    endings = "folded pb speedscope.json trace.json jsonl firefox.json otlp".split()
    pconv(source, "--debug-dir", TESTDATA, "--pack", folder / "symbols.tar.zst",
          "--start-time", 1700000000,
          *(f"-o{folder}/converted.{ending}" for ending in endings))
    run("zstd", "-d", folder / "symbols.tar.zst")
    (folder / "folded.gz").write_bytes(gzip.compress((folder / "converted.folded").read_bytes()))


def make_other_profilers_files(folder):
    chunk = Chunk()
    chunk.setting("period", "10 ms")
    for kind in "Inlined", "Interpreted", "C++":
        frame = "a/B", "f", "(I)J", 3, kind
        chunk.sample(5, chunk.stack(frame, frame, truncated=True), samples=len(kind) % 3)
    (folder / "crafted.jfr").write_bytes(chunk.content())
    (folder / "cpu.prof").write_bytes(
        struct.pack("<12Q", 0, 3, 0, 100, 0, 7, 2, 0x400140, 0x400060, 0, 1, 0)
        + b"400000-401000 r-xp 1000 00:00 5 /demo\n")


def make_symbols(folder):
    dump = JitDump()
    dump.lines(1, 0x1000, [(0x1000, 3, b"a.js"), (0x1008, 4, b"\xff")])
    dump.move(3, dump.load(2, 0x1000, 16, "JS:*f /a.js:3:1"), 0x1000, 0x2000, 16)
    dump.write(folder)
    for release in gotable.MAGICS:
        (folder / f"go{release}").write_bytes(gotable.program(release))
    run("objcopy", "-O", "binary", "-j", ".eh_frame", TESTDATA / "demo", folder / "eh_frame")
    run(BUILD / "bin/psym", "--cache-dir", folder / "cache", "--index", TESTDATA / "demo")
    (index,) = (folder / "cache").iterdir()
    (folder / "index").write_bytes(index.read_bytes()[INDEX_HEADER_SIZE:])
    shutil.rmtree(folder / "cache")


def make(folder):
    """Returns the files, each of which is a seed for the targets that make sense of it."""
    make_profiles(folder)
    make_other_profilers_files(folder)
    make_symbols(folder)
    for path in [*TESTDATA.rglob("*"), *(ROOT / "tests/fuzz/seeds").iterdir()]:
        if path.is_file():
            shutil.copyfile(path, folder / f"{path.parent.name}-{path.name}")
    return sorted(path for path in folder.iterdir() if os.path.getsize(path) <= LARGEST)
