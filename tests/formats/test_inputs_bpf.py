"""Dumps of bpftrace, bcc and bpftool: live, committed, and in the spellings of other versions."""
import json
import struct

import pytest

from support import bpf
from support.commands import TESTDATA, convert, functions, pconv
from support.texts import fields, kinds, read, stacks
from support.toolchain import build_id, starts

DUMPS = TESTDATA / "dumps"


@pytest.fixture(scope="module", params=["live", "committed"])
def dumps(request, tmp_path_factory):
    if request.param == "committed":
        return DUMPS
    if reason := bpf.refusal():
        pytest.skip(f"the kernel forbids BPF: {reason}")
    folder = tmp_path_factory.mktemp("bpf")
    bpf.run_bpftrace(folder)
    bpf.run_bpftool(folder)
    return folder


def ways(conversion, **wanted):
    """calls.c's stacks from main on, less the frame that only some kernels see."""
    return {stack[stack.index("main;"):].replace("relay;", "").split("main;")[-1]: weight
            for stack, weight in stacks(conversion, **wanted).items()}


@pytest.mark.parametrize("ending", ["txt", "json"])
def test_real_bpftrace(dumps, ending):
    dump = dumps / f"bpftrace.{ending}"
    conversion = convert(dump, "--strict", "--maps", f"{dump}.maps", "--debug-dir", dumps)
    assert ways(conversion, event="@plain") == {"often;probed": 7, "seldom;probed": 3}
    assert ways(conversion, event="@perf") == {"often;probed": 700, "seldom;probed": 300}
    assert {(s["event"], s["comm"], "pid" in s) for s in conversion.samples} == {
        ("@plain", "traced", True), ("@perf", "traced", False)}


@pytest.mark.parametrize("ending", ["txt", "json"])
@pytest.mark.parametrize("name", ["counts", "cpu_counts", "bare_counts", "id_counts"])
def test_real_bpftool(dumps, name, ending):
    options = ["--bpf-key", bpf.KEY_LAYOUT] * (name == "bare_counts")
    if name == "id_counts":
        options += ["--bpf-stacks", dumps / f"id_stacks.{ending}"]
    else:
        options += ["--bpf-stacks", dumps / f"stacks.{ending}", "--maps", dumps / "bpftool.maps"]
    conversion = convert(dumps / f"{name}.{ending}", "--strict", "--debug-dir", dumps, *options)
    assert ways(conversion, comm="counted") == {"often;probed": 7, "seldom;probed": 3}
    assert all(sample["pid"] > 0 for sample in conversion.samples)


KERNEL = ["vfs_read+169", "ksys_read+117", "do_syscall_64+346"]
USER = ["read+13", "fill(char*, int)+7", "main+40"]
WHOLE = "main;fill(char*, int);read;do_syscall_64;ksys_read;vfs_read"


def stack(frames, indent="    "):
    return "\n" + "".join(f"{indent}{frame}\n" for frame in frames)


def as_text(parts, value=5, name="@"):
    return f"{name}[{', '.join(parts)}]: {value}\n"


def as_json(parts, value=5, name="@"):
    return json.dumps({"type": "map", "data": {name: {",".join(parts): value}}}) + "\n"


@pytest.mark.parametrize("spell", [as_text, as_json])
@pytest.mark.parametrize("order", ["kucp", "ukcp", "cpuk", "pkcu"])
def test_bpftrace_key_parts_in_any_order(spell, order):
    parts = {"k": stack(KERNEL), "u": stack(USER), "c": "my app", "p": "4242"}
    conversion = read(spell([parts[letter] for letter in order]))
    assert stacks(conversion, comm="my app", pid=4242) == {WHOLE: 5}
    assert kinds(conversion.samples[0]) == ["kernel"] * 3 + ["native"] * 3


@pytest.mark.parametrize("frames, indent, expected", [
    (["55d0c0a011b5 mix+21 (/srv/my app)", "55d0c0a01200 main+9 (/srv/my app)"], "\t",
     [("mix", "/srv/my app", None, None), ("main", "/srv/my app", None, None)]),
    (["[inlined] step@/src/a.h:3", "mix+21@/src/a.c:9"], "        ",
     [("step", None, "/src/a.h", 3), ("mix", None, "/src/a.c", 9)]),
    (["55d0c0a011b5 step (inlined)", "55d0c0a011b5 mix+21 (/srv/app)@/src/a.c:9"], "\t",
     [("step", "/srv/app", None, None), ("mix", "/srv/app", "/src/a.c", 9)]),
    (["operator+(A, A)+4", "add+12", "memcpy@plt+0"], "    ",
     [(name, None, None, None) for name in ("operator+(A, A)", "add", "memcpy@plt")]),
    (["mix+21", "<unwind failure>"], "    ",
     [("mix", None, None, None), ("[truncated]", None, None, None)]),
], ids=["perf", "0.24", "0.24 perf", "odd names", "0.26"])
def test_bpftrace_frames(frames, indent, expected):
    (sample,) = read(as_text([stack(frames, indent)])).samples
    assert fields(sample, "function", "module", "file", "line") == expected


