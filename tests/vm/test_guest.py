"""The static program on Debian's Arm kernels: recorded and converted there, symbolized here."""

import functools
import os
import re

import pytest

from guest import BUILD, GUESTS, boot
from harness import perfport, pprof
from harness.converting import convert
from harness.go_scenes import assert_go_stacks_cross
from harness.python_scenes import script_names
from harness.recording import is_in_kernel, passes_through
from harness.waits import SECOND, off_cpu, own_clock
from results import READING, SCENE, Scenario, assert_sampled, assert_whole, labels

CHOSEN = os.environ.get("PERFPORT_GUESTS", "armhf arm64").split()
WORKLOAD = ("checksum", "parse_frame", "run_jobs", "main", "_start")
# Of the workload's second, under emulation.
CHECKSUM_SECONDS = 0.4


def has_32_bit_scenarios(name):
    return name.startswith("arm64") and any(other.startswith("armhf") for other in CHOSEN)


@functools.cache
def booted(name):
    boot(GUESTS[name], has_32_bit_scenarios(name))
    return functools.partial(Scenario, GUESTS[name])


@pytest.fixture(params=CHOSEN, scope="module")
def scenario(request):
    return booted(request.param)


@pytest.mark.parametrize("name", CHOSEN)
def test_the_program_is_small(name):
    assert (BUILD / f"static-{GUESTS[name].architecture}/perfport").stat().st_size < 5_000_000


def test_doctor_finds_nothing_in_roots_way(scenario):
    assert {check["status"] for check in scenario("doctor").checks().values()} == {"ok"}


@pytest.mark.parametrize("name", ["bpf", "perf", "binary-path", "later"])
def test_stripped_c(scenario, name):
    profile = scenario(name).profile()
    assert "perf events" not in scenario(name).messages
    assert_whole(profile, WORKLOAD, CHECKSUM_SECONDS)


def test_stripped_c_built_as_usual_has_tables_only_on_arm64(scenario):
    stripped = scenario("stripped")
    remedies = ("workload-dwarf", "--unwind later", "--binary-path", "-funwind-tables")
    if stripped.guest.architecture == "armhf":
        assert all(words in stripped.messages for words in remedies)
        assert_whole(stripped.profile(), ("parse_frame", "[truncated]"), CHECKSUM_SECONDS)
    else:
        assert_whole(stripped.profile(), WORKLOAD, CHECKSUM_SECONDS)


def test_python_threads_show_their_functions(scenario):
    profile = scenario("python").profile()
    for name in ("first", "second"):
        assert_sampled(profile, lambda s: script_names(s)[:3] == ["hot", name, "run"], 1.2)


@pytest.mark.parametrize("name", ["waits-bpf", "waits-perf"])
def test_waits_agree_with_the_programs_clock(scenario, name):
    profile, clock = scenario(name).profile(), own_clock(scenario(name).text("out"))
    # The program counts as a wait all the time for which the host held its CPU up.
    assert 0.045 * SECOND < off_cpu(profile, passes_through("long_nap", "naps")) \
        < 1.1 * clock["long_nap"]
    assert 400 * 0.0002 * SECOND < off_cpu(profile, passes_through("naps", "main")) \
        < 1.2 * sum(clock.values())
    assert (("page-faults", "count") in profile.sample_types) == (name == "waits-bpf")


def test_pythons_waits_have_its_functions(scenario):
    profile = scenario("waits-python").profile()
    assert off_cpu(profile, lambda s: script_names(s)[:2] == ["nap", "naps"]) > 0.8 * SECOND


def test_a_deadlock_in_a_cgroup(scenario):
    profile = scenario("waits-cgroup").profile()
    assert set(labels(profile, "comm")) == {"waits"}
    if scenario("waits-cgroup").guest.architecture == "armhf":
        # Debian's C library has no unwind data there for the function that waits for a lock.
        assert off_cpu(profile, passes_through("[truncated]")) > 2 * 0.9 * SECOND
        assert "libc.so.6" in scenario("waits-cgroup").messages
        return
    for name in "move_left", "move_right":
        assert off_cpu(profile, passes_through("take_both", name)) > 0.9 * SECOND


