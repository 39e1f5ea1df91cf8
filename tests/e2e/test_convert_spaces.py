"""Address spaces, identities and labels."""

import os
import shutil

import pytest

from harness import TESTDATA, perfport
from harness.converting import convert, small_process, stacks
from harness.perfdata import (GUEST_KERNEL, GUEST_USER, HYPERVISOR, IN_GUEST_KERNEL, IN_KERNEL,
                              IN_USER, KERNEL, KERNEL_PID, USUAL, Event, Field, Recording, padded)

HUGE = 2 << 20
KERNEL_TEXT = 0xffffffff81000000
BINARY = TESTDATA / "workload/armhf/bin/workload-fp"
BINARY_ID = "3c963c823713c6491cd23b067b859a2c59a28e16"


def leaf_ids(profile):
    return [sample.stack[0].mapping.build_id for sample in profile.samples]


def test_a_mapping_splits_the_one_under_it():
    recording = small_process()
    recording.map(10, 0x401800, 0x800, "/lib/over.so")
    recording.map(10, 0x402800, 0x100, "/data", protection=3)
    for address in 0x401100, 0x401900, 0x402100, 0x402810:
        recording.sample(10, address)
    assert stacks(convert(recording)) == {"app+1100": 1, "over.so+100": 1, "app+2100": 1,
                                          "402810": 1}


def test_processes_share_one_mapping_of_a_binary():
    recording = Recording()
    for pid in 1, 2, 3:
        recording.map(pid, pid << 32, 0x1000, "/bin/app", 0x1000, build_id="aa" * 20)
        recording.map(pid, (pid << 32) + 0x10000, 0x1000, "/lib/libc.so", 0x4000)
        recording.sample(pid, (pid << 32) + 0x10010, (pid << 32) + 0x21)
    profile = convert(recording, "--labels", "none")
    assert [mapping.file for mapping in profile.mappings] == ["/bin/app", "/lib/libc.so"]
    assert len(profile.samples) == 1 and profile.samples[0].labels == {}
    assert stacks(profile) == {"libc.so+4010 app+1020": 3}


def test_fork_copies_exec_empties_and_a_reused_pid_starts_afresh():
    recording = small_process()
    recording.fork(11, 10)
    recording.map(10, 0x500000, 0x1000, "/lib/parent-only.so")
    recording.sample(11, 0x401001)
    recording.sample(11, 0x500002)
    recording.name(11, "tool", execs=True)
    recording.sample(11, 0x401003)
    recording.map(11, 0x600000, 0x1000, "/bin/tool")
    recording.exit(11)
    recording.fork(11, 10)
    recording.sample(11, 0x600004)
    profile = convert(recording)
    assert list(stacks(profile)) == ["app+1001", "500002", "401003", "600004"]
    assert [sample.labels["comm"] for sample in profile.samples] == ["app", "app", "tool", "app"]


def test_a_thread_outlives_its_leader_and_many_others():
    recording = small_process()
    recording.fork(10, 10, tid=11)
    recording.name(10, "worker", tid=11)
    recording.exit(10)
    for pid in range(100, 3000):
        recording.fork(pid, 1)
        recording.exit(pid)
    recording.sample(10, 0x401234, tid=11)
    profile = convert(recording, "--labels", "default,tid")
    assert stacks(profile) == {"app+1234": 1}
    assert profile.samples[0].labels == {"pid": 10, "tid": 11, "comm": "app", "thread": "worker"}


def test_a_name_cut_inside_a_character_stays_valid_text():
    recording = small_process()
    recording.name(10, "caf\u00e9".encode()[:-1])
    recording.sample(10, 0x401234)
    assert convert(recording).samples[0].labels["comm"] == "caf\ufffd"


def test_kernel_modules_and_user_frames_join():
    recording = small_process()
    recording.map_kernel(KERNEL_TEXT, 0x7effffff)
    recording.map_kernel(0xffffffffc0000000, 0x4000, "/lib/modules/6.1/snd-pcm.ko.xz", 0)
    recording.list_build_id("[kernel.kallsyms]", "cc" * 20, KERNEL)
    recording.list_build_id("[snd_pcm]", "dd" * 20, KERNEL)
    recording.sample(10, 0xffffffffc0000010, mode=KERNEL, chain=[
        IN_KERNEL, 0xffffffffc0000010, KERNEL_TEXT + 0x21, IN_USER, 0x401234, 0x402001])
    profile = convert(recording)
    assert list(stacks(profile)) == [
        "snd-pcm.ko.xz+10 [kernel.kallsyms]_text+ffffffff81000020 app+1234 app+2000"]
    module, kernel = (location.mapping for location in profile.samples[0].stack[:2])
    assert (module.build_id, kernel.build_id, kernel.offset) == ("dd" * 20, "cc" * 20, KERNEL_TEXT)
    assert profile.mappings[0].file == "/bin/app"


