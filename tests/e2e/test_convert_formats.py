"""Every shape of file, and every layout of sample."""

import csv
import os
import random
from collections import Counter
from pathlib import Path

import pytest

from harness import need, perfport, run, shared_folder
from harness.converting import convert, small_process, stacks
from harness.perfdata import (FREQUENCY_BIT, IN_KERNEL, IN_USER, IN_USER_LATER, KERNEL, PRECISE_BIT,
                              SAMPLE_ID_ALL_BIT, USUAL, Event, Field, Recording, padded)

CONTAINER = "0123456789abcdef" * 4
WITH_ID = USUAL | Field.IDENTIFIER


def test_corpus_gives_what_perf_reads():
    corpus = shared_folder("PERFPORT_CORPUS")
    with open(corpus / "expected.tsv") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert rows
    for row in rows:
        profile = convert(corpus / row["file"])
        samples = [sample for sample in profile.samples if sample.names != ["[lost]"]]
        counts = [sum(column) for column in zip(*(sample.values[:-1:2] for sample in samples))]
        assert sum(counts) == int(row["samples"]), row["file"]
        if row["period_sum"] == "-":
            continue
        assert sum(sum(s.values[1::2]) for s in samples) == int(row["period_sum"]), row["file"]
        expected = dict(item.rsplit("=", 1) for item in row["samples_per_event"].split())
        if len(expected) > 1:
            names = [name for name, _ in profile.sample_types[1::2]]
            assert dict(zip(names, map(str, counts))) == expected, row["file"]
        leaves = Counter()
        for sample in (s for s in samples if s.stack[0].mapping):
            leaves[os.path.basename(sample.stack[0].mapping.file)] += sum(sample.values[:-1:2])
        if row["busiest_user_binary"] != "-":
            assert leaves[row["busiest_user_binary"]] >= int(row["its_leaf_samples"]), row["file"]


def random_recording(**options):
    generator = random.Random(7)
    recording = small_process(**options)
    recording.list_build_id("/lib/libc.so", "bb" * 20)
    recording.map(10, 0x7000000, 0x2000, "/lib/libc.so")
    for _ in range(3000):
        recording.sample(10, *(generator.choice([0x401001, 0x7000001]) + generator.randrange(64)
                               for _ in range(generator.randrange(1, 30))),
                         period=generator.randrange(1, 10**6))
    return recording


def profile_bytes(data):
    return perfport("convert", "-", "-o", "-", input=data, text=False).stdout


def test_byte_order_and_word_size_change_nothing():
    expected = profile_bytes(random_recording().as_file())
    assert profile_bytes(random_recording(order=">").as_file()) == expected
    assert profile_bytes(random_recording(order=">").as_file(long_size=4)) == expected
    assert profile_bytes(random_recording(order=">").as_pipe()) == expected
    assert profile_bytes(random_recording().as_pipe()) == expected


@pytest.mark.parametrize("kind", [81, 83])
@pytest.mark.parametrize("piece_size", [13, 4096, 65000])
def test_compressed_chunk_boundaries_change_nothing(kind, piece_size):
    need("zstd")
    recording = random_recording()
    expected = profile_bytes(recording.as_file())
    recording.compress(piece_size, kind)
    assert profile_bytes(recording.as_file()) == expected


@pytest.mark.parametrize("tool", ["gzip", "zstd", "xz"])
@pytest.mark.parametrize("shape", [Recording.as_file, Recording.as_pipe])
def test_a_compressed_recording_is_read(tool, shape):
    need(tool)
    plain = shape(random_recording())
    halves = plain[:100000], plain[100000:]
    packed = b"".join(run(tool, "-1", input=half, text=False).stdout for half in halves)
    assert profile_bytes(packed) == profile_bytes(plain)