def test_bpftrace_json_without_spaces():
    kernel = stack(["ffffffff81234567vfs_read+169", "ffffffff81000100do_syscall_64+3"], "")
    user = stack(["[inlined]step@/src/a.h:3", "mix+21@/src/a.c:9", "main+4"], "")
    conversion = read(as_json([kernel, user, "app"]))
    assert stacks(conversion, comm="app") == {"main;mix;step;do_syscall_64;vfs_read": 5}


def test_bpftrace_json_of_perf_mode_without_spaces():
    frames = ["55d0c0a011b5add+21(/srv/app)", "4011b5face+2(/srv/old)", "1a011b5big+2(/srv/old)",
              "7f99b716924a0x7f99b716924a([unknown])"]
    (sample,) = read(as_json([stack(frames, "")])).samples
    assert fields(sample, "address", "function", "module") == [
        ("0x55d0c0a011b5", "add", "/srv/app"), ("0x4011b5", "face", "/srv/old"),
        ("0x1a011b5", "big", "/srv/old"), ("0x7f99b716924a", None, None)]


@pytest.mark.parametrize("spell, gap", [(as_text, " "), (as_json, "")])
def test_bpftrace_build_ids(spell, gap):
    # This program's code is as far into the file as into memory.
    at, id = starts(DUMPS / "traced"), build_id(DUMPS / "traced")
    frames = [f"{id}{gap}{at['probed']:#x}", f"{id}{gap}{at['main'] + 9:#x}", "7f99b716924a"]
    conversion = read(spell([stack(frames, "")]), "--debug-dir", DUMPS)
    assert stacks(conversion) == {"?;main;probed": 5}


def test_bpftrace_raw_kernel_addresses(tmp_path):
    (tmp_path / "kallsyms").write_text("".join(
        f"ffffffff8100{n}000 T {name}\n" for n, name in enumerate(["_text", "a", "b", "_etext"])))
    # The second is a return address, just past the end of its caller.
    text = as_text([stack(["ffffffff81002000", "ffffffff81002000"], "")])
    assert stacks(read(text, "--kallsyms", tmp_path / "kallsyms")) == {"a;b": 5}


def test_bpftrace_maps_among_other_output():
    conversion = read(
        "Attaching 3 probes...\nTracing reads. Hit Ctrl-C to end.\nLost 12 events\n^C\n"
        "@total: 9\n@by_comm[app]: 9\n@sizes:\n[2, 4)    3 |@@@@   |\n\n"
        + as_text([stack(USER)], 7, "@a") + as_text([""], 2, "@a")
        + as_text([stack(USER)], "count 3, average 20, total 60", "@b")
        + as_text([stack(USER)], "{ .count = 3, .average = 30, .total = 90 }", "@c"))
    user = "main;fill(char*, int);read"
    assert [stacks(conversion, event=name) for name in ("@a", "@b", "@c")] == [
        {user: 7, "": 2}, {user: 60}, {user: 90}]
    assert len(conversion.samples) == 4
    assert conversion.report["samples"]["lost"] == 12


def test_bpftrace_entry_that_is_cut_off():
    text = as_text([stack(USER)]) + "@[\n    mix+1\n"
    conversion = convert("-", input=text.encode())
    assert [sample["weight"] for sample in conversion.samples] == [5]
    assert 'line 6: "@["' in conversion.stderr


def test_bpftrace_without_stacks_is_refused_under_strict():
    done = pconv("-", "--strict", input="Attaching 1 probe...\n\n@[app]: 3\n", status=1)
    assert "no samples" in done.stderr


def bcc(greeting, *lines):
    return greeting + "\n" + "".join(f"    {line}\n" for line in lines) + "        25\n\n"


