"""What only the newest perf shows. `make test-current-perf` runs this with Debian unstable's."""

import re

import pytest

from harness import TESTDATA, run
from harness.binaries import build_id
from harness.converting import (build_workload, convert, perf_record, perf_script, small_process,
                                symbolize)
from harness.perfdata import USUAL, Event, Field
from harness.recording import each_backend, is_in_kernel, passes_through, program, record, share
from harness.waits import MS, OFF_CPU, SUMMED, wait


def test_it_is_current():
    version = re.search(r"(\d+)\.(\d+)", run("perf", "version").stdout).groups()
    assert tuple(map(int, version)) >= (7, 2)


@each_backend
@pytest.mark.parametrize("flags", [(), ("-z",), ("--unwind", "later")], ids=" ".join)
def test_it_reads_our_recordings_without_a_word(backend, flags):
    record("--backend", backend, *flags, "--", program("scenes"), "family", 0.04)
    for command in ["report", "--stdio"], ["script"], ["evlist"], ["buildid-list"]:
        result = run("perf", *command, "-i", "perfport.data")
        assert result.stdout and not result.stderr


def test_it_reads_the_samples_of_release_0_1():
    path = TESTDATA / "released/0.1/record-bpf.data"
    assert len(perf_script(path, "-G", "-f")) == convert(path).total()


def test_its_defaults_put_every_build_id_in_a_mapping():
    workload = build_workload()
    perf_record("-g", "sh", "-c", f"{workload} 1; dd if=/dev/zero of=/dev/null count=100000")
    profile = convert("perf.data", "--strict")
    ids = {mapping.file: mapping.build_id for mapping in profile.mappings}
    assert ids[str(workload)] == build_id(workload)
    assert ids["[kernel.kallsyms]_text"] == run("perf", "buildid-list", "-k").stdout.strip()
    assert profile.count(lambda sample: is_in_kernel(sample) and sample.names[0])


def test_chains_that_it_unwound_are_those_that_we_unwind():
    perf_record("-e", "cpu-clock:u", "-F", 200, "--call-graph", "dwarf", build_workload(), 1)
    run("perf", "inject", "--convert-callchain", "-i", "perf.data", "-o", "unwound.data")
    whole = passes_through("run_jobs", "main", "_start")
    ours, theirs = symbolize("perf.data"), symbolize("unwound.data")
    assert theirs.count(whole) == ours.count(whole) and share(theirs, whole) > 0.9


def test_it_reads_our_made_up_waits_as_we_do():
    recording = small_process(Event(fields=USUAL | Field.IDENTIFIER), OFF_CPU)
    wait(recording, 10, 700 * MS, 0x401100, 0x401200)
    wait(recording, 10, 300 * MS, 0x401100, 0x401200, 0x401300, time=SUMMED)
    profile = convert(recording)
    text = run("perf", "script", "-i", "perf.data", "-F", "pid,period,ip").stdout
    theirs = {(int(words[0]), int(words[1]), len(words[2:]))
              for words in map(str.split, text.strip().split("\n\n"))}
    assert theirs == {(s.labels["pid"], s.values[-1], len(s.stack)) for s in profile.samples}
