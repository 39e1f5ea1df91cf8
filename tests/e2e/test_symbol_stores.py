"""Uploads to S3, Azure and Datadog, as scripted servers see them. real_stores.py has real ones."""

import hashlib
import hmac
import json
import re
from urllib.parse import quote, unquote

import pytest

from harness import TESTDATA, perfport, pprof
from harness.binaries import build_id, hosts, name, objcopy, profile_of
from harness.servers import scripted
from harness.stores import (API_KEY, APP, APP_KEY, INTAKE, KEY_ID, LIBRARY, QUERY, SECRET_KEY,
                            SESSION_TOKEN, forget_accounts, pack, sent_to_datadog, to_datadog,
                            to_s3)

SIGNATURE = "sv=2020-12-06&sp=rw&sig=c2lnbmVk%2Bc2VjcmV0%3D"
AT_ONCE = {"Retry-After": 0}
JSON = {"Content-Type": "application/json"}


@pytest.fixture(autouse=True)
def no_accounts(monkeypatch):
    forget_accounts(monkeypatch)


def accept(request):
    return ({"HEAD": 404, "PUT": 201, "POST": 202}[request.command],)


def assert_signed(request, region):
    """Signature Version 4, as S3 checks it."""
    scope, signed, signature = re.fullmatch(
        rf"AWS4-HMAC-SHA256 Credential={KEY_ID}/(\d+/{region}/s3/aws4_request), ?"
        r"SignedHeaders=(\S+), ?Signature=(\w+)", request.headers["Authorization"]).groups()
    assert {"host", *(key.lower() for key in request.headers if key.lower().startswith("x-amz-"))} \
        <= set(signed.split(";"))
    body_hash = hashlib.sha256(request.body).hexdigest()
    assert request.headers["x-amz-content-sha256"] == body_hash
    canonical = [request.command, quote(unquote(request.path)), "",
                 *(f"{key}:{request.headers[key]}" for key in sorted(signed.split(";"))), "",
                 signed, body_hash]
    text = ["AWS4-HMAC-SHA256", request.headers["x-amz-date"], scope,
            hashlib.sha256("\n".join(canonical).encode()).hexdigest()]
    key = f"AWS4{SECRET_KEY}".encode()
    for step in *scope.split("/"), "\n".join(text):
        key = hmac.digest(key, step.encode(), "sha256")
    assert signature == key.hex()


@pytest.mark.parametrize("prefix, region, env", [
    ("", "us-east-1", {}),
    ("a b+c/50%?é=~/", "eu-west-3", {"AWS_REGION": "eu-west-3", "AWS_DEFAULT_REGION": "other",
                                     "AWS_SESSION_TOKEN": SESSION_TOKEN})], ids=["plain", "odd"])
def test_s3_requests_are_signed(prefix, region, env):
    with scripted(accept) as server:
        to_s3(server.url, f"s3://bucket/{prefix}", env={**env, "PERFPORT_UPLOAD_TOKEN": "other"})
    for request in server.requests:
        assert_signed(request, region)
        assert request.headers["x-amz-security-token"] == env.get("AWS_SESSION_TOKEN")
    assert {unquote(put.path): put.body for put in server.requests if put.command == "PUT"} == {
        f"/bucket/{prefix}buildid/{build_id(file)}/{kind}": file.read_bytes()
        for file in (APP, LIBRARY) for kind in ("executable", "debuginfo")}


@pytest.mark.parametrize("status", [400, 403, 404])
def test_a_refusal_by_s3_is_told_in_its_words(status):
    said = (f"<?xml version='1.0'?>\n<Error><Code>Refused</Code><Message>Not with {SESSION_TOKEN}."
            "</Message><RequestBytes>61 2f</RequestBytes></Error>")
    with scripted(lambda request: (status, said.encode())) as server:
        result = to_s3(server.url, "s3://bucket", status=1,
                       env={"AWS_SESSION_TOKEN": SESSION_TOKEN})
    assert f"status {status}: Refused: Not with ***.\n" in result.stderr
    assert len(server.requests) == 2


