"""perf script text, folded stacks and gperftools' profiles, as the input of any command."""

import gzip
import json
import re
import struct
from collections import Counter
from pathlib import Path

import pytest

from harness import need, perfport, run, standalone_pprof
from harness.converting import build_workload, convert, perf_record, stacks, symbolize
from harness.profiles import folded
from harness.recording import program

SCRIPT = """\
my app 12   700/701   [001]    10.000001:       1000 cpu-clock:ppp: \n\
\tffffffff81000010 do_thing+0x10 ([kernel.kallsyms])
\t            1163 inner+0x1a (inlined)
\t            1163 std::map<int, f (*)(int)>::at+0x1a (/opt/my app (deleted))
\t            2000 [unknown] (/usr/lib/libx.so)
\t            11a5 gr\u00fc\u00df+0x2d (/opt/my app (deleted))

dd   800/800   [000]    12.500000:       3000 cpu-clock:ppp: \n\
\t            1200 copy+0x1 (/bin/dd)

"""
STACKS = {"gr\u00fc\u00df;libx.so+0x2000;std::map<int, f (*)(int)>::at;inner;do_thing": 1,
          "copy": 1}
FOLDED = "main;gr\u00fc\u00df;leaf 2 12\nmain;wait 30\n\n# a comment\nmain;wait 5\nalone 1\n"


def write(text, name="input"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def weights(*arguments):
    lines = perfport("report", "--format", "folded", *arguments).stdout.splitlines()
    return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines}


def test_script_text_gives_frames_labels_and_weights():
    assert folded(write(SCRIPT)) == STACKS
    profile = convert("input", "--labels", "default,tid,cpu")
    assert profile.sample_types == [("samples", "count"), ("cpu", "nanoseconds")]
    first, second = profile.samples
    assert (first.values, second.values) == ([1, 1000], [1, 3000])
    assert first.labels == {"pid": 700, "tid": 701, "cpu": 1, "comm": "my app 12",
                            "thread": "my app 12"}
    assert len(first.stack) == 4


@pytest.mark.parametrize("flags, kept", [
    (["--pid", "800"], "copy"), (["--comm", "my app 12"], "do_thing"), (["--time", "1,"], "copy"),
    (["--time", "9,11"], "do_thing")])