def test_guests_are_kept_apart_from_the_host():
    recording = small_process()
    recording.map_kernel(KERNEL_TEXT, 0x1000)
    recording.sample(10, KERNEL_TEXT + 8, mode=GUEST_KERNEL,
                     chain=[IN_GUEST_KERNEL, KERNEL_TEXT + 8])
    recording.sample(10, 0x401234, mode=GUEST_USER, chain=[])
    recording.sample(10, KERNEL_TEXT + 8, mode=HYPERVISOR, chain=[])
    assert [sample.stack[0].mapping.file for sample in convert(recording).samples] == \
        ["[guest.kernel.kallsyms]", "[guest]", "[hypervisor]"]


@pytest.mark.parametrize("pieces", [
    [("/bin/big", 0, 3), ("//anon", 1, 1)],
    [("/bin/big", 0, 1), ("/anon_hugepage (deleted)", 1, 1), ("/bin/big", 2, 1)],
    [("//anon", 0, 2), ("/bin/big", 2, 1)]])
def test_huge_page_text_is_its_files(pieces):
    recording = Recording()
    for path, first, count in pieces:
        recording.map(10, (8 + first) * HUGE, count * HUGE, path, first * HUGE)
    recording.sample(10, 9 * HUGE + 0x10, 10 * HUGE + 0x21)
    profile = convert(recording)
    assert stacks(profile) == {"big+200010 big+400020": 1}
    assert len(profile.mappings) == 1


def test_generated_code_beside_a_file_is_not_the_files():
    recording = small_process()
    recording.map(10, 0x403000, 0x1000, "//anon", 0x403000)
    recording.sample(10, 0x403010)
    assert convert(recording).samples[0].stack[0].mapping.file == "//anon"


def test_one_path_holds_two_builds():
    recording = Recording()
    for pid, build_id in (1, "aa" * 20), (2, "bb" * 8):
        recording.map(pid, 0x400000, 0x1000, "/bin/app", build_id=build_id)
        recording.sample(pid, 0x400010)
    assert leaf_ids(convert(recording)) == ["aa" * 20, "bb" * 8]


def test_a_listed_id_is_only_the_last_files():
    recording = Recording()
    recording.list_build_id("/bin/app", "bb" * 20)
    for pid, path in (1, "/bin/app (deleted)"), (2, "/bin/app"), (3, "/bin/app"):
        recording.map(pid, 0x400000, 0x1000, path, inode=pid)
        recording.sample(pid, 0x400010)
    profile = convert(recording)
    assert leaf_ids(profile) == ["", "", "bb" * 20]
    assert {mapping.file for mapping in profile.mappings} == {"/bin/app"}


@pytest.mark.parametrize("build_id", ["12" * 8, "12" * 16])
def test_padding_comes_off_a_short_id(build_id):
    recording = Recording()
    recording.list_build_id("/bin/app", build_id)
    recording.map(1, 0x400000, 0x1000, "/bin/app")
    recording.sample(1, 0x400010)
    assert leaf_ids(convert(recording)) == [build_id]


@pytest.mark.parametrize("inode_shift, device_shift, expected",
                         [(0, 0, BINARY_ID), (1, 0, ""), (0, 1, "")])
def test_a_local_file_gives_its_id_only_if_it_is_the_one(inode_shift, device_shift, expected):
    path = os.path.abspath(shutil.copy(BINARY, "app"))
    status = os.stat(path)
    recording = Recording()
    recording.map(1, 0x10000, 0x1000, path, inode=status.st_ino + inode_shift,
                  device=(os.major(status.st_dev), os.minor(status.st_dev) + device_shift))
    recording.sample(1, 0x10010)
    assert leaf_ids(convert(recording)) == [expected]
    os.link(path, "cached")
    assert leaf_ids(convert("perf.data")) == [expected]
    os.utime("perf.data", (1000, 1000))
    assert leaf_ids(convert("perf.data")) == [""], "the file changed after the recording"


def test_bpf_programs_are_named_as_they_were_at_the_time():
    recording = small_process()
    for name in "bpf_prog_1_first", "bpf_prog_2_second":
        recording.side(17, recording.pack("QIHH", 0xffffa000, 0x100, 1, 0) + padded(name))
        recording.sample(10, 0xffffa010, mode=KERNEL)
        recording.side(17, recording.pack("QIHH", 0xffffa000, 0x100, 1, 1) + padded(name))
    assert convert(recording).leaves() == {"bpf_prog_1_first": 1, "bpf_prog_2_second": 1}