def test_azure_gets_its_headers_and_its_signature():
    with scripted(accept) as server:
        result = pack(f"{server.url}/symbols?{SIGNATURE}")
        listed = pack(f"{server.url}/symbols?{SIGNATURE}", "--dry-run")
    assert "sig=" not in result.stderr + listed.stderr + listed.stdout
    assert {request.path.split("?")[1] for request in server.requests} == {SIGNATURE}
    assert all(request.headers["x-ms-version"] >= "2019-12-12" for request in server.requests)
    assert [put.headers["x-ms-blob-type"] for put in server.requests if put.command == "PUT"] == \
        ["BlockBlob"] * 4


def test_webdav_folders_are_made_from_the_first_that_is_missing():
    folders = {"/dav/"}

    def answer(request):
        path = request.path.split("?")[0]
        if request.command == "HEAD":
            return (404,)
        if path in folders:
            return (405,)
        if re.sub(r"[^/]+/?$", "", path) not in folders:
            return (409,)
        folders.add(path)
        return (201,)

    with scripted(answer) as server:
        assert "uploaded 4 files" in pack(f"{server.url}/dav/a/b/c?{SIGNATURE}").stderr
    assert f"/dav/a/b/c/buildid/{build_id(APP)}/debuginfo" in folders
    assert all(re.fullmatch(rf"/dav/a/.*\?{SIGNATURE}", each.path) for each in server.requests)


UPLOADS = {
    "url": lambda url, *flags, **options: pack(
        f"{url.replace('//', '//me:pa%24sword@')}/a?{SIGNATURE}", *flags, **options),
    "s3": lambda url, *flags, **options: to_s3(
        url, "s3://bucket", *flags, env={"AWS_SESSION_TOKEN": SESSION_TOKEN}, **options),
    "datadog": lambda url, *flags, **options: to_datadog(
        url, *flags, env={"DD_APP_KEY": APP_KEY}, **options),
}
SECRETS = ["pa$sword", "bWU6cGEkc3dvcmQ", "c2VjcmV0", KEY_ID, SESSION_TOKEN, API_KEY, APP_KEY]


@pytest.mark.parametrize("kind", UPLOADS)
def test_a_refusal_is_quoted_without_secrets_and_leaves_the_archive_whole(kind):
    def repeat(request):
        values = [value for key, value in request.headers.items()
                  if re.search("auth|token|key", key.lower())]
        return 401, f"No\033[2J:\n{' '.join(values)} {unquote(request.path)}".encode()

    with scripted(repeat) as server:
        messages = UPLOADS[kind](server.url, "-o", "out.tar.gz", status=1).stderr
    assert "status 401: No\\x1b[2J: " in messages and "***" in messages
    assert not [secret for secret in SECRETS if secret in messages]
    assert hosts(name(profile_of(APP), "out.tar.gz")) == ["parse_frame"]


@pytest.mark.parametrize("kind", UPLOADS)
def test_no_secret_follows_a_redirect_elsewhere(kind):
    def redirect(request):
        return 307, b"", {"Location": elsewhere.url + request.path}

    with scripted(accept) as elsewhere, scripted(redirect) as own:
        UPLOADS[kind](own.url)

    def secrets_seen_by(server):
        seen = "".join(f"{request.path} {request.headers}" for request in server.requests)
        return [secret for secret in SECRETS if secret in seen]

    assert len(secrets_seen_by(own)) == 2 and not secrets_seen_by(elsewhere)
    assert any(APP.read_bytes() in request.body for request in elsewhere.requests)


def file_hash(path):
    data = path.read_bytes()
    ends = data[:4096] + data[-4096:]
    return hashlib.sha256(ends + len(data).to_bytes(8, "big")).hexdigest()[:32]


def test_datadog_gets_each_file_with_its_description():
    with scripted(accept) as server:
        assert "uploaded 2 files" in to_datadog(server.url).stderr
    assert [(each.path, each.headers["DD-API-KEY"]) for each in server.requests] == \
        [(INTAKE, API_KEY)] * 2
    version = perfport("--version").stdout.split()[1]
    assert sent_to_datadog(server) == [({
        "type": "elf_symbol_file", "arch": "aarch64", "gnu_build_id": build_id(file),
        "go_build_id": "", "file_hash": file_hash(file), "symbol_source": "debug_info",
        "filename": file.name, "origin": "perfport", "origin_version": version},
        file.read_bytes()) for file in (APP, LIBRARY)]