def test_script_text_is_filtered_like_a_recording(flags, kept):
    assert [stack.split(";")[-1] for stack in folded(write(SCRIPT), *flags)] == [kept]


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "two terminals": lambda text: text.replace("\n", "\r\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no last newline": lambda text: text.rstrip().encode(),
    "tabs expanded": lambda text: text.expandtabs().encode(),
    "blanks squeezed": lambda text: re.sub(r"(?m)^ ", "", re.sub(r"[ \t]+", " ", text)).encode(),
    "double spaced": lambda text: text.replace("\n", "\n\n").encode(),
    "no blank lines": lambda text: text.replace("\n\n", "\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_text_reads_the_same_however_it_was_saved(way):
    assert folded(write(SAVED[way](SCRIPT)), "--strict") == STACKS
    assert weights(write(SAVED[way](FOLDED)), "--strict") == {
        "main;gr\u00fc\u00df;leaf_2": 12, "main;wait": 35, "alone": 1}


def test_long_text_is_read_across_buffers():
    names = [f"main;\U0001f600{'x' * (i % 97)}" for i in range(30000)]
    text = "".join(f"{name} 1\r\n" for name in names)
    for encoding in ("utf-8", "utf-16"):
        assert weights(write(text.encode(encoding)), "--strict") == Counter(names)


def test_a_first_stack_may_be_longer_than_what_is_peeked_at():
    stack = ";".join(f"function{i}" for i in range(2000))
    assert weights(write(f"{stack} 3\n")) == {stack: 3}


def test_a_cut_sample_is_left_out_and_a_stray_line_is_named():
    result = perfport("report", "--strict", "--format", "folded", write(SCRIPT[:-12]), status=3)
    assert "cut short" in result.stderr and "copy" not in result.stdout
    result = perfport("report", "--strict", write("$ perf script\n" + SCRIPT), status=3)
    assert "skipped line 1 of input" in result.stderr and "in 2 samples" in result.stdout


@pytest.mark.parametrize("text, flags, cause", [
    ("a;b 3\na;c 1.5\n", [], "line 2 of input has the weight 1.5"),
    ("a;b 1.000\n", [], "has the weight 1.000"), ("a;b 1,234\n", [], "has the weight 1,234"),
    ("a;b 3 4\na;c 5 6\n", [], "two weights"), ("a;b 3\n", ["--comm", "a"], "no processes"),
    ("app 94 12.345678: cpu-clock: \n", [], "no addresses"),
    ("app 94 12.345678: cpu-clock: \n\t 4005d0 main\n", ["--pid", "94"], "-F +pid")])
def test_what_is_ambiguous_is_refused_with_its_cause(text, flags, cause):
    assert cause in perfport("report", write(text), *flags, status=1).stderr


def test_folded_weights_have_no_unit_and_no_count():
    assert convert(write(FOLDED)).sample_types == [("weight", "")]
    assert not re.search(r"sample|\bms\b", perfport("report", "input").stdout)
    assert "48" in run(standalone_pprof(), "-top", convert_to("p.pb.gz")).stdout


def convert_to(name):
    perfport("convert", "input", "-o", name)
    return name


@pytest.mark.parametrize("text", [SCRIPT, FOLDED])
def test_every_command_takes_text(text):
    write(text)
    perfport("merge", "input", "input", "-o", "twice")
    assert weights("twice") == {stack: 2 * weight for stack, weight in weights("input").items()}
    perfport("diff", "input", "twice")
    perfport("symbolize", "input", "-o", "named")
    assert json.loads(perfport("info", "--json", "input").stdout)["kind"] == "profile"
    assert "will not replace" in perfport("convert", "input", "-o", "input", status=1).stderr


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    need("perf")
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("script")
        patch.chdir(folder)
        workload = program("busy", "-fno-omit-frame-pointer", name="a busy 1")
        for name, flags in (("chain", ["-g"]), ("flat", []), ("dwarf", ["--call-graph", "dwarf"])):
            perf_record("-F", "199", "--sample-cpu", *flags, "--", workload, output=name)
        return folder


@pytest.mark.parametrize("kind", ["chain", "flat", "dwarf"])
@pytest.mark.parametrize("fields", [
    "", "--header", "--ns", "-F +pid", "-F +misc", "-F -period", "-F -cpu,-symoff", "-F -dso",
    "-F -event", "-F -time", "-F comm,pid,tid,ip,sym,dso", "-F comm,ip,sym", "-F ip,sym",
    "-F period,ip,sym", "-F +srcline", "--show-task-events --show-mmap-events"])
def test_real_script_text_has_the_functions_that_perf_names(recordings, kind, fields):
    command = ["perf", "script", "-i", recordings / kind, "--no-inline"]
    listing = run(*command, "-F", "tid,ip,sym").stdout
    expected = Counter(re.findall(r"(?m)^ *\d+ (?:\n\t)? *[0-9a-f]+ (.+)$", listing))
    profile = convert(write(run(*command, *fields.split()).stdout), "--strict")
    leaves = profile.tally(lambda sample: sample.names and (sample.names[0] or "[unknown]") or None)
    del leaves[None]  # perf prints no frame where it could not start to unwind.
    assert leaves == expected and sum(expected.values()) > 10
    if fields not in ("-F ip,sym", "-F period,ip,sym"):
        assert "a busy 1" in {sample.labels["comm"] for sample in profile.samples}


@pytest.mark.parametrize("word", ["<Q", ">Q", "<I", ">I"])
def test_gperftools_profile_of_any_word(word):
    words = [0, 3, 0, 10000, 0, 7, 3, 0x401100, 0x401100, 0x401200, 2, 1, 0x501000, 0, 1, 0]
    body = struct.pack(f"{word[0]}{len(words)}{word[1]}", *words)
    maps = (b"build=/opt\n00401000-00402000 r-xp 00001000 00:00 0 $build/app\n"
            b"00500000-00502000 r-xp 00000000 08:01 5 /lib/my lib.so\n")
    profile = convert(write(body + maps), "--strict")
    assert stacks(profile) == {"app+1100 app+11ff": 7, "my lib.so+1000": 2}
    assert profile.total(1) == 90_000_000 and profile.mappings[0].file == "/opt/app"
    cut = convert(write(body[:-5 * struct.calcsize(word)]), "--strict", status=3)
    assert cut.total() == 7 and "cut short" in cut.messages


def test_real_gperftools_profile_agrees_with_pprof():
    run(build_workload("-Wl,--no-as-needed", "-lprofiler"), 1,
        env={"CPUPROFILE": "cpu.prof", "CPUPROFILE_FREQUENCY": "500"})
    profile = symbolize("cpu.prof")
    top = run(standalone_pprof(), "-top", "-sample_index=0", "-noinlines", "workload",
              "cpu.prof").stdout
    assert f"of {profile.total()} total" in top
    assert profile.leaves()["codec_compress"] + profile.leaves()["codec_mix"] == sum(
        map(int, re.findall(r"(?m)^ *(\d+) .* codec_\w+$", top))) > 5
    assert "unverified" not in profile.messages
