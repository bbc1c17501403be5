"""Perf maps and jitdumps whose every byte is chosen, and recordings made to go with them."""
import os

import pytest

from support.commands import convert, functions, pconv, psym_json
from support.jitdump import V8_PADDING, JitDump
from support.perfdata import PerfData
from support.perfevent import Event

CODE = 0x7f1200000000
MONOTONIC = Event(flags=("use_clockid",))
TIME_CONV = 79


def process(event=MONOTONIC, program="/no/such/vm", memory="//anon", dump=None, pid=7):
    data = PerfData(event)
    data.comm(pid, "vm", exec=True, time=1)
    data.mmap(pid, 0x400000, 0x10000, program, time=2)
    data.mmap(pid, CODE, 0x10000, memory, time=3)
    if dump:
        data.mmap(pid, 0x500000, 0x1000, dump, time=4)
    return data


def leaves(data, folder, places, *options, pid=7):
    """Samples each (time, offset from CODE), and gives the leaf frames and the conversion."""
    for time, offset in places:
        data.sample(pid, [CODE + offset], time=time)
    done = convert(data.write(folder / "perf.data"), *options)
    return [sample["frames"][0] for sample in done.samples], done


def names(*arguments, **how):
    return [frame.get("function") for frame in leaves(*arguments, **how)[0]]


def write_map(folder, *entries, pid=7, tail=""):
    path = folder / f"perf-{pid}.map"
    path.write_text("".join(f"{CODE + at:x} {size:x} {name}\n" for at, size, name in entries)
                    + tail)
    return path


def reusing_dump(**how):
    dump = JitDump(**how)
    first = dump.load(100, CODE, 0x40, "first")
    dump.move(200, first, CODE, CODE + 0x100, 0x40)
    dump.load(300, CODE, 0x20, "second")
    return dump


@pytest.mark.parametrize("order", "<>")
def test_an_address_is_resolved_at_the_time_of_its_sample(tmp_path, order):
    reusing_dump(order=order).write(tmp_path)
    places = [(50, 0), (100, 0), (150, 0x100), (199, 0x3f), (199, 0x40), (250, 0), (250, 0x100),
              (300, 0), (350, 0x30)]
    assert names(process(dump="/gone/jit-7.dump"), tmp_path, places, "--strict") == [
        None, "first", None, "first", None, None, "first", "second", None]


def test_without_a_common_clock_a_reused_address_is_ambiguous_and_the_user_is_told(tmp_path):
    reusing_dump().write(tmp_path)
    frames, done = leaves(process(Event(), dump="/gone/jit-7.dump"), tmp_path, [(150, 0)])
    assert frames[0]["function"] == "[ambiguous: first | second]"
    assert "-k mono" in done.stderr and not done.module("jit-7.dump")["verified"]


@pytest.mark.parametrize("long_form", [False, True])
def test_times_of_the_time_stamp_counter(tmp_path, long_form):
    reusing_dump(tsc=True).write(tmp_path)
    data = process(Event(), dump="/gone/jit-7.dump")
    # A count is worth 40 / 2**4 = 2.5 ns, from 1000 on.
    data.record(TIME_CONV, data.pack("3Q", 4, 40, 1000)
                + (data.pack("QQBB6x", 0, 0xffff, 1, 1) if long_form else b""))
    places = [(1249, 0), (1250, 0), (1749, 0), (1750, 0)]
    assert names(data, tmp_path, places) == [None, "first", None, "second"]


@pytest.mark.parametrize("padding, bias", [(0, 0), (V8_PADDING, 0x40)])
def test_lines_follow_the_code_when_it_moves(tmp_path, padding, bias):
    dump = JitDump(padding=padding)
    dump.lines(99, CODE, [(CODE + bias, 10, b"/a.lua"), (CODE + bias + 8, 11, b"\xff"),
                          (CODE + bias + 16, 70, b"/b.lua")])
    dump.move(200, dump.load(100, CODE, 0x20, "f"), CODE, CODE + 0x100, 0x20)
    dump.load(300, CODE, 0x20, "without_lines")
    dump.write(tmp_path)
    frames, _ = leaves(process(dump="/gone/jit-7.dump"), tmp_path,
                       [(110, 7), (120, 8), (130, 16), (210, 0x108), (310, 8)])
    assert [(f.get("file"), f.get("line")) for f in frames] == [
        ("/a.lua", 10), ("/a.lua", 11), ("/b.lua", 70), ("/a.lua", 11), (None, None)]
    assert {f["kind"] for f in frames} == {"jit"}


