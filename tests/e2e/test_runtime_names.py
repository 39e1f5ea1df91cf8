"""Names that convert gives: the kernel's from kallsyms, and generated code's."""

import lzma
import os
import struct
from pathlib import Path

import pytest

from harness import need, perfport, run, shared_folder
from harness.converting import convert, convert_and_tidy, perf_record, small_process, symbolize
from harness.perfdata import CLOCK_BIT, KERNEL, SAMPLE_ID_ALL_BIT, Event

TEXT = 0xffffffff81000000
MODULE = 0xffffffffc0000000
CODE = 0x7f0000000000


def as_people_save_it(text):
    spaced = text.replace("\n", " \n\n")
    shouting = "".join(f"0x{line[:line.index(' ')].upper()}{line[line.index(' '):]}\n"
                       for line in text.splitlines())
    return [text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig"),
            text.encode("utf-16"), spaced.encode(), shouting.encode()]


def kernel_recording():
    recording = small_process()
    recording.map_kernel(TEXT, 0x4000)
    recording.map_kernel(MODULE, 0x4000, "[snd_pcm]", 0)
    for address in TEXT + 0x110, TEXT + 0x3010, MODULE + 0x10:
        recording.sample(10, address, mode=KERNEL)
    return recording


def kallsyms(text=TEXT, module=MODULE):
    return (f"{text:x} T _text\n{text + 0x100:x} t __alias\n{text + 0x100:x} T schedule\n"
            f"{text + 0x3000:x} D jiffies\n{module:x} t snd_pcm_open\t[snd_pcm]\n")


def test_kallsyms_names_code_alone_however_it_was_saved():
    for contents in [*as_people_save_it(kallsyms()), kallsyms().rstrip().encode(),
                     lzma.compress(kallsyms().encode())]:
        Path("kallsyms").write_bytes(contents)
        assert convert(kernel_recording(), "--kallsyms", "kallsyms").leaves() == \
            {"schedule": 1, None: 1, "snd_pcm_open": 1}


def test_kallsyms_may_be_in_any_order():
    lines = kallsyms().splitlines(keepends=True)
    for moved in range(len(lines)):
        rest = lines[:moved] + lines[moved + 1:]
        for order in [lines[moved], *rest], [*rest, lines[moved]]:
            Path("kallsyms").write_text("".join(order))
            assert convert(kernel_recording(), "--kallsyms", "kallsyms").leaves() == \
                {"schedule": 1, None: 1, "snd_pcm_open": 1}


def test_kallsyms_keeps_a_dollar_name_and_skips_a_mapping_symbol():
    Path("kallsyms").write_text(kallsyms().replace("schedule", "$s4Shop5totalyyF") +
                                f"{TEXT + 0x108:x} t $x\n")
    assert convert(kernel_recording(), "--kallsyms", "kallsyms").leaves()["$s4Shop5totalyyF"] == 1


def test_kallsyms_that_is_cut_mid_line_gives_no_wrong_name():
    whole = f"{TEXT:x} T _text\n{TEXT + 0x80:x} T before\n"
    last = f"{TEXT + 0x100:x} T schedule"
    for length in range(1, len(last) + 1):
        Path("kallsyms").write_text(whole + last[:length])
        profile = convert(kernel_recording(), "--kallsyms", "kallsyms")
        assert profile.leaves() == {None: 3} and "kallsyms seems cut off" in profile.messages


def test_a_module_whose_unordered_list_is_cut_names_nothing():
    lines = "".join(f"{MODULE + at:x} t at_{at}\t[snd_pcm]\n" for at in (0x100, 0, 8))
    Path("kallsyms").write_text(kallsyms().rsplit("\n", 2)[0] + "\n" + lines[:-5])
    assert convert(kernel_recording(), "--kallsyms", "kallsyms").leaves() == \
        {"schedule": 1, None: 2}


def test_kaslr_is_undone_and_a_moved_module_is_not_named():
    Path("kallsyms").write_text(kallsyms(TEXT + 0x200000, MODULE - 0x1000))
    convert(kernel_recording())
    assert symbolize("out.pb.gz", "--kallsyms", "kallsyms").leaves() == {"schedule": 1, None: 2}


