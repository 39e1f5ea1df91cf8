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
        command = ["pack", RECORDING, "--binary-path", APP.parent, "--upload", f"{url}/symbols/"]
        listed = perfport(*command, "--dry-run").stdout
        assert f"{url}/symbols/buildid/{build_id(APP)}/debuginfo\t{APP}" in listed
        assert "PUT" not in Path("requests").read_text()
        assert "uploaded 4 files" in perfport(*command).stderr
        assert Path("served/symbols/buildid", build_id(APP), "executable").read_bytes() == \
            APP.read_bytes()
        sent = Path("requests").read_text().count("PUT")
        assert "uploaded 0 files" in perfport(*command).stderr
        assert Path("requests").read_text().count("PUT") == sent
        environment = {"DEBUGINFOD_URLS": f"{url}/symbols"}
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
        result = upload(url, "-o", "store", "--timeout", 1, "-v", status=1,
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
