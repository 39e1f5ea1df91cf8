"""Recordings from Android's simpleperf: public ones from real phones, and made-up ones."""

import csv
import json
from collections import Counter

import pytest

from harness import need, perfport, shared_folder
from harness.binaries import build, build_id, code_segments, functions
from harness.converting import convert, stacks, symbolize
from harness.perfdata import IN_KERNEL, IN_USER, KERNEL, Event, padded
from harness.simpleperf import (DEX_FILE, FIELDS, JIT_METHOD, KERNEL_FILE, MODULE_FILE,
                                PERF_MAP_FILE, Simpleperf)

TEXT = 0xffffff8008080000
each_table_form = pytest.mark.parametrize("has_messages", [False, True], ids=["old", "new"])


def named_stacks(profile):
    return profile.tally(lambda sample: tuple(sample.names))


def test_real_recordings_give_all_samples_frames_and_names():
    folder = shared_folder("PERFPORT_SIMPLEPERF")
    with open(folder / "expected.tsv") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert rows
    for row in rows:
        profile = convert(folder / row["file"], "--strict")
        assert "warning" not in profile.messages
        found = Counter()
        for sample in profile.samples:
            count = sum(sample.values[:-1:2])
            found.update(samples=count, period_sum=sum(sample.values[1::2]),
                         frames=count * len(sample.stack),
                         leaves_named=count * bool(sample.stack[0].lines))
        assert found.pop("leaves_named") >= int(row["leaves_named"]), row["file"]
        assert found == {key: int(row[key]) for key in found}, row["file"]


def test_real_java_stacks_are_simpleperfs_own():
    folder = shared_folder("PERFPORT_SIMPLEPERF")

    def shown_part(names):
        """simpleperf hides most of the runtime's frames, and the methods that they repeat."""
        return tuple(name or "unknown" for name in names if name in (
            "java.lang.Thread.run", "java.lang.Thread.sleep", "syscall", "__set_errno_internal",
            "unknown", None))

    expected = Counter()
    for line in (folder / "perf_with_jit_symbol.foldedstack").read_text().splitlines():
        stack, _, weight = line.rpartition(" ")
        expected[shown_part(stack.replace("_[j]", "").split(";")[1:])] += int(weight)
    profile = symbolize(folder / "perf_with_jit_symbol.data")
    # Its folded stacks have no leaf.
    assert profile.tally(lambda sample: shown_part(sample.names[:0:-1]), 1) == expected
    assert {sample.labels["thread"] for sample in profile.samples} == {"BusyThread"}
    assert profile.mappings[0].file == "/system/bin/app_process64"


def test_real_waits():
    profile = convert(shared_folder("PERFPORT_SIMPLEPERF") / "perf_with_trace_offcpu_v2.data")
    totals = {name: profile.total(i) for i, (name, _) in enumerate(profile.sample_types)}
    # 91 waits end at a switch, and five are still going at the last record.
    waited = 344124304 + 11068231 + 2933022 + 2920053 + 36667 + 1
    assert totals == {"cpu_samples": 208, "cpu": 208 * 250000, "off_cpu_samples": 96,
                      "off_cpu": waited, "samples": 304, "wall": 208 * 250000 + waited}


@each_table_form
def test_carried_symbols_name_only_what_they_cover(has_messages):
    recording = Simpleperf(has_messages=has_messages)
    recording.carry("/system/lib64/libui.so", [(0x5200, 0x40, "paint"), (0x5100, 0x40, "draw")],
                    code_address=0x5000, code_offset=0x4000)
    recording.map(10, 0x10000, 0x1000, "/system/lib64/libui.so", 0x4000)
    recording.map(10, 0x20000, 0x1000, "/vendor/lib64/libui.so", 0x4000)
    recording.sample(10, 0x10110, 0x10200, 0x10140, 0x100ff, 0x20110)
    assert named_stacks(convert(recording)) == {("draw", "paint", None, None, None): 1}


def test_the_oldest_tables_count_from_the_mappings_start():
    recording = Simpleperf(has_messages=False)
    recording.carry("/bin/app", [(0x5100, 0x40, "draw")], code_address=0x5000, code_offset=None)
    recording.map(10, 0x10000, 0x1000, "/bin/app", 0x4000)
    recording.sample(10, 0x10110)
    assert named_stacks(convert(recording)) == {("draw",): 1}


