"""How much a recorder slows a Python program down.

The speed of a shared machine drifts by more than a recorder costs. So two copies of the program,
one of them recorded, take turns of some milliseconds on one processor, and each times its own.
"""
import itertools
import os
import shlex
import statistics
import subprocess

from timing import ENVIRONMENT, ROOT, WORK, installed

PAIRS = 25
TURNS = 60
WARMING_TURNS = 20  # the recorder reads the interpreter's files during the first ones
PATIENCE = 10  # seconds for a pair; py-spy stops the program for each sample, so it may hardly run


def start(recorder: str, job: str) -> subprocess.Popen[str]:
    program = ROOT / "bench/programs/turns.py"
    command = (f"timeout -s KILL {PATIENCE} {recorder} "
               f"taskset -c {max(os.sched_getaffinity(0))} /usr/bin/python3 {program} {job}")
    return subprocess.Popen(shlex.split(command), cwd=WORK, text=True,
                            env={**ENVIRONMENT, "PYTHONHASHSEED": "0"},
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def take_turn(copy: subprocess.Popen[str]) -> float:
    assert copy.stdin and copy.stdout
    print(file=copy.stdin, flush=True)
    for line in copy.stdout:
        if line.startswith("seconds: "):
            return float(line.split()[1])
    raise TimeoutError


def slowdown(recorder: str, job: str) -> float:
    with start("", job) as alone, start(recorder, job) as recorded:
        turns = [(take_turn(alone), take_turn(recorded)) for _ in range(WARMING_TURNS + TURNS)]
        recorded.communicate()
    warm = turns[WARMING_TURNS:]
    return sum(turn[1] for turn in warm) / sum(turn[0] for turn in warm) - 1


def python() -> None:
    recorders = {}
    for rate in 100, 999:
        recorders[f"prec at {rate} Hz"] = f"prec -q -e cpu-clock -F {rate} -o python.data --"
        if installed("py-spy"):
            recorders[f"py-spy at {rate} Hz"] = f"py-spy record --native -r {rate} -o spy.svg --"
    if installed("perf"):
        recorders["the timer alone, at 999 Hz"] = (
            "perf record -q -N --no-bpf-event -e cpu-clock -F 999 -o timer.data")
    for job, (name, recorder) in itertools.product(["shallow", "deep"], recorders.items()):
        try:
            slowdowns = [slowdown(recorder, job) for _ in range(PAIRS)]
        except (TimeoutError, BrokenPipeError):
            print(f"{job} Python under {name}: not done after {PATIENCE} s")
            continue
        low, median, high = statistics.quantiles(slowdowns)
        print(f"{job} Python under {name}: {median:+.1%}, quartiles {low:+.1%} and {high:+.1%}")
