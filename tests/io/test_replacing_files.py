"""Which files an output may replace."""
import gzip
import json
import lzma
import os
import pathlib
import shutil
import struct

import pytest

from support import recording
from support.commands import BUILD, pconv, psym, run
from support.events import prec, program

PERF = b"PERFILE2" + struct.pack("<Q", 16)
SCRIPT = b"app 12 1.000001: 1000 cycles:\n\t 401000 main+0x1 (/app)\n\n" * 3
V8 = json.dumps({"nodes": [{"id": 1, "callFrame": {"functionName": "f", "url": ""}}],
                 "startTime": 0, "endTime": 2, "samples": [1], "timeDeltas": [1]}).encode()
RECORDINGS = {
    "perf": PERF, "big-endian": b"2ELIFREP" + struct.pack(">Q", 16), "gzip": gzip.compress(PERF),
    "xz": lzma.compress(PERF), "jitdump": b"DTiJ" + bytes(36), "script": SCRIPT, "v8": V8,
    "packed-script": gzip.compress(SCRIPT * 9999), "utf-16": SCRIPT.decode().encode("utf-16"),
    "bpftrace": b"@[\n    work+1\n    main+2\n]: 7\n", "program": b"\x7fELF" + bytes(60),
}
ROADS = ["-t pprof -o", "--pack", "--report"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put("in", b"main;work 7\nmain 2\n")


def put(name, content):
    path = pathlib.Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def refused(path, command, *arguments, status=2, **how):
    before = path.read_bytes()
    done = command(*arguments, status=status, **how)
    assert "will not be overwritten" in done.stderr + done.stdout and path.read_bytes() == before


@pytest.mark.parametrize("road", ROADS)
@pytest.mark.parametrize("kind", RECORDINGS)
def test_a_recording_that_is_no_input_is_kept(kind, road):
    refused(put("a", RECORDINGS[kind]), pconv, "-f", "collapsed", *road.split(), "a", "in")


@pytest.mark.parametrize("road", ROADS)
def test_links_parts_and_perf_maps_are_kept(road):
    put("threads/data", PERF)
    for path in (put("a", PERF), put("threads/data.3", b"\x09\0\0\0\2\0\x08\0"),
                 put("perf-12.map", b"1000 10 f\n")):
        os.symlink(path, "link")
        refused(path, pconv, *road.split(), "link", "in")
        os.remove("link")


def test_a_large_zstd_recording_is_kept():
    put("a", PERF + os.urandom(1 << 19).hex().encode())
    run("zstd", "a")
    refused(pathlib.Path("a.zst"), pconv, "--pack", "a.zst", "in")


@pytest.mark.parametrize("road", ["--pack", "--report"])
@pytest.mark.parametrize("name", ["a.pprof", "a.folded", "a.folded.zst", "a.json", "a.jsonl",
                                  "a.speedscope.json", "a.otlp", "a.svg"])
def test_a_report_or_a_bundle_replaces_no_profile(name, road):
    pconv("in", "-o", name)
    refused(pathlib.Path(name), pconv, road, name, "in")


def test_stacks_of_one_frame_are_a_profile_too():
    refused(put("a.folded", b"alone 5\n"), pconv, "--pack", "a.folded", "in")


@pytest.mark.parametrize("form", ["pprof", "collapsed", "chrome", "speedscope", "jsonl", "otlp",
                                  "flamegraph", "top", "top-json", "source"])
def test_earlier_outputs_are_replaced(form):
    recording.require(kernel=False)
    prec(program())
    for _ in range(2):
        pconv("perf.data", "-t", form, "-o", "out", "--report", "report.json", "--pack", "bundle")
    pconv("in", "-t", "collapsed", "-o", "out")
    assert "main;work 7\n" in open("out").read()


def test_parts_folders_and_batches_keep_a_recording():
    put("script", SCRIPT)
    refused(put("a.12", PERF), pconv, "script", "--split-by", "pid", "-t", "pprof", "-o", "a.{}")
    refused(put("out/in.pprof", PERF), pconv, "in", "--out-dir", "out", "-t", "pprof", status=1)
    job = json.dumps({"inputs": ["in"], "outputs": ["a.pprof"]})
    refused(put("a.pprof", PERF), pconv, "--batch", "-", input=job, status=1)


def test_a_recording_that_is_open_as_standard_output_is_kept():
    refused(put("a", PERF), run, "sh", "-c", '"$0" in 1<>a', BUILD / "bin/pconv")


def test_psym_keeps_a_recording_and_replaces_its_own_map():
    refused(put("a", PERF), psym, "-e", program(), "--write-perf-map", "a")
    for _ in range(2):
        psym("-e", program(), "--write-perf-map", "perf-1.map")


@pytest.mark.parametrize("arguments", ["--count -o a.svg", "-o a.svg"])
def test_prec_refuses_before_the_command_runs(arguments):
    refused(put("a.svg", PERF), prec, *arguments.split(), "touch", "ran", status=125)
    assert sorted(os.listdir()) == ["a.svg", "in"]


def test_a_file_that_cannot_be_read_is_kept():
    put("a", PERF).chmod(0)
    if not os.getuid() and not shutil.which("setpriv"):
        pytest.skip("root reads every file")
    plain = [] if os.getuid() else ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    said = run(*plain, BUILD / "bin/pconv", "--pack", "a", "in", status=1).stderr
    assert "Permission denied" in said and os.path.getsize("a") == len(PERF)