@pytest.mark.parametrize("length", range(20, 28))
@pytest.mark.parametrize("node", [18, 20])
def test_lines_whose_file_v8_garbled_get_their_functions_file(tmp_path, node, length):
    garbled = b"\x02\xde\x8a\x5b\x05\x7f\0\0".ljust(length, b"x")
    later = b"\xff" if node == 18 else garbled
    dump = JitDump(padding=V8_PADDING)
    dump.lines(99, CODE, [(CODE + 0x40, 10, garbled), (CODE + 0x48, 11, later),
                          (CODE + 0x50, 12, later)], alignment=8)
    dump.load(100, CODE, 0x20, "JS:*f /a.js:9:1")
    dump.write(tmp_path)
    frames, done = leaves(process(dump="/gone/jit-7.dump"), tmp_path,
                          [(110, 7), (120, 8), (130, 16)])
    assert [(f["file"], f["line"]) for f in frames] == [("/a.js", 10), ("/a.js", 11), ("/a.js", 12)]
    assert "jit-7.dump" not in done.stderr


def test_a_table_that_starts_before_its_code_covers_the_prologue_there(tmp_path):
    dump = JitDump()
    dump.load(5, CODE, 48, "a:f/2-CodeInfoPrologue")
    dump.lines(6, CODE + 48, [(CODE - 4, 3, b"a.erl"), (CODE + 100, 6, b"a.erl"),
                              (CODE + 148, 0, b"")])
    dump.load(7, CODE + 48, 100, "a:f/2")
    frames, _ = leaves(process(), tmp_path, [(10, 47), (11, 48), (12, 99), (13, 147)],
                       "--jitdump", dump.write(tmp_path))
    assert [(f["function"], f["file"], f["line"]) for f in frames] == [
        ("a:f/2", "a.erl", line) for line in (3, 3, 3, 6)]


def test_hotspots_entries_say_where_lines_end(tmp_path):
    dump = JitDump()
    dump.lines(5, CODE, [(CODE + 0x40, 10, b"A.java"), (CODE + 0x50, 11, b"A.java")])
    dump.load(6, CODE, 0x60, "LA;f()V")
    frames, _ = leaves(process(), tmp_path, [(10, 0x3f), (11, 0x40), (12, 0x4f), (13, 0x50)],
                       "--jitdump", dump.write(tmp_path))
    assert [f.get("line") for f in frames] == [10, 11, 11, None]


def test_code_that_eval_made_has_no_file_in_any_tier(tmp_path):
    dump = JitDump(padding=V8_PADDING)
    dump.lines(5, CODE, [(CODE + 0x40, 3, b"<unknown>")])
    dump.load(6, CODE, 16, "JS:+f :1:20")
    (leaf,), _ = leaves(process(), tmp_path, [(10, 0)], "--jitdump", dump.write(tmp_path))
    assert (leaf["function"], leaf.get("file"), leaf["line"]) == ("f", None, 3)


def test_a_cut_dump_keeps_its_whole_records_and_the_map_fills_the_gaps(tmp_path):
    dump = JitDump()
    dump.load(100, CODE, 0x40, "dumped")
    dump.load(200, CODE + 0x80, 0x40, "comes_later")
    dump.load(300, CODE + 0x100, 0x40, "cut off")
    dump.write(tmp_path, cut=5)
    write_map(tmp_path, (0, 0x40, "stale"), (0x80, 0x40, "comes_later"), (0x100, 0x40, "mapped"))
    frames, done = leaves(process(dump="/gone/jit-7.dump"), tmp_path,
                          [(150, 0), (160, 0x80), (400, 0x100)])
    assert [f.get("function") for f in frames] == ["dumped", None, "mapped"]
    assert "cut short" in done.stderr


