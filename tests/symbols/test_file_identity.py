"""Whether a file is the one that ran: by its build id, and without one by all other evidence."""
import os
import pathlib
import re
import shutil
import time

import pytest

from support import pprof, releases
from support.aiming import PID, aim, leaves, load, save
from support.attaching import CONTAINER, attach, perf_record, require_containers, serving
from support.commands import convert, functions, pconv, psym_json, run
from support.perfdata import PerfData
from support.releases import HOT_STACK, assert_named, assert_unnamed, install, recycle_inode
from support.texts import read
from support.toolchain import build, build_id, starts

NO_ID = "-Wl,--build-id=none"


@pytest.fixture
def app(tmp_path):
    return install(releases.that_ran(), tmp_path / "bin/app")


def supply(option, program, path, folder):
    """The arguments that offer a copy of the program for the recorded path."""
    install(program, folder / (str(path)[1:] if option == "--symfs" else os.path.basename(path)))
    return option, folder


def assert_refused(conversion, cause):
    assert_unnamed(conversion)
    assert cause in " ".join(conversion.report["warnings"])


def let_the_clock_tick():
    """Files take their times from a clock that moves only once in 10 ms."""
    time.sleep(0.05)


# With a build id

@pytest.fixture
def attached(app, tmp_path):
    """A recording of a process that ran already, so its mappings have no time."""
    with serving(app, "serve") as pid:
        return attach(tmp_path / "perf.data", pid)


@pytest.mark.parametrize("option", ["--debug-dir", "--symfs"])
def test_the_id_of_an_attached_process_decides(option, attached, app, tmp_path):
    app.unlink()
    for namesake in releases.renamed(), releases.renamed(NO_ID):
        conversion = convert(attached, *supply(option, namesake, app, tmp_path / "given"))
        assert_refused(conversion, build_id(releases.that_ran()))
    conversion = convert(attached, *supply(option, releases.that_ran(), app, tmp_path / "given"))
    assert_named(conversion)
    assert conversion.module("app")["verified"]


def test_a_namesake_does_not_hide_the_right_file(attached, app, tmp_path):
    install(releases.renamed(), app)
    conversion = convert(attached,
                         *supply("--debug-dir", releases.renamed(), app, tmp_path / "first"),
                         *supply("--debug-dir", releases.that_ran(), app, tmp_path / "second"))
    assert_named(conversion)
    assert "is not used" not in conversion.stderr


def test_the_same_build_deployed_again_is_verified(attached, app, tmp_path):
    install(releases.that_ran(), tmp_path / "again").rename(app)
    conversion = convert(attached)
    assert_named(conversion)
    assert conversion.module("app")["verified"]


def ids_in_pprof(path):
    return {m.build_id for m in pprof.read(path).mapping if m.filename.endswith("/app")}


@pytest.mark.parametrize("now_there", [releases.that_ran, releases.renamed, None])
def test_the_id_is_in_the_outputs_whatever_is_at_the_path(now_there, attached, app, tmp_path):
    recorded = build_id(app)
    app.unlink()
    if now_there:
        install(now_there(), app)
    outputs = [tmp_path / f"out.{ending}" for ending in ("pprof", "jsonl", "otlp")]
    pconv(attached, *(f"--output={path}" for path in outputs))
    assert ids_in_pprof(outputs[0]) == {recorded}
    for path in outputs[1:]:
        assert recorded.encode() in path.read_bytes()
        assert build_id(releases.renamed()).encode() not in path.read_bytes()


@pytest.mark.parametrize("ending", ["pprof", "jsonl"])
def test_an_unnamed_output_is_named_later_by_its_id(ending, attached, app, tmp_path):
    install(releases.renamed(), app)
    output = tmp_path / f"out.{ending}"
    pconv(attached, "-o", output)
    assert_unnamed(convert(output))
    assert_named(convert(output, *supply("--debug-dir", releases.that_ran(), app, tmp_path / "d")))


