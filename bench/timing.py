"""Times whole processes, taking turns."""
import os
import pathlib
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass

ROOT = pathlib.Path(__file__).resolve().parents[1]
BUILD = (ROOT / os.environ.get("PCONV_BUILD", "build")).resolve()
WORK = BUILD / "bench"
CACHE = WORK / "cache"
ENVIRONMENT = {**os.environ, "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
               "XDG_CACHE_HOME": str(CACHE / "first"),
               # What earlier recordings have left in the user's ~/.debug must not change the times.
               "PERF_BUILDID_DIR": str(CACHE / "none")}


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def shell(script: str, folder: pathlib.Path) -> str:
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=folder, env=ENVIRONMENT,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{script}\n{done.stderr[-2000:]}")
    return done.stdout


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(command: str, folder: pathlib.Path) -> Cost:
    """`command` is one program with its arguments and redirections. It starts with no indexes."""
    shutil.rmtree(CACHE / "first", ignore_errors=True)
    with tempfile.NamedTemporaryFile("r") as peak:
        start, cpu_before = time.perf_counter(), cpu_seconds_of_children()
        shell(f"exec >/dev/null; exec time -f %M -o {peak.name} {command}", folder)
        return Cost(time.perf_counter() - start, cpu_seconds_of_children() - cpu_before,
                    int(peak.read()) / 1024)


def with_indexes(command: str, folder: pathlib.Path) -> str:
    """Fills a cache for the command, and returns it as a later run."""
    shutil.rmtree(CACHE / "later", ignore_errors=True)
    later = f"env XDG_CACHE_HOME={CACHE / 'later'} {command}"
    for _ in "marks", "builds":
        cost(later, folder)
    return later


def take_turns(commands: list[str], folder: pathlib.Path, rounds: int = 3) -> list[Cost]:
    """The median times and the highest memory of each."""
    cost(commands[0], folder)  # brings the input into the page cache
    runs = zip(*[[cost(command, folder) for command in commands] for _ in range(rounds)])
    return [Cost(statistics.median(run.seconds for run in each),
                 statistics.median(run.cpu_seconds for run in each),
                 max(run.megabytes for run in each)) for each in runs]


def installed(*programs: str) -> bool:
    missing = [program for program in programs if not shutil.which(program)]
    if missing:
        print(f"(not installed: {', '.join(missing)})", flush=True)
    return not missing


def race(name: str, folder: pathlib.Path, ours: str, peers: dict[str, str]) -> None:
    """Prints a row for a first and a later run. A peer's name starts with its program."""
    peers = {peer: command for peer, command in peers.items() if installed(peer.split()[0])}
    first, later, *others = take_turns([ours, with_indexes(ours, folder), *peers.values()], folder,
                                       rounds=5)
    row = f"{name:34}"
    row += "".join(f"{own.seconds:7.3f} s{own.megabytes:6.0f} MB" for own in (first, later))
    if peers:
        peer, best = min(zip(peers, others), key=lambda entry: entry[1].seconds)
        row += "".join(f"{best.seconds / own.seconds:7.1f}x" for own in (first, later))
        row += f"  {peer}, {best.seconds:.2f} s"
    print(row, flush=True)
