"""Driving programs/churn.c, whose stacks show whether their names are right."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from .converting import symbolize
from .recording import program, record

LABELS = range(8)
FRAME_POINTERS = ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer")


def churn(script):
    """The command that plays a script."""
    Path("script").write_text(script)
    return program("churn", *FRAME_POINTERS), "script"


def plugins(build_id="sha1", labels=LABELS):
    """N.so, whose function is work_N."""
    for label in labels:
        program("plugin", "-shared", "-fPIC", *FRAME_POINTERS, f"-DLABEL={label}",
                f"-Wl,--build-id={build_id}", name=f"{label}.so")


def remove_maps(folder):
    for link in folder.glob("perf-*.map"):
        link.readlink().unlink(missing_ok=True)


@pytest.fixture(autouse=True)
def tidy_maps(tmp_path):
    """A test file that imports this leaves no perf map in /tmp."""
    yield
    remove_maps(tmp_path)


@dataclass
class Verdict:
    """Samples in labelled code. The right and the wrong are by name, the unnamed by mapping."""
    right: Counter = field(default_factory=Counter)
    wrong: Counter = field(default_factory=Counter)
    unnamed: Counter = field(default_factory=Counter)

    @property
    def named_share(self):
        return self.right.total() / (self.right + self.wrong + self.unnamed).total()


def judge(profile, labels=LABELS):
    verdict = Verdict()
    for sample in profile.samples:
        frames = [frame for frame in sample.stack
                  if not (frame.mapping and frame.mapping.file.startswith("[kernel"))]
        names = [frame.lines[-1].name if frame.lines else "" for frame in frames]
        caller = next((name for name in names[1:] if name.startswith("caller_")), None)
        if not caller and frames and frames[0].mapping and frames[0].mapping.file == "[missed]":
            verdict.unnamed["[missed]"] += sample.values[0]
        if not caller or int(caller[-1]) not in labels or names[0] == "enter":
            continue
        if not names[0]:
            verdict.unnamed[frames[0].mapping and frames[0].mapping.file] += sample.values[0]
        elif re.search(r"_\d$", names[0]) and names[0][-1] == caller[-1]:
            verdict.right[names[0]] += sample.values[0]
        else:
            verdict.wrong[f"{names[0]} under {caller}"] += sample.values[0]
    return verdict


def symbolize_without_lists():
    """The converter would read the runtime's lists itself, and hide the recorder's mistakes."""
    remove_maps(Path())
    for dump in Path().glob("jit-*.dump"):
        dump.unlink()
    return symbolize("perfport.data", "--binary-path", ".")


def record_churn(script, *flags, wrapper=()):
    """The profile, with the recorder's messages as `summary`."""
    summary = record("-F", 2000, *flags, "--", *wrapper, *churn(script)).stderr
    profile = symbolize_without_lists()
    profile.summary = summary
    return profile
