"""perfport export. other_readers.py gives the same files to the tools themselves."""

import gzip
import json
import os
from collections import Counter
from pathlib import Path

import pytest

from harness import need, perfport, pprof, run, servers
from harness.converting import WORKLOAD, convert, small_process
from harness.exports import (READERS, START, STORED, export, exported, leaves, read_otlp, reported,
                             scene)
from harness.perfdata import USUAL, Event, Field
from harness.profiles import AWKWARD_NAMES, PERIOD, frame, sample, write_cpu
from harness.waits import MS

each_format = pytest.mark.parametrize("form", READERS)
PROTOBUF = {"Content-Type": "application/x-protobuf"}
SECRET = {"OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Bearer%20hush-hush, x-team = blue-team"}


@each_format
@pytest.mark.parametrize("flags", [
    [], ["--focus", "run_jobs", "--ignore", "codec", "--hide", "checksum"], ["--time", "+2,+4"]],
    ids=["all", "narrowed", "timed"])
def test_functions_weigh_what_report_says(form, flags):
    found = leaves(exported(form, *STORED, *flags))
    assert found == pytest.approx(reported(*STORED, *flags), rel=1e-3)


@each_format
def test_profiles_text_and_pipes_are_inputs(form):
    expected = pytest.approx(reported(*STORED), rel=1e-3)
    perfport("symbolize", *STORED, "-o", "named.pb.gz")
    assert leaves(exported(form, "named.pb.gz")) == expected
    assert leaves(exported(form, "-", *STORED[1:], input=STORED[0].read_bytes())) == expected
    from_text = exported(form, "-", input=export("perf-script", *STORED))
    assert leaves(from_text) == expected
    assert from_text[-1].time - from_text[0].time == pytest.approx(10.625e9, rel=0.01)
    found = leaves(exported(form, "-", input=b"main;hot 30\nmain;cold 10\n"))
    assert found["hot"] == 3 * found["cold"] > 0


def test_headings_are_those_of_perf():
    need("perf")
    path = WORKLOAD / "arm64/fp.perf.data"
    theirs = run("perf", "script", "-f", "-i", path, "-F", "+pid").stdout
    ours = export("perf-script", path).decode()

    def headings(text):
        return [line.split() for line in text.splitlines() if line[:1] not in "\t"]
    assert headings(ours) == headings(theirs) and len(headings(ours)) == 410


def test_a_profile_gives_a_heading_for_each_sample():
    samples = exported("perf-script", write_cpu("cpu.pb.gz", {"main;hot": 3}))
    assert [(seen.weight, seen.time) for seen in samples] == [(PERIOD, PERIOD * i)
                                                              for i in (1, 2, 3)]


def test_a_small_profile_cannot_ask_for_endless_output():
    huge = write_cpu("huge.pb.gz", {"main;hot": 10**11})
    assert [seen.weight for seen in exported("perf-script", huge)] == [10**11 * PERIOD]
    deep = pprof.Location(lines=[pprof.Line("f")] * 20_000)
    write_cpu("deep.pb.gz", [sample([deep] * 20_000, 1)])
    assert "frames in all" in perfport("export", "deep.pb.gz", "-o", "a.perf", status=1).stderr


@each_format
def test_samples_keep_their_times_and_threads(form):
    samples = exported(form, scene(), "--sample-type", "cpu")
    first = min(seen.time for seen in samples)
    assert sorted(((seen.time - first) / MS, seen.tid, seen.stack[0]) for seen in samples) == [
        (0, 10, "work"), (1, 10, "work"), (2, 10, "work"), (30, 11, "work"), (53, 10, "do_read")]


@pytest.mark.parametrize("form", ["perfview", "firefox", "speedscope"])
def test_a_wait_fills_its_time(form):
    samples = exported(form, scene())
    waits = [seen for seen in samples if seen.stack == ["[off CPU]", "load", "main"]]
    assert leaves(samples) == {"work": 4 * MS, "do_read": MS, "[off CPU]": 50 * MS}
    assert waits[0].time - min(seen.time for seen in samples) == 3 * MS