@each_table_form
def test_a_damaged_entry_loses_only_its_own_names(has_messages):
    recording = Simpleperf(has_messages=has_messages)
    recording.carry("/lib/a.so", [(0x100, 0x40, "kept")])
    recording.carry("/lib/b.so", [(0x100, 0x40, "lost")])
    feature = 132 if has_messages else 128
    recording.features[feature] = recording.features[feature][:-3]
    recording.map(10, 0x10000, 0x1000, "/lib/a.so")
    recording.map(10, 0x20000, 0x1000, "/lib/b.so")
    recording.sample(10, 0x10110, 0x20110)
    assert named_stacks(convert(recording)) == {("kept", None): 1}


@each_table_form
def test_kernel_and_module_symbols(has_messages):
    recording = Simpleperf(has_messages=has_messages)
    module = TEXT - 0x10000
    recording.carry("[kernel.kallsyms]", [(TEXT + 0x100, 0x40, "schedule"),
                                          (module + 0x800, 0x40, "poll [wifi]")], KERNEL_FILE)
    recording.carry("/vendor/wifi.ko", [(0x20, 0x40, "send")], MODULE_FILE, 0x10, 0x200)
    recording.map_kernel(TEXT, 0x10000, "[kernel.kallsyms]_stext", offset=0)
    recording.map_kernel(module, 0x1000, "/vendor/wifi.ko", offset=0)
    recording.sample(10, module + 0x210, module + 0x800, TEXT + 0x100, mode=KERNEL)
    profile = convert(recording)
    assert named_stacks(profile) == {("send", "poll", "schedule"): 1}
    assert profile.samples[0].stack[-1].mapping.offset == TEXT


def test_a_stored_kallsyms_names_the_kernel():
    recording = Simpleperf()
    recording.store_kallsyms("".join(f"{TEXT + 0x100 * i:x} T f{i}\n" for i in range(20)))
    recording.map_kernel(0, 2**64 - 1, "[kernel.kallsyms]")
    recording.sample(10, TEXT + 0x1210, TEXT + 0x300, mode=KERNEL)
    profile = convert(recording, "--strict")
    assert named_stacks(profile) == {("f18", "f3"): 1} and "warning" not in profile.messages


@pytest.mark.parametrize("path", ["/system/framework/core.jar", "/data/base.apk!/classes.dex",
                                  "/data/oat/arm64/base.vdex"])
def test_bytecode_frames_keep_their_callers(path):
    recording = Simpleperf()
    recording.map(10, 0x10000, 0x1000, "/system/lib64/libart.so")
    recording.map(10, 0x20000, 0x1000, path, protection=1)
    recording.sample(10, 0x10100, 0x20200, 0x999000, 0x10300)
    assert stacks(convert(recording)) == {
        f"libart.so+100 {path.rpartition('/')[2]}+200 999000 libart.so+300": 1}


@each_table_form
@pytest.mark.parametrize("path", ["/data/code.bin", "[anon:dalvik-DEX data]"])
def test_bytecode_is_named_by_its_offset(has_messages, path):
    recording = Simpleperf(has_messages=has_messages)
    recording.carry(path, [(0x3200, 8, "Main.run")], DEX_FILE)
    recording.map(10, 0x20000, 0x1000, path, 0x3000, protection=1)
    recording.sample(10, 0x20200)
    assert named_stacks(convert(recording)) == {("Main.run",): 1}


def test_a_jit_method_has_its_name_until_the_address_is_used_again():
    recording = Simpleperf()
    for index, name in enumerate(["First.run", None, "Second.run"]):
        path = f"perf.data_jit_app_cache:{index}-{index + 1}"
        if name:
            recording.carry(path, [(0x9c000, 0x80, name)])
        # A method's mapping has the time at which it was compiled, however late it is written.
        recording.map(10, 0x9c000, 0x80, path, 0x40, protection=JIT_METHOD, time=5)
        recording.sample(10, 0x9c010, time=100 + index)
    recording.fork(11, 10)
    recording.sample(11, 0x9c010)
    profile = convert(recording)
    assert named_stacks(profile) == {("First.run",): 1, (None,): 1, ("Second.run",): 2}
    assert {sample.stack[0].mapping.file for sample in profile.samples} == {"[jit]"}


