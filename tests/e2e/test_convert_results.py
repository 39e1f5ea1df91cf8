"""Losses, damage, emptiness, filters and failed writes: nothing passes for more than it is."""

import gzip
import os
import resource
import stat
import zlib
from pathlib import Path

import pytest

from harness import PERFPORT, TESTDATA, perfport, pprof, run
from harness.converting import WORKLOAD, convert, small_process, stacks
from harness.perfdata import USUAL, Event, Field

SECOND = 10**9
REAL = WORKLOAD / "armhf/fp-apcs.perf.data"


def hundred_samples(*events):
    recording = small_process(*events)
    for index in range(100):
        recording.sample(10, 0x401000 + index, period=2000)
    return recording


def test_the_profile_is_as_documented():
    profile = convert(REAL)
    assert profile.sample_types == [("samples", "count"), ("cpu", "nanoseconds")]
    assert (profile.default_sample_type, profile.period_type) == ("cpu", ("cpu", "nanoseconds"))
    assert profile.period == SECOND // 99
    assert 3 * SECOND < profile.duration_nanos < 6 * SECOND
    assert profile.mappings[0].file == "/usr/local/bin/workload-apcs"
    assert all(at.mapping.start <= at.address < at.mapping.limit
               for at in profile.locations if at.mapping)
    assert any(comment.startswith("perf-version:6.1") for comment in profile.comments)
    assert profile.messages.count("\n") == 1 and "409 samples" in profile.messages
    inflater = zlib.decompressobj(31)
    inflater.decompress(Path("out.pb.gz").read_bytes())
    assert inflater.eof and not inflater.unused_data


def test_thread_count_does_not_change_the_bytes():
    recording = small_process()
    for index in range(30000):
        recording.sample(10, *(0x401001 + index * step % 8000 for step in range(1, 30)), tid=index)
    recording.write()
    outputs = {perfport("convert", "-qj", jobs, "-o-", text=False).stdout for jobs in (1, 2, 7)}
    assert len(outputs) == 1


@pytest.mark.parametrize("is_compressed", [False, True])
def test_jobs_agree_on_events_that_are_declared_along_the_way(is_compressed):
    events = [Event(f"event-{n}", type=4, config=n, fields=USUAL | Field.IDENTIFIER, id=n)
              for n in range(1, 5)]
    recording = small_process(events[0])
    for event, count in zip(events, (20000, 8192, 1, 30000)):
        if event is not events[0]:
            recording.raw(64, recording.attribute(event) + recording.words([event.id]))
        for index in range(count):
            recording.sample(10, 0x401001 + index % 500, event=event)
            if index % 3000 == 0:
                recording.end_round()
    if is_compressed:
        recording.compress(60000)
    Path("perf.data").write_bytes(recording.as_pipe())
    output, = {perfport("convert", "-qj", jobs, "-o-", text=False).stdout for jobs in (1, 2)}
    counts = [sum(column) for column in zip(*(each.values for each in pprof.read(output).samples))]
    assert counts[0:8:2] == [20000, 8192, 1, 30000]


def test_lost_samples_count_once_at_the_mean_weight():
    recording = hundred_samples(Event(read_format=1 << 4))
    recording.side(2, recording.words([1, 30]))
    recording.side(5, recording.words([0, 1, 1]))
    recording.side(13, recording.words([30]), time=0)
    profile = convert(recording)
    lost, = (sample for sample in profile.samples if sample.names == ["[lost]"])
    assert lost.values == [30, 60000]
    assert "100 samples, 30 lost, throttled 1 time" in profile.messages


def test_every_cut_gives_the_whole_records_before_it():
    recording = hundred_samples()
    record_size = len(recording.records[-1])
    for data in recording.as_file(), recording.as_pipe():
        first = data.index(recording.records[2])
        for count, extra in (1, 1), (40, 7), (99, record_size - 1):
            Path("cut.data").write_bytes(data[:first + count * record_size + extra])
            profile = convert("cut.data", "--strict", status=3)
            assert profile.total() == count
            assert "cut.data is cut short" in profile.messages
            assert f"up to byte {first + count * record_size}" in profile.messages
            assert convert("cut.data").total() == count


def test_a_cut_among_the_features_loses_no_sample():
    Path("cut.data").write_bytes(hundred_samples().as_file()[:-100])
    profile = convert("cut.data", "--strict", status=3)
    assert profile.total() == 100 and "after its last record" in profile.messages


