"""Uploads to MinIO, rclone and Azurite, and beside datadog-ci's. They need conda-forge and npm."""

import base64
import ctypes
import hmac
import json
import os
import re
import time
import urllib.request
from pathlib import Path
from urllib.parse import quote, urlencode

import pytest

from harness import TESTDATA, cached, need, need_root, perfport, pprof, run
from harness.binaries import build, build_id, functions, objcopy, profile_of
from harness.converting import symbolize
from harness.go_scenes import GOROUTINES
from harness.servers import listening, scripted
from harness.stores import (API_KEY, APP, KEY_ID, RECORDING, SECRET_KEY, forget_accounts, form_of,
                            pack, sent_to_datadog, to_datadog, to_s3)

CLONE_NEWNET = 0x40000000
PORT = 9000
URL = f"http://127.0.0.1:{PORT}"


@pytest.fixture(scope="module")
def tools():
    need("micromamba", "npm", "curl", "ip")
    servers = cached("stores", lambda path: run(
        "micromamba", "create", "-y", "-p", path, "-c", "conda-forge", "minio-server", "rclone",
        timeout=900))
    modules = cached("store-modules", lambda path: run(
        "npm", "install", "--ignore-scripts", "--prefix", path, "azurite@3.35.0",
        "@datadog/datadog-ci@5.30.0", timeout=900))
    return f"{servers}/bin:{modules}/node_modules/.bin"


@pytest.fixture(autouse=True)
def only_loopback(tools, monkeypatch):
    """Some of these programs report to their makers, so each test has a network of its own."""
    need_root("a network namespace")
    forget_accounts(monkeypatch)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tools}")
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as outside:
        assert libc.unshare(CLONE_NEWNET) == 0
        run("ip", "link", "set", "lo", "up")
        yield
        assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0


def assert_round_trip(upload, url):
    assert "uploaded 4 files" in upload().stderr
    assert "4 were there already" in upload().stderr
    profile = symbolize(RECORDING, env={"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": "cache"})
    assert profile.leaves()["parse_frame"] == 276


def ask_minio(service, path, *flags):
    return run("curl", "--fail-with-body", "--retry", 10, "--aws-sigv4",
               f"aws:amz:eu-west-3:{service}", *flags, URL + path,
               "--user", f"{KEY_ID}:{SECRET_KEY}").stdout