def test_stripped_go(scenario):
    assert_whole(scenario("go").profile(), ("main.parseFrame", "main.runJobs", "runtime.main"), 1.3)


def test_go_is_followed_from_its_system_stack(scenario):
    assert_go_stacks_cross(scenario("go-system").profile(), "system", 0.9)


def test_go_is_followed_from_the_vdso_where_that_has_tables(scenario):
    clock = scenario("go-clock")
    if clock.guest.architecture == "arm64":
        assert_go_stacks_cross(clock.profile(), "clock", 0.7)
    else:
        assert clock.profile().count(passes_through("time.now", "main.readClock"))
        assert "-funwind-tables" not in clock.messages


def test_converting_on_the_device_gives_the_same_profile(scenario):
    guest = scenario("convert").guest
    # Functions' bounds come from the binaries, which the device had.
    convert(guest.results / "bpf.data", "--binary-path", guest.folder / "initrd")
    assert (guest.results / "bpf.pb.gz").read_bytes() == open("out.pb.gz", "rb").read()


@pytest.mark.parametrize("name", ["kernel", "capable", "lockdown"])
def test_kernel_frames_and_the_user_stack_below_them(scenario, name):
    profile = scenario(name).profile()
    assert_whole(profile, READING)
    assert_sampled(profile, lambda sample: is_in_kernel(sample) and "in_kernel" in sample.names)
    if name == "kernel":
        assert_whole(profile, ("vfs_read", *READING))


@pytest.mark.parametrize("name", ["wide-bpf", "wide-perf"])
def test_frame_pointers_lead_past_the_copy_only_on_arm64(scenario, name):
    wide = scenario(name)
    rest = ("wide", "main", "_start") if wide.guest.architecture == "arm64" else ("[truncated]",)
    assert_whole(wide.profile(), ("hot_leaf", "burn", "recurse_widely", *rest))


def test_a_module_has_its_names_and_build_id(scenario):
    inside = [frame for sample in scenario("module").profile().samples for frame in sample.stack
              if frame.mapping and "9pnet" in frame.mapping.file]
    assert any(frame.lines and frame.lines[0].name.startswith("p9_") for frame in inside)
    assert all(frame.mapping.build_id for frame in inside)


def test_a_bpf_program_that_was_loaded_meanwhile_is_named(scenario):
    names = {sample.names[0] or "" for sample in scenario("bpf-names").profile().samples}
    assert any(re.fullmatch("bpf_prog_[0-9a-f]+_hot_program", name) for name in names)


def test_hidden_kernel_addresses_cost_only_the_names(scenario):
    hidden = scenario("hidden-kernel")
    assert "kptr_restrict" in hidden.messages
    profile = hidden.profile()
    assert_whole(profile, READING)
    assert profile.count(is_in_kernel) and not profile.count(passes_through("vfs_read"))


# With a CPU offline, the scene shares the other with the bystander and the recorder.
@pytest.mark.parametrize("name, seconds", [("system", 1.5), ("offline-cpu", 0.4)])
def test_the_whole_system(scenario, name, seconds):
    profile = scenario(name).profile()
    assert profile.period == 10**9 // 99
    assert_whole(profile, SCENE, seconds)
    containers = profile.tally(lambda sample: (sample.labels.get("comm"),
                                               len(sample.labels.get("container", ""))))
    assert containers["scenes", 64] and not containers["scenes", 0]
    assert containers["bystander", 0 if name == "system" else 64]


@pytest.mark.parametrize("target", ["system", "cgroup", "process"])
def test_a_cpu_that_comes_online_is_sampled(scenario, target):
    assert_whole(scenario(f"new-cpu-{target}").profile(), SCENE, 1.5)
    assert "plugged in" not in scenario(f"new-cpu-{target}").messages


