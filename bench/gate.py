"""Counts the false alarms and misses of --fail-if on real runs of a program with a known change."""
import argparse
import pathlib
import subprocess
import tempfile

ROOT = pathlib.Path(__file__).resolve().parents[1]
RULE = "function:parse>10%"
# How much `parse` and `render` do, in percent. The change makes the whole program faster.
UNCHANGED, CHANGED = ("100", "100"), ("130", "20")


def record(path: pathlib.Path, program: pathlib.Path, amounts: tuple[str, str]) -> pathlib.Path:
    subprocess.run(["perf", "record", "-q", "--no-buildid-cache", "--no-bpf-event", "-e",
                    "cpu-clock:u", "--call-graph", "dwarf,2048", "-o", str(path), str(program),
                    "work", *amounts], check=True)
    return path


def alarms(pconv: str, program: pathlib.Path, amounts: tuple[str, str], runs: int) -> bool:
    command = [pconv, "-q", "--fail-if", RULE]
    for run in range(runs):
        command += ["--diff", str(record(program.parent / f"base{run}", program, UNCHANGED)),
                    str(record(program.parent / f"new{run}", program, amounts))]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 3):
        raise SystemExit(done.stderr)
    return done.returncode == 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pconv", default=str(ROOT / "build/bin/pconv"))
    parser.add_argument("--pairs", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = pathlib.Path(folder, "program")
        subprocess.run(["g++", "-O1", "-g", "-pthread", "-o", str(program),
                        str(ROOT / "tests/programs/questions.cc")], check=True)
        for runs in 1, 3:
            false, found = (sum(alarms(options.pconv, program, amounts, runs)
                                for _ in range(options.pairs)) for amounts in (UNCHANGED, CHANGED))
            print(f"{RULE}, runs a side: {runs}; of {options.pairs} pairs each, "
                  f"false alarms: {false}, misses: {options.pairs - found}", flush=True)


if __name__ == "__main__":
    main()
