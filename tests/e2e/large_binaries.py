"""
`make test-large`: binaries that we did not build, and other releases of Go. It downloads about
1 GB, so `make test` leaves it out.
"""

import re
from pathlib import Path

import pytest

from harness import TESTDATA, cached, need, perfport, pprof, run
from harness.binaries import (assert_agrees_with_llvm, build_id, frames, functions, hosts, name,
                              objcopy, profile_of, sample_addresses)
from harness.converting import convert, convert_and_tidy, perf_record, symbolize
from harness.go_scenes import GO_SCENES, GOROUTINES, assert_go_stacks_cross
from harness.recording import record, started, wait_until
from harness.sframe import assert_unwinds_by_sframe

DAEMON = TESTDATA / "workload/src/daemon.go"


def unpacked(*packages):
    need("apt-get", "dpkg")

    def make(path):
        run("apt-get", "download", *packages, timeout=900)
        for archive in Path().glob("*.deb"):
            run("dpkg", "-x", archive, path)

    return cached(packages[0], make)


@pytest.mark.parametrize("packages, pattern", [
    (["libc6", "libc6-dbg"], "libc.so.6"),
    (["openjdk-17-jre-headless", "openjdk-17-dbg"], "server/libjvm.so"),
    (["python3.11-minimal", "python3.11-dbg"], "bin/python3.11"),
])
def test_debian_s_debug_packages(packages, pattern):
    root = unpacked(*packages)
    binary = next(root.rglob(pattern))
    identity = build_id(binary)
    debug = root / f"usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"
    addresses = sample_addresses(debug, 20000)
    named = name(profile_of(binary, addresses), root)
    different = assert_agrees_with_llvm(named, debug, addresses, share=0.99)
    print(f"{pattern}: {len(different)} of {len(addresses)} differ", *different[:3], sep="\n")


def go_release(version):
    """The words that run this release's go command."""
    need("micromamba")
    prefix = cached(f"go-{version}", lambda path: run(
        "micromamba", "create", "-y", "-p", path, "-c", "conda-forge", f"go-nocgo={version}",
        timeout=900))
    root = prefix / "go"
    return ["env", f"GOROOT={root}", "CGO_ENABLED=0", "GOFLAGS=", "GOTOOLCHAIN=local",
            next(path for path in (root / "bin/go", prefix / "bin/go") if path.exists())]


@pytest.mark.parametrize("scene", GO_SCENES)
@pytest.mark.parametrize("version", ["1.18", "1.20", "1.22", "1.24", "1.26"])
def test_go_releases_are_followed_across_their_stacks(version, scene):
    run(*go_release(version), "build", "-o", "app", GOROUTINES)
    record("-F", 4000, "--backend", "bpf", "--", "./app", scene, 0.5)
    assert_go_stacks_cross(symbolize("perfport.data"), scene, 0.9)


@pytest.mark.parametrize("architecture", ["amd64", "arm"])
@pytest.mark.parametrize("version", ["1.8", "1.12", "1.16", "1.17", "1.18", "1.20", "1.26"])
def test_go_releases(version, architecture):
    run(*go_release(version), "build", "-o", "app", DAEMON, env={"GOARCH": architecture})
    objcopy("app", "copied/app", "--strip-all", tool="llvm-objcopy")
    spans = [span for function, span in functions("app").items()
             if function.startswith(("main.", "runtime."))]
    addresses = [address for address in sample_addresses("app", 3000)
                 if any(0 <= address - start < size for start, size in spans)]
    named = name(profile_of("app", addresses), "copied")
    if int(version.split(".")[1]) >= 18:
        assert_agrees_with_llvm(named, "app", addresses, share=0.99)
        return
    from_dwarf = name(profile_of("app", addresses), "app")
    same = [one[0].line == other[0].line and one[0].file == other[0].file and
            one[-1].name == other[-1].name
            for one, other in zip(frames(named), frames(from_dwarf)) if one and other]
    assert sum(same) > 0.97 * len(addresses) and "runtime.mallocgc" in hosts(named)


