"""Go programs, whose runtime keeps stacks in the heap and moves between them."""

import shutil

import pytest

from harness import PROGRAMS, need, run
from harness.converting import symbolize
from harness.go_scenes import (GO_SCENES, GOROUTINES, assert_clock_has_no_false_caller,
                               assert_go_stacks_cross)
from harness.recording import each_backend, passes_through, record, sample_count


@pytest.fixture
def goroutines():
    need("go")
    run("go", "build", "-ldflags=-s -w", GOROUTINES)
    return "./goroutines"


@pytest.mark.parametrize("scene", GO_SCENES)
def test_a_stack_goes_from_the_system_stack_to_the_goroutine(goroutines, scene):
    record("-F", 4000, "--backend", "bpf", "--", goroutines, scene, 0.4)
    assert_go_stacks_cross(symbolize("perfport.data"), scene, 0.9)


@pytest.mark.parametrize("scene", ["system", "clock"])
def test_a_large_stack_with_untouched_pages_is_joined_too(goroutines, scene):
    record("-F", 2000, "--backend", "bpf", "--buffer-size", 64, "--", goroutines, scene, 0.4,
           "sparse")
    assert_go_stacks_cross(symbolize("perfport.data"), scene, 0.9)


def test_a_goroutine_that_outgrows_the_copy_is_explained(goroutines):
    messages = record("--backend", "bpf", "--stack-size", 16, "--", goroutines, "clock", 0.3,
                      "sparse").stderr
    assert "raise --stack-size" in messages


@pytest.fixture
def called_from_c():
    need("go", "gcc")
    for name in ("called_from_c.go", "calls_go.c"):
        shutil.copy(PROGRAMS / name, ".")
    run("go", "build", "-o", "mixed", env={"GO111MODULE": "off", "CGO_ENABLED": "1"})
    return "./mixed"


def test_a_thread_that_c_made_keeps_its_outer_frames_after_calling_go(called_from_c):
    record("-F", 2000, "--backend", "bpf", "--", called_from_c, "foreign")
    profile = symbolize("perfport.data")
    whole = profile.count(passes_through("spin", "in_c", "outer", "thread_main"))
    assert whole > 0.7 * profile.count(passes_through("spin"))


@each_backend
def test_the_clock_gets_no_false_caller_in_a_callback(called_from_c, backend):
    record("-F", 4000, "--backend", backend, "--", called_from_c, "own")
    profile = symbolize("perfport.data")
    assert profile.count(passes_through("time.now"))
    assert_clock_has_no_false_caller(profile)


def test_only_the_goroutines_stack_is_copied(goroutines):
    """A recorder that is held up meanwhile would have room for 32 copies of the longest kind."""
    script = f"kill -STOP $PPID; {goroutines} garbage 0.3; kill -CONT $PPID"
    messages = record("--backend", "bpf", "--buffer-size", 4, "--", "sh", "-c", script).stderr
    assert "lost" not in messages and sample_count(messages) > 32


def test_the_perf_backend_says_why_it_stops_at_the_system_stack(goroutines):
    messages = record("--backend", "perf", "--", goroutines, "system", 0.2).stderr
    assert "where Go's runtime changes stacks" in messages and "BPF" in messages


def test_so_does_unwinding_later(goroutines):
    record("--unwind", "later", "--", goroutines, "system", 0.2)
    assert "Go's runtime changed stacks" in symbolize("perfport.data").messages
