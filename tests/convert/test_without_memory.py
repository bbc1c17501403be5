"""Allocations fail one at a time: each run gives the whole result, or a message and no output.

ALLOCATIONS says at how many points each job is tried; by default, a seeded choice of a few.
"""
import os
import random
import re
import shutil
import subprocess

import pytest

from support.commands import BUILD, TESTDATA, pconv

POINTS = int(os.environ.get("ALLOCATIONS", 40))
DUMPS = TESTDATA / "dumps"
DEMO = f"{TESTDATA}/demo.data --debug-dir {TESTDATA}"
# The libraries leak and crash where they lack memory. The commands turn that into their message.
LENIENT = os.environ.get("ASAN_OPTIONS", "") + ":handle_segv=0:handle_abort=0:detect_leaks=0"

JOBS = {
    "pictures": f"pconv {DEMO} -o o.svg -o o.json -o o.speedscope -o o.folded.zst --report r",
    "messages": f"pconv {DEMO} --hide a.*b --start-time 1 -o o.pprof -o o.otlp --pack p",
    "threads": f"pconv {TESTDATA}/compressed.data --debug-dir {TESTDATA} -j3 -o o.jsonl",
    "unwinding": f"pconv {TESTDATA}/python/perf.data --fold-runtime -o o.pb",
    "bpf": f"pconv {DUMPS}/bpftrace.json {DUMPS}/counts.json --bpf-stacks {DUMPS}/stacks.json "
           f"--maps {DUMPS}/bpftrace.json.maps --debug-dir {DUMPS} -o o.jsonl",
    "json": f"pconv {DUMPS}/node.cpuprofile {DUMPS}/py-spy.trace.json {DUMPS}/py-spy.folded "
            f"{DUMPS}/py-spy.speedscope.json -o o.jsonl",
    "comparison": "pconv ../demo.pprof --diff ../demo.pprof --fail-if function:mix>5% -t top -o o",
    "source": f"pconv ../demo.jsonl -t source --source-path {TESTDATA} -o o",
    "bundle": f"pconv {TESTDATA}/demo.data --symbols ../demo.tar.zst -o o.jsonl",
    "psym": f"psym -e {TESTDATA}/demo --write-perf-map o",
}


def attempt(folder, job, doomed):
    command, *words = job.split()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    done = subprocess.run([BUILD / f"tests/failing-{command}", "-j1", *words], cwd=folder,
                          env={**os.environ, "FAIL_ALLOCATION": str(doomed), "TMPDIR": ".",
                               "ASAN_OPTIONS": LENIENT},
                          capture_output=True, text=True, timeout=120)
    return done, {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", JOBS)
def test_a_failed_allocation(tmp_path, name):
    pconv(*DEMO.split(), "-o", "demo.pprof", "-o", "demo.jsonl", "--pack", "demo.tar.zst",
          cwd=tmp_path)
    clean, expected = attempt(tmp_path / "out", JOBS[name], 0)
    assert clean.returncode == 0 and expected
    count = int(re.search(r"(\d+) allocations", clean.stderr)[1])
    refusals = 0
    for doomed in random.Random(name).sample(range(1, count + 1), min(POINTS, count)):
        done, files = attempt(tmp_path / "out", JOBS[name], doomed)
        if done.returncode == 0:
            assert files == expected, doomed
            continue
        # 127 is the dynamic loader's, as it opens libarchive.
        assert done.returncode in (1, 127) and not files, (doomed, done.stderr)
        assert re.search("(?i)(out of|allocate|No) memory", done.stderr), (doomed, done.stderr)
        refusals += 1
    assert refusals > 0
