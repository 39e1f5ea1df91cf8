"""
`make test-large`: a target that labels its own samples swaps libraries and generated code, while
the recorder is stopped at random. PERFPORT_SEED picks other scripts and stalls.
"""

import os
import random
import signal
import time
from collections import Counter

import pytest

from harness.churn import LABELS, churn, judge, plugins, symbolize_without_lists
from harness.churn import tidy_maps  # noqa: F401
from harness.recording import each_backend, recorder

SEED = int(os.environ.get("PERFPORT_SEED", 1))
RATE = 2000
EPISODES = 600
SLOTS = 4
LABELS_OF = {"library": LABELS[:3], "plugin": LABELS[3:5], "jit": LABELS[5:]}
# Of the samples that are due in each kind of code, lost ones included. A perf map names a reused
# address only after it has been read, and a plug-in with no build ID once its file has stood still.
LEAST_NAMED_SHARE = 0.4


def episode(chance, listing, serial, due):
    """A label keeps to one kind of code, so that each kind's share can be told."""
    kind = chance.choice(list(LABELS_OF))
    label = chance.choice(LABELS_OF[kind])
    millis = chance.choice([0, 0, 1, 1, 3, 10, 80])
    due[kind] += millis * RATE / 1000
    running = f"run={millis}"
    steps = {
        "library": f"load=./{label}.so {running} unload",
        "plugin": f"install={label}.so load=./plugin.so {running} unload",
        "jit": f"slot={chance.randrange(SLOTS)} {listing.format(serial)} {running}",
    }
    return f"label={label} {steps[kind]}{' flood' if chance.random() < 0.02 else ''}\n"


def stall_at_random(process, chance):
    while process.poll() is None:
        time.sleep(chance.uniform(0.05, 1))
        process.send_signal(signal.SIGSTOP)
        time.sleep(chance.choice([0.002, 0.02, 0.2, 1]) * chance.random())
        process.send_signal(signal.SIGCONT)


@each_backend
@pytest.mark.parametrize("start, listing", [("map", "list=jit{}"), ("dump", "log=jit{} flush")],
                         ids=["map", "dump"])
def test_not_one_name_is_wrong(backend, start, listing):
    chance = random.Random(f"{SEED} {backend} {start}")
    plugins("sha1", LABELS_OF["library"][1:])
    plugins("none", [LABELS_OF["library"][0], *LABELS_OF["plugin"]])
    due = Counter()
    script = f"generate {start}\n" + "".join(
        episode(chance, listing, serial, due) for serial in range(EPISODES))
    with recorder("-F", RATE, "--backend", backend, "--", *churn(script)) as process:
        stall_at_random(process, chance)
        summary = process.stderr.read()
    assert process.returncode == 0, summary
    profile = symbolize_without_lists()
    assert not judge(profile).wrong
    assert "missed some mappings" in summary, "no stall was long enough to prove anything"
    shares = {kind: judge(profile, labels).right.total() / due[kind]
              for kind, labels in LABELS_OF.items()}
    print(judge(profile).right.total(), "right names;", shares)
    assert min(shares.values()) >= LEAST_NAMED_SHARE, shares
