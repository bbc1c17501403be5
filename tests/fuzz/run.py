"""usage: make fuzz [TARGETS="NAME..."] [FUZZ_SECONDS=600] [SEEDS=FOLDER]

Runs each target for that many seconds of CPU time in all, a process for each processor. It goes on
from the corpus and the time that an earlier run left under build/fuzz, and stops a target at its
first fault. SEEDS adds the small files under a folder, such as those that the tests leave.
"""
import concurrent.futures
import hashlib
import json
import os
import pathlib
import re
import subprocess
import sys
import tempfile

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1]))

from support import seeds  # noqa: E402
from support.commands import BUILD, ROOT  # noqa: E402

WORK = BUILD / "fuzz"
LONGEST_TURN = 200


def gather(folder):
    files = seeds.make(folder)
    more = pathlib.Path(os.environ["SEEDS"]).rglob("*") if os.environ.get("SEEDS") else []
    files += [path for path in more if path.is_file() and 0 < path.stat().st_size <= seeds.LARGEST]
    return list({path.read_bytes(): path for path in files}.values())


def plant(target, files):
    corpus = WORK / "targets" / target / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for first in range(0, len(files), 500):
        for path in seeds.replay(target, files[first:first + 500]):
            content = path.read_bytes()
            (corpus / hashlib.sha1(content).hexdigest()).write_bytes(content)


def take_turn(target, folder, seconds):
    """Returns the exit status, the CPU time and the number of executions."""
    with open(folder / "log", "w") as log:
        fuzzer = subprocess.Popen(
            [WORK / "tests/fuzzer", f"--target={target}", f"-max_total_time={seconds}",
             "-timeout=30", "-malloc_limit_mb=1024", f"-max_len={seeds.LARGEST}",
             "-entropic_scale_per_exec_time=1", "-print_final_stats=1",
             f"-artifact_prefix={folder}/", folder / "corpus"],
            cwd=ROOT, stderr=log,
            env={"ASAN_OPTIONS": "quarantine_size_mb=32:malloc_context_size=8",
                 "UBSAN_OPTIONS": "print_stacktrace=1", **os.environ})
        _, status, usage = os.wait4(fuzzer.pid, 0)
    runs = re.search(rb"number_of_executed_units: (\d+)", (folder / "log").read_bytes())
    return status, usage.ru_utime + usage.ru_stime, int(runs[1]) if runs else 0


def fuzz(target, seconds):
    folder = WORK / "targets" / target
    tally = folder / "tally.json"
    spent, runs, status = *(json.loads(tally.read_text()) if tally.exists() else (0, 0)), 0
    while spent < seconds and not status:
        status, cpu, more = take_turn(target, folder, min(int(seconds - spent) + 5, LONGEST_TURN))
        spent, runs = spent + cpu, runs + more
        tally.write_text(json.dumps([spent, runs]))
    print(f"{target:14}{spent:5.0f} s {runs:12,} executions",
          f"  FAULT: see {folder}/log" * bool(status), flush=True)
    return not status


def main():
    targets = sys.argv[2:] or seeds.targets()
    with tempfile.TemporaryDirectory() as scratch:
        files = gather(pathlib.Path(scratch))
        for target in targets:
            plant(target, files)
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = list(pool.map(lambda target: fuzz(target, int(sys.argv[1])), targets))
    sys.exit(not all(clean))


if __name__ == "__main__":
    main()