def test_a_carried_perf_map_names_its_own_process():
    recording = Simpleperf()
    recording.carry("perf-10.map", [(0x9c000, 0x80, "script")], PERF_MAP_FILE)
    recording.sample(10, 0x9c010)
    recording.sample(11, 0x9c010)
    assert named_stacks(convert(recording)) == {("script",): 1, (None,): 1}


def test_no_address_is_moved_twice():
    recording = Simpleperf()
    recording.map_kernel(TEXT, 0x1000)
    recording.map(10, 0x10000, 0x1000, "/bin/app")
    recording.sample(10, TEXT + 8, mode=KERNEL,
                     chain=[IN_KERNEL, TEXT + 8, TEXT + 0x22, IN_USER, 0x10100, 0x10204, IN_USER])
    assert [at.address & 0xfff for at in convert(recording).samples[0].stack] == \
        [8, 0x22, 0x100, 0x204]


def test_carried_names_are_demangled_as_asked():
    recording = Simpleperf()
    recording.carry("/bin/linker64", [(0x100, 8, "_ZN2ui4drawEi"), (0x200, 8, "__dl__Z4openPKc")])
    recording.map(10, 0x10000, 0x1000, "/bin/linker64")
    recording.sample(10, 0x10100, 0x10200)
    assert symbolize(recording).samples[0].names == ["ui::draw", "open"]
    assert symbolize(recording, "--demangle", "full").samples[0].names[0] == "ui::draw(int)"
    assert symbolize(recording, "--demangle", "none").samples[0].names[0] == "_ZN2ui4drawEi"


def test_the_same_build_adds_lines_to_a_library_in_an_apk():
    need("gcc")
    library = build("unstripped/libx.so", "-shared", "-fPIC")
    path = "/data/app/base.apk!/lib/arm64-v8a/libx.so"
    segment, (start, size) = code_segments(library)[0], functions(library)["codec_compress"]
    recording = Simpleperf(architecture="x86_64")
    recording.list_build_id(path, build_id(library))
    recording.carry(path, [(start, size, "codec_compress")], code_address=segment.address,
                    code_offset=segment.offset)
    recording.map(10, 0x70000 + segment.address, segment.size, path, segment.offset)
    recording.sample(10, 0x70000 + start)
    bare = symbolize(recording).samples[0].stack[0]
    assert (bare.mapping.file, bare.mapping.build_id) == (path, build_id(library))
    assert bare.file_offset == start - segment.address + segment.offset
    assert (bare.lines[0].name, bare.lines[0].line) == ("codec_compress", 0)
    line = symbolize(recording, "--binary-path", "unstripped").samples[0].stack[0].lines[-1]
    assert line.name == "codec_compress" and line.line and line.file.endswith("codec.c")


def test_tracepoint_formats_inside_a_record():
    recording = Simpleperf(Event("sched:sched_wakeup", 2, 47, fields=FIELDS))
    recording.raw(66, recording.pack("I", 114) + padded(b"\x17\x08Dtracing" + b"x" * 104, 64))
    for _ in range(3):
        recording.sample(10, 0x10100)
    profile = convert(recording, "--strict")
    assert profile.total() == 3 and profile.sample_types[1] == ("sched:sched_wakeup", "count")


def test_event_ids_that_come_late():
    events = [Event(fields=FIELDS), Event("page-faults", config=2, id=2, fields=FIELDS)]
    recording = Simpleperf(*events)
    recording.raw(32774, recording.words([1, 1, 77]))
    recording.sample(10, 0x10100, event=Event(id=77, fields=FIELDS))
    assert convert(recording, "--strict").sample_types[1] == ("page-faults", "count")


@pytest.mark.parametrize("is_compressed", [False, True])
def test_first_mappings_in_a_section_of_their_own(is_compressed):
    need("zstd")
    recording = Simpleperf()
    recording.map(10, 0x10000, 0x1000, "/bin/app", time=0)
    if is_compressed:
        recording.compress(40)
    recording.features[134], recording.records = b"".join(recording.records), []
    recording.sample(10, 0x10100)
    if is_compressed:
        recording.compress(40)
    profile = convert(recording, "--strict")
    assert stacks(profile) == {"app+100": 1} and profile.samples[0].labels["comm"] == "app"
    assert json.loads(perfport("info", "perf.data", "--json").stdout)["complete"]
