"""Builds perf.data files whose content is known by construction.

    data = PerfData()
    data.comm(7, "app")
    data.mmap(7, 0x400000, 0x2000, "/srv/app", offset=0x1000, build_id="ab" * 20)
    data.sample(7, user=[0x400010, 0x400120])
    data.write(tmp_path / "perf.data", pipe=True, compress=COMPRESSED2)

Records get rising times unless `time` is given; `tid`, `cpu`, `event` and `id` may be given too.
Each method returns its record's bytes, so that a test can find them in the file.
"""
import dataclasses
import pathlib
import struct
import subprocess

from .perfevent import IN_KERNEL, IN_USER, IN_USER_DEFERRED, Event, text, words

MMAP, LOST, COMM, EXIT, FORK, SAMPLE, MMAP2, LOST_SAMPLES = 1, 2, 3, 4, 7, 9, 10, 13
KSYMBOL, CALLCHAIN_DEFERRED = 17, 22
HEADER_ATTR, TRACING_DATA, HEADER_BUILD_ID, FINISHED_ROUND, AUXTRACE = 64, 66, 67, 68, 71
EVENT_UPDATE, HEADER_FEATURE, COMPRESSED, COMPRESSED2 = 78, 80, 81, 83

FEATURE_BUILD_ID, FEATURE_HOSTNAME, FEATURE_OSRELEASE, FEATURE_ARCH = 2, 3, 4, 6
FEATURE_EVENT_DESC, FEATURE_DIR_FORMAT, FEATURE_COMPRESSED, FEATURE_CLOCK_DATA = 12, 24, 27, 29

MISC_KERNEL, MISC_USER = 1, 2
MISC_MMAP_DATA = MISC_COMM_EXEC = MISC_FORK_SYNTHESIZED = 1 << 13
MISC_MMAP_BUILD_ID, MISC_BUILD_ID_SIZE = 1 << 14, 1 << 15

KERNEL_TEXT = 0xffffffff81000000


def zstd_blocks(plain, log):
    """A zstd frame in pieces of 2**log plain bytes. Like perf's, it is flushed but never ended."""
    frame = subprocess.run(["zstd", "-1c", "--no-check", "--no-content-size", f"--zstd=wlog={log}"],
                           input=plain, capture_output=True, check=True).stdout
    lead, at = frame[:6], 6
    while at < len(frame):
        header = int.from_bytes(frame[at:at + 3], "little")
        is_run = header >> 1 & 3 == 1
        end = at + 3 + (1 if is_run else header >> 3)
        yield lead + (header & ~1).to_bytes(3, "little") + frame[at + 3:end]
        lead, at = b"", end


