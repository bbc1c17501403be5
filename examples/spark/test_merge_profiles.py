"""The job on two executor processes, against one pconv. ./check runs this."""
from __future__ import annotations

import collections
import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from merge_profiles import Pconv, Result, combine, convert

HERE = Path(__file__).resolve().parent
TESTDATA = HERE.parents[1] / "testdata"
PCONV = str(Path(os.environ["PCONV_BUILD"], "bin/pconv").resolve())
SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.log.level": "WARN",
    # Or the first executor to start could do all the work.
    "spark.cores.max": "2",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
}
# A pconv that logs its jobs under the process id of the executor that started it.
SPY = """#!/bin/sh
pid=$$
while [ "$pid" -gt 1 ] && ! grep -qa CoarseGrainedExecutorBackend "/proc/$pid/cmdline"; do
    pid=$(sed -n 's/^PPid:[[:space:]]*//p' "/proc/$pid/status")
done
[ "$pid" -gt 1 ] || pid=driver
tee -a {log}/"$pid" | {pconv} "$@"
"""
# A pconv that dies on reaching a certain job.
CRASHER = """#!/bin/sh
line=1
while read -r job; do
    case $job in *poison*) kill -KILL $$ ;; esac
    printf '%s\\n' "$job" | {pconv} "$@" | sed "s/\\"line\\":1/\\"line\\":$line/"
    line=$((line + 1))
done
"""


def script(path: Path, text: str, **words: object) -> str:
    path.write_text(text.format(**{key: shlex.quote(str(word)) for key, word in words.items()}))
    path.chmod(0o755)
    return str(path)


def pconv(*arguments: str | Path) -> str:
    return subprocess.check_output([PCONV, "-q", *arguments], text=True)


def totals(profile: Path) -> collections.Counter[str]:
    """Counts and weights, by all else that is known of a sample."""
    sums: collections.Counter[str] = collections.Counter()
    for sample in map(json.loads, pconv(profile, "-t", "jsonl").splitlines()):
        for key, value in [(key, sample.pop(key)) for key in ("count", "weight")]:
            sums[key + json.dumps(sample, sort_keys=True)] += value
    return sums


def test_two_executors_make_what_one_machine_does(tmp_path: Path) -> None:
    names = "demo.data", "group.data", "compressed.data", "threads.data", "python/perf.data"
    good = [TESTDATA / name for name in names] * 8
    (tmp_path / "cut.data").write_bytes(b"PERFILE2")
    # The first three fill a partition, which then has no profile.
    bad = [tmp_path / name for name in ("cut.data", "gone 1", "gone 2", "gone é")]
    (tmp_path / "list").write_text("".join(f"{path}\n" for path in bad[:3] + good + bad[3:]))
    log = tmp_path / "log"
    log.mkdir()
    options = "--debug-dir", str(TESTDATA), "--label", "fleet=test"
    done = subprocess.run(
        ["spark-submit", "--master", "local-cluster[2,1,1024]",
         *(f"--conf={name}={value}" for name, value in SETTINGS.items()),
         str(HERE / "merge_profiles.py"), "list", "-o", "spark.pprof", "--failures", "failures",
         "--partitions", "16", "--pconv", script(tmp_path / "spy", SPY, log=log, pconv=PCONV),
         "--", *options],
        cwd=tmp_path, env={**os.environ, "SPARK_LOCAL_IP": "127.0.0.1"}, text=True, timeout=600,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert "40 converted, 4 failed" in done.stdout and done.returncode == 1, done.stdout
    failures = [json.loads(line) for line in (tmp_path / "failures").read_text().splitlines()]
    assert [failure["input"] for failure in failures] == sorted(map(str, bad))
    assert all(failure["input"] in failure["error"] for failure in failures)

    pconv(*good, *options, "-o", tmp_path / "one.pprof")
    expected = totals(tmp_path / "one.pprof")
    assert any('"function"' in key for key in expected)
    assert totals(tmp_path / "spark.pprof") == expected

    jobs = {path.name: [json.loads(line) for line in path.read_text().splitlines()]
            for path in log.iterdir()}
    folders = [{os.path.dirname(path) for job in own for path in job["inputs"] + job["outputs"]
                if "/pconv-" in path and not path.startswith(str(TESTDATA))}
               for own in jobs.values()]
    assert sum(map(len, folders)) == len(set().union(*folders)), "a temporary file was shared"
    del jobs["driver"]
    assert len(jobs) == 2
    for own in jobs.values():
        assert any(Path(job["inputs"][0]) in good for job in own)
    assert any(job["inputs"][0].endswith("/left") for own in jobs.values() for job in own)


def test_an_input_that_kills_pconv_fails_alone(tmp_path: Path) -> None:
    paths = [tmp_path / name for name in ("a", "poison", "b")]
    for path in paths:
        path.write_text(f"{path.name} 1\n")
    crasher = Pconv(script(tmp_path / "crasher", CRASHER, pconv=PCONV), 1)
    (result,) = convert(crasher, [], map(str, paths))
    assert result.failures == [(str(paths[1]), "pconv was killed by signal 9")]
    (tmp_path / "merged").write_bytes(result.profile or b"")
    assert pconv(tmp_path / "merged", "-t", "collapsed") == "a 1\nb 1\n"


def test_a_rule_keeps_a_recording_out() -> None:
    (result,) = convert(Pconv(PCONV, 1), ["--fail-if", "samples<500"], [f"{TESTDATA}/pipe.data"])
    assert result.profile is None and "--fail-if samples<500" in result.failures[0][1]
    assert combine(Pconv(PCONV, 1), result, result) == Result(None, 0, result.failures * 2, [])


def test_a_wrong_option_is_not_blamed_on_the_recordings() -> None:
    with pytest.raises(RuntimeError, match="exited with 2.*--colour"):
        list(convert(Pconv(PCONV, 1), ["--colour-me"], [f"{TESTDATA}/demo.data"]))
