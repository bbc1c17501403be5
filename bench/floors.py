"""Shows how much faster a conversion could be on this machine, and who takes its CPU time."""
import collections
import os
import pathlib
import re
import shutil

from inputs import make
from timing import CACHE, WORK, shell, take_turns, with_indexes

RUNS = 5
SAMPLES_PER_MILLISECOND = 2
FRAME = re.compile(r"^\s+\w+ (.*) \((.*)\)$", re.MULTILINE)
KERNEL = "[kernel.kallsyms]"
LIBRARIES = {"libisal": "zlib streams", "libdw": "libdw and libelf", "libelf": "libdw and libelf"}
PARTS = ["printing kallsyms", "reading files", "the rest of the kernel", "zlib streams",
         "libdw and libelf", "pconv and libc"]


def part_of(stack: list[tuple[str, str]]) -> str:
    """The stack has a function and a module for each frame, leaf first."""
    module = stack[0][1]
    if module != KERNEL:
        return LIBRARIES.get(re.split("[-.]", pathlib.Path(module).name)[0], "pconv and libc")
    functions = {function for function, _ in stack}
    if functions & {"proc_reg_read", "proc_reg_read_iter"}:
        return "printing kallsyms"
    return "reading files" if "vfs_read" in functions else "the rest of the kernel"


def describe_profile(command: str, folder: pathlib.Path) -> str:
    data = WORK / "own.data"
    stacks: list[list[tuple[str, str]]] = []
    for _ in range(RUNS):
        shutil.rmtree(CACHE / "first", ignore_errors=True)
        # perf sets PERF_BUILDID_DIR for the command that it runs.
        script = shell(f'perf --buildid-dir "$PERF_BUILDID_DIR" record -qN --no-bpf-event -g '
                       f"-e cpu-clock -c {10**6 // SAMPLES_PER_MILLISECOND} -o {data} "
                       f"{command} >/dev/null\n"
                       f"perf script --no-inline -F ip,sym,dso -i {data}", folder)
        stacks += filter(None, map(FRAME.findall, script.split("\n\n")))
    parts = collections.Counter(map(part_of, stacks))
    own = collections.Counter(stack[0][0] for stack in stacks if stack[0][1].endswith("/pconv"))
    ((heaviest, samples),) = own.most_common(1)
    return ("".join(f"{parts[part] / len(stacks):5.0%}" for part in PARTS)
            + f"  {heaviest}, {samples / len(stacks):.0%}")


def describe_floor(command: str, folder: pathlib.Path) -> str:
    """
    One conversion on each core, each with one thread, does the work with no waits or locks. That
    time, divided by the cores, is the least that threads could take.
    """
    cores = len(os.sched_getaffinity(0))
    # No copy may find the marks or indexes that another has just left.
    copies = "".join(f"XDG_CACHE_HOME={CACHE}/first/{core} {command} -j1 & copy{core}=$!; "
                     for core in range(cores))
    waits = " && ".join(f"wait $copy{core}" for core in range(cores))
    shared, apart = take_turns([command, f"sh -c '{copies}{waits}'"], folder, rounds=15)
    floor = apart.seconds / cores
    return f"{shared.seconds:7.3f} s{floor:7.3f} s{shared.seconds / floor:6.2f}x"


def print_rows(name: str, command: str, folder: pathlib.Path) -> None:
    for run, each in ("first", command), ("later", with_indexes(command, folder)):
        print(f"{name:6}{run}{describe_floor(each, folder)}{describe_profile(each, folder)}",
              flush=True)


def main() -> None:
    print(f"time, floor and their ratio; shares of {', '.join(PARTS)}; the heaviest function")
    for name in "go", "cxx", "node", "java", "procs":
        if folder := make(name):
            print_rows(name, "pconv -q perf.data -t pprof", folder)
