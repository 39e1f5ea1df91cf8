"""What a guest's scenarios have left on its share."""

import json
from dataclasses import dataclass

from harness.converting import symbolize
from harness.recording import passes_through

SCENE = ("hot_leaf", "burn", "main", "_start")
READING = ("in_kernel", "main", "_start")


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
        return symbolize(self.guest.results / f"{self.name}.data", "--binary-path",
                         self.guest.binary_path)

    def checks(self):
        return {check["name"]: check for check in json.loads(self.text("out"))["checks"]}


def assert_whole(profile, frames):
    """The first frame comes with the rest. How much else there is depends on the host's load."""
    count = profile.count(passes_through(frames[0]))
    assert count >= 5 and profile.count(passes_through(*frames)) >= 0.9 * count


def labels(profile, key):
    return profile.tally(lambda sample: sample.labels.get(key))
