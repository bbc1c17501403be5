"""psym as llvm-symbolizer, against the real one and under its real clients."""
import json
import os
import re

import pytest

from support import aiming, toolchain
from support.commands import BUILD, pconv, psym, run

PROGRAM = "clang -O2 -g crashing.c"


@pytest.fixture
def stand_in(tmp_path):
    """A program named llvm-symbolizer that is psym, and leaves a file to show that it ran."""
    path = tmp_path / "tools/llvm-symbolizer"
    path.parent.mkdir()
    (tmp_path / "llvm-symbolizer-99").symlink_to(BUILD / "bin/psym")
    path.write_text(f'#!/bin/sh\n: >{tmp_path}/ran\nexec {tmp_path}/llvm-symbolizer-99 "$@"\n')
    path.chmod(0o755)
    return path


def functions_of(program):
    return [each for each in toolchain.symbols(program) if each.name in ("main", "poke_about")]


@pytest.mark.parametrize("flags", [
    "", "-ap", "--output-style=GNU", "--output-style GNU -a", "--no-inlines -s", "--functions=none",
    "--functions=short", "-demangle=false --inlining", "--adjust-vma=0x10 -a",
    "--print-source-context-lines=3 --no-inlines", "--demangle --inlines --default-arch=x86_64"])
def test_text_is_that_of_llvm(flags):
    program = toolchain.build(PROGRAM)
    named = [at for at in toolchain.every_address(functions_of(program))
             if toolchain.llvm_chains(program, [at])[0][0].line]
    shift = 0x10 * ("adjust" in flags)
    requests = "".join(f"{address + shift:#x}\n" for address in [*named, 1])
    arguments = *flags.split(), f"--obj={program}"
    assert (psym("--llvm-symbolizer", *arguments, input=requests).stdout.replace("/./", "/")
            == run("llvm-symbolizer", *arguments, input=requests).stdout.replace("/./", "/"))


def test_json_of_code_and_data_is_that_of_llvm():
    program = toolchain.build(PROGRAM)
    numbers = int(re.search(r"(\w+) D numbers", run("nm", program).stdout)[1], 16)
    requests = (f'CODE "{program}" {toolchain.starts(program)["main"]:#x}\n'
                f"DATA {program} {numbers + 4}\nDATA {program} 1\n{program} 0x1\n")
    ours, theirs = ([json.loads(line) for line in done.stdout.splitlines()] for done in (
        psym("--llvm-symbolizer", "--output-style=JSON", input=requests),
        run("llvm-symbolizer", "--output-style=JSON", input=requests)))
    assert ours == theirs and ours[1]["Data"]["Size"] == "0x28"
    as_array = psym("--llvm-symbolizer", "--output-style=JSON", *requests.splitlines()).stdout
    assert json.loads(as_array) == theirs


def test_every_request_gets_one_answer():
    program = toolchain.build(PROGRAM)
    requests = ["", "nonsense", "missing 0x10", "DATA missing 0x10", f"FRAME {program} 0x10",
                f"{program} nobody", "BUILDID:abcd 0x10", "BUILDID:z 1", f"{program} main"]
    done = psym("--llvm-symbolizer", input="\n".join(requests) + "\n")
    answers = done.stdout.split("\n\n")[:-1]
    assert [answer.split("\n")[0] for answer in answers] == ["??"] * 8 + ["main"]
    assert "missing: cannot open" in done.stderr
    done = psym("--llvm-symbolizer", "--output-style=JSON", input="missing 0x10\n")
    assert "No such file" in json.loads(done.stdout)["Error"]["Message"]


def test_a_build_id_and_llvms_own_variable(tmp_path):
    program = toolchain.build(PROGRAM)
    id, main = toolchain.build_id(program), toolchain.starts(program)["main"]
    (tmp_path / f".build-id/{id[:2]}").mkdir(parents=True)
    run("objcopy", "--only-keep-debug", program, tmp_path / f".build-id/{id[:2]}/{id[2:]}.debug")
    done = psym("--llvm-symbolizer", input=f"BUILDID:{id} {main:#x}\n",
                env={"LLVM_SYMBOLIZER_OPTS": f"-s --debug-file-directory={tmp_path}"})
    assert done.stdout.startswith("main\ncrashing.c:")


def test_address_sanitizer_uses_it(stand_in, tmp_path):
    program = toolchain.build(f"{PROGRAM} -fsanitize=address")

    def frames(**environment):
        report = run(program, "overflow", status=1, env={"PATH": os.environ["PATH"], **environment})
        return re.findall(r"#\d+ 0x\w+ in (\w+) \S*(crashing.c:\d+:\d+)", report.stderr)
    expected = frames()
    assert [name for name, _ in expected] == ["peek", "poke_about", "main"]
    assert frames(ASAN_SYMBOLIZER_PATH=str(stand_in)) == expected and (tmp_path / "ran").exists()


def test_pprof_uses_it(stand_in, tmp_path):
    program = toolchain.build(PROGRAM)
    data = aiming.aim(program, toolchain.every_address(functions_of(program)))
    pconv(data, "--no-symbolize", "-o", tmp_path / "bare.pprof")
    # Go's own pprof command reads DWARF itself. The library that it is made of runs the tools.
    goroot = run("go", "env", "GOROOT").stdout.strip()
    vendor = tmp_path / "module/vendor"
    run("mkdir", "-p", vendor)
    run("cp", "-rL", f"{goroot}/src/cmd/vendor/github.com", vendor)
    (tmp_path / "src").mkdir()
    (tmp_path / "module").rename(tmp_path / "src/tool")
    (tmp_path / "src/tool/main.go").write_text(
        'package main\nimport "github.com/google/pprof/driver"\n'
        'func main() { if e := driver.PProf(&driver.Options{}); e != nil { panic(e) } }\n')
    run("go", "build", "-o", tmp_path / "pprof", cwd=tmp_path / "src/tool",
        env={**os.environ, "GO111MODULE": "off", "GOPATH": str(tmp_path)})

    def table(*options):
        return run(tmp_path / "pprof", *options, "-top", "-lines", "-symbolize=local", program,
                   tmp_path / "bare.pprof").stdout
    named = [[line for line in text.splitlines() if re.search(r"crashing.c:\d", line)]
             for text in (table(), table(f"-tools=llvm-symbolizer:{stand_in.parent}"))]
    assert named[0] == named[1] and "peek" in str(named[0]) and (tmp_path / "ran").exists()
