"""Races pconv, psym and prec against the peers that are installed."""
import json
import os
import pathlib
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

import floors
import gate
import scale
from inputs import derive, make
from overhead import python
from timing import BUILD, ROOT, WORK, installed, race, shell, take_turns

PERF_PEERS = {
    "perf report": "perf report -f --stdio --no-inline --no-children -s comm "
                   "-g folded,0,caller,count",
    "samply": "samply import --save-only --unstable-presymbolicate -o peer.json.gz perf.data",
}


def recording(name: str) -> None:
    if folder := make(name):
        shell("pconv -q perf.data -o out.pprof --report report.json", folder)
        samples = json.loads((folder / "report.json").read_text())["samples"]["kept"]
        expected = int(shell("perf script -f -G -F tid | wc -l", folder))
        if samples != expected:
            raise SystemExit(f"{name}: pconv kept {samples} samples, and perf sees {expected}")
        megabytes = (folder / "perf.data").stat().st_size / 1e6
        race(f"{name}, {samples:,} samples, {megabytes:.0f} MB", folder,
             "pconv perf.data -o out.pprof", PERF_PEERS)


def views() -> None:
    if folder := make("go"):
        formats = "pprof", "top", "flamegraph"
        costs = take_turns([f"pconv perf.data -t {name}" for name in formats], folder, rounds=21)
        for name, cost in zip(formats, costs):
            print(f"go as {name}: {cost.seconds:.2f} s, {cost.seconds / costs[0].seconds:.2f}x")


def svg() -> None:
    if folder := make("java"):
        text = derive(folder, "stacks", "pconv -q perf.data --no-demangle -t collapsed")
        race(f"svg, {text.stat().st_size / 1e6:.0f} MB", folder, "pconv stacks -o out.svg",
             {"flamegraph.pl": "flamegraph.pl stacks"})


def jfr() -> None:
    if folder := make("jfr"):
        race(f"jfr, {(folder / 'app.jfr').stat().st_size / 1e6:.1f} MB", folder,
             "pconv app.jfr -t collapsed",
             {"jfr print": "jfr print --stack-depth 1024 --events ExecutionSample app.jfr"})


def heap() -> None:
    if folder := make("heap"):
        race(f"heap, {(folder / 'app.heap').stat().st_size / 1e6:.1f} MB", folder,
             "pconv app.heap --event alloc_space -t collapsed",
             {"jeprof": "jeprof --alloc_space --collapsed program app.heap"})


def write_addresses(program: str, count: int, folder: pathlib.Path) -> None:
    row = shell(f"objdump -hw -j .text {program}", folder).splitlines()[-1].split()
    size, start = int(row[2], 16), int(row[3], 16)
    offsets = random.Random(0).choices(range(size), k=count)
    (folder / "addresses").write_text("".join(f"{start + at:#x}\n" for at in offsets))


def psym() -> None:
    for name in "cxx", "go":
        if folder := make(name):
            write_addresses("program", 100000, folder)
            race(f"psym, 100,000 addresses of {name}", folder, "psym -e program - <addresses", {
                "addr2line": "addr2line -fiC -e program <addresses",
                "llvm-symbolizer": "llvm-symbolizer --obj=program <addresses"})


def index() -> None:
    """A large debug file of your choice, which DEBUG_FILE names."""
    path = os.path.abspath(os.environ["DEBUG_FILE"])
    write_addresses(path, 10000, WORK)
    race("psym, 10,000 addresses", WORK, f"psym -e {path} - <addresses",
         {"llvm-symbolizer": f"llvm-symbolizer --obj={path} <addresses"})
    builders = [f"psym --index {path}", f"psym --no-cache -e {path} - <addresses"]
    if installed("llvm-gsymutil-19"):
        builders.append(f"llvm-gsymutil-19 --quiet --convert {path} -o out.gsym")
    for command, cost in zip(builders, take_turns(builders, WORK)):
        print(f"{cost.seconds:7.3f} s{cost.megabytes:6.0f} MB  {command}")


