"""perfport merge."""

from pathlib import Path

import pytest

from harness import perfport, pprof, run, standalone_pprof
from harness.converting import WORKLOAD, stacks
from harness.profiles import PERIOD, folded, sample, write_cpu


def merge(*arguments, **options):
    perfport("merge", *arguments, "-o", "sum", **options)
    return pprof.read("sum")


def device(path, start, build_id="aa" * 20, file="/bin/app", offset=0x1000, **fields):
    """Three samples at 0x10 into one mapping."""
    mapping = pprof.Mapping(start, start + 0x2000, offset, file, build_id)
    return write_cpu(path, [sample([pprof.Location(mapping, start + 0x10)], 3)], **fields)


def test_totals_equal_pprofs():
    inputs = []
    for name in ("armhf/fp-apcs", "armhf/fp", "arm64/fp", "s390x/fp", "armhf/fp-apcs"):
        inputs.append(f"{len(inputs)}.pb.gz")
        perfport("symbolize", WORKLOAD / f"{name}.perf.data", "--binary-path", WORKLOAD,
                 "-o", inputs[-1])
    ours = merge(*inputs)
    run(standalone_pprof(), "-proto", "-symbolize=none", "-output=theirs", *inputs)
    theirs = pprof.read("theirs")

    def key(one):
        return (*one.names, *sorted(one.labels.items()))

    assert [ours.tally(key, i) for i in (0, 1)] == [theirs.tally(key, i) for i in (0, 1)]
    assert stacks(ours) == stacks(theirs) and len(ours.samples) == len(theirs.samples)
    assert (ours.period, ours.duration_nanos, ours.mappings[0].file) == \
        (theirs.period, theirs.duration_nanos, theirs.mappings[0].file)
    assert "checksum" in run(standalone_pprof(), "-top", "-symbolize=none", "sum").stdout


def test_recordings_are_converted_and_named():
    recording = WORKLOAD / "armhf/fp-apcs.perf.data"
    merge(recording, recording, "--binary-path", WORKLOAD / "armhf")
    single = folded(recording, "--binary-path", WORKLOAD / "armhf")
    assert folded("sum") == {stack: 2 * count for stack, count in single.items()}


def test_part_that_was_unnamed_can_be_named_after_merging():
    perfport("convert", WORKLOAD / "armhf/fp-apcs.perf.data", "-o", "unnamed")
    perfport("symbolize", "unnamed", "--binary-path", WORKLOAD / "armhf", "-o", "named")
    assert not merge("named", "unnamed").mappings[0].has_functions
    assert folded("sum", "--binary-path", WORKLOAD / "armhf") == \
        {stack: 2 * count for stack, count in folded("named").items()}


def test_build_id_decides_not_the_address_or_path():
    merged = merge(device("a", 0x400000), device("b", 0x7f0000, file="/opt/renamed"),
                   device("c", 0x400000, build_id="bb" * 20))
    assert [(one.stack[0].mapping.build_id[:2], one.stack[0].file_offset, one.values[0])
            for one in merged.samples] == [("aa", 0x1010, 6), ("bb", 0x1010, 3)]


def test_kernel_matches_across_boots():
    merged = merge(*(device(name, start, file="[kernel.kallsyms]_text", offset=start)
                     for name, start in [("a", 0xffffffff81000000), ("b", 0xffffffff9a000000)]))
    assert [(one.stack[0].address, one.values[0]) for one in merged.samples] == \
        [(0xffffffff81000010, 6)]


def test_fallback_ids_match_and_stay_with_their_mappings():
    def without_build_id(path, start, identity):
        comments = [f"binary-id:{identity} {start:#x} /bin/app"] if identity else []
        return device(path, start, build_id="", comments=comments)

    merged = merge(without_build_id("a", 0x400000, "one"), without_build_id("b", 0x800000, "one"),
                   without_build_id("c", 0x400000, "two"), without_build_id("d", 0x400000, None))
    identities = {int(start, 16): identity
                  for identity, start, _ in map(str.split, merged.comments)}
    assert [(identities.get(one.stack[0].mapping.start), one.stack[0].file_offset, one.values[0])
            for one in merged.samples] == \
        [("binary-id:one", 0x1010, 6), ("binary-id:two", 0x1010, 3), (None, 0x1010, 3)]


