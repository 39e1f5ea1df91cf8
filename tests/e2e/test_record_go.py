"""Go programs, whose runtime keeps stacks in the heap and moves between them."""

import pytest

from harness import need, run
from harness.converting import symbolize
from harness.go_scenes import GO_SCENES, GOROUTINES, assert_go_stacks_cross
from harness.recording import record, sample_count


@pytest.fixture
def goroutines():
    need("go")
    run("go", "build", "-ldflags=-s -w", GOROUTINES)
    return "./goroutines"


@pytest.mark.parametrize("scene", GO_SCENES)
def test_a_stack_goes_from_the_system_stack_to_the_goroutine(goroutines, scene):
    record("-F", 4000, "--backend", "bpf", "--", goroutines, scene, 0.4)
    assert_go_stacks_cross(symbolize("perfport.data"), scene, 0.9)


def test_only_the_goroutines_stack_is_copied(goroutines):
    """A recorder that is held up meanwhile would have room for 32 copies of the longest kind."""
    script = f"kill -STOP $PPID; {goroutines} garbage 0.2; kill -CONT $PPID"
    messages = record("--backend", "bpf", "--buffer-size", 4, "--", "sh", "-c", script).stderr
    assert "lost" not in messages and sample_count(messages) > 40


def test_the_perf_backend_says_why_it_stops_at_the_system_stack(goroutines):
    messages = record("--backend", "perf", "--", goroutines, "system", 0.2).stderr
    assert "where Go's runtime changes stacks" in messages and "BPF" in messages