def test_a_bundle_serves_only_the_build_that_it_holds(attached, app, tmp_path):
    bundle = tmp_path / "symbols.tar.zst"
    pconv(attached, "--pack", bundle)
    manifest = run("tar", "-xOf", bundle, "manifest.json").stdout
    assert build_id(app) in manifest
    install(releases.renamed(), app)
    assert_named(convert(attached, "--symbols", bundle))

    with serving(app, "serve") as pid:
        later = attach(tmp_path / "later.data", pid)
    app.unlink()
    assert_unnamed(convert(later, "--symbols", bundle))


def test_a_namesake_is_not_packed(attached, app, tmp_path):
    install(releases.renamed(), app)
    pconv(attached, "--pack", tmp_path / "symbols.tar.zst")
    packed = run("tar", "-xOf", tmp_path / "symbols.tar.zst", text=False).stdout
    assert b"new_inner" in app.read_bytes() and b"new_inner" not in packed


def test_the_id_of_a_file_that_never_ran_is_in_no_output(app, tmp_path):
    releases.require_perfs_clock()
    recording = perf_record(tmp_path / "perf.data", ["-g", "-N"],
                            f"{app}; cp {releases.renamed()} {app}")
    assert build_id(releases.renamed()) in run("perf", "buildid-list", "-i", recording).stdout
    pconv(recording, "-o", tmp_path / "out.pprof")
    assert ids_in_pprof(tmp_path / "out.pprof") == {""}
    assert_named(convert(recording,
                         *supply("--debug-dir", releases.that_ran(), app, tmp_path / "kept")))


@pytest.mark.parametrize("on_host", [releases.shifted, releases.grown])
def test_a_hosts_file_does_not_stand_in_for_a_containers(on_host, app, tmp_path):
    """The container has ended by the time that perf reads the id from the path."""
    require_containers()
    install(on_host(), tmp_path / "inside/app")
    script = f"{' '.join(CONTAINER)} sh -ec 'mount --bind bin inside; exec inside/app'"
    recording = perf_record(tmp_path / "perf.data", ["-g"], script, cwd=tmp_path)
    assert_unnamed(convert(recording))
    assert_named(convert(recording, "--debug-dir", app.parent))


@pytest.mark.parametrize("change", ["chmod 700 bin/app", "ln bin/app link"])
def test_a_change_that_leaves_the_content_keeps_the_id(change, app, tmp_path):
    recording = perf_record(tmp_path / "perf.data", ["-g", "-N"], f"bin/app; {change}",
                            cwd=tmp_path)
    conversion = convert(recording)
    assert_named(conversion)
    assert conversion.module("app")["verified"]


def test_a_program_built_just_before_it_ran_keeps_its_id(app, tmp_path):
    recording = perf_record(tmp_path / "perf.data", ["-g", "-N"],
                            f"rm {app}; cp {releases.that_ran()} {app}; {app}")
    conversion = convert(shutil.copy(recording, tmp_path / "copy.data"))
    assert_named(conversion)
    assert conversion.module("app")["verified"]


# Without a build id, on the machine that made the recording

def routes(recording, app, folder):
    """Converts in each way that leads to the file now at the path, or to a copy of that."""
    releases.require_perfs_clock()
    copy = shutil.copy(recording, folder / "copy.data")
    return {
        "its path": convert(recording),
        "a copy of the recording": convert(copy),
        "standard input": convert("-", input=recording.read_bytes()),
        "its folder": convert(recording, "--debug-dir", app.parent),
        "the root": convert(copy, "--symfs", "/"),
        **{f"a copy under {option}": convert(copy, *supply(option, app, app, folder / "given"))
           for option in ("--debug-dir", "--symfs")},
    }


def record_without_ids(app, folder, options="-o -"):
    return perf_record(folder / "perf.data", ["-g", "-N", *options.split()], str(app))


@pytest.mark.parametrize("options", ["-o -", "-B"])
def test_the_untouched_file_is_accepted_by_every_route(options, app, tmp_path):
    recording = record_without_ids(app, tmp_path, options)
    for conversion in routes(recording, app, tmp_path).values():
        assert_named(conversion)
        assert not conversion.module("app")["verified"]
        assert "unverified" in conversion.stderr