@pytest.mark.parametrize("name", ["cgroup", "cgroup-perf"])
def test_a_cgroup(scenario, name):
    profile = scenario(name).profile()
    assert set(labels(profile, "comm")) == {"scenes"}
    assert [len(container) for container in labels(profile, "container")] == [64]
    assert_whole(profile, SCENE, 1.5)


def test_a_container_under_cgroup_v1(scenario):
    profile = scenario("cgroup-v1").profile()
    assert [len(container) for container in labels(profile, "container")] == [64]


def test_the_whole_system_from_inside_a_pid_namespace(scenario):
    assert "outside this PID namespace" in scenario("system-in-namespace").messages


@pytest.mark.parametrize("name", ["unprivileged", "little-memory"])
def test_the_unprivileged_fallback(scenario, name):
    assert re.match("perfport: using plain perf events.*CAP_BPF", scenario(name).messages)
    profile = scenario(name).profile()
    assert_whole(profile, SCENE)
    assert not profile.count(is_in_kernel)


def test_frame_pointers_need_no_privilege_either(scenario):
    assert_sampled(scenario("unprivileged-fp").profile(), passes_through("hot_leaf"))


@pytest.mark.parametrize("name, words", [
    ("paranoid", ["CAP_SYS_ADMIN", "CAP_PERFMON", "perf_event_paranoid is 3", "paranoid=2"]),
    ("paranoid-perfmon", ["needs CAP_SYS_ADMIN", "CAP_PERFMON is not enough"]),
    ("unprivileged-waits", ["--off-cpu", "CAP_PERFMON", "paranoid=1"]),
    ("unprivileged-bpf", ["CAP_BPF and CAP_PERFMON", "--backend perf"]),
    ("unprivileged-system", ["CAP_PERFMON", "paranoid=0"]),
    ("unprivileged-other", ["process 1", "another user's"]),
    ("cgroup-unready", ["perf_event controller", "cgroup.subtree_control"]),
    ("seccomp", ["seccomp", "perf_event_open"]),
    ("no-memory", ["locked memory", "ulimit -l"]),
    ("rate", ["perf_event_max_sample_rate is 250", "-F 250"])])
def test_a_refusal_names_its_cause_and_remedy(scenario, name, words):
    refused = scenario(name)
    assert refused.text("status") == "1\n"
    assert all(phrase in refused.messages for phrase in words), refused.messages
    assert not (refused.guest.results / f"{name}.data").exists()


def test_doctor_names_the_same_causes(scenario):
    events = scenario("paranoid-doctor").checks()["perf-events"]
    assert events["status"] == "blocked" and events["detail"] in scenario("paranoid").messages
    assert "--backend perf" not in scenario("paranoid-doctor").text("out")


def test_lockdown_is_named_where_the_kernel_has_it(scenario):
    is_on = scenario("lockdown-on").text("status") == "0\n"
    assert is_on or scenario("lockdown").guest.name == "armhf-bullseye"
    assert ("lockdown" in scenario("lockdown").messages) == is_on
    assert ("lockdown" in scenario("lockdown-doctor").checks()["bpf"]["detail"]) == is_on


def test_a_power_cut_loses_only_the_last_moments(scenario):
    cut = scenario("power-cut")
    profile = convert(cut.guest.results / "power-cut.data")
    assert "unfinished" in profile.messages
    perfport("convert", cut.guest.results / "power-cut-cached.data", "-o", "cached.pb.gz")
    assert profile.total() >= max(pprof.read("cached.pb.gz").total() - 2 * 99, 99)
    assert profile.count(passes_through("vfs_read"))


if MIXED := list(filter(has_32_bit_scenarios, CHOSEN)):
    @pytest.mark.parametrize("guest", MIXED)
    @pytest.mark.parametrize("name", ["compat-bpf", "compat-perf", "compat-recorder"])
    def test_32_and_64_bits_together(guest, name):
        assert_whole(booted(guest)(name).profile(), SCENE)

    @pytest.mark.parametrize("guest", MIXED)
    def test_32_bit_go_under_a_64_bit_kernel(guest):
        assert_go_stacks_cross(booted(guest)("compat-go").profile(), "system", 0.9)
