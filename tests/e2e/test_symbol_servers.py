"""Uploading to a symbol server and fetching from one, all on loopback."""

import shutil
from pathlib import Path

import pytest

from harness import PERFPORT, TESTDATA, need, perfport, pprof, run
from harness.binaries import (SHAPES_SOURCES, build, build_id, frames, hosts, name, objcopy,
                              place_copy, profile_of, sample_addresses)
from harness.converting import symbolize
from harness.servers import debuginfod, free_port, nginx, scripted

RECORDING = TESTDATA / "workload/arm64/fp.perf.data"
APP = RECORDING.parent / "bin/workload-fp"
TOKEN = "t0ken-that-is-secret"


@pytest.fixture(autouse=True)
def direct_and_uncached(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))


def upload(url, *flags, source=APP, profile=None, **options):
    path = pprof.write(profile or profile_of(APP), "to-pack.pb.gz")
    return perfport("pack", path, "--binary-path", source, "--upload", url, *flags, **options)


def methods(server):
    return [request.command for request in server.requests]


@pytest.mark.parametrize("makes_directories", [True, False])
def test_upload_to_nginx_and_fetch_from_it(makes_directories):
    with nginx(makes_directories) as url:
        command = ["pack", RECORDING, "--binary-path", APP.parent, "--upload", f"{url}/a/b/c/"]
        listed = perfport(*command, "--dry-run").stdout
        assert f"{url}/a/b/c/buildid/{build_id(APP)}/debuginfo\t{APP}" in listed
        assert "PUT" not in Path("requests").read_text()
        assert "uploaded 4 files" in perfport(*command).stderr
        assert Path("served/a/b/c/buildid", build_id(APP), "executable").read_bytes() == \
            APP.read_bytes()
        sent = Path("requests").read_text().count("PUT")
        assert "uploaded 0 files" in perfport(*command).stderr
        assert Path("requests").read_text().count("PUT") == sent
        environment = {"DEBUGINFOD_URLS": f"{url}/a/b/c"}
        assert not symbolize(RECORDING, "--offline", env=environment).leaves()["parse_frame"]
        assert "GET" not in Path("requests").read_text()
        profile = symbolize(RECORDING, env=environment)
        assert profile.leaves()["parse_frame"] == 276 and url in profile.messages
    assert symbolize(RECORDING, env=environment).leaves()["parse_frame"] == 276, "from the cache"


def test_a_stripped_binary_its_debug_file_and_a_dwz_file_make_the_round_trip():
    need("dwz")
    binary = build("built/app", compiler="g++", sources=SHAPES_SOURCES)
    profile = profile_of(binary, sample_addresses(binary))
    expected = frames(name(profile, "built"))
    run("dwz", "-m", "built/shared", "-M", "shared", binary, place_copy(binary, "twin"))
    objcopy(binary, "built/app.debug", "--only-keep-debug")
    objcopy(binary, binary, "--strip-all")
    with nginx() as url:
        assert "uploaded 3 files" in upload(url, source="built", profile=profile).stderr
        shutil.rmtree("built")
        assert frames(name(profile, "", env={"DEBUGINFOD_URLS": url})) == expected


def test_fetch_from_the_real_debuginfod():
    place_copy(APP, "indexed/app")
    with debuginfod("indexed", build_id(APP)) as (url, enter):
        run(*enter, PERFPORT, "symbolize", RECORDING, env={"DEBUGINFOD_URLS": url})
    assert pprof.read("profile.pb.gz").count(lambda sample: sample.names[0] == "checksum") == 276


def test_a_file_that_names_nothing_is_not_sent():
    objcopy(APP, "device/app", "--strip-all", tool="llvm-objcopy")
    with scripted(lambda request: (404,)) as server:
        assert "stripped: " in upload(server.url, source="device").stderr
    assert not server.requests


def test_passing_failures_are_retried():
    statuses = iter([503, 404, 429, 201, 404, 201])
    with scripted(lambda request: (next(statuses),)) as server:
        upload(server.url)
    assert methods(server) == ["HEAD", "HEAD", "PUT", "PUT", "HEAD", "PUT"]
    assert server.requests[3].body == APP.read_bytes()


@pytest.mark.parametrize("reply, words", [((403,), "PERFPORT_UPLOAD_TOKEN"), (None, "Timeout")])
def test_a_failed_upload_leaves_the_store_whole(reply, words):
    with scripted(lambda request: (404,) if request.command == "HEAD" else reply) as server:
        url = server.url.replace("//", "//user:password@")
        result = upload(url, "-o", "store", "--timeout", 20 if reply else 1, "-v", status=1,
                        env={"PERFPORT_UPLOAD_TOKEN": TOKEN})
    assert words in result.stderr and TOKEN not in result.stderr and "password" not in result.stderr
    assert hosts(name(profile_of(APP), "store")) == ["parse_frame"]


def test_the_token_does_not_follow_a_redirect_elsewhere():
    with scripted(lambda request: (404 if request.command == "HEAD" else 201,)) as elsewhere:
        def redirect(request):
            origin = elsewhere.url if request.path.startswith("/moved") else "/moved"
            return 307, b"", {"Location": origin + request.path}

        with scripted(redirect) as server:
            upload(server.url, env={"PERFPORT_UPLOAD_TOKEN": TOKEN + "\n"})
    assert {request.headers["Authorization"] for request in server.requests} == {f"Bearer {TOKEN}"}
    assert {request.headers["Authorization"] for request in elsewhere.requests} == {None}
    assert elsewhere.requests[-1].body == APP.read_bytes()


