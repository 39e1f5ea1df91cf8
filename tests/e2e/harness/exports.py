"""Reading what perfport export writes, by each format's published rules."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field

from . import perfport
from .converting import WORKLOAD, small_process
from .perfdata import IN_KERNEL, IN_USER, KERNEL, KERNEL_PID, USUAL, Event, Field
from .pprof import _Message
from .profiles import as_json
from .waits import MS, OFF_CPU, SECOND, wait

STORED = [WORKLOAD / "armhf/static.perfport.data", "--binary-path", WORKLOAD / "armhf/bin"]
START = 2000 * SECOND
SCRIPT_LINE = 0xfe5c000000000001


@dataclass
class Seen:
    stack: list  # Names, leaf first.
    weight: float
    time: float = None  # In nanoseconds.
    tid: int = None
    facts: dict = field(default_factory=dict)


def export(form, *arguments, **options):
    return perfport("export", "--format", form, *arguments, text=False, **options).stdout


def reported(*arguments):
    """report's weight for each leaf function."""
    functions = as_json("report", *arguments, "--frames", "all", "-n", 0)["functions"]
    return {name: row["self"] for name, row in functions.items() if row["self"]}


def leaves(samples):
    totals = Counter()
    for sample in samples:
        totals[sample.stack[0]] += sample.weight
    return totals


def scene():
    """Thread 10 runs a script, waits for 50 ms and runs again. Thread 11 runs late, once."""
    recording = small_process(Event(period=MS, fields=USUAL | Field.IDENTIFIER), OFF_CPU)
    recording.note(1, text="unwind", second_text="auto")
    recording.name(10, "worker", tid=11)
    recording.note(4, 10, text="c0ffee" * 8)
    recording.map_kernel(0xffffffff81000000, 0x100000)
    recording.note(2, KERNEL_PID, 0xffffffff81000000, 0x100, "do_read")
    recording.map(10, 0x7000000, 0x1000, "//anon")
    for address, name in (0x7000000, "main"), (0x7000100, "load"), (0x7000200, "work"):
        recording.note(2, 10, address, 0x100, name)
    recording.note(6, 10, SCRIPT_LINE, 7 << 32 | 7, "handle", "[python]app.py")
    for i in range(3):
        recording.sample(10, 0x7000210, 0x7000010, SCRIPT_LINE, time=START + i * MS, period=MS)
    recording.sample(10, 0x7000210, 0x7000010, tid=11, time=START + 30 * MS, period=MS)
    wait(recording, 10, 50 * MS, 0x7000110, 0x7000010, time=START + 53 * MS)
    recording.sample(10, 0xffffffff81000010, mode=KERNEL, time=START + 53 * MS, period=MS,
                     chain=[IN_KERNEL, 0xffffffff81000010, IN_USER, 0x7000110, 0x7000010])
    return recording.write()


_HEADING = re.compile(r"([^\s#].*?) +(\d+)/(\d+) +(?:\[(\d+)\] +)?(\d+)\.(\d{6}): +(\d+) (.+): ")
_FRAME = re.compile(r"\t *[0-9a-f]+ (.+) \(([^(]+)\)")


def read_script(data):
    assert not data or data.endswith(b"\n\n")
    samples = []
    for block in data.decode().split("\n\n")[:-1]:
        heading, *lines = block.split("\n")
        comm, pid, tid, cpu, seconds, micros, period, event = _HEADING.fullmatch(heading).groups()
        frames = [_FRAME.fullmatch(line).groups() for line in lines]
        samples.append(Seen([name for name, _ in frames], int(period), int(seconds + micros) * 1000,
                            int(tid), {"comm": comm, "pid": int(pid), "cpu": cpu, "event": event,
                                       "binaries": [binary for _, binary in frames]}))
    return samples


