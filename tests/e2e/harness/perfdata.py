"""A small writer of perf.data, for what no perf on a test machine can produce."""

import struct
from dataclasses import dataclass
from enum import IntFlag
from pathlib import Path

from . import run

Field = IntFlag("Field", """IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK
    REGS_USER STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP
    DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT""")
USUAL = Field.IP | Field.TID | Field.TIME | Field.CALLCHAIN | Field.PERIOD

KERNEL, USER, HYPERVISOR, GUEST_KERNEL, GUEST_USER = 1, 2, 3, 4, 5
IN_KERNEL, IN_USER, IN_USER_LATER, IN_GUEST_KERNEL = (2**64 - n for n in (128, 512, 640, 2176))
KERNEL_PID = 2**32 - 1
NOTE_MAGIC = 0x74726f7066726570
FREQUENCY_BIT, PRECISE_BIT, SAMPLE_ID_ALL_BIT, CLOCK_BIT = 10, 16, 18, 25


@dataclass
class Event:
    name: str = "cpu-clock"
    type: int = 1
    config: int = 0
    period: int = 1000
    fields: Field = USUAL
    id: int = 1
    bits: tuple = (SAMPLE_ID_ALL_BIT,)
    read_format: int = 0
    branch_type: int = 0
    user_registers: int = 0
    interrupt_registers: int = 0
    clock: int = 0


def padded(data, unit=8):
    data = data.encode() if isinstance(data, str) else data
    return data + bytes(unit - len(data) % unit)