def test_a_dump_is_found_by_its_mapping_and_survives_later_mappings(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    data = process(dump=str(reusing_dump().write(tmp_path / "elsewhere")))
    data.mmap(7, CODE - 0x1000, 0x20000, "//anon", time=120)
    assert names(data, tmp_path, [(150, 0)]) == ["first"]
    assert names(data, tmp_path, [], "--no-jit") == [None]


def test_a_missing_or_damaged_dump_is_named(tmp_path):
    _, done = leaves(process(dump="/gone/jit-7.dump"), tmp_path, [(150, 0)])
    assert "/gone/jit-7.dump" in done.stderr and "--jitdump" in done.stderr
    (tmp_path / "jit-7.dump").write_bytes(b"x" * 100)
    assert pconv(tmp_path / "perf.data", "-j2").stderr.count("not a jitdump") == 1
    pconv(tmp_path / "perf.data", "--jitdump", tmp_path / "jit-7.dump", status=1)


def test_a_forked_child_has_the_code_of_the_moment_of_its_fork(tmp_path):
    reusing_dump().write(tmp_path)
    data = process(dump="/gone/jit-7.dump")
    data.fork(7, 8, time=150)
    assert names(data, tmp_path, [(400, 0)], pid=8) == ["first"]


@pytest.mark.parametrize("memory", ["//anon", "/memfd:doublemapper (deleted)", "[heap]",
                                    "/tmp/code (deleted)", "/no/such/vm"])
def test_a_map_serves_any_kind_of_memory(tmp_path, memory):
    write_map(tmp_path, (0, 0x10, "f"))
    assert names(process(memory=memory), tmp_path, [(10, 0xf), (11, 0x10)]) == ["f", None]


def test_a_piece_inside_a_block_is_ambiguous_and_bad_lines_are_counted(tmp_path):
    write_map(tmp_path, (0, 0x30, "old"), (0x10, 0x10, "new"), (0x10, 0, "empty"),
              tail=f"nonsense\n{CODE + 0x40:x} 10 half_a_na")
    frames, done = leaves(process(), tmp_path, [(10, 0), (11, 0x10), (12, 0x20), (13, 0x40)])
    assert [f.get("function") for f in frames] == ["old", "[ambiguous: new | old]", "old", None]
    assert "skipped 1 line" in done.stderr and "line 4" in done.stderr and "line 5" in done.stderr


@pytest.mark.parametrize("encoding, end", [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"),
                                           ("utf-8", " \n\n")])
def test_a_map_that_an_editor_saved(tmp_path, encoding, end):
    (tmp_path / "perf-7.map").write_bytes(
        f"{CODE:x} 10 caf\xe9{end}{CODE + 16:x}\t10\tg{end}".encode(encoding))
    assert names(process(), tmp_path, [(10, 0), (11, 16)], "--strict") == ["caf\xe9", "g"]


def test_the_map_of_another_run_is_refused(tmp_path):
    write_map(tmp_path, (0x900000, 0x10, "stale"))
    frames, done = leaves(process(), tmp_path, [(10, 0x900000)])
    assert "function" not in frames[0] and "another run" in done.stderr


def test_a_containers_map_has_another_root_and_another_pid(tmp_path):
    (tmp_path / "root/tmp").mkdir(parents=True)
    path = write_map(tmp_path / "root/tmp", (0, 0x10, "inside"), pid=1)
    write_map(tmp_path / "root/tmp", (0x900000, 0x10, "another"), pid=2)
    data = process(pid=4000001)
    assert names(data, tmp_path, [(10, 0)], pid=4000001) == [None]
    for options in ["--symfs", tmp_path / "root"], ["--perf-map", path], [
            "--perf-map", f"4000001:{path}"]:
        assert names(data, tmp_path, [], *options) == ["inside"]


def test_a_strangers_map_in_a_shared_folder_is_used_only_when_asked(tmp_path):
    if os.geteuid():
        pytest.skip("only root can give a file away")
    tmp_path.chmod(0o1777)
    path = write_map(tmp_path, (0, 0x10, "planted"))
    os.chown(path, 12345, 12345)
    frames, done = leaves(process(), tmp_path, [(10, 0)])
    assert "function" not in frames[0] and "another user" in done.stderr
    assert names(process(), tmp_path, [(10, 0)], "--perf-map", path) == ["planted"]


DOTNET = "instance int32 [App] App.Calc::Add(int32,int32)"


@pytest.mark.parametrize("written, function, file, line", [
    ("JS:*f /a.js:1:11", "f", "/a.js", 1),
    ("JS:~get size /my app/a b.js:20:3", "get size", "/my app/a b.js", 20),
    ("JS:^ node:internal/url:5:1", "(anonymous)", "node:internal/url", 5),
    ("JS:+'g file:///a.mjs:2:1", "g", "/a.mjs", 2),
    ("JS:o*work /a.js:1:14", "work", "/a.js", 1),
    ("JS:o+'work /a.js:1:14", "work", "/a.js", 1),
    ("JS:o* /a.js:1:1", "(anonymous)", "/a.js", 1),
    ("JS:~o /a.js:2:1", "o", "/a.js", 2),
    ("JS:^*star /a.js:2:1", "*star", "/a.js", 2),
    ("JS:open-3-liftoff", "open", None, None),
    ("JS:~ :1:20", "(anonymous)", None, 1),
    ("LazyCompile:*old a.js:7", "old", "a.js", 7),
    ("Eval:~ /a.js:1:1", "(anonymous)", "/a.js", 1),
    ("JS:fib-3-turbofan", "fib", None, None),
    ("Builtin:ArrayMap", "Builtin:ArrayMap", None, None),
    ("py::A.f.<locals>.g:/srv/a:b.py", "A.f.<locals>.g", "/srv/a:b.py", None),
    ("py::<module>:<frozen os>", "<module>", "<frozen os>", None),
    ("void java.lang.Object.<init>()", "void java.lang.Object.<init>()", None, None),
    (DOTNET + "[OptimizedTier1]", DOTNET, None, None),
    (DOTNET + "[QuickJitted]", DOTNET, None, None),
    ("stub<1> AllocateTemporaryEntryPoints<PRECODE_FIXUP>",
     "stub<1> AllocateTemporaryEntryPoints<PRECODE_FIXUP>", None, None),
    ("TRACE_12::/srv/a.lua:34", "TRACE_12::/srv/a.lua:34", "/srv/a.lua", 34),
    ("LApp;hot(Ljava/lang/String;I)D", "double App.hot(java.lang.String, int)", None, None),
    ("Lio/Loop;.run()V", "void io.Loop.run()", None, None),
    ("La/B$C;<init>([[B[La/D;ZCSFJ)V",
     "void a.B$C.<init>(byte[][], a.D[], boolean, char, short, float, long)", None, None),
    ("La/B$$Lambda.0x800000030;get()[La/B;", "a.B[] a.B$$Lambda/0x800000030.get()", None, None),
    ("LApp;hot(Q)V", "LApp;hot(Q)V", None, None),
    ("LApp;hot(La)Lb;", "LApp;hot(La)Lb;", None, None),
    ("LApp;hot()[", "LApp;hot()[", None, None),
    ("[JIT] f@a.rb:3", "f", "a.rb", 3),
    ("[JIT] block (2 levels) in <main>@/ruby@3/a.rb:5", "block (2 levels) in <main>",
     "/ruby@3/a.rb", 5),
    ("[JIT] each@<internal:array>:219", "each", "<internal:array>", 219),
    ("zjit::-@@(eval at /a.rb:4):1", "-@", "(eval at /a.rb:4)", 1),
    ("[JIT] branchif", "[JIT] branchif", None, None),
    ("TRACE-12$App\\K::m$7", "App\\K::m", None, 7),
    ("JIT$App\\K::m", "App\\K::m", None, None),
    ("TRACE-14$/srv/a$b.php$7", "{main}", "/srv/a$b.php", 7),
    ("JIT$/srv/a.php", "{main}", "/srv/a.php", 1),
    ("JIT$$interrupt_handler", "JIT$$interrupt_handler", None, None),
    ("$lists:seq/2", "lists:seq/2", None, None),
    ("$'Elixir.A':'-f/0-fun-0-'/1-CodeInfoPrologue", "'Elixir.A':'-f/0-fun-0-'/1", None, None),
    ("$global::call_light_bif_shared", "global::call_light_bif_shared", None, None),
    ("julia_step_2_80", "step_2", None, None),
    ("japi1_top-level scope_53", "top-level scope", None, None),
    ("jfptr_push!_11", "jfptr_push!", None, None),
    ("core::str::count::do_count_chars::h876674fb82275cca", "core::str::count::do_count_chars",
     None, None),
    ("_ZN3jit3runEv", "jit::run()", None, None),
])
@pytest.mark.parametrize("numbers", ["7f00 20", "0x0000000000007f00 0x0000000000000020",
                                     "0000000000007F00 20"])
def test_spellings(tmp_path, numbers, written, function, file, line):
    path = tmp_path / "perf-1.map"
    path.write_text(f"{numbers} {written}\n")
    (frame,) = psym_json("--perf-map", path, "7f1f")[0]["frames"]
    assert (frame["function"], frame.get("file"), frame.get("line")) == (function, file, line)
    (frame,) = psym_json("--perf-map", path, "--no-demangle", "7f1f")[0]["frames"]
    assert frame["function"] == written


def test_tiers_merge_and_anonymous_functions_do_not(tmp_path):
    write_map(tmp_path, (0, 16, "JS:~f /a.js:1:1"), (16, 16, "JS:*f /a.js:1:1"),
              (32, 16, "JS:* /a.js:5:1"), (48, 16, "JS:* /a.js:9:1"))
    leaves(process(), tmp_path, [(10 + n, 16 * n) for n in range(4)])
    assert pconv(tmp_path / "perf.data", "-t", "collapsed", "--weight", "samples").stdout == (
        "vm;(anonymous a.js:5) 1\nvm;(anonymous a.js:9) 1\nvm;f 2\n")


@pytest.mark.parametrize("program, flag", [
    ("/usr/bin/node", "--perf-basic-prof"), ("/jdk/libjvm.so", "DumpPerfMapAtExit"),
    ("/dotnet/libcoreclr.so", "DOTNET_PerfMapEnabled"), ("/bin/luajit-2.1", "LUAJIT_USE_PERFTOOLS"),
])
def test_unnamed_jit_frames_get_their_runtimes_flag(tmp_path, program, flag):
    data = process(program=program, pid=4000001)
    assert flag in leaves(data, tmp_path, [(10, 0)], pid=4000001)[1].stderr
    write_map(tmp_path, (0, 16, "f"), pid=4000001)
    assert flag not in leaves(data, tmp_path, [])[1].stderr


def test_folding_hides_dispatch_and_keeps_built_ins(tmp_path):
    listed = ["_PyEval_EvalFrameDefault", "py::main:/a.py", "_PyFunction_Vectorcall", "run_mod",
              "cfunction_vectorcall_FASTCALL_KEYWORDS", "builtin_sorted", "py::key:/a.py"]
    write_map(tmp_path, *((16 * n, 16, name) for n, name in enumerate(listed)))
    data = process()
    for stack in [0, 6, 2, 5, 4, 0, 1, 3], [0, 1, 3], [0]:
        data.sample(7, [CODE + 16 * n + 8 for n in stack])
    done = convert(data.write(tmp_path / "perf.data"), "--fold-runtime")
    assert [functions(sample) for sample in done.samples] == [
        ["key", "builtin_sorted", "main"], ["main"], ["_PyEval_EvalFrameDefault"]]


def test_the_jvms_hexadecimal_prefix(tmp_path):
    (tmp_path / "perf-7.map").write_text(f"{CODE:#018x} 0x0000000000000010 f\n")
    assert names(process(), tmp_path, [(10, 0)], "--strict") == ["f"]


@pytest.mark.parametrize("other_start, line", [(0x40, 2), (0, 1)], ids=["llvm", "specified"])
def test_tables_that_all_start_64_bytes_in_are_llvms(tmp_path, other_start, line):
    dump = JitDump()
    dump.lines(5, CODE, [(CODE + 0x40, 1, b"a.c"), (CODE + 0xc0, 2, b"a.c")])
    dump.load(6, CODE, 0x100, "f")
    dump.lines(7, CODE + 0x100, [(CODE + 0x100 + other_start, 9, b"a.c")])
    dump.load(8, CODE + 0x100, 0x100, "g")
    (leaf,), _ = leaves(process(), tmp_path, [(10, 0x90)], "--jitdump", dump.write(tmp_path))
    assert (leaf["function"], leaf["line"]) == ("f", line)


def test_scripts_functions_of_one_name_have_a_row_each(tmp_path):
    write_map(tmp_path, (0, 16, "py::run:/a.py"), (16, 16, "py::run:/b.py"))
    leaves(process(), tmp_path, [(10, 0), (11, 16), (12, 16), (13, 16)])
    rows = [row.split()[-3:] for row in pconv(tmp_path / "perf.data").stdout.splitlines()[2:]]
    assert rows == [["3", "run", "(b.py)"], ["1", "run", "(a.py)"]]
    assert "no line numbers" in pconv(tmp_path / "perf.data", "-t", "source").stdout


def test_a_script_is_no_slower_than_its_own_pprof(tmp_path):
    write_map(tmp_path, (0, 16, "py::run:/a.py"))
    leaves(process(), tmp_path, [(10 + n, 0) for n in range(1000)])
    pconv("perf.data", "-o", "base.pprof", cwd=tmp_path)
    table = pconv("perf.data", "--diff", "base.pprof", "--fail-if", "function:run>10%",
                  cwd=tmp_path).stdout
    assert table.partition("\n")[2].count(" run") == 1


def test_a_line_inlined_from_another_script_stays_in_its_functions_row(tmp_path):
    dump = JitDump()
    dump.lines(5, CODE, [(CODE, 9, b"/inlined.js"), (CODE + 8, 2, b"/a.js")])
    dump.load(6, CODE, 16, "JS:*f /a.js:1:1")
    leaves(process(), tmp_path, [(10, 0), (11, 8)])
    table = pconv(tmp_path / "perf.data", "--jitdump", dump.write(tmp_path)).stdout
    assert [row.split()[-3:] for row in table.splitlines()[2:]] == [["2", "f", "(a.js)"]]
