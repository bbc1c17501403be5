"""Time and memory at one size and at ten times that. Needs about 6 GB of disk."""
import pathlib
import random
import re
import shutil
import struct

from inputs import RECORD, derive, make
from timing import WORK, cost, installed, shell, take_turns


def compare(name: str, folder: pathlib.Path, command: str, small: str, large: str) -> None:
    costs = take_turns([command.format(small), command.format(large)], folder)
    sizes = [(folder / path).stat().st_size / 1e6 for path in (small, large)]
    print(f"{name:30}" + "   to".join(f"{size:6.0f} MB in {each.seconds:5.2f} s with "
                                      f"{each.megabytes:4.0f} MB"
                                      for size, each in zip(sizes, costs)), flush=True)


def repeat_records(source: pathlib.Path, target: pathlib.Path, times: int) -> None:
    """The same recording with its data section several times over."""
    content = source.read_bytes()
    start, size = struct.unpack_from("QQ", content, 40)
    features = int.from_bytes(content[72:104], "little").bit_count()
    tail = bytearray(content[start + size:])
    for at in range(0, 16 * features, 16):
        struct.pack_into("Q", tail, at, struct.unpack_from("Q", tail, at)[0] + (times - 1) * size)
    with target.open("wb") as file:
        file.write(content[:48] + struct.pack("Q", times * size) + content[56:start])
        file.writelines([memoryview(content)[start:start + size]] * times + [memoryview(tail)])


def write_jitdump(path: pathlib.Path, functions: int) -> None:
    """Functions of about a kilobyte, which take turns at 50,000 addresses."""
    code = bytes(920)
    with path.open("wb") as file:
        file.write(struct.pack("6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0))
        for number in range(functions):
            name = f"function{number}\0".encode()
            address = 0x10000000 + number % 50000 * 1024
            file.write(struct.pack("IIQII4Q", 0, 56 + len(name) + len(code), number + 1, 1, 1,
                                   address, address, len(code), number) + name + code)


def distinct_stacks() -> None:
    """Five million stacks of twelve frames, no two of which are the same."""
    pick, path = random.Random(0), WORK / "distinct.folded"
    names = [f"function{number}" for number in range(5000)]
    with path.open("w") as file:
        for _ in range(5000000):
            callers = (names[10 * depth + pick.getrandbits(2)] for depth in range(6))
            file.write(";".join([*callers, *pick.choices(names, k=6)]) + " 1\n")
    # A table of functions costs little beyond the reading, which every output needs.
    formats = "top", "pprof", "flamegraph", "collapsed"
    costs = take_turns([f"pconv {path} -t {name}" for name in formats], WORK)
    for name, each in zip(formats, costs):
        print(f"5,000,000 distinct stacks as {name}: {each.seconds:.2f} s, "
              f"{each.cpu_seconds:.2f} s of CPU, {each.megabytes:.0f} MB")
    path.unlink()


def main() -> None:
    folder = WORK / "scale"
    folder.mkdir(parents=True, exist_ok=True)
    if go := make("go"):
        repeat_records(go / "perf.data", go / "long.data", 10)
        for name, command in (("perf.data", "pconv {} -o out.pprof"),
                              ("through a pipe", "pconv - -o out.pprof < <(cat {})"),
                              ("with a timeline", "pconv {} -t speedscope -o /dev/null")):
            compare(name, go, command, "perf.data", "long.data")
        (go / "long.data").unlink()
        derive(go, "collapsed", "pconv -q perf.data -t collapsed")
        shell(f"head -c 100M {go}/collapsed | sed '$d' >short.folded; "
              "for n in $(seq 10); do cat short.folded; done >long.folded", folder)
        compare("collapsed text", folder, "pconv {} -o out.svg", "short.folded", "long.folded")
    if jfr := make("jfr"):
        shell(f"cp {jfr}/app.jfr short.jfr; for n in $(seq 10); do cat short.jfr; done >long.jfr",
              folder)
        compare("JFR", folder, "pconv {} -o out.pprof", "short.jfr", "long.jfr")
    if heap := make("heap"):
        stacks, heading, maps = (heap / "app.heap").read_text().partition("MAPPED_LIBRARIES:")
        for name, times in ("short.heap", 1000), ("long.heap", 10000):
            more = stacks[stacks.index("@"):] * (times - 1)
            (folder / name).write_text(stacks + more + heading + maps)
        compare("heap dump", folder, "pconv {} -o out.pprof", "short.heap", "long.heap")
    if installed("perf"):
        for count in 10000, 100000:
            shell(f"seq {count} >list; {RECORD} -g xargs -a list -n1 -P2 true; "
                  f"mv perf.data {count}.data", folder)
        compare("10,000 and 100,000 processes", folder, "pconv {} -o out.pprof",
                "10000.data", "100000.data")
    write_jitdump(folder / "short.dump", 100000)
    write_jitdump(folder / "long.dump", 1000000)
    compare("jitdump", folder, "psym --jitdump {} 0x10000000", "short.dump", "long.dump")
    if java := make("java"):
        found = cost("pconv -v perf.data -o out.pprof 2>said", java)
        if re.search(r"libjvm.so: .* dwarf", (java / "said").read_text()):
            print(f"java with the JVM's DWARF: {found.seconds:.2f} s with {found.megabytes:.0f} MB")
        else:
            print("(not installed: the JVM's debug package)")
    shutil.rmtree(folder)
