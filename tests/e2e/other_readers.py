"""Exports, as the tools themselves read them. They come from conda-forge and npm."""

import base64
import json
import os
import re
from pathlib import Path

import pytest

from harness import cached, need, run
from harness.browser import Chromium
from harness.converting import perf_record
from harness.exports import STORED, export, exported, leaves, reported, scene
from harness.profiles import AWKWARD_NAMES, sample, write_cpu
from harness.recording import need_namespaces, record, started, wait_until

READ_OTLP = """
import collections, json, sys
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2
request = profiles_service_pb2.ExportProfilesServiceRequest.FromString(sys.stdin.buffer.read())
size = request.ByteSize()
request.DiscardUnknownFields()
assert request.ByteSize() == size
tables, totals, keys = request.dictionary, collections.Counter(), set()
for process in request.resource_profiles:
    keys |= {pair.key for pair in process.resource.attributes}
    for profile in process.scope_profiles[0].profiles:
        for sample in profile.samples:
            assert all(0 <= time - profile.time_unix_nano < profile.duration_nano
                       for time in sample.timestamps_unix_nano)
            leaf = tables.location_table[tables.stack_table[sample.stack_index].location_indices[0]]
            function = tables.function_table[leaf.lines[0].function_index]
            totals[tables.string_table[function.name_strindex]] += sample.values[0]
keys |= {tables.string_table[attribute.key_strindex] for attribute in tables.attribute_table}
print(json.dumps([totals, list(keys)]))
"""

HOT_CS = """class Hot {
    [System.Runtime.CompilerServices.MethodImpl(8)]
    static long HotMethod(long x) { for (int i = 0; i < 1000; i++) x = (x * 31 + i) % 1000003;
                                    return x; }
    static void Main() { long x = HotMethod(1); System.IO.File.WriteAllText("ready", "");
                         for (;;) x = HotMethod(x); } }"""


def from_conda(name, *packages):
    need("micromamba")
    return cached(name, lambda path: run("micromamba", "create", "-y", "-p", path, "-c",
                                         "conda-forge", *packages, timeout=900))


def from_npm(package):
    """Its folder, and the Node.js that it needs."""
    need("npm")
    folder = cached(f"npm-{package.replace('/', '-')}", lambda path: run(
        "npm", "install", "--ignore-scripts", "--prefix", path, package, timeout=900))
    return folder / "node_modules" / package, from_conda("node-24", "nodejs=24") / "bin/node"


def odd_profile():
    return write_cpu("odd.pb.gz", [sample(["main", name], 1) for name in AWKWARD_NAMES])


def test_opentelemetry_reads_otlp():
    python = from_conda("opentelemetry", "opentelemetry-proto", "python") / "bin/python"

    def read(*arguments):
        return json.loads(run(python, "-c", READ_OTLP, input=export("otlp", *arguments)).stdout)
    totals, keys = read(*STORED)
    assert totals == reported(*STORED)
    assert {"process.pid", "thread.id", "thread.name", "cpu.logical_number", "profile.frame.type",
            "process.executable.build_id.gnu"} <= set(keys)
    assert read(scene())[0] == {"work": 4_000_000, "do_read": 1_000_000, "load": 50_000_000}
    assert len(read(odd_profile())[0]) == len(AWKWARD_NAMES)


def firefox_profiler_reads(*arguments):
    """The first thread's samples by leaf, and by category."""
    package, node = from_npm("@firefox-devtools/profiler-cli")
    session = os.urandom(4).hex()
    Path("profile.json").write_bytes(export("firefox", *arguments))

    def ask(*words, **options):
        return run(node, package / "dist/profiler-cli.js", *words, "--session", session, **options,
                   env={"PROFILER_CLI_SESSION_DIR": ".", "PROFILER_CLI_NO_SYMBOLICATE": 1}).stdout
    try:
        # It gives its daemon only half a second to start, so this waits for that itself.
        ask("load", "profile.json", status=None)
        wait_until(lambda: "Selected" in ask("thread", "select", "t-0", status=None))
        functions = json.loads(ask("thread", "functions", "--json"))["functions"]
        kinds = json.loads(ask("thread", "samples", "--json"))["categoryBreakdown"]["categories"]
    finally:
        ask("stop", status=None)
    return ({row["name"]: row["selfSamples"] for row in functions if row["selfSamples"]},
            {row["name"]: row["samples"] for row in kinds})