def test_header_and_labels():
    write_cpu("a", [sample("f", 1, pid=1)], time_nanos=20, duration_nanos=5, comments=["x", "y"])
    write_cpu("b", [sample("f", 2, pid=1), sample("f", 4, pid=2)], time_nanos=10, duration_nanos=6,
              comments=["y", "z"], period=2 * PERIOD)
    merged = merge("a", "b")
    assert (merged.time_nanos, merged.duration_nanos, merged.period, merged.comments) == \
        (10, 11, 2 * PERIOD, ["x", "y", "z"])
    assert merged.tally(lambda one: one.labels["pid"]) == {1: 3, 2: 4}
    assert merge("a", "b", "--label", "pid=2").total() == 4


def test_sample_types_are_matched_by_name():
    write_cpu("a", {"f": 1})
    write_cpu("b", [pprof.Sample(sample("f", 0).stack, [5, 2])],
              sample_types=[("cpu", "nanoseconds"), ("samples", "count")])
    assert [one.values for one in merge("a", "b").samples] == [[3, PERIOD + 5]]


def test_other_sample_types_are_refused_unless_one_is_chosen():
    write_cpu("a", {"f": 1})
    write_cpu("b", [pprof.Sample(sample("f", 0).stack, [2, 7, 5])],
              sample_types=[("samples", "count"), ("wall", "nanoseconds"), ("cpu", "nanoseconds")])
    result = perfport("merge", "a", "b", "-o", "sum", status=1)
    assert "cannot merge b" in result.stderr and "wall/nanoseconds" in result.stderr
    assert [one.values for one in merge("a", "b", "--sample-type", "cpu").samples] == \
        [[3, PERIOD + 5]]


def write_events(path, events, period):
    """As a recording of several events converts: each has 1 sample, of its weight."""
    types = [(name + suffix, "count") for name in events for suffix in ("_samples", "")]
    values = [value for weight in events.values() for value in (1, weight)]
    write_cpu(path, [pprof.Sample(sample("f", 0).stack, values)], sample_types=types,
              period_type=types[1], period=period)


def test_events_may_have_been_recorded_in_any_order():
    write_events("a", {"cycles": 100, "faults": 3}, period=5)
    write_events("b", {"faults": 4, "cycles": 200}, period=9)
    merged = merge("a", "b")
    assert [one.values for one in merged.samples] == [[2, 300, 2, 7]]
    assert (merged.period_type, merged.period) == (("cycles", "count"), 5)


def test_chosen_event_is_found_alone_or_among_others():
    write_events("several", {"cycles": 100, "faults": 3}, period=1000)
    write_cpu("alone", [pprof.Sample(sample("f", 0).stack, [2, 8])], period=4,
              sample_types=[("samples", "count"), ("faults", "count")],
              period_type=("faults", "count"))
    for inputs in ("several", "alone"), ("alone", "several"):
        merged = merge(*inputs, "--sample-type", "faults")
        assert [one.values for one in merged.samples] == [[3, 11]]
        assert (merged.period_type, merged.period) == (("faults", "count"), 4)


def test_sum_keeps_counts_only_if_the_first_input_has_them():
    write_cpu("counted", {"f": 1})
    write_cpu("bare", [pprof.Sample(sample("f", 0).stack, [5])],
              sample_types=[("cpu", "nanoseconds")])
    assert "name it first" in perfport("merge", "counted", "bare", "--sample-type", "cpu",
                                       "-o", "sum", status=1).stderr
    assert [one.values for one in merge("bare", "counted", "--sample-type", "cpu").samples] == \
        [[PERIOD + 5]]


@pytest.mark.parametrize("arguments, status, words", [
    (["a"], 2, "-o FILE"), (["-", "-", "-o", "sum"], 2, "standard input"),
    (["a", "missing", "-o", "sum"], 1, "missing"),
    (["a", "--label", "pid=9", "-o", "sum"], 1, "no samples"),
    (["a", "cycles", "--sample-type", "samples", "-o", "sum"], 1, "the other cycles")])
def test_failure_writes_nothing(arguments, status, words):
    write_cpu("a", {"f": 1})
    write_cpu("cycles", {"f": 1}, period_type=("cycles", "count"))
    assert words in perfport("merge", *arguments, status=status).stderr
    assert not Path("sum").exists()


def test_running_sum_can_be_its_own_input():
    write_cpu("sum", {"f": 1})
    assert merge("sum", write_cpu("more", {"f": 2})).total() == 3
