"""A reader and writer of pprof profiles that shares no code with perfport's."""

import gzip
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(eq=False)
class Mapping:
    start: int = 0
    limit: int = 0
    offset: int = 0
    file: str = ""
    build_id: str = ""
    has_functions: bool = False
    has_filenames: bool = False
    has_line_numbers: bool = False
    has_inline_frames: bool = False


@dataclass(frozen=True)
class Line:
    name: str
    system_name: str = ""
    file: str = ""
    start_line: int = 0
    line: int = 0
    column: int = 0


@dataclass(eq=False)
class Location:
    mapping: Mapping | None = None
    address: int = 0
    lines: list = field(default_factory=list)

    @property
    def file_offset(self):
        return self.address - self.mapping.start + self.mapping.offset


@dataclass
class Sample:
    stack: list
    values: list
    labels: dict = field(default_factory=dict)

    @property
    def names(self):
        """Leaf first, with inlined functions; None for a frame with no name."""
        return [name for location in self.stack
                for name in [line.name for line in location.lines] or [None]]


@dataclass
class Profile:
    sample_types: list = field(default_factory=lambda: [("samples", "count")])
    samples: list = field(default_factory=list)
    mappings: list = field(default_factory=list)
    locations: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    period_type: tuple = ("", "")
    period: int = 0
    time_nanos: int = 0
    duration_nanos: int = 0
    default_sample_type: str = ""

    def total(self, index=0):
        return sum(sample.values[index] for sample in self.samples)

    def count(self, condition, index=0):
        return sum(sample.values[index] for sample in self.samples if condition(sample))

    def tally(self, key, index=0):
        counts = Counter()
        for sample in self.samples:
            counts[key(sample)] += sample.values[index]
        return counts

    def leaves(self, index=0):
        """Weights by the leaf's function, with inlined ones counted in their host."""
        return self.tally(lambda sample: sample.stack[0].lines[-1].name
                          if sample.stack and sample.stack[0].lines else None, index)


def _read_varint(data, at):
    value = shift = 0
    while True:
        byte = data[at]
        at += 1
        value |= (byte & 0x7f) << shift
        shift += 7
        if byte < 0x80:
            return value, at


class _Message:
    HAS_FIXED_FIELDS = False

    def __init__(self, data):
        self.fields = defaultdict(list)
        at = 0
        while at < len(data):
            tag, at = _read_varint(data, at)
            assert tag & 7 in (0, 2) or (tag & 7 == 1 and self.HAS_FIXED_FIELDS)
            value, at = (8, at) if tag & 7 == 1 else _read_varint(data, at)
            if tag & 7:
                value, at = data[at:at + value], at + value
            self.fields[tag >> 3].append(value)

    def number(self, number):
        return (self.fields[number] or [0])[-1]

    def numbers(self, number):
        values = []
        for item in self.fields[number]:
            at = 0
            if isinstance(item, int):
                values.append(item)
            while not isinstance(item, int) and at < len(item):
                value, at = _read_varint(item, at)
                values.append(value)
        return values

    def messages(self, number):
        return [type(self)(item) for item in self.fields[number]]


def _signed(value):
    return value - (1 << 64) if value >> 63 else value


def read(source):
    """Reads a path, or a file's bytes."""
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    top = _Message(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
    strings = [item.decode(errors="surrogateescape") for item in top.fields[6]]

    def text(message, number):
        return strings[message.number(number)]

    mappings = {m.number(1): Mapping(m.number(2), m.number(3), m.number(4), text(m, 5), text(m, 6),
                                     *(bool(m.number(n)) for n in range(7, 11)))
                for m in top.messages(3)}
    functions = {f.number(1): (text(f, 2), text(f, 3), text(f, 4), f.number(5))
                 for f in top.messages(5)}
    locations = {m.number(1): Location(mappings.get(m.number(2)), m.number(3), [
        Line(*functions[line.number(1)], line.number(2), line.number(3))
        for line in m.messages(4)]) for m in top.messages(4)}
    samples = [Sample([locations[i] for i in s.numbers(1)], [_signed(v) for v in s.numbers(2)],
                      {text(m, 1): text(m, 2) or _signed(m.number(3)) for m in s.messages(3)})
               for s in top.messages(2)]
    period_type = (top.messages(11) or [_Message(b"")])[0]
    return Profile([(text(t, 1), text(t, 2)) for t in top.messages(1)], samples,
                   list(mappings.values()), list(locations.values()),
                   [strings[i] for i in top.numbers(13)],
                   (text(period_type, 1), text(period_type, 2)), top.number(12), top.number(9),
                   top.number(10), text(top, 14))


def _varint(value):
    value &= (1 << 64) - 1
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7f | 0x80)
        value >>= 7
    return bytes(out + bytes([value]))


def _field(number, value):
    if isinstance(value, bytes):
        return _varint(number << 3 | 2) + _varint(len(value)) + value
    return _varint(number << 3) + _varint(int(value))


def message(*values):
    """Fields are numbered from 1; a list is a repeated field."""
    return b"".join(_field(number, item) for number, value in enumerate(values, 1)
                    for item in (value if isinstance(value, list) else [value] if value else []))


def write(profile, path, first_id=1):
    """Locations and mappings that only the samples mention are written too."""
    strings, functions, locations, mappings = {"": 0}, {}, {}, {}

    def text(value):
        return strings.setdefault(value, len(strings))

    def number(table, item):
        return 0 if item is None else table.setdefault(item, len(table) + first_id)

    def label(key, value):
        if isinstance(value, str):
            return message(text(key), text(value))
        return message(text(key), 0, value)

    def line(item):
        function = number(functions, (item.name, item.system_name, item.file, item.start_line))
        return message(function, item.line, item.column)

    for mapping in profile.mappings:
        number(mappings, mapping)
    for location in profile.locations:
        number(locations, location)
    samples = [message([number(locations, frame) for frame in s.stack], list(s.values),
                       [label(*item) for item in s.labels.items()]) for s in profile.samples]
    wire_locations = [message(i, number(mappings, at.mapping), at.address,
                              [line(item) for item in at.lines]) for at, i in locations.items()]
    wire_mappings = [message(i, m.start, m.limit, m.offset, text(m.file), text(m.build_id),
                             m.has_functions, m.has_filenames, m.has_line_numbers,
                             m.has_inline_frames) for m, i in mappings.items()]
    wire_functions = [message(i, text(f[0]), text(f[1]), text(f[2]), f[3])
                      for f, i in functions.items()]
    types = [message(text(name), text(unit)) for name, unit in profile.sample_types]
    tail = (0, 0, profile.time_nanos, profile.duration_nanos,
            message(*map(text, profile.period_type)), profile.period,
            [text(comment) for comment in profile.comments], text(profile.default_sample_type))
    table = [item.encode(errors="surrogateescape") for item in strings]
    Path(path).write_bytes(gzip.compress(message(
        types, samples, wire_mappings, wire_locations, wire_functions, table, *tail), 1))
    return Path(path)