class Recording:
    """Each record is a little later than the last, unless it is given a time."""

    def __init__(self, *events, order="<", attribute_size=128, architecture="x86_64"):
        self.events = list(events) or [Event()]
        self.order = order
        self.attribute_size = attribute_size
        self.records = []
        self.now = 10**12
        self.features = {3: self.string("device"), 4: self.string("6.1.0-test"),
                         6: self.string(architecture)}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        return self.pack("I", len(padded(text, 64))) + padded(text, 64)

    def framed(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def raw(self, kind, body=b"", misc=0):
        self.records.append(self.framed(kind, body, misc))

    def tick(self, time):
        self.now = self.now + 1000 if time is None else time
        return self.now

    def side(self, kind, body, pid=0, misc=0, time=None, event=None):
        event = event or self.events[0]
        tail = {Field.TID: self.pack("II", pid, pid), Field.TIME: self.words([self.tick(time)]),
                Field.ID: self.words([event.id]), Field.STREAM_ID: self.words([event.id]),
                Field.CPU: bytes(8), Field.IDENTIFIER: self.words([event.id])}
        if SAMPLE_ID_ALL_BIT in event.bits:
            body += b"".join(data for field, data in tail.items() if field in event.fields)
        self.raw(kind, body, misc)

    def map(self, pid, start, size, path, offset=0, build_id=None, inode=0, device=(8, 1),
            generation=0, protection=5, mode=USER, time=None):
        identity = self.pack("IIQQ", *device, inode, generation)
        if build_id:
            identity = self.pack("B3x20s", len(build_id) // 2, bytes.fromhex(build_id))
        self.side(10, self.pack("IIQQQ", pid, pid, start, size, offset) + identity +
                  self.pack("II", protection, 2) + padded(path), pid,
                  mode | (1 << 14 if build_id else 0), time)

    def map_kernel(self, start, size, path="[kernel.kallsyms]_text", offset=None):
        offset = start if offset is None else offset
        self.side(1, self.pack("IIQQQ", KERNEL_PID, 0, start, size, offset) + padded(path),
                  misc=KERNEL)

    def name(self, pid, name, tid=None, execs=False, time=None):
        self.side(3, self.pack("II", pid, tid or pid) + padded(name), pid, execs << 13, time)

    def fork(self, pid, parent, tid=None, kind=7):
        self.side(kind, self.pack("IIIIQ", pid, parent, tid or pid, parent, self.now), pid)

    def exit(self, pid, tid=None):
        self.fork(pid, pid, tid, kind=4)

    def note(self, kind, pid=0, first=0, second=0, text="", second_text=""):
        self.raw(65, self.pack("QIIQQQ", NOTE_MAGIC, kind, pid, self.tick(None), first, second) +
                 padded(f"{text}\0{second_text}"))

    def end_round(self):
        self.raw(68)

    def sample(self, pid, *stack, tid=None, mode=USER, time=None, period=1000, event=None, cpu=0,
               chain=None, counters=(), branches=(), registers=(), memory=b"", cgroup=0,
               is_32_bit=False):
        """`stack` is the leaf and then return addresses; `chain` overrides the call chain."""
        event = event or self.events[0]
        chain = [IN_KERNEL if mode == KERNEL else IN_USER, *stack] if chain is None else chain
        filler = self.words([0x5a5a5a5a5a5a5a5a])
        branch_data = self.words([len(branches)]) + filler * (event.branch_type >> 17 & 1) + \
            b"".join(self.words([*branch, 0]) for branch in branches) + \
            filler * len(branches) * (event.branch_type >> 19 & 1)
        size = self.words([len(memory)])
        parts = {
            Field.IDENTIFIER: self.words([event.id]), Field.IP: self.words(stack[:1]),
            Field.TID: self.pack("II", pid, tid or pid), Field.TIME: self.words([self.tick(time)]),
            Field.ADDR: filler, Field.ID: self.words([event.id]), Field.STREAM_ID: filler,
            Field.CPU: self.pack("II", cpu, 0), Field.PERIOD: self.words([period]),
            Field.READ: self.words(counters), Field.CALLCHAIN: self.words([len(chain), *chain]),
            Field.RAW: self.pack("I", 12) + b"x" * 12, Field.BRANCH_STACK: branch_data,
            Field.REGS_USER: self.words([2 - is_32_bit, *registers] if registers else [0]),
            Field.STACK_USER: size + (memory + size if memory else b""),
            Field.WEIGHT: filler, Field.WEIGHT_STRUCT: filler, Field.DATA_SRC: filler,
            Field.TRANSACTION: filler,
            Field.REGS_INTR: self.words([2]) + filler * event.interrupt_registers.bit_count(),
            Field.PHYS_ADDR: filler, Field.CGROUP: self.words([cgroup]),
            Field.DATA_PAGE_SIZE: filler, Field.CODE_PAGE_SIZE: filler,
            Field.AUX: self.words([8]) + filler}
        self.raw(9, b"".join(data for field, data in parts.items() if field in event.fields), mode)

    def list_build_id(self, path, build_id, mode=USER):
        entry = self.framed(0, self.pack("i24s", -1, bytes.fromhex(build_id)) + padded(path), mode)
        self.features[2] = self.features.get(2, b"") + entry

    def compress(self, piece_size, kind=81):
        """As -z does, with the one zstd stream cut every `piece_size` bytes."""
        stream = run("zstd", "-c", input=b"".join(self.records), text=False).stdout
        self.records = []
        for piece in (stream[i:i + piece_size] for i in range(0, len(stream), piece_size)):
            self.raw(kind, piece if kind == 81 else self.words([len(piece)]) + padded(piece))

    def attribute(self, event):
        bits = sum(1 << (63 - bit if self.order == ">" else bit) for bit in event.bits)
        data = self.pack("IIQQQQQ24xQQIiQ", event.type, self.attribute_size, event.config,
                         event.period, event.fields, event.read_format, bits, event.branch_type,
                         event.user_registers, 8192, event.clock, event.interrupt_registers)
        return data.ljust(self.attribute_size, b"\0")[:self.attribute_size]

    def all_features(self):
        names = self.pack("II", len(self.events), self.attribute_size) + b"".join(
            self.attribute(event) + self.pack("I", 1) + self.string(event.name) +
            self.words([event.id]) for event in self.events)
        return sorted({**self.features, 12: names}.items())

    def as_pipe(self):
        return self.words([0x32454c4946524550, 16]) + b"".join(
            [self.framed(64, self.attribute(e) + self.words([e.id])) for e in self.events] +
            [self.framed(80, self.words([bit]) + data) for bit, data in self.all_features()] +
            self.records)

    def as_file(self, long_size=8):
        ids = self.words([event.id for event in self.events])
        table = b"".join(self.attribute(event) + self.words([104 + 8 * i, 8])
                         for i, event in enumerate(self.events))
        data, features = b"".join(self.records), self.all_features()
        data_start = 104 + len(ids) + len(table)
        at, sections = data_start + len(data) + 16 * len(features), b""
        for _, contents in features:
            sections += self.words([at, len(contents)])
            at += len(contents)
        bitmap = sum(1 << bit for bit, _ in features).to_bytes(32, "little")
        if self.order == ">":
            bitmap = b"".join(bitmap[i:i + long_size][::-1] for i in range(0, 32, long_size))
        header = self.words([0x32454c4946524550, 104, self.attribute_size + 16, 104 + len(ids),
                             len(table), data_start, len(data), 0, 0]) + bitmap
        return header + ids + table + data + sections + b"".join(item for _, item in features)

    def write(self, path="perf.data"):
        Path(path).write_bytes(self.as_file())
        return Path(path)
