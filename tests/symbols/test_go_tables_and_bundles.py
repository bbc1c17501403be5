"""Symbols that are not in a program's own tables: Go's, stubs, modules, servers and bundles."""
import io
import json
import os
import re
import shutil
import socket
import subprocess
import tarfile
import time

import pytest

from support import aiming, gotable, toolchain
from support.commands import TESTDATA, convert, functions, pconv, psym_json, run
from support.jitdump import JitDump
from support.perfdata import PerfData
from support.recording import record


def names_at(program, addresses, *options):
    answers = psym_json("-e", program, *options, "-", input="\n".join(map(hex, addresses)))
    return [[toolchain.place(f.get("function"), f.get("file"), f.get("line"))
             for f in answer["frames"]] for answer in answers]


@pytest.mark.parametrize("mode, environment", [
    ("", {}), ("-buildmode=pie", {}), ("", {"GOARCH": "arm64"}), ("", {"GOARCH": "386"}),
    ("-ldflags=-linkmode=external", {"CGO_ENABLED": "1"}),
    ("-buildmode=pie -ldflags=-linkmode=external", {"CGO_ENABLED": "1"})])
def test_stripped_go_has_the_chains_that_its_dwarf_had(tmp_path, mode, environment):
    whole, stripped = tmp_path / "whole", tmp_path / "stripped"
    run("go", "build", *mode.split(), "-o", whole, "busy.go", cwd=toolchain.PROGRAMS,
        env=os.environ | environment)
    run("aarch64-linux-gnu-strip" if "arm64" in environment.values() else "strip",
        whole, "-o", stripped)
    symbols = toolchain.symbols(whole)
    chosen = [s for s in symbols
              if re.match(r"main\.|runtime\.(mallocgc|selectgo|gopanic)$", s.name)]
    addresses = toolchain.every_address(chosen)
    expected = toolchain.llvm_chains(whole, addresses)
    assert max(map(len, expected)) > 2
    aiming.assert_same_chains(addresses, names_at(stripped, addresses), expected)
    in_c = [s.start for s in symbols if s.name in ("_start", "x_cgo_init")]
    assert not any(chain and "." in chain[-1].function for chain in names_at(stripped, in_c))


@pytest.mark.parametrize("prefix, flags", [
    ("", ""), ("", "-fuse-ld=gold"), ("", "-fuse-ld=lld"), ("", "-Wl,-z,now"),
    ("aarch64-linux-gnu-", ""), ("aarch64-linux-gnu-", "-mbranch-protection=standard -no-pie")])
def test_stubs_have_the_names_that_objdump_gives(prefix, flags):
    program = toolchain.build(f"{prefix}gcc -O2 -s {flags} snapshot.c")
    stubs = re.findall(r"(?m)^(\w+) <(\w+@plt)>:", run(prefix + "objdump", "-d", program).stdout)
    assert len(stubs) > 5
    found = names_at(program, [int(address, 16) + 4 for address, _ in stubs])
    assert [chain[0].function for chain in found] == [name for _, name in stubs]


@pytest.mark.parametrize("packer, suffix", [("true", ""), ("xz", ".xz"), ("gzip", ".gz"),
                                            ("zstd --rm", ".zst")])
def test_a_kernel_modules_own_file(tmp_path, packer, suffix):
    def function(section, name, size):
        return (f'.section {section}, "ax"\n.balign 16\n.type {name}, @function\n'
                f"{name}: .skip {size}\n.size {name}, {size}\n")
    (tmp_path / "lib").mkdir()
    module = tmp_path / "lib/driver.ko"
    run("gcc", "-r", "-nostdlib", "-Wl,--build-id", "-o", module, "-x", "assembler", "-",
        input=function(".text", "probe", 20) + function(".init.text", "start", 64)
        + function(".noinstr.text", "quiet", 8) + function(".exit.text", "stop", 8))
    data, base = PerfData(), 0xffffffffc0000000
    data.kernel_mmap()
    data.mmap(-1, base, 0x4000, f"/lib/driver.ko{suffix}", build_id=toolchain.build_id(module))
    for offset in 19, 20, 32, 48:
        data.sample(7, kernel=[base + offset])
    run(*packer.split(), module)
    done = convert(data.write(tmp_path / "perf.data"), "--symfs", tmp_path)
    assert aiming.leaves(done) == ["probe", None, "quiet", None]


