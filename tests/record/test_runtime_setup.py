"""Runtimes name their code with no flags, start as they would have, and leave no files."""
import glob
import json
import os
import pathlib
import re
import shutil
import subprocess
import time

import pytest

from support import recording, toolchain
from support.commands import TESTDATA, convert, functions, run
from support.events import hottest, prec, running, share_whole

WORK = TESTDATA / "runtimes"
SPIN_JS = toolchain.PROGRAMS / "spin.js"


@pytest.fixture(autouse=True)
def allowed(tmp_path, monkeypatch):
    recording.require(kernel=False)
    monkeypatch.chdir(tmp_path)


def at_once(*command, **how):
    """Converts at once, and checks that no file of a JIT's is left."""
    before = set(os.listdir())
    done = prec("-o", "out.jsonl", "--", *command, **how)
    samples = [json.loads(line) for line in open("out.jsonl")]
    assert set(os.listdir()) - before == {"out.jsonl"}
    for pid in {sample["pid"] for sample in samples}:
        assert not [path for path in glob.glob(f"/tmp/*-{pid}.*")
                    if time.time() - os.path.getmtime(path) < 60]
    return samples, done


def test_node_as_a_child():
    samples, done = at_once("sh", "-c", 'node "$0"; true', SPIN_JS)
    assert hottest(samples) == "spin" and share_whole(samples) >= 0.99
    assert len(re.findall("NODE_OPTIONS.*--no-runtime-setup", done.stderr)) == 1


def test_a_kept_recording_holds_the_jitdump(tmp_path_factory):
    prec("node", SPIN_JS)
    assert os.listdir() == ["perf.data"]
    moved = shutil.move("perf.data", tmp_path_factory.mktemp("elsewhere"))
    assert hottest(convert(moved, "--strict").samples) == "spin"


def test_files_that_the_user_asked_for_stay():
    prec("-o", "out.svg", "node", "--perf-prof", "-e", "0")
    assert glob.glob("jit-*.dump")
    prec("-o", "out.svg", "sh", "-c", "node --prof -e 0")
    assert any("profiler,begin" in open(log).read() for log in glob.glob("isolate-*.log"))


def test_node_in_a_folder_that_cannot_be_written(tmp_path):
    os.mkdir("locked")
    lock = 'mount -t tmpfs -r none locked && cd locked && exec "$@"'
    inside = ["unshare", "-m", "sh", "-c", lock, "sh"] if os.getuid() == 0 else ["env", "-C", "/"]
    if subprocess.run([*inside, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    assert prec("-o", tmp_path / "a", "sh", "-c", "node -p 42", before=inside).stdout == "42\n"
    assert prec("-o", tmp_path / "b.jsonl", "node", SPIN_JS, before=inside).stdout == ""
    assert hottest([json.loads(line) for line in open("b.jsonl")]) == "spin"


def compile_spin():
    run("javac", "--release", 8, "-d", ".", toolchain.PROGRAMS / "Spin.java")


def test_the_jvm():
    compile_spin()
    samples, _ = at_once("java", "Spin")
    assert hottest(samples) == "long Spin.spin(int)" and share_whole(samples) >= 0.99


def test_jdk_8_still_starts():
    java = toolchain.runtime("openjdk8", "java")
    assert " version " in prec(java, "-version").stderr


def test_attaching_to_a_jvm_gets_its_map():
    pathlib.Path("Endless.java").write_text(
        "class Endless { public static void main(String[] words) {"
        " System.out.println(); for (;;) Spin.main(words); } }")
    run("javac", "-d", ".", "Endless.java", toolchain.PROGRAMS / "Spin.java")
    with running("java", "-XX:-Inline", "Endless", stdout=subprocess.PIPE) as jvm:
        jvm.stdout.readline()
        prec("-p", jvm.pid, "--duration", 1.5, "-o", "out.jsonl")
        assert jvm.poll() is None and not os.path.exists(f"/tmp/perf-{jvm.pid}.map")
    assert hottest([json.loads(line) for line in open("out.jsonl")]) == "long Spin.spin(int)"


def test_attaching_to_node_says_what_to_restart_it_with():
    with running("node", "-e", "console.log(); for (;;);", stdout=subprocess.PIPE) as node:
        node.stdout.readline()
        said = prec("-p", node.pid, "--duration", 0.2).stderr
    assert f"process {node.pid} runs Node" in said and "NODE_OPTIONS='--perf-prof" in said


def test_ruby_prints_only_what_its_script_does():
    ruby = toolchain.runtime("ruby", "ruby")
    assert prec(ruby, "-e", "p ARGV", "", "a b").stdout == '["", "a b"]\n'
    if run(ruby, "-e", "p defined?(RubyVM::YJIT.enable)").stdout == "nil\n":
        pytest.skip("this Ruby is older than 3.3, or has no YJIT")
    samples, _ = at_once("sh", "-c", '"$0" "$1"', ruby, WORK / "work.rb")
    assert sum(functions(sample)[0] == "spin" for sample in samples) > 20


def test_php_with_its_jit_on():
    php = toolchain.runtime("php", "php")
    assert prec(php, "-m").stdout == run(php, "-m").stdout
    samples, _ = at_once(php, "-d", "opcache.enable_cli=1", "-d", "opcache.jit=tracing", "-d",
                         "opcache.jit_buffer_size=16M", "-d", "opcache.file_update_protection=0",
                         WORK / "work.php")
    assert hottest(samples) == "spin"


def test_erlang():
    erl = toolchain.runtime("erlang", "erl")
    run(pathlib.Path(erl).with_name("erlc"), WORK / "work.erl")
    samples, done = at_once(erl, "+S", 1, "-noshell", "-s", "work", "main", "-s", "erlang", "halt")
    if "ERL_AFLAGS" not in done.stderr:
        pytest.skip("this Erlang has no JIT")
    assert sum(str(functions(sample)[0]).startswith("work:") for sample in samples) > 20


def environment(*options, **given):
    printed = prec(*options, "env", "-0", env=os.environ | given).stdout
    return dict(entry.split("=", 1) for entry in printed.split("\0") if entry)


def test_the_users_settings_stay_and_win():
    given = {"NODE_OPTIONS": "--max-old-space-size=99", "JAVA_TOOL_OPTIONS": "-Xmx99m",
             "DOTNET_PerfMapEnabled": "3"}
    changed = environment(**given)
    assert changed["NODE_OPTIONS"].endswith(" --max-old-space-size=99")
    assert changed["JAVA_TOOL_OPTIONS"].endswith(" -Xmx99m")
    assert changed["DOTNET_PerfMapEnabled"] == "3" and changed["ENABLE_JITPROFILING"] == "1"
    assert environment("--no-runtime-setup", **given) == os.environ | given


def test_options_that_a_version_on_path_refuses_are_left_out(tmp_path):
    for name, variable in ("node", "NODE_OPTIONS"), ("erl", "ERL_AFLAGS"):
        pathlib.Path(name).write_text(f'#!/bin/sh\n[ -z "${variable}" ] || exit 9\n')
        os.chmod(name, 0o755)
    changed = environment(PATH=f"{os.environ['PATH']}:{tmp_path}")
    assert "NODE_OPTIONS" not in changed and "ERL_AFLAGS" not in changed