@pytest.mark.parametrize("events", ["cpu-clock", "page-faults,cpu-clock"])
def test_a_go_profile_guides_the_compiler(events):
    go = go_release("1.26")
    Path("main.go").write_text(DAEMON.read_text().replace("//go:noinline", ""))
    run(*go, "mod", "init", "daemon")
    run(*go, "build", "-gcflags=-l", "-ldflags=-s -w", "-o", "app")
    perf_record("-e", events, "-g", "timeout", "--preserve-status", 2, "./app", status=None)
    perfport("symbolize", "perf.data", "-o", "cpu.pprof")
    assert pprof.read("cpu.pprof").leaves(-1)["main.checksum"]
    log = run(*go, "build", "-pgo=cpu.pprof", "-gcflags=-d=pgodebug=3", "-o", "guided").stderr
    assert re.search(r"hot-node enabled increased budget=\d+ for func=main\.checksum", log), log


def assert_dotnet_is_asked_for_names(dotnet, environment):
    def check():
        profile = convert("perfport.data")
        assert profile.count(lambda s: "HotMethod" in (s.names[0] or "")) > 0.5 * profile.total()
        assert not list(Path("/tmp").glob(f"perf*-{profile.samples[0].labels['pid']}.map"))

    record("--", dotnet, "Hot.exe", env=environment)
    check()
    env = {name: str(value) for name, value in environment.items()}
    with started(dotnet, "Hot.exe", "for ever", env=env) as process:
        wait_until(lambda: list(Path("/tmp").glob(f"dotnet-diagnostic-{process.pid}-*")))
        assert "asked" not in record("-p", process.pid, "-d", 1).stderr
        assert "asked .NET" in record("-p", process.pid, "-d", 1, "--runtimes", "dotnet").stderr
        check()


def test_dotnet_shows_its_hot_method():
    need("micromamba")
    root = cached("dotnet", lambda path: run(
        "micromamba", "create", "-y", "-p", path, "-c", "conda-forge", "dotnet-sdk",
        timeout=900)) / "lib/dotnet"
    runtime = next(root.glob("shared/Microsoft.NETCore.App/*"))
    environment = {"DOTNET_ROOT": root, "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": 1}
    Path("Hot.cs").write_text("""class Hot {
        [System.Runtime.CompilerServices.MethodImpl(8)]
        static long HotMethod(long x) { for (int i = 0; i < 1000; i++) x = (x * 31 + i) % 1000003;
                                        return x; }
        static int Main(string[] words) {
            long x = 1;
            for (int i = 0; i < 200000 || words.Length > 0; i++) x = HotMethod(x);
            return x < 0 ? 1 : 0; } }""")
    run(root / "dotnet", next(root.glob("sdk/*/Roslyn/bincore/csc.dll")), "-optimize", "Hot.cs",
        f"-r:{runtime}/System.Private.CoreLib.dll", env=environment)
    Path("Hot.runtimeconfig.json").write_text(
        '{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "%s"}}}'
        % runtime.name)
    assert_dotnet_is_asked_for_names(root / "dotnet", environment)
    environment |= {"DOTNET_PerfMapEnabled": 1}
    perf_record("-e", "cpu-clock", "-g", root / "dotnet", "Hot.exe", env=environment)
    perfport("record", "--", root / "dotnet", "Hot.exe", env=environment)
    for recording in "perf.data", "perfport.data":
        profile = convert_and_tidy(recording)
        assert profile.count(lambda s: "HotMethod" in (s.names[0] or "")) > 0.5 * profile.total()


@pytest.mark.parametrize("release, version", [("2.43", 2), ("2.45", 2), ("2.46.1", 3)])
def test_newer_sframe(release, version):
    need("micromamba")
    prefix = cached(f"binutils-{release}", lambda path: run(
        "micromamba", "create", "-y", "-p", path, "-c", "conda-forge",
        f"binutils_impl_linux-64={release}", timeout=900))
    assert_unwinds_by_sframe(version, f"{prefix}/bin/x86_64-conda-linux-gnu-")