def test_the_recorders_notes_and_marks():
    recording = Recording()
    recording.note(1, text="unwind", second_text="auto")
    recording.note(1, text="wall-clock", second_text="1700000000000000000")
    recording.note(4, 10, text="box")
    recording.name(10, "app", execs=True)
    recording.note(3, 10, text="code:1234", second_text="/bin/app")
    recording.map(10, 0x401000, 0x1000, "/bin/app")
    recording.map(10, 0x900000, 0x1000, "//anon")
    recording.map_kernel(KERNEL_TEXT, 0x1000)
    recording.sample(10, KERNEL_TEXT + 8, mode=KERNEL, chain=[
        IN_KERNEL, KERNEL_TEXT + 8, IN_USER, 0x900010, 0x401021, IN_USER, 0x401030, IN_USER])
    recording.note(2, KERNEL_PID, KERNEL_TEXT, 0x10, "schedule")
    recording.note(2, 10, 0x900000, 0x20, "JS:hot")
    profile = convert(recording)
    sample, = profile.samples
    assert sample.names == ["schedule", "JS:hot", None, None, "[truncated]"]
    assert [location.file_offset for location in sample.stack[2:4]] == [0x20, 0x30]
    assert sample.labels["container"] == "box"
    assert "binary-id:code:1234 0x401000 /bin/app" in profile.comments
    assert 0 < profile.time_nanos - 1700000000000000000 < 10**6


def test_the_rest_of_exec_is_under_the_old_programs_call():
    recording = small_process()
    recording.map_kernel(0xffff0000, 0x1000, offset=0)
    recording.name(10, "tool", execs=True)
    in_exec = [IN_KERNEL, 0xffff0010, IN_USER, 0x401234]
    recording.sample(10, 0xffff0010, mode=KERNEL, chain=in_exec)
    recording.map(10, 0x600000, 0x1000, "/bin/tool")
    recording.sample(10, 0x600004)
    recording.sample(10, 0xffff0010, mode=KERNEL, chain=in_exec)
    assert [stack.split()[-1] for stack in stacks(convert(recording))] == [
        "app+1234", "tool+4", "401234"]


def test_a_file_that_was_rolled_back_does_not_get_the_listed_id():
    recording = Recording()
    recording.list_build_id("/bin/app", "aa" * 20)
    for pid, inode in (1, 5), (2, 6), (3, 5):
        recording.map(pid, 0x400000, 0x1000, "/bin/app", inode=inode)
        recording.sample(pid, 0x400010)
    assert leaf_ids(convert(recording)) == ["aa" * 20, "", "aa" * 20]


def test_a_code_heap_over_an_unloaded_library_is_not_the_librarys():
    recording = small_process()
    recording.map(10, 8 * HUGE - 0x1000, 0x8000, "/lib/plugin.so")
    recording.map(10, 8 * HUGE, 16 * HUGE, "//anon")
    recording.sample(10, 8 * HUGE + 0x10)
    assert convert(recording).samples[0].stack[0].mapping.file == "//anon"


def test_an_old_perfs_made_up_fork_does_not_make_the_parent_the_main_program():
    recording = Recording()
    recording.map(1, 0x400000, 0x1000, "/sbin/init", time=0)
    recording.side(7, recording.pack("IIIIQ", 10, 1, 10, 1, 0), 10, time=0)
    recording.map(10, 0x500000, 0x1000, "/bin/app", time=0)
    recording.sample(10, 0x500010)
    assert convert(recording).mappings[0].file == "/bin/app"


def test_a_long_name_matches_what_the_kernel_kept_of_it():
    recording = Recording()
    for pid, name in (1, "systemd-journal"), (2, "systemd"):
        recording.name(pid, name)
        recording.sample(pid, 0x400010)
    profile = convert(recording, "--comm", "systemd-journald")
    assert [sample.labels["pid"] for sample in profile.samples] == [1]


def test_many_builds_at_one_path_and_address_stay_apart():
    recording = Recording()
    for pid in range(1, 301):
        recording.map(pid, 0x400000 + (pid % 2 << 32), 0x1000, "/tmp/conftest", inode=pid)
        recording.sample(pid, 0x400010 + (pid % 2 << 32))
    profile = convert(recording)
    assert len({mapping.start for mapping in profile.mappings}) == 300
    assert stacks(profile) == {"conftest+10": 300}


def test_a_time_range_is_refused_without_timestamps():
    recording = small_process(Event(fields=USUAL & ~Field.TIME))
    recording.sample(10, 0x401234)
    result = perfport("convert", recording.write(), "--time", "0,1", status=1)
    assert "has no timestamps" in result.stderr
