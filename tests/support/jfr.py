"""Asks the JDK's own tool what a JFR file holds, and builds small files byte by byte."""
import json
import re
import struct
from collections import Counter

from .commands import run

EVENTS = {"jdk.ExecutionSample": "cpu", "jdk.CPUTimeSample": "cpu-time",
          "jdk.NativeMethodSample": "native", "jdk.ObjectAllocationSample": "alloc",
          "jdk.ObjectAllocationInNewTLAB": "alloc:tlab",
          "jdk.ObjectAllocationOutsideTLAB": "alloc:tlab", "jdk.JavaMonitorEnter": "lock",
          "jdk.ThreadPark": "park", "jdk.ThreadSleep": "sleep"}
KINDS = {"Interpreted": "interpreter", "Inlined": "inlined", "JIT compiled": "jit",
         "C1 compiled": "jit", "Kernel": "kernel"}


def printed_events(path, tool="jfr"):
    text = run(tool, "print", "--json", "--stack-depth", 4096, "--events", ",".join(EVENTS), path,
               timeout=600).stdout
    return [{**event["values"], "event": EVENTS[event["type"]]}
            for event in json.loads(text)["recording"]["events"]]


def printed_stacks(events):
    """How often each (event, tid, frames) occurs. A frame is its method, its line and its kind."""
    def frames(trace):
        found = [(frame["method"]["name"], max(frame["lineNumber"], 0),
                  KINDS.get(frame["type"], "native")) for frame in trace["frames"]]
        return tuple(found + [("[truncated]", 0, "marker")] * trace["truncated"])
    return Counter((event["event"],
                    (event.get("sampledThread") or event.get("eventThread") or {}).get("osThreadId")
                    or None, frames(event["stackTrace"]) if event["stackTrace"] else ())
                   for event in events)


def converted_stacks(samples):
    def method(name):
        found = re.fullmatch(r"\S+ \S+\.([^.]+)\(.*\)", name)
        return found[1] if found else name
    return Counter((sample["event"], sample.get("tid"), tuple(
        (method(frame.get("function", "unknown")), frame.get("line", 0),
         "inlined" if frame.get("inlined") else frame["kind"]) for frame in sample["frames"]))
        for sample in samples if sample["event"] in EVENTS.values())


def number(value):
    value, encoded = value % 2 ** 64, b""
    while value >= 0x80 and len(encoded) < 8:
        value, encoded = value >> 7, encoded + bytes([value & 0x7f | 0x80])
    return encoded + bytes([value])


def encode(value):
    """A tuple is the fields of a value, a list is an array, and bytes stay as they are."""
    if isinstance(value, (tuple, list)):
        return number(len(value)) * isinstance(value, list) + b"".join(map(encode, value))
    if isinstance(value, str):
        return b"\3" + number(len(value.encode())) + value.encode()
    return value if isinstance(value, bytes) else number(value)


SAMPLE = "long startTime, *Thread sampledThread, *StackTrace stackTrace, *State state"
# A star marks the key of a constant.
TYPES = {
    "long": "", "boolean": "", "java.lang.String": "",
    "State": "java.lang.String name", "FrameType": "java.lang.String description",
    "Thread": "java.lang.String osName, long osThreadId, java.lang.String javaName",
    "Class": "java.lang.String name",
    "Method": "*Class type, java.lang.String name, java.lang.String descriptor",
    "Frame": "*Method method, long lineNumber, *FrameType type",
    "StackTrace": "boolean truncated, Frame[] frames",
    "jdk.ActiveSetting": "long startTime, long id, java.lang.String name, java.lang.String value",
    "jdk.ExecutionSample": SAMPLE,
    "profiler.WallClockSample": SAMPLE + ", long samples",
}


class Chunk:
    """Its clock starts at 1,700,000,000 s, and a tick is a microsecond."""

    def __init__(self, types=TYPES, first_id=10):
        self.types, self.events, self.pools = types, [], {}
        self.ids = {name: first_id + n for n, name in enumerate(types)}

    def constant(self, kind, *fields):
        pool = self.pools.setdefault(self.ids[kind], {})
        return pool.setdefault(encode(fields), len(pool) + 1)

    def stack(self, *frames, truncated=False):
        """Each frame is a class, a method, a descriptor, a line and a kind, from the leaf."""
        return self.constant("StackTrace", bytes([truncated]), [
            (self.constant("Method", self.constant("Class", owner), name, descriptor), line,
             self.constant("FrameType", kind)) for owner, name, descriptor, line, kind in frames])

    def event(self, kind, *fields):
        self.events.append(self._frame(self.ids[kind], fields))

    def setting(self, name, value, time=0):
        self.event("jdk.ActiveSetting", time, self.ids["jdk.ExecutionSample"], name, value)

    def sample(self, time, stack, state="STATE_RUNNABLE", thread="main", samples=None):
        self.event("profiler.WallClockSample" if samples else "jdk.ExecutionSample", time,
                   self.constant("Thread", "os", 7, thread), stack, self.constant("State", state),
                   *[samples] * bool(samples))

    @staticmethod
    def _frame(kind, fields):
        body = encode((kind, *fields))
        size = len(body) + 4
        return bytes([size & 0x7f | 0x80, size >> 7 & 0x7f | 0x80, size >> 14 | 0x80, 0]) + body

    def _metadata(self):
        strings = {}

        def element(tag, children=(), **attributes):
            def index(text):
                return strings.setdefault(str(text), len(strings))
            return (index(tag), [(index(key), index(value)) for key, value in attributes.items()],
                    list(children))

        def field(kind, name):
            return element("field", name=name, constantPool=str("*" in kind).lower(),
                           dimension=int("[" in kind), **{"class": self.ids[kind.strip("*[]")]})
        root = element("root", [element("metadata", [
            element("class", [field(*words.split()) for words in fields.split(", ") if words],
                    name=name, id=self.ids[name]) for name, fields in self.types.items()])])
        return self._frame(0, (0, 0, 1, list(strings), root))

    def content(self):
        """The metadata comes first and the constants last, as async-profiler has them."""
        start = self._metadata() + b"".join(self.events)
        body = start + self._frame(1, (0, 0, 0, b"\1", [
            (kind, [(key, value) for value, key in pool.items()])
            for kind, pool in self.pools.items()]))
        return b"FLR\0" + struct.pack(">HH7QI", 2, 0, 68 + len(body), 68 + len(start), 68,
                                      17 * 10 ** 17, 0, 0, 10 ** 6, 1) + body