class PerfData:
    """`order` is struct's "<" or ">"; `word_size` is 4 for a 32-bit producer."""

    def __init__(self, *events, order="<", attr_size=128, word_size=8,
                 hostname="crafted", osrelease="5.4.0-crafted", arch="x86_64"):
        self.events = [dataclasses.replace(event, ids=event.ids or (100 * n + 1, 100 * n + 2))
                       for n, event in enumerate(events or [Event()], 1)]
        self.order, self.attr_size, self.word_size = order, attr_size, word_size
        self.now = 1_000_000_000
        self.records = []
        self.build_ids = []
        known = {FEATURE_HOSTNAME: hostname, FEATURE_OSRELEASE: osrelease, FEATURE_ARCH: arch}
        self.features = {bit: self._string(value) for bit, value in known.items() if value}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    # Records

    def record(self, kind, body=b"", misc=0, payload=b""):
        """Any record. The payload follows it without counting towards its size."""
        self.records.append(self._frame(kind, body, misc) + payload)
        return self.records[-1]

    def kernel_record(self, kind, body, pid, misc=0, **who):
        """Any record that ends with the sample id fields."""
        event, who = self._identify(pid, **who)
        return self.record(kind, body + event.trailer(self.order, **who), misc)

    def sample(self, pid, user=(), kernel=(), *, cookie=None, chain=None, ip=None, misc=None,
               period=None, tid=None, time=None, cpu=0, event=0, id=None, **more):
        """Addresses run leaf first. `chain` replaces the callchain; see Event.sample for more."""
        event, who = self._identify(pid, tid, time, cpu, event, id)
        if chain is None:
            chain = [IN_KERNEL, *kernel] if kernel else []
            chain += [IN_USER, *user] if user else []
            chain += [IN_USER_DEFERRED, cookie] if cookie is not None else []
        ip = [*kernel, *user, 0][0] if ip is None else ip
        period = event.period if period is None else period
        body = event.sample(self.order, ip=ip, period=period, chain=chain, **who, **more)
        return self.record(SAMPLE, body, misc or (MISC_KERNEL if kernel else MISC_USER))

    def deferred(self, pid, cookie, user, **who):
        body = words(self.order, cookie, len(user), *user)
        return self.kernel_record(CALLCHAIN_DEFERRED, body, pid, MISC_USER, **who)

    def mmap(self, pid, start, size, path, offset=0, *, build_id=None, inode=0, device=(0, 0),
             executable=True, kind=MMAP2, **who):
        """Pid -1 is the kernel. A build id, in hex, takes the place of device and inode."""
        misc = (MISC_KERNEL if pid == -1 else MISC_USER) | (0 if executable else MISC_MMAP_DATA)
        body = self.pack("iiQQQ", pid, who.get("tid", max(pid, 0)), start, size, offset)
        if kind == MMAP2:
            if build_id:
                misc |= MISC_MMAP_BUILD_ID
                body += self.pack("B3x20s", len(build_id) // 2, bytes.fromhex(build_id))
            else:
                body += self.pack("IIQQ", *device, inode, 0)
            body += self.pack("II", 5 if executable else 3, 2)
        return self.kernel_record(kind, body + text(path), pid, misc, **who)

    def kernel_mmap(self, start=KERNEL_TEXT, size=0x1000000, symbol="_text", **how):
        """The kernel's own mapping, whose offset is the address of the symbol in its name."""
        how = {"offset": start, "kind": MMAP2 if "build_id" in how else MMAP, "time": 0, **how}
        return self.mmap(-1, start, size, "[kernel.kallsyms]" + symbol, **how)

    def comm(self, pid, name, exec=False, **who):
        body = self.pack("ii", pid, who.get("tid", pid)) + text(name)
        return self.kernel_record(COMM, body, pid, MISC_COMM_EXEC if exec else 0, **who)

    def fork(self, parent, pid, *, tid=None, parent_tid=None, synthesized=False, time=None, **who):
        """A new process, or with pid == parent and a tid, a new thread."""
        time, parent_tid = self._tick(time), parent_tid or parent
        body = self.pack("iiiiQ", pid, parent, tid or pid, parent_tid, time)
        misc = MISC_FORK_SYNTHESIZED if synthesized else 0
        return self.kernel_record(FORK, body, parent, misc, tid=parent_tid, time=time, **who)

    def exit(self, pid, *, tid=None, parent=1, time=None, **who):
        time = self._tick(time)
        body = self.pack("iiiiQ", pid, parent, tid or pid, parent, time)
        return self.kernel_record(EXIT, body, pid, tid=tid, time=time, **who)

    def lost(self, count, event=0, **who):
        body = self.pack("QQ", self.events[event].ids[0], count)
        return self.kernel_record(LOST, body, 0, event=event, **who)

    def lost_samples(self, count, **who):
        return self.kernel_record(LOST_SAMPLES, self.pack("Q", count), 0, **who)

    def ksymbol(self, start, size, name, unregister=False, **who):
        body = self.pack("QIHH", start, size, 1, unregister) + text(name)
        return self.kernel_record(KSYMBOL, body, 0, **who)

    def finish_round(self):
        return self.record(FINISHED_ROUND)

    def auxtrace(self, payload):
        body = self.pack("QQQIiiI", len(payload), 0, 0, 0, -1, 0, 0)
        return self.record(AUXTRACE, body, payload=payload)

    def tracing_data(self, payload):
        return self.record(TRACING_DATA, self.pack("I", len(payload)), payload=payload)

    def event_name(self, name, event=0):
        """How a pipe names its events when it has no feature records."""
        return self.record(EVENT_UPDATE, self.pack("QQ", 2, self.events[event].ids[0]) + text(name))

    # Features

    def build_id(self, path, build_id, *, kernel=False, sized=True):
        """An entry of the build id table. Older perf (sized=False) did not record the length."""
        misc = (MISC_KERNEL if kernel else MISC_USER) | (MISC_BUILD_ID_SIZE if sized else 0)
        body = self.pack("i20sB3x", -1, bytes.fromhex(build_id), len(build_id) // 2 * sized)
        self.build_ids.append((body + text(path), misc))

    def clock_data(self, wall_time, clock_time):
        """Says which wall-clock time goes with a time of the samples' clock, in nanoseconds."""
        self.features[FEATURE_CLOCK_DATA] = self.pack("IIQQ", 1, 1, wall_time, clock_time)

    # Containers

    def to_bytes(self, pipe=False, compress=None, block_log=10, finished=True):
        """`compress` is a record type. An unfinished file has no data size and no features yet."""
        data = self._stream(self.records, compress, block_log)
        features = self._all_features(compress)
        return self._pipe(data, features) if pipe else self._file(data, features, finished)

    def write(self, path, **how):
        pathlib.Path(path).write_bytes(self.to_bytes(**how))
        return path

    def write_directory(self, path, files=2, compress=None, block_log=10):
        """As `perf record --threads` does. The records are dealt out to data.N in turn."""
        path.mkdir()
        features = {**self._all_features(compress), FEATURE_DIR_FORMAT: self.pack("Q", 1)}
        (path / "data").write_bytes(self._file(self._stream(self.records[:1]), features))
        for n in range(files):
            share = self.records[1 + n::files]
            (path / f"data.{n}").write_bytes(self._stream(share, compress, block_log))
        return path

    def _tick(self, time):
        if time is not None:
            return time
        self.now += 1000
        return self.now

    def _identify(self, pid, tid=None, time=None, cpu=0, event=0, id=None):
        event = self.events[event]
        return event, {"pid": pid, "tid": pid if tid is None else tid, "time": self._tick(time),
                       "cpu": cpu, "id": event.ids[0] if id is None else id}

    def _frame(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def _string(self, value):
        return self.pack("I", len(text(value))) + text(value)

    def _stream(self, records, compress=None, block_log=10):
        plain = b"".join(records)
        if not compress or not plain:
            return plain
        blocks = zstd_blocks(plain, block_log)
        if compress == COMPRESSED2:
            blocks = (self.pack("Q", len(b)) + b + bytes(-len(b) % 8) for b in blocks)
        return b"".join(self._frame(compress, block) for block in blocks)

    def _all_features(self, compress):
        features = {}
        if all(event.name for event in self.events):
            features[FEATURE_EVENT_DESC] = self.pack("II", len(self.events), self.attr_size)
            for event in self.events:
                features[FEATURE_EVENT_DESC] += (
                    event.attr(self.order, self.attr_size) + self.pack("I", len(event.ids))
                    + self._string(event.name) + words(self.order, *event.ids))
        if compress:
            features[FEATURE_COMPRESSED] = self.pack("5I", 0, 1, 1, 4, 528384)
        return {**features, **self.features}

    def _pipe(self, data, features):
        parts = [self._magic(), self.pack("Q", 16)]
        for event in self.events:
            body = event.attr(self.order, self.attr_size) + words(self.order, *event.ids)
            parts.append(self._frame(HEADER_ATTR, body))
        for bit, body in [*sorted(features.items()), (32, b"")]:
            parts.append(self._frame(HEADER_FEATURE, self.pack("Q", bit) + body))
        parts += [self._frame(HEADER_BUILD_ID, *entry) for entry in self.build_ids]
        return b"".join(parts) + data

    def _file(self, data, features, finished=True):
        if self.build_ids:
            table = b"".join(self._frame(0, *entry) for entry in self.build_ids)
            features = {FEATURE_BUILD_ID: table, **features}
        ids = attrs = b""
        for event in self.events:
            attrs += event.attr(self.order, self.attr_size)
            attrs += self.pack("QQ", 104 + len(ids), 8 * len(event.ids))
            ids += words(self.order, *event.ids)
        attrs_at = 104 + len(ids)
        data_at = attrs_at + len(attrs)
        sections_at = data_at + len(data) + 16 * len(features)
        table = sections = b""
        for _, body in sorted(features.items()):
            table += self.pack("QQ", sections_at + len(sections), len(body))
            sections += body
        header = self._magic() + words(self.order, 104, self.attr_size + 16, attrs_at, len(attrs),
                                       data_at, len(data) if finished else 0, 0, 0)
        tail = table + sections if finished else b""
        return header + self._bitmap(features) + ids + attrs + data + tail

    def _magic(self):
        return b"PERFILE2" if self.order == "<" else b"2ELIFREP"

    def _bitmap(self, bits):
        """An array of the producer's unsigned long."""
        little = sum(1 << bit for bit in bits).to_bytes(32, "little")
        step = 1 if self.order == "<" else -1
        return b"".join(little[at:at + self.word_size][::step]
                        for at in range(0, 32, self.word_size))