def text() -> None:
    if folder := make("go"):
        for name, script in (("collapsed", "pconv -q perf.data -t collapsed"),
                             ("perf-script", "perf script --no-inline")):
            megabytes = derive(folder, name, script).stat().st_size / 1e6
            (own,) = take_turns([f"pconv -j1 {name}"], folder)
            print(f"{name}, {megabytes:.0f} MB: {megabytes / own.seconds:.0f} MB/s on one core")


def batch() -> None:
    if folder := make("small"):
        race("100 recordings as a batch", folder,
             "sh -c 'rm -rf out; pconv -q --out-dir out -t pprof recordings'",
             {"xargs with a pconv each": "sh -c 'ls recordings | "
              "xargs -P $(nproc) -I % pconv -q -j1 recordings/% -o converted/%.pprof'"})
        race("merging 1,000 pprof files", folder, "pconv profiles/* -o merged.pprof",
             {"go tool pprof": "go tool pprof -symbolize=none -proto profiles/*"})


def startup() -> None:
    (WORK / "tiny.folded").write_text("main;parse 3\nmain;draw 4\n")
    times = []
    for _ in range(200):
        start = time.perf_counter()
        subprocess.run([BUILD / "bin/pconv", "-q", "tiny.folded", "-o", "tiny.svg"], cwd=WORK,
                       check=True)
        times.append(time.perf_counter() - start)
    print(f"a small collapsed file to SVG: {1000 * statistics.median(times):.1f} ms")


def prec() -> None:
    """What a fixed piece of work costs with each recorder, the recorder's own work included."""
    if not installed("perf", "g++"):
        return
    shell(f"g++ -O1 -g -pthread -o work {ROOT}/tests/programs/questions.cc", WORK)
    perf = "perf record -N --no-bpf-event"
    recorders = {"prec": "prec", "prec --call-graph fp": "prec --call-graph fp",
                 "perf record -g": f"{perf} -g",
                 "perf record --call-graph dwarf": f"{perf} --call-graph dwarf"}
    work = "./work work 3000 3000"
    alone, *costs = take_turns([work, *(f"{recorder} -e cpu-clock -F 999 -o {number}.data {work}"
                                        for number, recorder in enumerate(recorders.values()))],
                               WORK, rounds=7)
    print(f"not recorded: {alone.seconds:.2f} s, {alone.cpu_seconds:.2f} s of CPU")
    for number, (name, cost) in enumerate(zip(recorders, costs)):
        size = (WORK / f"{number}.data").stat().st_size / 1e6 / alone.cpu_seconds
        print(f"at 999 Hz under {name}: {cost.seconds / alone.seconds - 1:+.1%} time, "
              f"{cost.cpu_seconds / alone.cpu_seconds - 1:+.1%} CPU, {size:.2f} MB per CPU second")


BENCHMARKS: dict[str, Callable[[], None]] = {
    **{name: partial(recording, name) for name in ("go", "cxx", "node", "java", "procs")},
    **{function.__name__: function
       for function in (views, svg, jfr, heap, psym, text, batch, startup, prec, python)},
}

ON_REQUEST: dict[str, Callable[[], None]] = {"scale": scale.main, "gate": gate.main,
                                             "index": index, "distinct": scale.distinct_stacks,
                                             "floors": floors.main}

if __name__ == "__main__":
    known = BENCHMARKS | ON_REQUEST
    if not set(sys.argv[1:]) <= set(known):
        raise SystemExit(f"{__doc__}\nusage: run.py [{' | '.join(known)}]...")
    WORK.mkdir(parents=True, exist_ok=True)
    if not installed("time"):
        raise SystemExit("GNU time measures the memory; its package is called time")
    for chosen in sys.argv[1:] or BENCHMARKS:
        known[chosen]()
