"""Keeps a test run inside the build folder, and ends it with one line of totals."""
import glob
import os
import pathlib
import shutil
import subprocess
import tempfile

import pytest

pytest.register_assert_rewrite("support")

from support.commands import BUILD, ROOT  # noqa: E402


def find_perf():
    """Ubuntu's perf is a wrapper that refuses kernels it has no package for. Any build will do."""
    builds = sorted(glob.glob("/usr/lib/linux-tools/*/perf"))
    if builds and subprocess.run("perf version", shell=True, capture_output=True).returncode:
        os.environ["PATH"] = os.path.dirname(builds[-1]) + os.pathsep + os.environ["PATH"]


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    if hasattr(config, "workerinput"):
        return  # A worker inherits all of this through its environment.
    (BUILD / "tmp").mkdir(parents=True, exist_ok=True)
    scratch = pathlib.Path(tempfile.mkdtemp(prefix="tests-", dir=BUILD / "tmp"))
    (scratch / "home").mkdir()
    config.scratch = scratch
    config.option.basetemp = scratch / "cases"
    tempfile.tempdir = str(scratch)

    # perf and pconv both use ~/.debug, so HOME moves. rustup has to keep its toolchains.
    os.environ.setdefault("RUSTUP_HOME", os.path.expanduser("~/.rustup"))
    os.environ.setdefault("CARGO_HOME", os.path.expanduser("~/.cargo"))
    os.environ.update(HOME=str(scratch / "home"), TMPDIR=str(scratch),
                      GOCACHE=str(ROOT / "build/go-cache"), CGO_ENABLED="0")
    for name in ("DEBUGINFOD_URLS", "PERF_BUILDID_DIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        os.environ.pop(name, None)
    find_perf()


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    passed, failed, errors, skipped = (len(reporter.stats.get(outcome, ()))
                                       for outcome in ("passed", "failed", "error", "skipped"))
    if failed or errors or os.environ.get("KEEP_FILES"):
        print(f"The tests' files are kept in {config.scratch}")
    else:
        shutil.rmtree(config.scratch, ignore_errors=True)
    totals = f"{passed} passed, {failed + errors} failed" + f", {skipped} skipped" * bool(skipped)
    print(totals)
    # bootstrap repeats it after make's own last words.
    (BUILD / "test-totals").write_text(totals + "\n")