def test_waits_are_an_event_of_their_own():
    wait, = (seen for seen in exported("perf-script", scene()) if seen.weight > MS)
    assert (wait.facts["event"], wait.weight, wait.time) == ("offcpu-time", 50 * MS,
                                                             START + 53 * MS)
    types = Counter(seen.facts["type"] for seen in exported("otlp", scene()))
    assert types == {("cpu", "nanoseconds"): 5, ("off_cpu", "nanoseconds"): 1}


def test_kinds_of_frames_are_told_apart():
    kinds = {name: kind for seen in exported("firefox", scene()) + exported("firefox", *STORED)
             for name, kind in zip(seen.stack, seen.facts["kinds"])}
    assert [kinds[name][0] for name in ("do_read", "handle", "work", "[off CPU]", "run_jobs")] == [
        "Kernel", "Script", "Generated", "Waiting", "Native"]
    assert kinds["checksum"] == ("Native", "Inlined")
    markers = json.loads(export("firefox", scene()))["threads"][0]["markers"]["data"]
    assert [marker[1:3] for marker in markers] == [[3, 53]]
    names = {name for seen in exported("speedscope", scene()) for name in seen.facts["names"]}
    assert {"do_read [kernel]", "handle [python]", "work"} <= names
    types = {name: facts["profile.frame.type"] for seen in exported("otlp", scene())
             for name, facts in zip(seen.stack, seen.facts["frames"])}
    assert (types["do_read"], types["handle"], types["work"]) == ("kernel", "cpython", "native")


def test_labels_and_frames_can_be_chosen():
    assert [seen.tid for seen in exported("perf-script", scene(), "--label", "thread=worker")] == [
        11]
    assert "handle" in exported("perf-script", scene())[0].stack
    assert exported("perf-script", scene(), "--frames", "native")[0].stack == ["work", "main"]
    counted = exported("speedscope", scene(), "--sample-type", "cpu_samples")
    assert leaves(counted) == {"work": 4, "do_read": 1}


@each_format
def test_names_stay_text(form):
    names = [*AWKWARD_NAMES, "[]", "0x1234", "f(int) (inlined)"]
    place = pprof.Mapping(file="/opt/new\nline (1)/app" if form == "perfview" else "/new\nline")
    write_cpu("odd.pb.gz", [sample(["main", frame(name, place)], 1, comm=name + " 1/2", thread=name)
                            for name in names])
    samples = exported(form, "odd.pb.gz")
    assert [seen.stack[1:] for seen in samples] == [["main"]] * len(names)
    assert len(leaves(samples)) == len(names)
    assert {"漢字", "\"quoted\\", "a;b", "%s%n"} <= set(leaves(samples))


@pytest.mark.parametrize("fields", [USUAL, USUAL | Field.CPU, USUAL & ~Field.TIME],
                         ids=["no-cpu", "cpu", "no-time"])
def test_perfview_weighs_bursts_of_parallel_threads(fields):
    recording = small_process(Event(period=MS, fields=fields))
    recording.map(10, 0x7000000, 0x1000, "/memfd:doublemapper (deleted)")
    recording.note(2, 10, 0x7000000, 0x100, "void [App] Hot::Run()")
    for millis in 0, 1, 2, 500, 501, 9000:
        for tid in 10, 11:
            recording.sample(10, 0x7000010, tid=tid, cpu=tid, period=MS, time=START + millis * MS)
    samples = exported("perfview", recording.write())
    assert [seen.weight for seen in samples] == [MS] * 12
    assert {seen.facts["binaries"][0] for seen in samples} == {"/tmp/perf-10.map"}
    assert {seen.facts["cpu"] for seen in samples} == (
        {"010", "011"} if Field.CPU in fields else {"000", "001"})


