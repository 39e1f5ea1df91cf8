"""What a recording or a profile holds."""

import json

from harness import perfport
from harness.converting import WORKLOAD, convert, small_process

RECORDING = WORKLOAD / "armhf/fp.perf.data"
PROGRAM = ("/usr/local/bin/workload-fp", "3c963c823713c6491cd23b067b859a2c59a28e16")


def info(*arguments):
    return json.loads(perfport("info", "--json", *arguments).stdout)


def test_a_recording_and_its_profile_tell_the_same():
    convert(RECORDING)
    for kind, facts in ("recording", info(RECORDING)), ("profile", info("out.pb.gz")):
        assert (facts["kind"], facts["architecture"], facts["samples"]) == (kind, "armv7l", 402)
        assert facts["kernel"].startswith("6.1") and "workload-fp" in facts["command"]
        assert [event["samples"] for event in facts["events"]] == [402]
        assert PROGRAM in [(binary["path"], binary["build_id"]) for binary in facts["binaries"]]
        assert abs(sum(binary["self_percent"] for binary in facts["binaries"]) - 100) < 0.1
        assert facts["processes"][0]["pid"] == 90
    assert info(RECORDING).keys() == info("out.pb.gz").keys()


def test_text_lists_what_to_copy():
    text = perfport("info", RECORDING).stdout
    assert f"{PROGRAM[1]}  {PROGRAM[0]}\n" in text
    assert "armv7l" in text and "cpu-clock" in text


def test_losses_emptiness_and_odd_names():
    recording = small_process()
    assert info(recording.write())["samples"] == 0
    recording.map(10, 0x500000, 0x1000, b"/bin/\033[2J\xff")
    recording.sample(10, 0x500010)
    recording.side(2, recording.words([1, 7]))
    facts = info(recording.write())
    assert (facts["samples"], facts["lost"]) == (1, 7)
    assert facts["binaries"][0]["path"] == "/bin/\033[2J\ufffd"
    assert "/bin/\\x1b[2J\ufffd" in perfport("info", "perf.data").stdout