PROFILE = "Sampling at 49 Hertz of all threads by user + kernel stack... Hit Ctrl-C to end.\n^C"
OFF_CPU = "Tracing off-CPU time (us) of PID 7 by user + kernel stack for 5 secs.\n"
ENTRY = "entry_SYSCALL_64_after_hwframe"


@pytest.mark.parametrize("text, expected", [
    (bcc(PROFILE, "vfs_read", ENTRY, "read", "main", "-                my app (7)"),
     {"event": "samples", "comm": "my app", "pid": 7}),
    (bcc(PROFILE, "b'vfs_read'", f"b'{ENTRY}'", "--", "b'read'", "b'main'", "-     b'app' (7)"),
     {"comm": "app", "pid": 7}),
    (bcc(PROFILE, "0xffffffff81234567 vfs_read+0x1f [kernel]", f"0xffffffff81000100 {ENTRY}+0x7",
         "0x00007f0b6d3529cd read+0xd [libc.so.6]", "0x000055d0c0a01200 main+0x9 [app]",
         "-                app (7)"), {"comm": "app"}),
    (bcc(OFF_CPU, "vfs_read", ENTRY, "read", "main", "-                app (8)"),
     {"event": "off-cpu", "unit": "microseconds", "tid": 8, "pid": None}),
    (bcc(OFF_CPU, "#0  0xffffffff81234567 vfs_read+0x1f", f"#1  0xffffffff81000100 {ENTRY}+0x7",
         "#2  0x00007f0b6d3529cd read+0xd (libc.so.6+0xf82cd)",
         "#3  0x000055d0c0a01200 main+0x9 (app+0x1200)", "-                app (8)"), {"tid": 8}),
    ('Tracing 1 functions for "vfs_read"... Hit Ctrl-C to end.\n^C\n12:00:01\n\n'
     f"  vfs_read\n  {ENTRY}\n    --\n  read\n  main\n    b'app' [7]\n    25\n\nDetaching...\n",
     {"event": "calls", "comm": "app", "pid": 7}),
    ('Tracing 1 functions for "vfs_read"... Hit Ctrl-C to end.\n'
     f"  ffffffff81234567 vfs_read+0x1\n  ffffffff81000100 {ENTRY}+0x7\n"
     "  7f0b6d3529cd     read+0xd\n  401200           main+0x9\n    25\n", {"comm": None}),
    (bcc(OFF_CPU + "WARN: Skipped an event with negative duration: pid:1, tgid:1, off-cpu:2",
         "vfs_read", ENTRY, "read", "main", "-    app (8)"), {"tid": 8}),
], ids=["profile", "bytes", "addresses", "offcputime", "libbpf -v", "stackcount", "stackcount -v",
        "warning"])
def test_bcc(text, expected):
    conversion = read(text)
    assert stacks(conversion, **expected) == {f"main;read;{ENTRY};vfs_read": 25}
    assert kinds(conversion.samples[0]) == ["kernel", "kernel", "native", "native"]


def test_bcc_missed_stacks_keep_their_weight():
    conversion = read(bcc(PROFILE, "[Missed Kernel Stack]", "[unknown]", "main", "-   app (7)")
                      + bcc("", "vfs_read", "[Missed User Stack]", "-   app (7)")
                      + "WARNING: 2 stack traces could not be displayed.\n")
    assert stacks(conversion) == {"main;?;[Missed Kernel Stack]": 25,
                                  "[Missed User Stack];vfs_read": 25}


def test_bcc_offwaketime():
    conversion = read(bcc("Tracing blocked time (us) by user + kernel off-CPU and waker stack",
                          "waker:           feeder 9", "[Missed User Stack] -17", "try_to_wake_up",
                          "--               --", "schedule", "main", "target:          app 8"))
    assert stacks(conversion, comm="app", tid=8, labels={"waker": "feeder"}) == {
        "main;schedule;--;try_to_wake_up;[Missed User Stack]": 25}


def test_bcc_without_a_greeting_needs_a_unit():
    text = bcc("", "schedule", "main", "-    app (7)").encode()
    assert "--unit us" in convert("-", input=text).stderr
    conversion = read(text, "--unit", "us")
    assert stacks(conversion, unit="microseconds") == {"main;schedule": 25}
    assert conversion.report["warnings"] == []


def test_bcc_folded():
    conversion = read("\napp;main;read;-;vfs_read_[k] 25\n", "-f", "bcc", "--unit", "us")
    assert stacks(conversion, unit="microseconds") == {"app;main;read;vfs_read": 25}