def test_the_running_kernel_never_names_another_ones_frames():
    recording = kernel_recording()
    assert convert(recording).leaves() == {None: 3}
    recording.list_build_id("[kernel.kallsyms]", "cc" * 20, KERNEL)
    recording.features[3] = recording.string(os.uname().nodename)
    recording.features[4] = recording.string(os.uname().release)
    assert convert(recording).leaves() == {None: 3}


def test_hidden_addresses_are_explained():
    Path("kallsyms").write_text("0000000000000000 T _text\n0000000000000000 T schedule\n")
    message = perfport("convert", kernel_recording().write(), "--kallsyms", "kallsyms",
                       status=1).stderr
    assert "zero" in message and "kptr_restrict" in message


@pytest.mark.parametrize("architecture, other", [("armhf", "arm64"), ("arm64", "s390x"),
                                                 ("s390x", "armhf")])
def test_real_kallsyms_name_their_own_kernel_alone(architecture, other):
    folder = shared_folder("PERFPORT_CROSS_ARCH")
    recording = folder / architecture / "fp.perf.data"
    profile = convert(recording, "--kallsyms", folder / architecture / "kallsyms.xz")
    assert any({"vfs_read", "read_zero"} & set(sample.names) for sample in profile.samples)
    profile = convert(recording, "--kallsyms", folder / other / "kallsyms.xz")
    assert not any(mapping.has_functions for mapping in profile.mappings)
    assert "cannot be matched" in profile.messages


def jit_recording(pid=10, *events):
    recording = small_process(*events)
    recording.map(pid, CODE, 0x10000, "/memfd:doublemapper (deleted)")
    return recording


def test_a_perf_map_is_read_from_the_users_path_however_it_was_saved():
    recording = jit_recording()
    recording.sample(10, CODE + 0x10, CODE + 0x121, CODE + 0x221)
    for contents in as_people_save_it(f"{CODE:x} 2a JS:*hot caf\u00e9.js:1\n{CODE + 256:x} 80 b\n"):
        Path("perf-10.map").write_bytes(contents)
        assert convert(recording, "--binary-path", ".").samples[0].names == \
            ["JS:*hot caf\u00e9.js:1", "b", None]


@pytest.mark.parametrize("last, names", [
    (f"{CODE + 256:x} 80 b", ["first", None]), (f"{CODE + 256:x} 80 b\0\0", ["first", None]),
    (f"{CODE + 512:x} 80 unsampled", ["first", "older"])])
def test_a_perf_maps_unended_line_names_nothing_and_says_so_if_sampled(last, names):
    recording = jit_recording()
    recording.sample(10, CODE + 0x10, CODE + 0x121)
    Path("perf-10.map").write_text(f"{CODE:x} 2a first\n{CODE + 256:x} 80 older\n{last}")
    profile = convert(recording, "--binary-path", ".")
    assert profile.samples[0].names == names
    assert ("end it with a newline" in profile.messages) == (None in names)


def test_this_machines_tmp_never_names_another_machines_code():
    pid = os.getpid()
    recording = jit_recording(pid)
    recording.sample(pid, CODE + 0x10)
    stray = Path(f"/tmp/perf-{pid}.map")
    stray.write_text(f"{CODE:x} 100 wrong\n")
    try:
        assert convert(recording).leaves() == {None: 1}
    finally:
        stray.unlink()


def test_a_map_that_reuses_an_address_names_neither():
    recording = jit_recording()
    recording.sample(10, CODE + 0x10)
    recording.sample(10, CODE + 0x90)
    Path("perf-10.map").write_text(f"{CODE:x} 100 first\n{CODE:x} 40 second\n")
    profile = convert(recording, "--binary-path", "perf-10.map")
    assert profile.leaves() == {None: 1, "first": 1}
    assert "several functions" in profile.messages


@pytest.mark.parametrize("bits, skew", [((SAMPLE_ID_ALL_BIT, CLOCK_BIT), 0),
                                        ((SAMPLE_ID_ALL_BIT,), 10**10)])
