"""Made-up recordings in the layout of Android's simpleperf."""

from .perfdata import USUAL, Event, Field, Recording, padded
from .pprof import message

KERNEL_FILE, MODULE_FILE, ELF_FILE, DEX_FILE, PERF_MAP_FILE = range(5)
JIT_METHOD = 0x4000
FIELDS = USUAL | Field.ID


class Simpleperf(Recording):
    """Process 10, "app". `has_messages` picks the newer form of the symbol tables."""

    def __init__(self, *events, has_messages=True, architecture="aarch64", **meta_info):
        super().__init__(*(events or [Event(fields=FIELDS)]), architecture=architecture)
        self.has_messages = has_messages
        types = "\n".join(f"{event.name},{event.type},{event.config}" for event in self.events)
        meta_info = {"simpleperf_version": "1.test", "event_type_info": types, **meta_info}
        self.features[129] = "".join(f"{key}\0{text}\0" for key, text in meta_info.items()).encode()
        self.name(10, "app")

    def all_features(self):
        return sorted(self.features.items())

    def carry(self, path, symbols, kind=ELF_FILE, code_address=0, code_offset=0):
        """`symbols` are (start, size, name). The oldest tables have a `code_offset` of None."""
        if self.has_messages:
            part = [message(code_offset)]
            entry = message(path.encode(), kind, code_address,
                            [message(start, size, name.encode()) for start, size, name in symbols],
                            [], part * (kind == ELF_FILE), part * (kind == MODULE_FILE))
        else:
            entry = path.encode() + b"\0" + self.pack("IQI", kind, code_address, len(symbols))
            for start, size, name in symbols:
                entry += self.pack("QI", start, size) + name.encode() + b"\0"
            if kind == DEX_FILE:
                entry += self.pack("IQ", 1, 0)
            elif kind in (ELF_FILE, MODULE_FILE) and code_offset is not None:
                entry += self.pack("Q", code_offset)
        feature = 132 if self.has_messages else 128
        entry = self.pack("I", len(entry)) + entry
        self.features[feature] = self.features.get(feature, b"") + entry

    def switch(self, tid, time, is_out=False, kind=14):
        self.side(kind, bytes(8 * (kind == 15)), tid, is_out << 13, time)

    def store_kallsyms(self, text, piece_size=100):
        whole = self.framed(32769, self.pack("I", len(text)) + padded(text))
        for at in range(0, len(whole), piece_size):
            self.raw(32772, whole[at:at + piece_size])
        self.raw(32773)