def hex_list(raw):
    return [f"{byte:#04x}" for byte in raw]


@pytest.fixture
def stack_map(tmp_path):
    """Stack 1 is the kernel's and 2 a process's. 3 could not be read."""
    values = {1: hex_list(struct.pack("<4Q", 0xffffffff81001008, 0, 0, 0)),
              2: hex_list(struct.pack("<4Q", 0x1008, 0x2008, 0, 0)), 3: {"error": "No such file"}}
    (tmp_path / "stacks").write_text(json.dumps(
        [{"key": hex_list(struct.pack("<I", id)), "value": value} for id, value in values.items()]))
    (tmp_path / "kallsyms").write_text(
        "ffffffff81000000 T _text\nffffffff81001000 T work\nffffffff81002000 T _etext\n")
    (tmp_path / "names").write_text("1000 100 leaf\n2000 100 root\n")
    return ["--bpf-stacks", tmp_path / "stacks", "--kallsyms", tmp_path / "kallsyms",
            "--perf-map", tmp_path / "names"]


@pytest.mark.parametrize("user, kernel, expected", [
    (2, 1, "root;leaf;work"), (2, -14, "root;leaf"), (-17, 1, "[Missed User Stack];work"),
    (2, -12, "root;leaf;[Missed Kernel Stack]"), (3, -14, "[Missed User Stack]"),
    (2**32 - 17, 1, "[Missed User Stack];work"), (-14, -14, "[no stack]")])
def test_bpftool_stack_ids(stack_map, user, kernel, expected):
    key = {"pid": 8, "tgid": 7, "user_stack_id": user, "kern_stack_id": kernel, "queue": 4}
    conversion = read(json.dumps([{"key": key, "value": {"delta": 90, "comm": "app"}}]), *stack_map)
    assert stacks(conversion, pid=7, tid=8, comm="app", labels={"queue": 4}) == {expected: 90}


def test_bpftool_text_of_each_cpu(stack_map):
    text = ("key:\n02 00 00 00\nvalue (CPU 00): 03 01 00 00 00 00 00 00\n"
            "value (CPU 01): 04 00 00 00 00 00 00 00\nFound 1 element\n")
    assert stacks(read(text, *stack_map)) == {"root;leaf": 0x103 + 4}


def test_bpftool_key_layout_is_padded_as_in_c(stack_map):
    key = struct.pack("<IxxxxQi5sxxx", 7, 2**40, 2, b"app") + bytes(4)
    text = f"key: {key.hex(' ')}  value: 09 00 00 00\n"
    conversion = read(text, *stack_map, "--bpf-key", "pid:u32,cgroup:u64,stack:s32,comm:char5")
    assert stacks(conversion, pid=7, comm="app", labels={"cgroup": 2**40}) == {"root;leaf": 9}


@pytest.mark.parametrize("options, status, message", [
    ([], 1, "--bpf-stacks"),
    (["--bpf-stacks", DUMPS / "stacks.txt"], 1, "28 bytes of a key"),
    (["--bpf-stacks", DUMPS / "stacks.txt", "--bpf-key", "stack:s32"], 1,
     "bare_counts.txt: its keys have 28 bytes"),
    (["--bpf-stacks", DUMPS / "stacks.txt", "--bpf-key", "stack:int"], 2, "NAME:TYPE"),
    (["--bpf-stacks", DUMPS / "bare_counts.txt"], 1, "not a stack-trace map"),
    (["--bpf-stacks", DUMPS / "counts.txt", "--bpf-key", bpf.KEY_LAYOUT], 1,
     "not a stack-trace map"),
    (["--bpf-stacks", DUMPS / "work.py"], 1, "not the output of bpftool")])
def test_bpftool_says_what_is_missing(options, status, message):
    assert message in pconv(DUMPS / "bare_counts.txt", *options, status=status).stderr


def test_bpftool_stack_map_alone():
    conversion = convert(DUMPS / "id_stacks.txt", "--debug-dir", DUMPS)
    assert [(functions(s)[0], s["weight"]) for s in conversion.samples] == [("probed", 1)] * 2
    assert "no counts" in conversion.stderr


def test_a_map_that_is_named_after_a_unit_gets_a_hint():
    text = "@offcpu_us[\n    read+9\n]: 1\n@status[\n    read+9\n]: 1\n"
    (warning,) = read(text).report["warnings"]
    assert "@offcpu_us" in warning and "--unit us" in warning
    assert not read(text, "--unit", "us").report["warnings"]