@pytest.fixture
def minio(only_loopback, monkeypatch):
    """With the bucket `symbols`, whose files anyone may read."""
    for name, value in {"MINIO_ROOT_USER": KEY_ID, "MINIO_ROOT_PASSWORD": SECRET_KEY,
                        "MINIO_SITE_REGION": "eu-west-3", "MINIO_BROWSER": "off",
                        "MINIO_UPDATE": "off", "AWS_REGION": "eu-west-3"}.items():
        monkeypatch.setenv(name, value)
    policy = {"Version": "2012-10-17", "Statement": [{
        "Effect": "Allow", "Principal": "*", "Action": "s3:GetObject",
        "Resource": "arn:aws:s3:::symbols/*"}]}
    with listening(PORT, "minio", "server", "--address", f"127.0.0.1:{PORT}", "data"):
        ask_minio("s3", "/symbols", "-X", "PUT")
        ask_minio("s3", "/symbols?policy=", "-X", "PUT", "-H", "Content-Type: application/json",
                  "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "-d", json.dumps(policy))
        yield


@pytest.mark.parametrize("prefix", ["", "a b+c/50%?é=~&(x)"], ids=["plain", "odd"])
def test_minio(minio, prefix):
    assert_round_trip(lambda: to_s3(URL, f"s3://symbols/{prefix}"),
                      f"{URL}/symbols/{quote(prefix)}")


def test_minio_with_a_session_token(minio):
    answer = ask_minio("sts", "/", "-d", "Action=AssumeRole&Version=2011-06-15")
    env = {variable: re.search(f"<{tag}>(.*?)<", answer)[1] for variable, tag in [
        ("AWS_ACCESS_KEY_ID", "AccessKeyId"), ("AWS_SECRET_ACCESS_KEY", "SecretAccessKey"),
        ("AWS_SESSION_TOKEN", "SessionToken")]}
    to_s3(URL, "s3://symbols", env={**env, "AWS_SESSION_TOKEN": ""}, status=1)
    assert_round_trip(lambda: to_s3(URL, "s3://symbols", env=env), f"{URL}/symbols")


def test_minio_takes_a_large_file_and_a_copy_of_the_bucket_is_a_store(minio):
    Path("filler").write_bytes(os.urandom(40 << 20))
    large = objcopy(APP, "built/app", "--add-section", ".filler=filler", tool="llvm-objcopy")
    to_s3(URL, "s3://symbols", source=large)
    run("rclone", "copy", ":s3:symbols", "copy", env={
        "RCLONE_S3_ENDPOINT": URL, "RCLONE_S3_PROVIDER": "Minio", "RCLONE_S3_REGION": "eu-west-3",
        "RCLONE_S3_ACCESS_KEY_ID": KEY_ID, "RCLONE_S3_SECRET_ACCESS_KEY": SECRET_KEY})
    assert Path("copy/buildid", build_id(APP), "debuginfo").read_bytes() == large.read_bytes()
    assert symbolize(RECORDING, "--binary-path", "copy").leaves()["parse_frame"] == 276


def test_minio_says_why_it_refuses(minio):
    for bucket, env, words in [
            ("absent", {}, "NoSuchBucket"),
            ("symbols", {"AWS_SECRET_ACCESS_KEY": "no"}, "SignatureDoesNotMatch"),
            ("symbols", {"AWS_REGION": "us-west-1"}, "region is wrong")]:
        assert words in to_s3(URL, f"s3://{bucket}", env=env, status=1).stderr


def test_rclone_with_many_folders_missing():
    os.mkdir("served")
    with listening(PORT, "rclone", "serve", "webdav", "served", "--addr", f"127.0.0.1:{PORT}",
                   "--user", "me", "--pass", "password"):
        assert "status 401" in pack(f"{URL}/a/b/c", status=1).stderr
        url = f"http://me:password@127.0.0.1:{PORT}/a/b/c"
        assert_round_trip(lambda: pack(url), url)


def test_azurite(monkeypatch):
    key = os.urandom(32)
    monkeypatch.setenv("AZURITE_ACCOUNTS", f"account:{base64.b64encode(key).decode()}")
    fields = {"sp": "rwc", "ss": "b", "srt": "sco", "se": "2100-01-01T00:00:00Z",
              "sv": "2019-12-12"}
    signed = "account\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n{sv}\n".format(**fields)
    signature = base64.b64encode(hmac.digest(key, signed.encode(), "sha256"))
    query, url = urlencode({**fields, "sig": signature}), f"{URL}/account/symbols"
    with listening(PORT, "azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", PORT,
                   "--inMemoryPersistence", "--disableTelemetry"):
        assert "ContainerNotFound" in pack(f"{url}?{query}", status=1).stderr
        urllib.request.urlopen(urllib.request.Request(
            f"{url}?restype=container&{query}", method="PUT",
            headers={"x-ms-blob-public-access": "blob"})).close()
        assert "Authorization" in pack(f"{url}?{query.replace('rwc', 'r')}", status=1).stderr
        assert_round_trip(lambda: pack(f"{url}/v1?{query}"), f"{url}/v1")


def test_a_retry_waits_as_long_as_the_server_asks():
    replies, times = iter([(429, b"", {"Retry-After": 2}), (202,), (202,)]), []
    with scripted(lambda request: times.append(time.monotonic()) or next(replies)) as server:
        assert "again in 2000 ms" in to_datadog(server.url).stderr
    assert times[1] - times[0] >= 2


def go_program():
    need("go")
    run("go", "build", "-o", "app", GOROUTINES)
    return Path("app")


BINARIES = {
    "arm64": lambda: APP,
    "armhf": lambda: TESTDATA / "workload/armhf/bin/workload-fp",
    "x86-64": lambda: build("app"),
    "symbols": lambda: build("app", "-g0"),
    "no ID": lambda: build("app", "-Wl,--build-id=none"),
    "go": go_program,
}


@pytest.mark.parametrize("kind", BINARIES)
def test_our_request_is_like_that_of_datadog_ci(kind):
    binary = BINARIES[kind]().resolve()
    if kind in ("no ID", "go"):
        perfport("record", "-o", "in", "--", binary, *(["clock", 0.2] if kind == "go" else [1]))
    else:
        pprof.write(profile_of(binary, path=str(binary)), "in")
    with scripted(lambda request: (202, b"{}")) as theirs, \
            scripted(lambda request: (202, b"{}")) as ours:
        run("datadog-ci", "elf-symbols", "upload", "--disable-git", binary,
            env={"DATADOG_SOURCEMAP_INTAKE_URL": theirs.url, "DD_API_KEY": API_KEY,
                 "DD_BETA_COMMANDS_ENABLED": 1})
        to_datadog(ours.url, profile="in", source=binary)

    def outline(request):
        return (request.command, request.path, request.headers["DD-API-KEY"],
                sorted(key.upper() for key in request.headers if key.upper().startswith("DD-")),
                [(name, part.get_filename(), part.get_content_type())
                 for name, part in form_of(request).items()])

    assert outline(ours.requests[0]) == outline(theirs.requests[0])
    [(expected, their_file)] = sent_to_datadog(theirs)
    [(event, our_file)] = [sent for sent in sent_to_datadog(ours)
                           if sent[0]["filename"] == binary.name]
    assert {key for key in event if event[key] != expected[key]} == {"origin", "origin_version"}
    assert {key for key in expected if key not in event and expected[key]} == {"cli_version"}
    Path("theirs").write_bytes(their_file)
    assert our_file == binary.read_bytes()
    assert functions("theirs").keys() == functions(binary).keys()