def read_perfview(data):
    """A sample weighs the time until the next on its CPU, so each CPU's last is dropped."""
    last, weighed = {}, []
    samples = read_script(data)
    assert [sample.time for sample in samples] == sorted(sample.time for sample in samples)
    for sample in samples:
        assert sample.facts["cpu"] is not None and not re.search(r"\d/\d", sample.facts["comm"])
        before = last.get(sample.facts["cpu"])
        if before and before.facts["comm"] != "swapper":
            before.weight = sample.time - before.time
            weighed.append(before)
        last[sample.facts["cpu"]] = sample
    assert all(sample.facts["comm"] == "swapper" and not sample.stack for sample in last.values())
    return weighed


def read_speedscope(data):
    document = json.loads(data)
    frames, samples = document["shared"]["frames"], []
    for profile in document["profiles"]:
        time = profile["startValue"]
        tid = re.search(r"\((\d+)\)$", profile["name"])
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            names = [frames[index]["name"] for index in reversed(stack)]
            if stack:
                samples.append(Seen([re.sub(r" \[(kernel|python)\]$", "", name) for name in names],
                                    weight, time, tid and int(tid[1]), {"names": names}))
            time += weight
        assert time == profile["endValue"]
    return samples


def read_firefox(data):
    document = json.loads(data)
    meta, samples = document["meta"], []
    for thread in document["threads"]:
        for stack, time, _ in thread["samples"]["data"]:
            names, kinds = [], []
            while stack is not None:
                stack, index = thread["stackTable"]["data"][stack]
                location, *_, category, subcategory = thread["frameTable"]["data"][index]
                names.append(re.sub(r" \((in [^)]*|[^)]*:\d+)\)$", "",
                                    thread["stringTable"][location]))
                category = meta["categories"][category]
                kinds.append((category["name"], category["subcategories"][subcategory]))
            samples.append(Seen(names, round(meta["interval"] * MS), round(time * MS),
                                thread["tid"], {"kinds": kinds}))
    return samples


class _OtlpMessage(_Message):
    HAS_FIXED_FIELDS = True


def _text(message, number):
    return b"".join(message.fields.get(number, [])).decode()


def _value(pair):
    value, = pair.messages(2)
    return _text(value, 1) if 1 in value.fields else value.number(3)


def read_otlp(data):
    request = _OtlpMessage(data)
    tables, = request.messages(2)
    for number in range(1, 8):
        entries = tables.fields[number]
        assert entries[0] == b"" and len(set(entries)) == len(entries)
    strings = [text.decode() for text in tables.fields[5]]
    mappings, locations, functions, attributes, stacks = map(tables.messages, (1, 2, 3, 6, 7))

    def attributes_at(message, number):
        return {strings[attributes[index].number(1)]: _value(attributes[index])
                for index in message.numbers(number)}

    def names_at(location):
        return [strings[functions[line.number(1)].number(1)] for line in location.messages(3)]

    samples = []
    for process in request.messages(1):
        resource = {_text(pair, 1): _value(pair) for pair in process.messages(1)[0].messages(1)}
        for profile in process.messages(2)[0].messages(2):
            kind, = profile.messages(1)
            for sample in profile.messages(2):
                stack = [locations[index] for index in stacks[sample.number(1)].numbers(1)]
                facts = {**resource, **attributes_at(sample, 2),
                         "type": (strings[kind.number(1)], strings[kind.number(2)]),
                         "frames": [attributes_at(location, 4) |
                                    attributes_at(mappings[location.number(1)], 5)
                                    for location in stack]}
                weight, = sample.numbers(4)
                time = int.from_bytes(b"".join(sample.fields.get(5, [])), "little") or None
                samples.append(Seen([name for place in stack for name in names_at(place) or [""]],
                                    weight, time, facts.get("thread.id"), facts))
    return samples


READERS = {"perf-script": read_script, "perfview": read_perfview, "firefox": read_firefox,
           "speedscope": read_speedscope, "otlp": read_otlp}


def exported(form, *arguments, **options):
    return READERS[form](export(form, *arguments, **options))