def test_a_cut_gzip_gives_what_there_is():
    packed = gzip.compress(REAL.read_bytes())
    Path("cut.gz").write_bytes(packed[:len(packed) // 2])
    assert 0 < convert("cut.gz", "--strict", status=3).total() < 409


def test_damage_ends_the_reading_with_a_warning():
    recording = hundred_samples()
    recording.records.insert(52, bytes(8))
    profile = convert(recording, "--strict", status=3)
    assert profile.total() == 50 and "is damaged" in profile.messages


@pytest.mark.parametrize("contents, cause", [
    (None, "No such file"), (b"", "is empty"), (b"PERF", "cut short"),
    (REAL.read_bytes()[:60], "cut short"), (REAL.read_bytes()[:200], "cut short"),
    (REAL.read_bytes()[:600], "cut short"),
    ((TESTDATA / "workload/armhf/bin/workload-fp").read_bytes(), "an ELF file"),
    (b"Dear all,\nthe profile is attached.\n", "it is text"), (b'{"a": 1}', "JSON"),
    (bytes(range(256)), "not a recording")],
    ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_input_is_named_for_what_it_is(contents, cause):
    if contents is not None:
        Path("input").write_bytes(contents)
    message = perfport("convert", "input", "-o", "out", status=1).stderr
    assert "input" in message and cause in message
    assert set(os.listdir()) <= {"input"}


def test_a_profile_is_not_a_recording():
    convert(REAL)
    assert "pprof profile" in perfport("convert", "out.pb.gz", status=1).stderr


def test_no_samples_is_an_error_unless_allowed():
    small_process().write()
    message = perfport("convert", status=1).stderr
    assert "idle" in message and "namespace" in message
    assert not Path("profile.pb.gz").exists()
    assert convert("perf.data", "--allow-empty").samples == []
    assert "filters" in perfport("convert", REAL, "--pid", 1, status=1).stderr


@pytest.mark.parametrize("flags, expected", [
    (["--pid", "10"], {1, 2}), (["--pid", "11,12"], {3, 4}), (["--comm", "child"], {3, 4}),
    (["--comm", "worker"], {2}), (["--time", "1,2"], {2, 3}), (["--time", "2.5,"], {4}),
    (["--time", ",0.5"], {1}), (["--time", "5002,5003.000000000"], {3, 4}),
    (["--pid", "10", "--time", "+1,+9999"], {2})])
def test_filters(flags, expected):
    recording = small_process()
    recording.fork(10, 10, tid=20)
    recording.name(10, "worker", tid=20)
    recording.fork(11, 10)
    recording.name(11, "child")
    for number, (pid, tid) in enumerate([(10, 10), (10, 20), (11, 11), (11, 11)], 1):
        recording.sample(pid, 0x401000 + number, tid=tid, time=(4999 + number) * SECOND)
    assert set(stacks(convert(recording, *flags))) == {f"app+100{n}" for n in expected}


@pytest.mark.parametrize("flags", [["--time", "3"], ["--time", "2,1"], ["--pid", "x"],
                                   ["--labels", "colour"], ["--jobs", "0"], ["--strict=1"],
                                   ["--event"], ["--strikt"], ["a", "b"]], ids=" ".join)
def test_wrong_usage_exits_2(flags):
    assert "perfport convert --help" in perfport("convert", REAL, *flags, status=2).stderr
    assert not os.listdir()


def test_a_failed_write_keeps_the_earlier_file():
    Path("out").write_text("earlier")
    message = perfport("convert", REAL, "-o", "out", status=1,
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))).stderr
    assert "cannot write out" in message
    assert os.listdir() == ["out"] and Path("out").read_text() == "earlier"


def test_a_full_device_and_a_closed_pipe_are_errors():
    assert "No space left" in perfport("convert", REAL, "-o", "/dev/full", status=1).stderr
    assert stat.S_ISCHR(os.stat("/dev/full").st_mode)
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken pipe" in perfport("convert", REAL, "-o-", stdout=writer, status=1).stderr
    os.close(writer)


def test_a_recording_is_never_replaced():
    data = hundred_samples().write().read_bytes()
    os.symlink("perf.data", "link")
    for output in "perf.data", "link":
        assert "will not replace" in perfport("convert", "perf.data", "-o", output, status=1).stderr
    assert Path("perf.data").read_bytes() == data


@pytest.mark.parametrize("command", ["convert", "symbolize"])
def test_a_binary_is_never_replaced(command):
    Path("app").write_bytes(PERFPORT.read_bytes())
    assert "will not replace the binary" in perfport(command, REAL, "-o", "app", status=1).stderr
    assert Path("app").read_bytes() == PERFPORT.read_bytes()


def test_names_cannot_steer_the_terminal():
    assert "\033" not in perfport("convert", "\033[2Jmissing", status=1).stderr


def test_perf_to_profile_has_the_originals_flags_and_names():
    link = PERFPORT.with_name("perf_to_profile")
    run(link, "-i", REAL, "-o", "out", "-j")
    assert pprof.read("out").sample_types == [("cpu-clock_sample", "count"),
                                              ("cpu-clock_event", "count")]
    assert "exists" in run(link, "-i", REAL, "-o", "out", status=1).stderr
    run(link, "-i", REAL, "-o", "out", "-f")
    run(link, "-i", REAL, status=2)