def test_the_files_of_a_process_in_another_root(tmp_path):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("the kernel forbids a mount namespace")
    program = toolchain.build("gcc -O2 -g chains.c other_unit.c")
    (tmp_path / "inside").mkdir()
    script = f"mount -t tmpfs none inside; cp {program} inside/app; echo; exec cat"
    with subprocess.Popen(["unshare", "-rm", "sh", "-ec", script], cwd=tmp_path,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        data, code = PerfData(hostname=None), toolchain.code_segment(program)
        data.mmap(child.pid, code.address, code.size, str(tmp_path / "inside/app"), code.offset,
                  build_id=toolchain.build_id(program))
        data.sample(child.pid, [toolchain.starts(program)["main"]])
        recording = data.write(tmp_path / "perf.data")
        assert functions(convert(recording).samples[0])[-2:] == ["main", "[truncated]"]
    assert functions(convert(recording).samples[0]) == [None]


@pytest.fixture
def demo(tmp_path):
    """The recording, away from its program."""
    return shutil.copy(TESTDATA / "demo.data", tmp_path)


def client_of(port, folder):
    return os.environ | {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1",
                         "DEBUGINFOD_CACHE_PATH": str(folder / "cache")}


def test_debuginfod_is_asked_only_when_told(tmp_path, demo):
    (tmp_path / "served").mkdir()
    run("objcopy", "--only-keep-debug", TESTDATA / "demo", tmp_path / "served/demo.debug")
    run("strip", TESTDATA / "demo", "-o", tmp_path / "served/demo")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = client_of(port, tmp_path)
    server = subprocess.Popen(["debuginfod", "-p", str(port), "-d", tmp_path / "index", "-F",
                               tmp_path / "served"], stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL)
    try:
        for _ in range(100):
            shutil.rmtree(tmp_path / "cache", ignore_errors=True)
            done = convert(demo, "--debuginfod", env=environment)
            if done.module("demo")["source"] == "dwarf" and done.module("demo")["named"]:
                break
            time.sleep(0.2)
        assert done.samples == convert(TESTDATA / "demo.data").samples
        assert convert(demo, env=environment).report["frames"]["named"] == 0
    finally:
        server.kill()
        server.wait()


def test_a_silent_server_is_given_up_on(tmp_path, demo):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        done = convert(demo, "--debuginfod", "--debuginfod-timeout", 1, timeout=30,
                       env=client_of(silent.getsockname()[1], tmp_path))
    assert "sent nothing for 1 s" in done.stderr and done.samples
    assert "DEBUGINFOD_URLS" in pconv(demo, "--debuginfod", status=2).stderr


def members_of(bundle):
    with tarfile.open(fileobj=io.BytesIO(run("zstd", "-dc", bundle, text=False).stdout)) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def test_a_bundle_carries_the_kernel_and_the_vdso_to_another_machine(tmp_path):
    program = toolchain.build("gcc -O2 -g awkward.c")
    recording = record(tmp_path / "perf.data", [program, "vdso"], "--call-graph", "dwarf",
                       kernel=True)
    bundle = tmp_path / "syms.tar.zst"
    here = convert(recording, "--pack", bundle)
    assert bundle.stat().st_mode & 0o777 == 0o600
    members = members_of(bundle)
    manifest = json.loads(members["manifest.json"])
    assert manifest["version"] == 1 and {f["name"] for f in manifest["files"]} < set(members)
    assert program.read_bytes() in members.values()
    there = convert(recording, "--symbols", bundle)
    assert there.samples == here.samples
    for module in filter(lambda module: module["source"], there.report["modules"]):
        assert module["file"].startswith(f"{bundle}:")


def test_a_bundle_carries_jit_files_and_says_what_it_lacks(tmp_path):
    (tmp_path / "run").mkdir()
    dump = JitDump()
    dump.load(1, 0x9000, 16, "dumped")
    (tmp_path / "run/odd.map").write_text("9100 10 mapped\n")
    data = PerfData()
    data.mmap(7, 0x1000, 0x1000, "/no/such/vm")
    data.mmap(7, 0x2000, 0x1000, str(dump.write(tmp_path / "run")))
    data.mmap(7, 0x9000, 0x1000, "//anon")
    data.sample(7, [0x9001, 0x9101, 0x1001])
    recording = data.write(tmp_path / "perf.data")
    done = pconv(recording, "--perf-map", tmp_path / "run/odd.map",
                 "--pack", tmp_path / "b.tar.zst",
                 "-o", tmp_path / "here.pb")
    assert "the bundle has no symbols for /no/such/vm" in done.stderr
    shutil.rmtree(tmp_path / "run")
    there = convert(recording, "--symbols", tmp_path / "b.tar.zst")
    assert functions(there.samples[0]) == ["dumped", "mapped", None]
    pconv(recording, "--symbols", tmp_path / "b.tar.zst", "-o", tmp_path / "there.pb")
    assert (tmp_path / "there.pb").read_bytes() == (tmp_path / "here.pb").read_bytes()


def write_bundle(path, name, version=1, key=None):
    entry = {"name": name, "role": "binary", "origin": "../demo",
             "key": key or toolchain.build_id(TESTDATA / "demo")}
    manifest = json.dumps({"format": "pconv-symbols", "version": version, "files": [entry]})
    with tarfile.open(path, "w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(path.parent)
        archive.addfile(link)
        for member, content in ((name, (TESTDATA / "demo").read_bytes()),
                                ("./manifest.json", manifest.encode())):
            info = tarfile.TarInfo(member)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return path


@pytest.mark.parametrize("name", ["demo", "../escaped", "{}/escaped", "link/escaped"])
def test_version_1_is_read_and_no_name_in_it_reaches_the_disk(tmp_path, demo, name):
    (tmp_path / "tmp").mkdir()
    bundle = write_bundle(tmp_path / "syms.tar", name.format(tmp_path))
    done = convert(demo, "--symbols", bundle, cwd=tmp_path / "tmp",
                   env=os.environ | {"TMPDIR": str(tmp_path / "tmp")})
    assert done.samples == convert(TESTDATA / "demo.data").samples
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["demo.data", "syms.tar", "tmp"]


def test_bundles_that_cannot_be_read(tmp_path, demo):
    newer = write_bundle(tmp_path / "newer.tar", "demo", version=2)
    assert "version 2" in pconv(demo, "--symbols", newer, status=1).stderr
    assert "symbol bundle" in pconv(demo, "--symbols", demo, status=1).stderr
    newer.write_bytes(newer.read_bytes()[:5000])
    assert "newer.tar" in pconv(demo, "--symbols", newer, status=1).stderr


@pytest.mark.parametrize("release", gotable.MAGICS)
def test_gos_table_in_each_layout(tmp_path, release):
    (tmp_path / "program").write_bytes(gotable.program(release))
    answers = psym_json("-e", tmp_path / "program",
                        *(f"{gotable.TEXT + offset:x}" for offset in (0, 0x18, 0x48, 0x60)))
    # Before 1.18 the trees of inlined calls are not read.
    inlined = ([("main.outer", "b.go", 3)] if release == 16
               else [("main.inner", "b.go", 3), ("main.outer", "a.go", 11)])
    assert [[(frame["function"], frame["file"], frame["line"]) for frame in answer["frames"]]
            for answer in answers] == [
        [("main.outer", "a.go", 10)], inlined, [("main.last", "a.go", 20)], []]
