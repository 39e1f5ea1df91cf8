"""Waits in a profile, and made-up samples of current perf's --off-cpu."""

from .perfdata import IN_USER, KERNEL, Event, Field

MS, SECOND = 10**6, 10**9
SUMMED = 0xffffffff << 32
OFF_CPU = Event("offcpu-time", 1, 10, period=1, id=2, fields=Field.IDENTIFIER | Field.IP |
                Field.TID | Field.TIME | Field.PERIOD | Field.RAW)


def wait(recording, pid, nanos, *stack, time=None):
    """The sample's own fields are the idle task's, which made way for the one that waited."""
    raw = recording.words([pid << 32 | pid, nanos, len(stack) + 1, IN_USER, *stack, 0]) + bytes(4)
    own = recording.words([OFF_CPU.id, 0xffffffff81234567, 0, recording.tick(time), 1])
    recording.raw(9, own + recording.pack("I", len(raw)) + raw, KERNEL)


def _nanos(profile, sample_type, condition):
    return profile.count(condition, profile.sample_types.index((sample_type, "nanoseconds")))


def off_cpu(profile, condition=lambda sample: True):
    return _nanos(profile, "off_cpu", condition)


def wall(profile, condition=lambda sample: True):
    return _nanos(profile, "wall", condition)


def own_clock(printed):
    """What programs/waits.c says of itself."""
    return {name: int(nanos) for name, nanos in map(str.split, printed.splitlines())}
