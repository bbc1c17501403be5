"""DWARF that is not ready to read: that of object files and modules, and DWARF 5's shared files."""
import shutil

import pytest

from support import toolchain
from support.commands import psym, psym_json, run


def chains(answers):
    return [[(frame.get("function"), frame.get("file"), frame.get("line"))
             for frame in answer["frames"]] for answer in answers]


def by_name(path, functions):
    words = [f"{each.name}+{offset:#x}" for each in functions for offset in range(0, each.size, 3)]
    return chains(psym_json("-e", path, "-", input="\n".join(words)))


@pytest.mark.parametrize("compiler, flags", [
    ("g++", "-gdwarf-5"), ("g++", "-gdwarf-4 -ffunction-sections -gz"), ("clang++", "-gdwarf-5"),
    ("g++", "-g -fdebug-types-section"), ("clang++", "-g --target=aarch64-linux-gnu")])
def test_an_object_file_has_the_lines_that_it_has_once_linked(tmp_path, compiler, flags):
    source, object, linked = (tmp_path / name for name in ("a.cc", "a.o", "a.so"))
    source.write_text("""
        static inline int twice(volatile int *p) { return *p + *p; }
        template <int N> __attribute__((noinline)) int scaled(volatile int *p) {
            return twice(p) * N; }
        int first(volatile int *p) {
            return twice(p) + scaled<3>(p); }
        __attribute__((section(".init.text"))) int starting(volatile int *p) {
            return twice(p) + scaled<5>(p); }
        __attribute__((section(".exit.text"))) int ending(volatile int *p) {
            return twice(p) + 1; }
        """)
    run(compiler, "-O2", "-fPIC", *flags.split(), "-c", source, "-o", object)
    run("ld.lld", "-shared", object, "-o", linked)
    functions = toolchain.symbols(linked)
    expected = toolchain.llvm_chains(linked, [each.start + offset for each in functions
                                              for offset in range(0, each.size, 3)])
    found = by_name(object, functions)
    assert [[line for _, _, line in chain] for chain in found] == [
        [place.line or None for place in chain] for chain in expected]
    assert len(functions) == 5 and any(len(chain) > 1 for chain in found)
    assert found == by_name(linked, functions)


def test_addresses_count_from_the_code_or_from_a_section(tmp_path):
    (tmp_path / "a.c").write_text(
        'int one(void) { return 1; }\n'
        '__attribute__((section(".init.text"))) int two(void) { return 2; }\n')
    run("gcc", "-g", "-c", "a.c", "-o", "a.ko", cwd=tmp_path)
    run("xz", "-k", tmp_path / "a.ko")
    for name in "a.ko", "a.ko.xz":
        assert psym("-e", tmp_path / name, "0").stdout == f"0x0: one at {tmp_path}/a.c:1\n"
    arguments = "-f", "-e", tmp_path / "a.ko", "-j", ".init.text", "0"
    assert psym("--addr2line", *arguments).stdout == run("addr2line", *arguments).stdout


def test_a_supplementary_file_is_read_and_checked(tmp_path):
    def copies(*levels):
        return [shutil.copy(toolchain.build(f"g++ -O{level} -g shapes.cc"), tmp_path / str(level))
                for level in levels]
    first, second = copies(2, 3)
    addresses = "".join(f"{at:x}\n" for at in toolchain.every_address(toolchain.symbols(first)))

    def look_up():
        done = psym("-e", first, "-", input=addresses)
        return done.stdout, done.stderr
    expected = look_up()
    run("dwz", "--dwarf-5", "-m", tmp_path / "shared", first, second)
    assert ".debug_sup" in run("readelf", "-S", first).stdout
    assert [look_up() for _ in range(3)] == [expected] * 3

    run("dwz", "--dwarf-5", "-m", tmp_path / "shared", *copies(0, 1))
    assert "shared, which was not found" in look_up()[1]