@pytest.mark.parametrize("size", [64, 72, 112, 144, 512])
def test_any_attribute_size_and_unknown_parts(size):
    recording = small_process(attribute_size=size)
    recording.features[200] = b"from the future"
    recording.raw(50, bytes(40))
    recording.raw(150, bytes(16))
    recording.raw(71, recording.words([4096, 0, 0, 0, 0]))
    recording.records.append(b"\xff" * 4096)
    recording.sample(10, 0x401234)
    for data in recording.as_file(), recording.as_pipe():
        Path("perf.data").write_bytes(data)
        profile = convert("perf.data", "--strict")
        assert stacks(profile) == {"app+1234": 1}


def test_every_sample_field_is_stepped_over():
    everything = Field(2**25 - 1) & ~Field.WEIGHT
    recording = small_process(Event(fields=everything, read_format=0b10011, branch_type=5 << 17,
                                    user_registers=0b111, interrupt_registers=0b11111))
    recording.side(19, recording.words([77]) + padded(f"/system.slice/docker-{CONTAINER}.scope"))
    recording.sample(10, 0x401234, 0x402001, counters=[1, 2, 3, 4], branches=[(1, 2), (3, 4)],
                     memory=bytes(64), cgroup=77, cpu=3, period=5)
    profile = convert(recording, "--labels", "container,cpu", "--strict")
    assert stacks(profile) == {"app+1234 app+2000": 1}
    assert profile.samples[0].labels == {"container": CONTAINER, "cpu": 3}
    assert profile.total(1) == 5


@pytest.mark.parametrize("fields", [Field.IP, Field.IP | Field.TID, Field.CALLCHAIN | Field.TID,
                                    Field.IP | Field.TID | Field.TIME])
@pytest.mark.parametrize("bits", [(), (SAMPLE_ID_ALL_BIT,)])
def test_absent_fields_are_no_error(fields, bits):
    recording = small_process(Event(fields=fields, bits=bits, period=250))
    recording.sample(10, 0x401234)
    recording.map(10, 0x401000, 0x2000, "/bin/other", 0x1000)
    recording.sample(10, 0x401234)
    profile = convert(recording, "--labels", "default,tid,cpu,time")
    assert stacks(profile) == {"app+1234": 1, "other+1234": 1}
    assert profile.total(1) == 500


def test_a_frequency_is_never_a_weight():
    recording = small_process(Event(fields=Field.IP | Field.TID, period=100,
                                    bits=(FREQUENCY_BIT,)))
    recording.sample(10, 0x401234)
    profile = convert(recording)
    assert profile.total(1) == profile.period == 10_000_000


def test_events_get_columns_and_dummy_gets_none():
    events = [Event("dummy:u", config=9, id=3, fields=WITH_ID),
              Event("cycles", 0, 0, id=1, fields=WITH_ID | Field.CPU),
              Event("cpu-clock", id=2, fields=WITH_ID)]
    recording = small_process(*events)
    recording.sample(10, 0x401234, event=events[2], period=7)
    recording.sample(10, 0x401234, event=events[1], period=9)
    profile = convert(recording)
    assert profile.sample_types == [("cycles_samples", "count"), ("cycles", "count"),
                                    ("cpu-clock_samples", "count"), ("cpu-clock", "nanoseconds"),
                                    ("cpu", "nanoseconds")]
    assert [profile.total(i) for i in range(5)] == [1, 9, 1, 7, 7]
    assert profile.default_sample_type == "cycles"
    chosen = convert(recording, "--event", "cpu-clock")
    assert chosen.sample_types == [("samples", "count"), ("cpu", "nanoseconds")]
    assert "cycles, cpu-clock" in perfport("convert", "--event", "nope", status=1).stderr


def test_group_members_weigh_their_own_growth():
    events = [Event(name, 0, i, id=i + 1, fields=WITH_ID | Field.READ, read_format=0b1100)
              for i, name in enumerate(["cycles", "instructions"])]
    recording = small_process(*events)
    for address, cycles, instructions in [(0x401001, 100, 30), (0x401002, 250, 30),
                                          (0x401003, 300, 100)]:
        recording.sample(10, address, counters=[2, cycles, 1, instructions, 2])
    profile = convert(recording)
    assert profile.tally(lambda s: s.stack[0].file_offset, 1) == {0x1001: 100, 0x1002: 150,
                                                                  0x1003: 50}
    assert +profile.tally(lambda s: s.stack[0].file_offset, 3) == {0x1001: 30, 0x1003: 70}


