"""Makes the benchmarks' inputs, each once, under the build folder."""
import pathlib

from timing import ROOT, WORK, installed, shell

PROGRAMS = ROOT / "bench/programs"
RECORD = "perf record -q --no-buildid-cache --no-bpf-event -e cpu-clock -m 16M -o perf.data"

# For each: the programs that it needs, and its script.
SCRIPTS = {
    "go": (["perf", "go"], f"""
        CGO_ENABLED=0 go build -o program {PROGRAMS}/reformat.go
        {RECORD} -F 20000 -g ./program 26 "$(go env GOROOT)" """),
    "cxx": (["perf", "g++"], f"""
        g++ -std=c++17 -O2 -g -fomit-frame-pointer -o program {PROGRAMS}/ledger.cc
        {RECORD} -F 5000 --call-graph dwarf ./program 10"""),
    "node": (["perf", "node"], f"""
        {RECORD} -F 10000 -g -k mono node --perf-prof --interpreted-frames-native-stack \\
            {PROGRAMS}/templates.js 10"""),
    # perf reads a map only where the JVM wrote it.
    "java": (["perf", "javac"], f"""
        javac -d . {PROGRAMS}/Documents.java
        {RECORD} -F 5000 -g java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions \\
            -XX:-MethodFlushing \\
            -XX:+DumpPerfMapAtExit Documents 15"""),
    "procs": (["perf"], f"""
        {RECORD} -F 10000 -g bash -c \\
            'until ((SECONDS > 9)); do seq 3000 | tac | sed s/1/x/ | md5sum; done'"""),
    "jfr": (["javac"], f"""
        javac -d . {PROGRAMS}/Documents.java
        java -XX:FlightRecorderOptions:stackdepth=1024 \\
            -XX:StartFlightRecording=filename=app.jfr,settings=profile,method-profiling=max \\
            Documents 30"""),
    "heap": (["g++", "jeprof"], f"""
        g++ -std=c++17 -O2 -g -o program {PROGRAMS}/ledger.cc
        LD_PRELOAD=$(g++ -print-file-name=libjemalloc.so) \\
            MALLOC_CONF=prof:true,prof_accum:true,prof_final:true,lg_prof_sample:12 ./program 5
        mv jeprof.*.heap app.heap"""),
    "small": (["perf", "g++"], f"""
        g++ -std=c++17 -O2 -g -fno-omit-frame-pointer -o program {PROGRAMS}/ledger.cc
        mkdir -p recordings profiles
        for n in $(seq 100); do
            {RECORD} -g ./program 0.05
            mv perf.data recordings/$n.data
        done
        pconv -q --out-dir converted -t pprof recordings
        for n in $(seq 0 999); do
            cp converted/$((n % 100 + 1)).data.pprof profiles/$n.pprof
        done"""),
}


def make(name: str) -> pathlib.Path | None:
    """Its folder, or None where a program that it needs is missing."""
    folder = WORK / name
    programs, script = SCRIPTS[name]
    if not (folder / "made").exists():
        if not installed(*programs):
            return None
        folder.mkdir(parents=True, exist_ok=True)
        shell(f"rm -f jit-*.dump\n{script}\ntouch made", folder)
    return folder


def derive(folder: pathlib.Path, name: str, script: str) -> pathlib.Path:
    """A file that a script prints."""
    if not (folder / name).exists():
        shell(f"({script}) >{name}.part; mv {name}.part {name}", folder)
    return folder / name