@pytest.mark.parametrize("reply, words", [((500,), "status 500"), (None, "timed out")])
def test_a_failing_server_costs_one_warning(reply, words):
    with scripted(lambda request: reply) as server:
        profile = symbolize(RECORDING, env={"DEBUGINFOD_URLS": server.url, "DEBUGINFOD_TIMEOUT": 1,
                                            "DEBUGINFOD_RETRY_LIMIT": 0})
    assert len({request.path for request in server.requests}) == 1
    assert profile.messages.count("cannot fetch") == 1 and words in profile.messages


def test_a_failure_is_not_remembered_as_a_miss():
    replies = [(503,)]
    with scripted(lambda request: replies[-1]) as server:
        environment = {"DEBUGINFOD_URLS": server.url}
        assert hosts(name(profile_of(APP), "", env=environment)) == [None]
        replies.append((200, APP.read_bytes()))
        assert hosts(name(profile_of(APP), "", env=environment)) == ["parse_frame"]


def test_a_dead_server_costs_one_warning():
    profile = symbolize(RECORDING, "--binary-path", APP,
                        env={"DEBUGINFOD_URLS": f"http://127.0.0.1:{free_port()}"})
    assert profile.messages.count("cannot fetch") == 1 and profile.leaves()["parse_frame"] == 276


@pytest.mark.parametrize("wrong", [APP.with_name("libcodec-fp.so"), RECORDING])
def test_a_wrong_file_names_nothing_and_is_not_kept(wrong):
    replies = [wrong]
    with scripted(lambda request: (200, replies[-1].read_bytes())) as server:
        named = name(profile_of(APP), "", env={"DEBUGINFOD_URLS": server.url})
        assert hosts(named) == [None] and "sent a wrong or damaged file" in named.messages
        replies.append(APP)
        assert hosts(name(profile_of(APP), "", env={"DEBUGINFOD_URLS": server.url})) == \
            ["parse_frame"]


SIGN_IN = (200, b"<html>Sign in</html>", {"Content-Type": "text/html"})


@pytest.mark.parametrize("answer", [
    lambda request: SIGN_IN if request.path == "/in" else (302, b"", {"Location": "/in"}),
    lambda request: SIGN_IN if request.path == "/in" else
    (307, b"", {"Location": "/in"}) if request.command == "PUT" else (404,),
    lambda request: SIGN_IN, lambda request: (200, b"welcome" * 100000), lambda request: (204,)],
    ids=["redirect", "redirect of PUT", "page", "text", "nothing"])
def test_an_upload_fails_if_the_file_is_not_there_afterwards(answer):
    with scripted(answer) as server:
        assert "sign-in" in upload(server.url, status=1).stderr


def object_store(files, may_read=True):
    def answer(request):
        if request.command == "PUT":
            files[request.path] = request.body
            return (200,)
        return (200, files[request.path]) if may_read and request.path in files else (403,)
    return scripted(answer)


@pytest.mark.parametrize("may_read", [True, False])
def test_an_object_store_takes_uploads(may_read):
    files = {}
    with object_store(files, may_read) as server:
        upload(server.url)
    assert list(files.values()) == [APP.read_bytes()] * 2


def test_another_copy_of_the_build_is_kept_and_junk_is_not():
    stripped = objcopy(APP, "stripped", "--strip-all", tool="llvm-objcopy").read_bytes()
    files = {f"/buildid/{build_id(APP)}/executable": stripped,
             f"/buildid/{build_id(APP)}/debuginfo": b"junk"}
    with object_store(files) as server:
        upload(server.url)
    assert list(files.values()) == [stripped, APP.read_bytes()]


@pytest.mark.parametrize("size", [32, 80])
def test_a_long_build_id_is_found_whether_or_not_perf_cut_it(size):
    identity = bytes(range(1, size + 1)).hex()
    binary = build("built/app", f"-Wl,--build-id=0x{identity}")
    profiles = [profile_of(binary, identity=text) for text in (identity, identity[:40])]
    with object_store({}) as server:
        upload(server.url, "-o", "store", source=binary, profile=profiles[1])
        for profile in profiles:
            assert hosts(name(profile, "store")) == ["parse_frame"]
            assert hosts(name(profile, "", env={"DEBUGINFOD_URLS": server.url})) == ["parse_frame"]


@pytest.mark.parametrize("reply", [(503,), None, SIGN_IN], ids=["error", "silence", "sign-in"])
def test_a_failing_server_does_not_turn_off_the_others(reply):
    library = APP.with_name("libcodec-fp.so")
    files = {f"/buildid/{build_id(library)}/debuginfo": library.read_bytes()}
    with scripted(lambda request: reply) as failing, object_store(files) as healthy:
        profile = symbolize(RECORDING, "-j", 1, env={
            "DEBUGINFOD_URLS": f"{failing.url} {healthy.url}", "DEBUGINFOD_TIMEOUT": 1,
            "DEBUGINFOD_RETRY_LIMIT": 0})
    assert profile.count(lambda sample: "codec_mix" in sample.names) > 0
    assert profile.messages.count("cannot fetch") == 1
    assert f"cannot fetch from {failing.url}:" in profile.messages
    assert len({request.path for request in failing.requests}) == 1


def test_a_store_may_have_a_colon_in_its_path():
    perfport("pack", RECORDING, "--binary-path", APP, "-o", "app:v1/12:30")
    for path in "app:v1/12:30", "absent:app:v1/12:30:other":
        assert hosts(name(profile_of(APP), path)) == ["parse_frame"]
    assert hosts(name(profile_of(APP), "", env={"PPROF_BINARY_PATH": "app:v1"})) == ["parse_frame"]
