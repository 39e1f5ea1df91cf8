"""What a guest's scenarios have left on its share."""

import json
import re
from dataclasses import dataclass

from harness.converting import symbolize
from harness.recording import passes_through

SCENE = ("hot_leaf", "burn", "main", "_start")
READING = ("in_kernel", "main", "_start")
RATE = 99
TICKS_PER_SECOND = 100  # In /proc/stat.


@dataclass
class Scenario:
    guest: object  # With `results` and `binary_path`.
    name: str

    def text(self, suffix):
        return (self.guest.results / f"{self.name}.{suffix}").read_text()

    @property
    def messages(self):
        return self.text("err")

    def profile(self):
        assert self.text("status") == "0\n", self.messages
        profile = symbolize(self.guest.results / f"{self.name}.data", "--binary-path",
                            self.guest.binary_path)
        profile.share_of_ticks = self.share_of_ticks()
        return profile

    def _times(self, moment):
        """Summed over the CPUs: the seconds not spent idle, and those that ticks accounted for."""
        text = self.text(moment)
        awake = busy = 0
        for line in re.findall(r"^cpu\d+ (.*)", text, re.MULTILINE):
            user, nice, system, idle, waiting, irq, softirq = map(int, line.split()[:7])
            awake += float(text.split()[0]) - (idle + waiting) / TICKS_PER_SECOND
            busy += (user + nice + system + irq + softirq) / TICKS_PER_SECOND
        return awake, busy

    def share_of_ticks(self):
        """
        A guest's clock runs on while the host has no core for it, and the timer interrupts that
        fall due meanwhile arrive as one. So a busy host costs samples. It costs the kernel's own
        ticks too, which count busy time, while the clock measures idle time. That gives the loss.
        """
        awake, busy = (b - a for a, b in zip(self._times("before"), self._times("after")))
        return min(busy / awake, 1)

    def checks(self):
        return {check["name"]: check for check in json.loads(self.text("out"))["checks"]}


def assert_sampled(profile, condition, seconds=1):
    """What ran that long has its samples. Half will do, as the host's load comes and goes."""
    due = seconds * RATE * profile.share_of_ticks
    assert profile.count(condition) >= max(due / 2, 5)


def assert_whole(profile, frames, seconds=1):
    """The first frame, which ran that long, comes with the rest."""
    assert_sampled(profile, passes_through(frames[0]), seconds)
    assert profile.count(passes_through(*frames)) >= 0.9 * profile.count(passes_through(frames[0]))


def labels(profile, key):
    return profile.tally(lambda sample: sample.labels.get(key))
