"""What the scenes of programs/goroutines.go must show, on any architecture and release of Go."""

from . import PROGRAMS

GOROUTINES = PROGRAMS / "goroutines.go"
# A function that runs on the system stack, and frames that must then follow each other.
GO_SCENES = {
    "system": ("runtime.callers.func1",
               "runtime.systemstack runtime.callers runtime.Callers main.askRuntime main.descend"),
    "garbage": ("runtime.gcDrain", "runtime.systemstack runtime.gcBgMarkWorker"),
    "clock": ("time.now", "time.Now main.readClock main.descend"),
}


def assert_go_stacks_cross(profile, scene, least_share):
    function, callers = GO_SCENES[scene]
    inside = profile.count(lambda sample: function in sample.names)
    whole = profile.count(lambda sample: function in sample.names
                          and callers in " ".join(map(str, sample.names))
                          and sample.names[-1] == "runtime.goexit")
    assert inside >= 5 and whole >= least_share * inside
    assert_clock_has_no_false_caller(profile)


def assert_clock_has_no_false_caller(profile):
    """The system stack is full of stale return addresses."""
    callers = {[*sample.names, None][sample.names.index("time.now") + 1]
               for sample in profile.samples if "time.now" in sample.names}
    assert callers <= {"time.Now", "time.runtimeNow", "runtime.gcMarkTermination", "[truncated]"}