@pytest.mark.parametrize("flags", ["", NO_ID], ids=["file-has-id", "file-has-none"])
@pytest.mark.parametrize("change", ["cp new bin/app", "cp -p new bin/app", "mv new bin/app",
                                    "rm bin/app; cp -p new bin/app"])
def test_its_successor_is_refused_by_every_route(change, flags, tmp_path):
    """The successor has the same code and an earlier time of modification."""
    app = install(releases.that_ran(flags), tmp_path / "bin/app")
    os.utime(install(releases.renamed(flags), tmp_path / "new"), (1e9, 1e9))
    recording = record_without_ids(app, tmp_path)
    run("sh", "-ec", change, cwd=tmp_path)
    named = [route for route, conversion in routes(recording, app, tmp_path).items()
             if releases.names_in(conversion) != {None} or "is not used" not in conversion.stderr]
    assert named == []
    for option in "--debug-dir", "--symfs":
        kept = supply(option, releases.that_ran(flags), app, tmp_path / "kept")
        assert_named(convert(recording, *kept))


@pytest.mark.parametrize("keep", ["mv bin/app old/app", "ln bin/app old/app; rm bin/app",
                                  "cp -p bin/app old/app"])
def test_the_file_that_a_deploy_has_set_aside_is_accepted(keep, app, tmp_path):
    recording = record_without_ids(app, tmp_path)
    run("sh", "-ec", f"mkdir old; {keep}; cp {releases.renamed()} bin/app", cwd=tmp_path)
    assert_named(convert(recording, "--debug-dir", tmp_path / "old"))


def test_a_bundle_without_ids_serves_only_its_own_recording(app, tmp_path):
    recording, bundle = record_without_ids(app, tmp_path), tmp_path / "symbols.tar.zst"
    pconv(recording, "--pack", bundle)
    install(releases.renamed(), app)
    later = record_without_ids(app, app.parent)
    app.unlink()
    assert_named(convert(recording, "--symbols", bundle))
    assert_unnamed(convert(later, "--symbols", bundle))


# Without a build id, on another machine, where only the code can tell

def returns(program, objdump="objdump"):
    """Maps each function to the address after a call of it."""
    listing = run(objdump, "-d", "--no-show-raw-insn", program).stdout
    return {name: int(address, 16) for name, address
            in re.findall(r"(?:call|bl)\s+\w+ <(\w+)>\n(?= *(\w+):)", listing)}


def hot_stack(program, objdump="objdump"):
    after = returns(program, objdump)
    return [starts(program)["ran_inner"] + 16, *(after[name] for name in HOT_STACK[:3])]


def from_elsewhere(program, stacks, arch="x86_64"):
    data = PerfData(arch=arch)
    bias = load(data, program, "/srv/app", inode=77)
    for stack in stacks:
        data.sample(PID, user=[bias + address for address in stack])
    return save(data, pipe=True)


@pytest.mark.parametrize("option", ["--debug-dir", "--symfs"])
@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_the_code_tells_builds_apart(arch, option, tmp_path):
    def made(flags):
        return build(f"{arch}-linux-gnu-{releases.COMPILE} {flags}")

    if not shutil.which(f"{arch}-linux-gnu-gcc"):
        pytest.skip(f"there is no compiler for {arch}")
    ran = made("-DRELEASE=ran")
    recording = from_elsewhere(ran, [hot_stack(ran, f"{arch}-linux-gnu-objdump")] * 20, arch)
    assert_named(convert(recording, *supply(option, ran, "/srv/app", tmp_path)))
    for padding, cause in (44, "do not follow calls"), (0x20000, "another size"):
        other = made(f"-DRELEASE=new -DPADDING={padding}")
        assert_refused(convert(recording, *supply(option, other, "/srv/app", tmp_path)), cause)


def test_the_size_tells_without_stacks(tmp_path):
    leaf = [starts(releases.that_ran())["ran_inner"]]
    recording = aim(releases.that_ran(), leaf, "/srv/app", inode=77)
    given = supply("--debug-dir", releases.that_ran(), "/srv/app", tmp_path)
    assert leaves(convert(recording, *given)) == ["ran_inner"]
    install(releases.grown(), tmp_path / "app")
    assert_refused(convert(recording, *given), "another size")


