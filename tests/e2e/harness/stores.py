"""Uploading to S3 and to Datadog, always with an address on loopback."""

import email
import gzip
import json
import os

from . import TESTDATA, perfport

RECORDING = TESTDATA / "workload/arm64/fp.perf.data"
APP = RECORDING.parent / "bin/workload-fp"
LIBRARY = APP.with_name("libcodec-fp.so")
API_KEY, APP_KEY = "an-api-key-0123", "an-application-key-4567"
KEY_ID, SECRET_KEY, SESSION_TOKEN = "AKIDOFTHETESTS", "a/secret+key:0123", "a/session+token=="
INTAKE, QUERY = "/api/v2/srcmap", "/api/v2/profiles/symbols/query"


def forget_accounts(monkeypatch):
    """Whoever runs the tests may have real keys, and a proxy."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "DD_", "DATADOG_", "PERFPORT_UPLOAD_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "*")


def pack(target, *flags, profile=RECORDING, source=APP.parent, **options):
    result = perfport("pack", profile, "--binary-path", source, "--upload", target, "-v", *flags,
                      **options)
    for secret in API_KEY, APP_KEY, KEY_ID, SECRET_KEY, SESSION_TOKEN:
        assert secret not in result.stdout + result.stderr
    return result


def to_s3(url, target, *flags, env=None, **options):
    return pack(target, *flags, **options, env={
        "AWS_ENDPOINT_URL": url, "AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        **(env or {})})


def to_datadog(url, *flags, env=None, **options):
    return pack("datadog", *flags, **options,
                env={"DATADOG_SOURCEMAP_INTAKE_URL": url, "DD_API_KEY": API_KEY, **(env or {})})


def form_of(request):
    """The parts of a multipart form, by name."""
    is_compressed = request.headers["Content-Encoding"] == "gzip"
    form = email.message_from_bytes(
        f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode() +
        (gzip.decompress(request.body) if is_compressed else request.body))
    assert form.get_content_type() == "multipart/form-data" and not form.defects
    return {part.get_param("name", header="Content-Disposition"): part
            for part in form.get_payload()}


def sent_to_datadog(server):
    """Each upload's event and file."""
    forms = [form_of(request) for request in server.requests if request.path.endswith(INTAKE)]
    return [(json.loads(form["event"].get_payload(decode=True)),
             form["elf_symbol_file"].get_payload(decode=True)) for form in forms]
