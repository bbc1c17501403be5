"""Counts the false alarms and misses of --fail-if on real runs of a program with a known change."""
from timing import ROOT, WORK, shell

RULE = "function:parse>10%"
PAIRS = 20
# How much `parse` and `render` do, in percent. The change makes the whole program faster.
UNCHANGED, CHANGED = "100 100", "130 20"


def alarms(amounts: str, runs: int) -> bool:
    record = "perf record -qN --no-bpf-event -e cpu-clock:u --call-graph dwarf,2048"
    arguments = ""
    for run in range(runs):
        shell(f"{record} -o base{run} ./gated work {UNCHANGED}\n"
              f"{record} -o new{run} ./gated work {amounts}", WORK)
        arguments += f" --diff base{run} new{run}"
    gate = f"pconv {arguments} --fail-if '{RULE}' >/dev/null"
    status = int(shell(f"{gate} && echo 0 || echo $?", WORK))
    if status not in (0, 3):
        raise SystemExit(f"pconv failed with {status}")
    return status == 3


def main() -> None:
    shell(f"g++ -O1 -g -pthread -o gated {ROOT}/tests/programs/questions.cc", WORK)
    for runs in 1, 3, 5:
        false, found = (sum(alarms(amounts, runs) for _ in range(PAIRS))
                        for amounts in (UNCHANGED, CHANGED))
        print(f"{RULE}, runs a side: {runs}; of {PAIRS} pairs each, "
              f"false alarms: {false}, misses: {PAIRS - found}", flush=True)
