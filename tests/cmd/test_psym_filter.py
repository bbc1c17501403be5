"""psym --filter names the frames in logs, and leaves all else as it is."""
import re
import select
import shutil
import subprocess

import pytest

from support import toolchain
from support.commands import BUILD, psym, run

SOURCE = toolchain.PROGRAMS / "crashing.c"


def line_with(comment):
    (number,) = (number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
                 if f"/* {comment} */" in line)
    return number


STACK = [("peek", line_with("the fault")), ("poke_about", line_with("the inlined call")),
         ("main", line_with("the call"))]


def named(log, *options):
    text = psym("--filter", *options, input=log).stdout
    places = re.findall(r"in (\w+) (?:at )?\S*crashing.c:(\d+)", text)
    return [(name, int(line)) for name, line in places]


def test_other_text_is_untouched():
    log = (b"\xef\xbb\xbfplain\r\n\n\x00\xff\x1b[1m #1 0x12 (gone+0x12)\n./gone(f+0x1)[0x2]\n"
           b"f+0x1/0x2 {{{bt:0:0x12}}} {{{open\n" + b"x" * (5 << 20) + b"\nno end")
    assert psym("--filter", input=log, text=False).stdout == log


def test_a_sanitizers_report(tmp_path):
    program = shutil.copy(toolchain.build("clang -O2 -g -fsanitize=address crashing.c"), tmp_path)
    log = run(program, "overflow", status=1, env={"ASAN_OPTIONS": "symbolize=0"}).stderr
    assert named(log) == [*STACK, STACK[0]]
    lines = psym("--filter", input=log.replace("\n", "\r\n").encode(),
                 text=False).stdout.split(b"\n")
    assert all(line.endswith(b"\r") for line in lines[:-1])

    # The report has build ids, so a rebuilt file is refused, and the right one is found anywhere.
    (tmp_path / "store").mkdir()
    shutil.move(program, tmp_path / "store")
    shutil.copy(toolchain.build("clang -O0 -g -fsanitize=address crashing.c"), program)
    assert named(log, "--no-cache") == []
    assert named(log, "--debug-dir", tmp_path / "store")[:3] == STACK


@pytest.mark.parametrize("flags", ["", "-rdynamic", "-no-pie"])
def test_a_backtrace_through_a_signal_handler(tmp_path, flags):
    program = shutil.copy(toolchain.build(f"clang -O2 -g {flags} crashing.c"), tmp_path)
    log = run(program).stdout
    assert named(log) == [("on_signal", line_with("in the handler")), *STACK]

    shutil.copy(toolchain.build(f"gcc -O0 -g {flags} crashing.c"), program)
    assert named(log) == [] and "another build" in psym("--filter", input=log).stderr


def call_in_main(program):
    """The address after main's call of poke_about, from the disassembler."""
    code = run("objdump", "-dr", "--disassemble=main", program).stdout
    return int(re.search(r"poke_about.*\n +(\w+):", code)[1], 16)


def test_an_oops_with_a_module(tmp_path):
    kernel = toolchain.build("clang -O2 -g crashing.c")
    module = tmp_path / "drivers/my-driver.ko"
    module.parent.mkdir()
    run("clang", "-O2", "-g", "-c", SOURCE, "-o", module)

    def oops(path, tag):
        sizes = {each.name: each for each in toolchain.symbols(path)}
        return (f"[ 1.5] RIP: 0010:poke_about+0x0/{sizes['poke_about'].size:#x}{tag}\n"
                f"[ 1.6]  ? main+{call_in_main(path) - sizes['main'].start:#x}"
                f"/{sizes['main'].size:#x}{tag}\n")
    assert named(oops(kernel, ""), "--vmlinux", kernel) == STACK
    assert named(oops(module, " [my_driver]"), "--debug-dir", tmp_path) == STACK
    assert named(oops(kernel, " [other]") + " main+0x1/0x999\n", "--vmlinux", kernel) == []


@pytest.mark.parametrize("mode", [["--filter"], ["--llvm-symbolizer", "--filter-markup"]])
def test_symbolizer_markup(mode):
    program = toolchain.build("clang -O2 -g crashing.c")
    base, fault = 0x7f0000000000, toolchain.starts(program)["poke_about"]
    numbers = int(re.search(r"(\w+) D numbers", run("nm", program).stdout)[1], 16)
    context = ("{{{reset}}}\n"
               f"{{{{{{module:0:{program}:elf:{toolchain.build_id(program)}}}}}}}\n"
               f"{{{{{{mmap:{base + 0x1000:#x}:0x9000:load:0:rx:0x1000}}}}}}\n")
    frames = (f"  {{{{{{bt:0:{base + fault:#x}:pc}}}}}}\n"
              f"  {{{{{{bt:1:{base + call_in_main(program):#x}}}}}}} why\n")
    words = f"{{{{{{data:{base + numbers:#x}}}}}}} of {{{{{{symbol:_ZN2ns1fEi}}}}}}\n"
    text = psym(*mode, input=context + frames + words + "{{{reset}}}\n" + frames).stdout
    assert text.startswith(context) and text.endswith(
        "numbers of ns::f(int)\n{{{reset}}}\n" + frames)
    assert [(name, int(line)) for name, line in re.findall(r"in (\w+) \S+?:(\d+)", text)] == STACK


def test_it_keeps_up_with_a_running_program():
    with subprocess.Popen([BUILD / "bin/psym", "--filter"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"starting\n")
        assert select.select([process.stdout], [], [], 30)[0]
        assert process.stdout.readline() == b"starting\n"
