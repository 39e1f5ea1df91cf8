"""Small made-up profiles, for the commands that show and compare them."""

import json

from . import perfport, pprof

PERIOD = 10_000_000
CPU = {"sample_types": [("samples", "count"), ("cpu", "nanoseconds")],
       "period_type": ("cpu", "nanoseconds"), "period": PERIOD}

# Each would break or inject into some format if it were written as it is.
AWKWARD_NAMES = [
    "</script><script>alert(1)</script>", "<img src=x onerror=alert(1)>", "<!--<script>",
    "a;b", "two\nlines", "cr\rlf", "pipe|cell", "back\\|slash", "`tick``s`", "\x1b[2Jclear",
    "c1\x9b2J", "bad\udcff\udcfebytes", "nul\0inside", "ends with 12", "# comment", "\"quoted\\",
    "[link](x) **bold** @mention", "&amp;", "flip\u202eped", "漢字", "%s%n", "__proto__", " ",
]


def frame(name, mapping=None, file="", line=0):
    return pprof.Location(mapping, 0, [pprof.Line(name, name, file, 0, line)])


def sample(stack, count, **labels):
    """`stack` is "root;leaf", or a list of names and locations from the root."""
    frames = stack.split(";") if isinstance(stack, str) else stack
    return pprof.Sample([frame(item) if isinstance(item, str) else item
                         for item in reversed(frames)], [count, count * PERIOD], labels)


def write_cpu(path, samples, **fields):
    """`samples` is a list of them, or maps stacks to counts."""
    if isinstance(samples, dict):
        samples = [sample(stack, count) for stack, count in samples.items()]
    return pprof.write(pprof.Profile(samples=samples, **{**CPU, **fields}), path)


def as_json(command, *arguments, **options):
    """The command's JSON, with its functions by name."""
    result = json.loads(perfport(command, *arguments, "--format", "json", **options).stdout)
    result["functions"] = {function["name"]: function for function in result["functions"]}
    return result


def folded(path, *flags):
    """Stacks and their sample counts."""
    text = perfport("report", path, "--format", "folded", "--sample-type", "0", *flags).stdout
    return {stack: int(count) for stack, _, count in
            (line.rpartition(" ") for line in text.split("\n")[:-1])}


def is_harmless_to_terminals(data):
    return all(character == "\n" or character.isprintable() for character in data.decode())