def test_a_jitdump_tells_reused_addresses_apart(bits, skew):
    recording = jit_recording(10, Event(bits=bits, clock=1))
    recording.map(10, 0x9000, 0x1000, "/app/jit-1.dump")
    dump = struct.pack("<IIIIIIQQ", 0x4a695444, 1, 40, 62, 0, 1, recording.now + skew, 0)

    def record(kind, body):
        return struct.pack("<IIQII", kind, 24 + len(body), recording.now + skew + 1, 1, 1) + body

    for index, name in enumerate([b"first", b"second"]):
        dump += record(0, struct.pack("<4Q", CODE, CODE, 32, index) + name + bytes(33))
        recording.sample(10, CODE + 0x10)
    dump += record(1, struct.pack("<5Q", CODE + 64, CODE, CODE + 64, 32, 0))
    recording.sample(10, CODE + 0x50)
    Path("jit-1.dump").write_bytes(dump + b"cut")
    assert [s.names for s in convert(recording, "--binary-path", ".").samples] == \
        [["first"], ["second"], ["first"]]


HOT_JS = """
    function hotMethod(x) { for (let i = 0; i < 1e6; i++) x = (x * 31 + i) % 1000003; return x }
    for (let x = 1, i = 0; i < 60; i++) x = hotMethod(x)"""


def hot_share(profile):
    return profile.count(lambda s: any("hotMethod" in (name or "") for name in s.names)) / \
        profile.total()


@pytest.mark.parametrize("perf_flags, node_flag", [
    (["-g"], "--perf-basic-prof"), (["-g", "-k", "mono"], "--perf-prof"), (["-g"], "--perf-prof"),
    (["--call-graph", "dwarf"], "--perf-basic-prof")], ids=["map", "dump", "unsynced", "dwarf"])
def test_node_shows_its_hot_method(perf_flags, node_flag):
    need("node")
    perf_record("-e", "cpu-clock", "-F", 500, *perf_flags, "node", node_flag, "-e", HOT_JS)
    assert hot_share(convert_and_tidy("perf.data")) > 0.3


def test_node_shows_its_hot_method_after_perf_inject():
    need("node")
    perf_record("-e", "cpu-clock", "-F", 500, "-g", "-k", "mono",
                "node", "--perf-prof", "-e", HOT_JS)
    run("perf", "inject", "--jit", "-i", "perf.data", "-o", "injected.data")
    profile = symbolize("injected.data")
    assert hot_share(profile) > 0.3 and "warning: " + os.getcwd() not in profile.messages


def test_a_containers_own_map_is_found_while_it_runs():
    need("node", "unshare")
    Path("hot.js").write_text(HOT_JS + "; require('fs').writeFileSync(3, 'done\\n');"
                              "require('fs').readFileSync(0)")
    perf_record("-e", "dummy", "true")
    os.mkfifo("done")
    os.mkfifo("stop")
    # perf follows the shell, which leaves the container running when the work is done.
    Path("run.sh").write_text("""
        unshare --pid --fork --mount-proc sh -c 'exec 4<hot.js; mount -t tmpfs none /tmp
            cd /tmp; exec node --perf-basic-prof -e "$(cat <&4)"' <stop 3>done >&- 2>&- &
        read line <done""")
    holder = os.open("stop", os.O_RDWR)
    try:
        perf_record("-e", "cpu-clock", "-F", 500, "-g", "sh", "run.sh")
        assert hot_share(convert("perf.data")) > 0.3
    finally:
        os.close(holder)


def test_the_jvm_shows_its_hot_method():
    need("java", "javac")
    Path("Hot.java").write_text("""class Hot {
        static long hotMethod(long x) { for (int i = 0; i < 1000; i++) x = (x * 31 + i) % 1000003;
                                        return x; }
        public static void main(String[] arguments) {
            long x = 1; for (int i = 0; i < 100000; i++) x = hotMethod(x); System.out.println(x); }
        }""")
    run("javac", "-J-Xshare:auto", "-J-XX:TieredStopAtLevel=1", "Hot.java")
    perf_record("-e", "cpu-clock", "-F", 500, "-g", "java", "-XX:+PreserveFramePointer",
                "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
                "-XX:CompileCommand=dontinline,Hot::hotMethod", "Hot")
    assert hot_share(convert_and_tidy("perf.data")) > 0.3
