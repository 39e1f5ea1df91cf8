"""A runtime that reuses addresses, or lists its functions late, never causes a wrong name."""

from pathlib import Path

import pytest

from harness import SANITIZED, need, peak_kib, run
from harness.churn import LABELS, churn, judge, record_churn, symbolize_without_lists
from harness.churn import tidy_maps  # noqa: F401
from harness.converting import perf_record, symbolize
from harness.recording import (each_backend, need_namespaces, passes_through, recorder, started,
                               wait_for_samples, wait_until)

PERF = ("-e", "cpu-clock", "-F", 2000, "-g")
ALL_NAMES = {f"jit_{label}" for label in LABELS}


def in_turn(steps):
    return "".join(f"label={label} {steps.replace('#', str(label))} " for label in LABELS)


def under_perf(script, *flags, wrapper=()):
    perf_record(*PERF, *flags, *wrapper, *churn(script))
    return symbolize("perf.data")


@each_backend
def test_a_perf_map_names_each_function_that_stays_until_it_is_read(backend):
    verdict = judge(record_churn("generate map " + in_turn("list=jit until=jit_#"),
                                 "--backend", backend))
    assert not verdict.wrong
    assert set(verdict.right) == ALL_NAMES


@each_backend
def test_a_perf_map_whose_address_is_reused_quickly(backend):
    verdict = judge(record_churn("generate map " + in_turn("list=jit run=2") * 20 +
                                 "list=last until=last_7", "--backend", backend))
    assert not verdict.wrong
    assert verdict.right["last_7"]


def test_a_perf_map_names_nothing_that_was_replaced_between_two_readings():
    profile = record_churn(f"generate map stop {in_turn('list=jit run=5')} continue")
    verdict = judge(profile)
    assert verdict.unnamed and not verdict.wrong
    assert "reused addresses" in profile.summary and "several functions" in profile.messages


@each_backend
@pytest.mark.parametrize("stall", ["{}", "stop {} continue"], ids=["running", "stopped"])
def test_a_jitdump_names_every_function_of_a_reused_address(backend, stall):
    script = "generate dump " + stall.format(in_turn("log=jit flush run=10"))
    verdict = judge(record_churn(script, "--backend", backend, "--buffer-size", 64))
    assert not verdict.wrong and not verdict.unnamed
    assert set(verdict.right) == ALL_NAMES


def test_a_jitdump_that_is_flushed_at_exit_names_what_kept_its_address():
    verdict = judge(record_churn("generate dump " + in_turn("slot=# log=jit run=80")))
    assert not verdict.wrong and not verdict.unnamed
    assert set(verdict.right) == ALL_NAMES


@pytest.mark.parametrize("home", ["", "memfd", "code.cache"])
def test_a_late_jitdump_takes_a_name_back_from_its_own_process_alone(home):
    """The parent flushes once the recorder has passed the samples that the old name went to."""
    profile = record_churn(f"""generate={home}
        fork dump label=0 log=jit flush run=100 exit
        dump label=0 log=jit flush run=100 label=1 log=late run=50
        generate=caught-up label=2 until=caught-up flush""")
    verdict = judge(profile, [0, 1])
    assert verdict.unnamed and not verdict.wrong
    parent = next(sample.labels["pid"] for sample in profile.samples if "caller_1" in sample.names)
    profile.samples = [sample for sample in profile.samples if sample.labels["pid"] != parent]
    assert judge(profile).named_share == 1


@pytest.mark.parametrize("home", ["memfd", "code.cache"])
@pytest.mark.parametrize("listing", ["map list=jit", "dump log=jit flush"], ids=["map", "dump"])
@pytest.mark.parametrize("recorded", [record_churn, under_perf], ids=["perfport", "perf"])
def test_generated_code_in_a_file(recorded, listing, home):
    assert judge(recorded(f"generate={home} {listing} run=100")).named_share == 1


