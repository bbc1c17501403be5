"""Runs the built commands and reads what they write."""
import json
import os
import pathlib
import subprocess
import tempfile
from dataclasses import dataclass

from .summed import assert_pprof_agrees

ROOT = pathlib.Path(__file__).resolve().parents[2]
TESTDATA = ROOT / "testdata"
BUILD = (ROOT / os.environ.get("PCONV_BUILD", "build")).resolve()


# For a command whose files are limited in size: under make coverage it would cut the counts short.
UNCOUNTED = {"GCOV_PREFIX": "/dev/null"}


def run(*command, status=0, **how):
    """Runs a command to its end and asserts its exit status. Output is text unless text=False."""
    how.setdefault("text", True)
    how.setdefault("timeout", 120)
    if "input" not in how:
        how.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], capture_output=True, **how)
    assert done.returncode == status, f"{command} exited with {done.returncode}:\n{done.stderr}"
    return done


def pconv(*arguments, **how):
    return run(BUILD / "bin/pconv", *arguments, **how)


@dataclass
class Conversion:
    samples: list
    report: dict
    stderr: str

    def module(self, name):
        """The report's entry for the one module with this file name."""
        (found,) = [m for m in self.report["modules"] if os.path.basename(m["path"]) == name]
        return found


def can_run_twice(arguments, how):
    """A stream can be read only once, and a second run would ask a server again."""
    paths = [os.path.join(how.get("cwd", ""), str(word)) for word in arguments]
    is_stream = any(os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
                    for path in paths)
    return not (is_stream or "stdin" in how or "--debuginfod" in arguments)


def convert(*arguments, **how):
    """Converts to JSON Lines, with a report, and checks that a pprof has the same stacks."""
    with tempfile.TemporaryDirectory() as folder:
        report = pathlib.Path(folder, "report.json")
        done = pconv(*arguments, "-t", "jsonl", "--report", report, text=False, **how)
        samples = [json.loads(line) for line in done.stdout.decode().split("\n") if line]
        if can_run_twice(arguments, how):
            # In one run with JSON Lines, the pprof would be written from the timeline too.
            summed = pathlib.Path(folder, "summed.pprof")
            pconv(*arguments, "-o", summed, text=False, **how)
            assert_pprof_agrees(summed, samples)
        return Conversion(samples, json.loads(report.read_text()), done.stderr.decode())


def functions(sample):
    """The sample's function names, leaf first, with None for an unnamed frame."""
    return [frame.get("function") for frame in sample["frames"]]


def recorded_frames(sample):
    """The sample's frames without those that pconv has added to mend its stack."""
    return [frame for frame in sample["frames"]
            if frame["kind"] != "marker" and not frame.get("inferred")]


def psym(*arguments, **how):
    return run(BUILD / "bin/psym", *arguments, **how)


def psym_json(*arguments, **how):
    return [json.loads(line) for line in psym("--json", *arguments, **how).stdout.splitlines()]