def test_a_hybrid_cpu_has_one_event():
    events = [Event(f"{pmu}/cycles/u", 0, i << 32, id=i, fields=WITH_ID)
              for i, pmu in enumerate(["cpu_atom", "cpu_core"], 1)]
    recording = small_process(*events)
    recording.sample(10, 0x401234, event=events[0], period=3)
    recording.sample(10, 0x401234, event=events[1], period=4)
    profile = convert(recording, "--event", "cycles")
    assert profile.sample_types == [("samples", "count"), ("cycles:u", "count")]
    assert profile.tally(lambda s: s.labels["pmu"], 1) == {"cpu_atom": 3, "cpu_core": 4}


@pytest.mark.parametrize("branch_type, expected", [(1 << 11, "app+1234 app+2000 app+2100"),
                                                   (1 << 3, "app+1234")])
def test_only_call_stack_branches_are_a_stack(branch_type, expected):
    recording = small_process(Event(fields=USUAL | Field.BRANCH_STACK, branch_type=branch_type))
    recording.sample(10, 0x401234, branches=[(0x402000, 0x401200), (0x402100, 0x401f00)])
    assert stacks(convert(recording)) == {expected: 1}


def test_a_precise_events_skid_is_no_caller():
    recording = small_process(Event(bits=(SAMPLE_ID_ALL_BIT, PRECISE_BIT)))
    recording.sample(10, 0x401234, chain=[IN_USER, 0x401238, 0x402001])
    in_kernel = [IN_KERNEL, 0xffff0010, 0xffff0021]
    recording.sample(10, 0x401234, chain=[*in_kernel, IN_USER, 0x401238, 0x402001])
    recording.sample(10, 0x401234, chain=in_kernel)
    assert stacks(convert(recording)) == {"app+1234 app+2000": 2, "app+1234": 1}


def test_a_deferred_user_stack_joins_its_sample():
    recording = small_process()
    recording.map_kernel(0xffff0000, 0x1000)
    for cookie in 5, 6:
        recording.sample(10, 0xffff0010, mode=KERNEL,
                         chain=[IN_KERNEL, 0xffff0010, IN_USER_LATER, cookie])
    recording.side(22, recording.words([5, 2, 0x401234, 0x402001]), 10)
    assert stacks(convert(recording)) == {
        "[kernel.kallsyms]_text+ffff0010 app+1234 app+2000": 1,
        "[kernel.kallsyms]_text+ffff0010": 1}


def test_records_take_effect_in_time_order_across_a_round():
    recording = Recording()
    recording.sample(10, 0x401234, time=200)
    recording.end_round()
    recording.map(10, 0x401000, 0x1000, "/bin/late", time=300)
    recording.map(10, 0x401000, 0x1000, "/bin/early", time=100)
    recording.end_round()
    assert stacks(convert(recording)) == {"early+234": 1}


def test_a_large_file_without_rounds_is_still_sorted():
    recording = Recording(Event(fields=USUAL | Field.STACK_USER))
    recording.sample(10, 0x401234, time=200, memory=bytes(60000))
    recording.records *= 600
    recording.map(10, 0x401000, 0x1000, "/bin/early", time=100)
    assert stacks(convert(recording, "--strict")) == {"early+234": 600}


def test_a_pipe_without_rounds_is_sorted_over_its_whole_window():
    recording = Recording(Event(fields=USUAL | Field.STACK_USER))
    count = (63 << 20) // 8264
    for time, repeats in (100, count // 2), (300, count), (500, count):
        address = time << 16
        recording.sample(10, address + 0x234, time=time, memory=bytes(8192))
        recording.records += recording.records[-1:] * (repeats - 1)
        recording.map(10, address, 0x1000, "/bin/early", time=time - 1)
    profile = convert("-", "--strict", input=recording.as_pipe(), text=False)
    assert sum(n for stack, n in stacks(profile).items() if stack.startswith("early+")) == \
        count // 2 + 2 * count