@pytest.mark.parametrize("sites, odd, usual, is_accepted", [
    (1, 100, 100, True), (2, 8, 20, True), (2, 12, 2000, True),
    (2, 12, 100, False), (2, 8, 2, False)])
def test_a_few_returns_may_follow_no_call(sites, odd, usual, is_accepted, tmp_path):
    """A coroutine's first frame returns to one such place, and preemption to a few rare ones."""
    program = releases.that_ran()
    stack = hot_stack(program)
    # The start of a function, and one byte later, follow a return and a push.
    strays = [starts(program)[name] + 1 for name in ("ran_middle", "ran_outer", "main")]
    strays = [address for address in strays if address % 16][:sites]
    through_all = [*stack[:3], returns(program)["ran_outer"], stack[3]]
    recording = from_elsewhere(program, [through_all] * usual + [
        [stack[0], strays[n % sites], stack[3]] for n in range(odd)])
    conversion = convert(recording, *supply("--debug-dir", program, "/srv/app", tmp_path))
    assert set(leaves(conversion)) == {"ran_inner" if is_accepted else None}


# Bare addresses with --maps

@pytest.fixture
def dumped(app, tmp_path):
    """Converts a stack as bpftrace prints it, with the mappings of a process that has ended."""
    with serving(app, "serve") as pid:
        maps = pathlib.Path(f"/proc/{pid}/maps").read_text()
    (tmp_path / "maps").write_text(maps)
    let_the_clock_tick()
    base = int(re.search(rf"(?m)^(\w+)-.* {re.escape(str(app))}$", maps)[1], 16)
    frames = "".join(f"    {base + address:#x}\n" for address in hot_stack(app))
    return lambda *options: read(f"@[\n{frames}]: 20\n", "--maps", tmp_path / "maps", *options)


def test_maps_lead_to_the_untouched_file(dumped):
    assert functions(dumped().samples[0]) == HOT_STACK


@pytest.mark.parametrize("change", ["cp", "cp -p", "mv"])
def test_maps_do_not_lead_to_its_successor(change, dumped, app, tmp_path):
    kept = supply("--debug-dir", releases.that_ran(), app, tmp_path / "kept")
    os.utime(install(releases.renamed(), tmp_path / "new"), (1e9, 1e9))
    run(*change.split(), tmp_path / "new", app)
    assert_refused(dumped(), "is not used")
    assert_refused(dumped("--debug-dir", app.parent), "is not used")
    assert_named(dumped(*kept))


def test_maps_do_not_accept_other_code(dumped, app, tmp_path):
    # The copy is made first, or it might get the inode of the file that ran.
    options = supply("--debug-dir", releases.shifted(), app, tmp_path / "given")
    app.unlink()
    assert_refused(dumped(*options), "do not follow calls")


def test_maps_accept_a_copy_that_got_the_old_inode_number(dumped, app, tmp_path):
    heir = recycle_inode(app, releases.that_ran(), tmp_path / "kept/app")
    assert_named(dumped("--debug-dir", heir.parent))


def test_maps_do_not_lead_to_a_successor_that_got_the_old_inode_number(dumped, app, tmp_path):
    os.utime(recycle_inode(app, releases.renamed(), app), (1e9, 1e9))
    os.link(app, tmp_path / "link")
    assert_refused(dumped(), "is not used")
    assert_refused(dumped("--debug-dir", app.parent), "is not used")


def test_maps_do_not_lead_to_an_overwritten_file_with_two_names(dumped, app, tmp_path):
    os.link(app, tmp_path / "link")
    os.utime(install(releases.renamed(), app), (1e9, 1e9))
    assert_refused(dumped(), "has been changed")


def test_psym_checks_the_files_of_saved_maps_too(dumped, app, tmp_path):
    address = int((tmp_path / "maps").read_text().partition("-")[0], 16) + starts(app)["ran_inner"]
    assert "ran_inner" in str(psym_json("--maps", tmp_path / "maps", hex(address)))
    run("cp", "-p", releases.renamed(), app)
    assert "_inner" not in str(psym_json("--maps", tmp_path / "maps", hex(address)))