@pytest.mark.parametrize("offset", [100000, -20])
@pytest.mark.parametrize("recorded", [record_churn, under_perf], ids=["perfport", "perf"])
def test_a_jitdump_in_a_time_namespace(recorded, offset):
    need_namespaces()
    wrapper = ("unshare", "--time", f"--monotonic={offset}", "--fork")
    flags = ("-k", "mono") if recorded is under_perf else ()
    verdict = judge(recorded("generate dump " + in_turn("log=jit flush run=30"), *flags,
                             wrapper=wrapper))
    assert not verdict.wrong
    assert set(verdict.right) == ALL_NAMES and verdict.named_share > 0.9


@pytest.mark.parametrize("listing", ["map list=jit", "dump log=jit flush"], ids=["map", "dump"])
@pytest.mark.parametrize("recorded", [record_churn, under_perf], ids=["perfport", "perf"])
def test_forked_processes_have_their_own_names_at_one_address(recorded, listing):
    verdict = judge(recorded(f"generate fork label=0 {listing} run=50 exit "
                             f"fork label=1 {listing} run=50 exit"))
    assert not verdict.wrong and not verdict.unnamed
    assert set(verdict.right) == {"jit_0", "jit_1"}


def test_a_large_perf_map_that_is_rewritten_keeps_giving_names_in_bounded_memory():
    """Each map has 10 MB of names that the last one did not have."""
    script = "generate " + in_turn("map idle=180000 list=jit until=jit_#") + "wait"
    with recorder("--backend", "perf", "--", *churn(script)) as process:
        assert process.stdout.readline() == "ready\n"
        peak = peak_kib(process.pid)
        process.communicate("\n")
    verdict = judge(symbolize_without_lists())
    assert not verdict.wrong
    assert set(verdict.right) == ALL_NAMES
    assert SANITIZED or peak < 150_000


def test_a_perf_map_of_a_million_lines():
    script = "generate map idle=500000 list=jit idle=500000 "
    assert judge(record_churn(script + "until=jit_0")).named_share == 1
    assert judge(under_perf(script + "run=50")).named_share == 1


SPINNING_JAVA = """class Spin {
    static long hotMethod(long x) { for (int i = 0; i < 1000; i++) x = (x * 31 + i) % 1000003;
                                    return x; }
    public static void main(String[] arguments) {
        for (long x = 1, i = 0; x >= 0; i++) {
            x = hotMethod(x);
            if (i == 50000) System.out.println("ready");
        }
    }
}"""


def test_the_map_that_a_jvm_wrote_before_we_attached():
    need("java", "javac", "jcmd")
    Path("Spin.java").write_text(SPINNING_JAVA)
    run("javac", "-J-XX:TieredStopAtLevel=1", "Spin.java")
    with started("java", "-Xbatch", "-XX:+PreserveFramePointer", "-XX:CompileCommand=quiet",
                 "-XX:CompileCommand=dontinline,Spin::hotMethod", "Spin") as jvm:
        assert jvm.stdout.readline() == "ready\n"
        Path(f"perf-{jvm.pid}.map").symlink_to(f"/tmp/perf-{jvm.pid}.map")
        run("jcmd", jvm.pid, "Compiler.perfmap")
        with recorder("-p", jvm.pid) as attached:
            wait_until(lambda: Path("perfport.data").exists()
                       and b"hotMethod" in Path("perfport.data").read_bytes())
            attached.terminate()
            assert attached.wait() == 0
    leaves = symbolize_without_lists().leaves()
    assert "hotMethod" in leaves.most_common(1)[0][0]


def test_a_perf_map_that_was_written_before_we_attached():
    with started(*churn("generate map list=jit wait run=600000")) as process:
        process.stdout.readline()
        print(file=process.stdin, flush=True)
        with recorder("-p", process.pid) as attached:
            wait_for_samples()
            attached.terminate()
            assert attached.wait() == 0
    profile = symbolize_without_lists()
    assert judge(profile).named_share == 1
    assert profile.count(passes_through("jit_0", "caller_0", "main", "_start"))
