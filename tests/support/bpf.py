"""Runs the real bpftrace and bpftool on a process of our own. Each writes into a folder."""
import os
import platform
import subprocess

from .commands import run
from .toolchain import PROGRAMS

COMPILE = ["gcc", "-g", "-O0", "-Wl,--build-id", f"-fdebug-prefix-map={PROGRAMS}=."]
KEY_LAYOUT = "pid:u32,user_stack:s32,kernel_stack:s32,comm:char16"


def refusal():
    """Why the kernel forbids this user to probe with BPF, if it does."""
    with open("/proc/self/status") as lines:
        (mask,) = [int(line.split()[1], 16) for line in lines if line.startswith("CapEff:")]
    cap_sys_admin = 21
    if not mask >> cap_sys_admin & 1:
        return "this user lacks CAP_SYS_ADMIN"
    if not os.path.exists("/sys/bus/event_source/devices/uprobe"):
        return "it has no uprobes"
    done = subprocess.run(["bpftool", "map", "show", "id", str(2**31 - 1)],
                          capture_output=True, text=True)
    if "not permitted" in done.stderr or "not implemented" in done.stderr:
        return done.stderr.strip()
    return None


def run_bpftrace(folder):
    """Leaves the program `traced`, bpftrace.txt and .json, and the mappings of each run."""
    run(*COMPILE, "calls.c", "-o", folder / "traced", cwd=PROGRAMS)
    script = """uprobe:./traced:probed /pid == cpid/ {
        @plain[kstack, ustack, comm, pid] = count(); @perf[comm, ustack(perf)] = sum(100);
        @calls[comm] = count(); printf("a line of the script's own\\n"); }"""
    for ending, form in ("txt", "text"), ("json", "json"):
        done = run("bpftrace", "-f", form, "-e", script, "-c", f"./traced bpftrace.{ending}.maps",
                   cwd=folder)
        (folder / f"bpftrace.{ending}").write_text(done.stdout)


def run_bpftool(folder):
    """Leaves the program `counted`, bpftool.maps, and MAP.txt and MAP.json for each map."""
    run("clang", "-O2", "-g", "-target", "bpf", f"-I/usr/include/{platform.machine()}-linux-gnu",
        "-c", "count_stacks.bpf.c", "-o", folder / "probe.o", cwd=PROGRAMS)
    run(*COMPILE, "calls.c", "count_stacks.c", "-lbpf", "-o", folder / "counted", cwd=PROGRAMS)
    with subprocess.Popen([folder / "counted", "bpftool.maps"], cwd=folder, text=True,
                          env={**os.environ, "BPF_OBJECT": "probe.o"},
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for name, id in map(str.split, process.stdout):
            for ending, options in ("txt", []), ("json", ["-j"]):
                done = run("bpftool", *options, "map", "dump", "id", id)
                (folder / f"{name}.{ending}").write_text(done.stdout)
    assert process.returncode == 0
