"""Converts many recordings on a Spark cluster, and merges them into one profile.

    spark-submit merge_profiles.py LIST -o OUTPUT [-- PCONV-OPTION...]

The recordings have to be readable on every executor. All that is made from them travels through
Spark as pprof bytes, so nothing is written to a shared place.
"""
from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Iterator, Sequence

from pyspark import SparkConf, SparkContext

Job = dict[str, Any]
Answer = dict[str, Any]

RECORDINGS_PER_PARTITION = 200
# 1 only says that some job failed, and 3 that a --fail-if rule held; the answers say which.
ANSWERED = (0, 1, 3)


@dataclass(frozen=True)
class Result:
    """What came of some of the recordings."""
    profile: bytes | None  # None if none was converted
    converted: int
    failures: list[tuple[str, str]]  # a path, and why
    warnings: list[tuple[str, str]]


@dataclass(frozen=True)
class Pconv:
    command: str
    threads: int

    def serve(self, jobs: Sequence[Job], options: Sequence[str] = ()) -> list[Answer]:
        """An answer for each job, in their order. Raises if no recording is to blame."""
        done = subprocess.run(
            [self.command, "--batch", "-", "-j", str(self.threads), *options],
            input="".join(json.dumps(job) + "\n" for job in jobs), capture_output=True,
            encoding="utf-8", errors="replace")
        # What follows the last newline is empty, or was cut short by a kill.
        answers = {answer["line"]: answer
                   for answer in map(json.loads, done.stdout.split("\n")[:-1])}
        if done.returncode < 0 and len(jobs) == 1:
            return [{"ok": False, "error": f"pconv was killed by signal {-done.returncode}"}]
        if done.returncode < 0:
            # Only a process for each job tells which one crashed it or used up the memory.
            return [answers.get(line) or self.serve([job], options)[0]
                    for line, job in enumerate(jobs, 1)]
        if done.returncode not in ANSWERED or len(answers) != len(jobs):
            raise RuntimeError(f"pconv exited with {done.returncode}: {done.stderr.strip()}")
        return [answers[line] for line in sorted(answers)]

    def merge(self, paths: Sequence[str], output: str) -> None:
        # As a job, since a command line has room for only so many paths.
        (answer,) = self.serve([{"inputs": paths, "outputs": [output]}])
        if not answer["ok"]:
            raise RuntimeError(f"cannot merge: {answer['error']}")

    def merge_to_bytes(self, paths: Sequence[str], folder: str) -> bytes:
        self.merge(paths, f"{folder}/merged.pprof")
        return Path(folder, "merged.pprof").read_bytes()


def convert(pconv: Pconv, options: Sequence[str], partition: Iterable[str]) -> Iterator[Result]:
    """One process converts the whole partition, so its recordings share their symbols."""
    paths = list(partition)
    parts: list[str] = []
    failures: list[tuple[str, str]] = []
    warnings: list[tuple[str, str]] = []
    with tempfile.TemporaryDirectory(prefix="pconv-") as folder:
        jobs = [{"inputs": [path], "outputs": [f"{folder}/{number}.pprof"]}
                for number, path in enumerate(paths)]
        for path, answer in zip(paths, pconv.serve(jobs, options)):
            if not answer["ok"]:
                failures.append((path, answer["error"]))
            elif answer["report"].get("failures"):
                failures.append((path, "--fail-if " + "; ".join(answer["report"]["failures"])))
            else:
                parts += answer["outputs"]
                warnings += [(path, warning) for warning in answer["report"]["warnings"]]
        profile = pconv.merge_to_bytes(parts, folder) if parts else None
    yield Result(profile, len(paths) - len(failures), failures, warnings)


def combine(pconv: Pconv, left: Result, right: Result) -> Result:
    profile = left.profile or right.profile
    if left.profile and right.profile:
        with tempfile.TemporaryDirectory(prefix="pconv-") as folder:
            Path(folder, "left").write_bytes(left.profile)
            Path(folder, "right").write_bytes(right.profile)
            profile = pconv.merge_to_bytes([f"{folder}/left", f"{folder}/right"], folder)
    return Result(profile, left.converted + right.converted, left.failures + right.failures,
                  left.warnings + right.warnings)


def parse_arguments(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        description="Merges recordings into one profile. Options after -- go to pconv.")
    parser.add_argument("list", type=Path, help="a file with a recording's path on each line")
    parser.add_argument("-o", "--output", required=True, help="its ending selects the format")
    parser.add_argument("--failures", type=Path, help="write the failures here as JSON Lines")
    parser.add_argument("--partitions", type=int, default=0, help="how many tasks convert")
    parser.add_argument("--pconv", default="pconv", help="the command, on every machine")
    end = words.index("--") if "--" in words else len(words)
    return parser.parse_args(words[:end]), words[end + 1:]


def report(result: Result, failures: Path | None) -> None:
    for kind, notes in ("warning", result.warnings), ("failed", result.failures):
        for path, text in sorted(notes):
            print(f"{path}: {kind}: {text.removeprefix(path + ': ')}", file=sys.stderr)
    if failures:
        failures.write_text("".join(json.dumps({"input": path, "error": error}) + "\n"
                                    for path, error in sorted(result.failures)))
    print(f"{result.converted} converted, {len(result.failures)} failed", file=sys.stderr)


def main() -> int:
    arguments, options = parse_arguments(sys.argv[1:])
    # An executor has a working folder of its own.
    paths = [os.path.abspath(os.fsdecode(line))
             for line in arguments.list.read_bytes().splitlines() if line.strip()]
    if not paths:
        sys.exit(f"{arguments.list}: it lists no recordings")
    command = os.path.abspath(arguments.pconv) if "/" in arguments.pconv else arguments.pconv

    with SparkContext(conf=SparkConf().setAppName("pconv")) as spark:
        pconv = Pconv(command, int(spark.getConf().get("spark.task.cpus", "1")))
        partitions = arguments.partitions or max(spark.defaultParallelism,
                                                 len(paths) // RECORDINGS_PER_PARTITION)
        result: Result = (
            spark.parallelize(paths, min(partitions, len(paths)))
            .mapPartitions(lambda partition: convert(pconv, options, partition))
            .treeReduce(lambda left, right: combine(pconv, left, right), depth=3))

    report(result, arguments.failures)
    if result.profile:
        with tempfile.TemporaryDirectory(prefix="pconv-") as folder:
            Path(folder, "all.pprof").write_bytes(result.profile)
            pconv.merge([f"{folder}/all.pprof"], arguments.output)
    return 1 if result.failures else 0


if __name__ == "__main__":
    sys.exit(main())