def test_the_firefox_profiler_reads_firefox():
    assert firefox_profiler_reads(*STORED)[0] == reported(*STORED, "--sample-type", "samples")
    assert firefox_profiler_reads(scene()) == ({"work": 3, "do_read": 1, "[off CPU]": 50},
                                               {"Generated": 3, "Kernel": 1, "Waiting": 50})
    assert len(firefox_profiler_reads(odd_profile())[0]) == len(AWKWARD_NAMES)


class DrawingChromium(Chromium):
    FLAGS = [flag for flag in Chromium.FLAGS if flag != "--disable-gpu"] + [
        "--use-angle=swiftshader", "--enable-unsafe-swiftshader"]


@pytest.mark.parametrize("form", ["speedscope", "perf-script"])
def test_speedscope_shows_the_top_functions(form, tmp_path):
    need("chromium")
    package, _ = from_npm("speedscope")
    encoded = base64.b64encode(export(form, *STORED)).decode()
    Path("load.js").write_text(f"speedscope.loadFileFromBase64('profile', '{encoded}')")
    browser = DrawingChromium(tmp_path / "browser")
    try:
        browser.open(package / "dist/release/index.html",
                     f"#localProfilePath={os.getcwd()}/load.js&view=sandwich", height=4000)
        wait_until(lambda: "codec_mix" in browser.text("body"))
        table = browser.text("body")
    finally:
        browser.close()
    rows = re.findall(r"\(([\d.]+)%\)\s+\S+ \(([\d.]+)%\)\s+(\S+)", table)
    shares = {name: float(own) for _, own, name in rows}
    expected = reported(*STORED)
    # From perf's text, it weighs a sample by the time since the last, idle or not.
    names = sorted(expected, key=expected.get)[:-6:-1] if form == "speedscope" else []
    assert max(shares, key=shares.get) == "checksum", table
    for name in names:
        assert shares[name] == pytest.approx(100 * expected[name] / sum(expected.values()), abs=0.6)


def test_perfview_gets_dotnet_in_a_container():
    """PerfView is not packaged, so the reader is our account of its parser."""
    need_namespaces()
    root = from_conda("dotnet", "dotnet-sdk") / "lib/dotnet"
    runtime = next(root.glob("shared/Microsoft.NETCore.App/*"))
    environment = {"DOTNET_ROOT": str(root), "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    Path("Hot.cs").write_text(HOT_CS)
    run(root / "dotnet", next(root.glob("sdk/*/Roslyn/bincore/csc.dll")), "-optimize", "Hot.cs",
        f"-r:{runtime}/System.Private.CoreLib.dll", env=environment)
    Path("Hot.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {"framework": {
        "name": "Microsoft.NETCore.App", "version": runtime.name}}}))
    # The container's /tmp is its own, so the program moves to /mnt.
    script = ('mount --bind . /mnt && cd /mnt && mount -t tmpfs none /tmp && '
              'exec "$DOTNET_ROOT/dotnet" Hot.exe')
    with started("unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c", script,
                 env={**os.environ, **environment, "DOTNET_PerfMapEnabled": "1"}) as container:
        wait_until(Path("ready").exists)
        pid = int(Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text())
        perf_record("-e", "cpu-clock", "-F", 499, "-g", "-p", pid, "--", "sleep", 1)
        record("-p", pid, "-d", 1)
        assert "CPU" not in run("perf", "evlist", "-v").stdout.partition("sample_type")[2]
        for recording in "perf.data", "perfport.data":
            totals = leaves(exported("perfview", recording))
            assert sum(totals.values()) == pytest.approx(sum(reported(recording).values()), 1e-3)
            hot = sum(weight for name, weight in totals.items() if "[Hot] Hot::HotMethod" in name)
            assert hot > 0.5 * sum(totals.values())