def test_datadog_gets_a_debug_file_once_in_place_of_its_binary():
    debug = objcopy(APP, "built/app.debug", "--only-keep-debug", tool="llvm-objcopy")
    stripped = objcopy(APP, "built/app", "--strip-all", tool="llvm-objcopy")
    profile = profile_of(APP)
    profile.samples += profile_of(APP, path="/another/copy").samples
    with scripted(accept) as server:
        to_datadog(server.url, profile=pprof.write(profile, "in.pb.gz"), source="built")
    [(event, file)] = sent_to_datadog(server)
    assert file == debug.read_bytes()
    assert (event["filename"], event["file_hash"]) == ("app", file_hash(stripped))


def test_datadog_is_not_sent_what_it_cannot_use():
    objcopy(APP, "built/app", "--strip-all", tool="llvm-objcopy")
    other = TESTDATA / "workload/s390x"
    with scripted(accept) as server:
        assert "to Datadog: the file is stripped" in to_datadog(server.url, source="built").stderr
        assert "only x86-64 and Arm" in to_datadog(
            server.url, profile=min(other.glob("*.perf.data")), source=other / "bin").stderr
    assert not server.requests


def test_datadog_is_asked_first_and_gets_only_better_names():
    known = [{"attributes": {"buildId": build_id(APP), "symbolSource": "debug_info"}}, None,
             {"attributes": {"buildId": build_id(LIBRARY), "symbolSource": "symbol_table"}}]
    listing = 200, json.dumps({"data": known}).encode(), JSON
    with scripted(lambda request: listing if request.path == QUERY else (202,)) as server:
        url, env = f"{server.url}/relay", {"DD_APP_KEY": APP_KEY}
        assert to_datadog(url, "--dry-run", env=env).stdout == f"{url}{INTAKE}\t{LIBRARY}\n"
        assert "1 was there already" in to_datadog(url, env=env).stderr
    assert [(each.path, each.headers["DD-API-KEY"], each.headers["DD-APPLICATION-KEY"])
            for each in server.requests] == \
        [(QUERY, API_KEY, APP_KEY)] * 4 + [(f"/relay{INTAKE}", API_KEY, None)]
    assert json.loads(server.requests[0].body)["data"]["attributes"] == \
        {"buildIds": [build_id(APP)], "arch": "arm64"}
    assert [file for _, file in sent_to_datadog(server)] == [LIBRARY.read_bytes()]


@pytest.mark.parametrize(
    "reply", [(403,), (200, b""), (200, b'{"data": 1}'), (200, b"[" * 5000000)],
    ids=["refusal", "nothing", "no list", "flood"])
def test_datadog_gets_everything_if_it_cannot_be_asked(reply):
    with scripted(lambda request: reply if request.path == QUERY else (202,)) as server:
        messages = to_datadog(server.url, env={"DD_APP_KEY": APP_KEY}).stderr
    assert messages.count("cannot ask Datadog") == 1
    assert [request.path for request in server.requests] == [QUERY, INTAKE, INTAKE]


def test_a_sign_in_page_is_not_an_upload_to_datadog():
    with scripted(lambda request: (200, b"Sign in", {"Content-Type": "text/html"})) as server:
        assert "sign-in" in to_datadog(server.url, status=1).stderr


def test_a_form_is_sent_again_when_the_server_says():
    replies = iter([(429, b"", AT_ONCE), (503, b"", AT_ONCE), (202,), (202,)])
    with scripted(lambda request: next(replies)) as server:
        assert to_datadog(server.url).stderr.count("again in 0 ms") == 2
    assert [file for _, file in sent_to_datadog(server)][:3] == [APP.read_bytes()] * 3


@pytest.mark.parametrize("seconds, attempts", [(0, 5), (3600, 1)])
def test_a_busy_server_is_given_up_on(seconds, attempts):
    with scripted(lambda request: (503, b"busy", {"Retry-After": seconds})) as server:
        assert "status 503: busy" in to_datadog(server.url, status=1).stderr
    assert len(server.requests) == attempts


def test_a_missing_key_is_wrong_usage():
    with scripted(accept) as server:
        assert "DD_API_KEY" in to_datadog(server.url, status=2, env={"DD_API_KEY": ""}).stderr
        assert "AWS_SECRET_ACCESS_KEY" in to_s3(
            server.url, "s3://bucket", status=2, env={"AWS_SECRET_ACCESS_KEY": ""}).stderr
    assert not server.requests