def many_samples(count):
    recording = small_process()
    for i in range(count):
        recording.sample(10, 0x401000 + i % 7, 0x402001 + i // 1000)
    return recording.write()


def test_samples_beyond_memory_come_back_in_order():
    path = many_samples(60_000)
    text = export("perf-script", path).decode()
    addresses = [int(line.split()[0], 16) for line in text.splitlines() if line[:1] == "\t"]
    assert [address for address in addresses if address] == [
        address for i in range(60_000) for address in (0x1000 + i % 7, 0x2000 + i // 1000)]


def test_otlp_attributes_have_their_standard_names():
    last = exported("otlp", scene(), "--label", "thread=worker")[-1].facts
    assert last.items() >= {
        "service.name": "unknown_service:app", "process.pid": 10, "process.executable.name": "app",
        "container.id": "c0ffee" * 8, "host.name": "device", "thread.id": 11,
        "thread.name": "worker"}.items()
    listed = {"OTEL_RESOURCE_ATTRIBUTES": "service.name=a, team = b%2Cc=d,host.name=e"}
    facts = exported("otlp", scene(), env=listed)[0].facts
    assert (facts["service.name"], facts["team"], facts["host.name"]) == ("a", "b,c=d", "e")
    facts = exported("otlp", scene(), env=listed | {"OTEL_SERVICE_NAME": "shop"})[0].facts
    assert facts["service.name"] == "shop"
    first = exported("otlp", many_samples(1))[0]
    assert first.facts["frames"][0]["process.executable.build_id.gnu"] == "aa" * 20


def test_otlp_tells_android_bytecode_from_native_code():
    files = ["/system/lib64/libart.so", "/system/framework/core.jar", "/data/app/base.odex",
             "[jit]"]
    write_cpu("art.pb.gz", [sample([frame(file, pprof.Mapping(file=file)) for file in files], 1)])
    seen, = exported("otlp", "art.pb.gz")
    assert [each["profile.frame.type"] for each in seen.facts["frames"]] == ["jvm"] * 3 + ["native"]


def test_otlp_dates_come_from_the_recording_or_else_its_file():
    assert exported("otlp", *STORED)[0].time == convert(STORED[0]).time_nanos
    path = many_samples(3)
    os.utime(path, (1_700_000_000, 1_700_000_000))
    assert exported("otlp", path)[-1].time == 1_700_000_000 * 10**9


def test_otlp_has_a_profile_for_each_event():
    faults = Event("page-faults", 1, 2, id=2, fields=USUAL | Field.IDENTIFIER)
    recording = small_process(Event(fields=faults.fields), faults)
    recording.sample(10, 0x401000)
    recording.sample(10, 0x401000, event=faults, period=7)
    assert [(seen.facts["type"], seen.weight) for seen in exported("otlp", recording.write())] == [
        (("cpu", "nanoseconds"), 1000), (("page_faults", "count"), 7)]


def upload(server, *arguments, path="", **options):
    return perfport("export", *(arguments or STORED), "--upload", server.url + path, **options)


def test_upload_posts_what_the_file_holds():
    with servers.scripted(lambda request: (200, b"", PROTOBUF)) as server:
        result = upload(server, *STORED, "-o", "out.otlp", env=SECRET)
        assert not upload(server, path="/tenant/v1development/profiles?key=1", env=SECRET | {
            "OTEL_EXPORTER_OTLP_PROFILES_HEADERS": "x-own=1",
            "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip"}).stdout
    plain, packed = server.requests
    assert "790 samples in 1 request" in result.stderr
    assert (plain.command, plain.path) == ("POST", "/v1development/profiles")
    assert [plain.headers[name] for name in ("Content-Type", "Authorization", "x-team")] == [
        "application/x-protobuf", "Bearer hush-hush", "blue-team"]
    assert plain.body == Path("out.otlp").read_bytes() == gzip.decompress(packed.body)
    assert packed.path == "/tenant/v1development/profiles?key=1"
    assert [packed.headers[name] for name in ("Content-Encoding", "x-own", "x-team")] == [
        "gzip", "1", None]


@pytest.mark.parametrize("status, is_retried", [(429, True), (503, True), (400, False),
                                                (500, False)])
def test_upload_retries_only_what_the_protocol_allows(status, is_retried):
    answers = iter([(status, b"", {"Retry-After": 0}), (200,)])
    with servers.scripted(lambda request: next(answers)) as server:
        upload(server, status=0 if is_retried else 1)
    assert len(server.requests) == 1 + is_retried


def test_a_failed_upload_quotes_the_server_and_keeps_the_file():
    refusal = pprof.message(16, b"no such key: Bearer hush-hush\x1b[2J")
    with servers.scripted(lambda request: (401, refusal, PROTOBUF)) as server:
        said = upload(server, *STORED, "-o", "out.otlp", path="?token=quiet-one", env=SECRET,
                      status=1).stderr
    assert "401: no such key" in said
    assert not any(word in said for word in ("hush-hush", "quiet-one", "\x1b"))
    assert len(read_otlp(Path("out.otlp").read_bytes())) == 790


@pytest.mark.parametrize("rejected, words", [(2, "rejected 2 profiles: too old"),
                                             (0, "says: too old")])
def test_a_partial_success_is_told_and_not_retried(rejected, words):
    answer = pprof.message(pprof.message(rejected, b"too old"))
    with servers.scripted(lambda request: (200, answer, PROTOBUF)) as server:
        assert words in upload(server, status=1 if rejected else 0).stderr
    assert len(server.requests) == 1


@pytest.mark.parametrize("body, status", [
    (b"{}", 0), (b'{"partialSuccess": {}}', 0), (b'{"error": "no such tenant"}', 1),
    (b'{"partialSuccess": {"rejectedProfiles": 1}}', 1), (b"hi", 1), (b"please sign in", 1)])
def test_an_answer_that_is_not_otlp_is_a_failure(body, status):
    with servers.scripted(lambda request: (200, body, {"Content-Type": "text/plain"})) as server:
        assert (body.decode() in upload(server, status=status).stderr) == bool(status)


def test_a_redirect_to_a_sign_in_is_a_failure():
    def answer(request):
        return (200,) if "login" in request.path else (302, b"", {"Location": "/login?id=hush"})

    with servers.scripted(answer) as server:
        said = upload(server, status=1).stderr
    assert f"302: go to {server.url}/login\n" in said and len(server.requests) == 1


def test_headers_do_not_follow_a_redirect_to_another_origin():
    with servers.scripted(lambda request: (200,)) as other, \
            servers.scripted(lambda request: (307, b"", {"Location": other.url})) as server:
        upload(server, env=SECRET)
    assert server.requests[0].headers["Authorization"]
    moved, = other.requests
    assert not moved.headers["Authorization"] and not moved.headers["x-team"]


def test_upload_splits_what_is_too_large():
    with servers.scripted(lambda request: (413 if len(request.body) > 9000 else 200,)) as server:
        upload(server)
    parts = [read_otlp(request.body) for request in server.requests if len(request.body) <= 9000]
    assert len(parts) > 2 and sum(parts, []) == exported("otlp", *STORED)
    write_cpu("wide.pb.gz", {f"{i}{'x' * 50_000}": 1 for i in range(100)})
    with servers.scripted(lambda request: (200,)) as server:
        upload(server, "wide.pb.gz")
    assert [len(read_otlp(request.body)) for request in server.requests] == [50, 50]
    with servers.scripted(lambda request: (413,)) as server:
        assert "413" in upload(server, status=1).stderr


def test_mistakes_are_explained():
    assert "needs --format" in perfport("export", *STORED, status=2).stderr
    assert "ends in perf.data.txt" in perfport("export", *STORED, "--format", "perfview", "-o",
                                               "out.txt").stderr
    said = perfport("export", *STORED, "--focus", "absent", "-o", "a.perf", status=1).stderr
    assert "leave no stacks" in said and not Path("a.perf").exists()
    write_cpu("less.pb.gz", {"main": -1})
    assert "negative" in perfport("export", "less.pb.gz", "-o", "a.perf", status=1).stderr
    with servers.scripted(lambda request: (200, b"<p>Log in", {"Content-Type": "text/html"})) as s:
        assert "goes with" in upload(s, *STORED, "--format", "firefox", status=2).stderr
        for headers in "hush-hush", "a=hush-hush%0d%0aHost: b", "Authorization: Basic hush-hush==":
            said = upload(s, env={"OTEL_EXPORTER_OTLP_HEADERS": headers}, status=2).stderr
            assert "hush-hush" not in said
        assert not s.requests
        assert "web page" in upload(s, status=1).stderr


@each_format
def test_an_empty_export_is_still_valid(form):
    assert exported(form, small_process().write(), "--allow-empty") == []
