"""A program whose only unwind table is .sframe."""

import os

from . import run
from .converting import build_workload, symbolize
from .recording import passes_through, record, share


def assert_unwinds_by_sframe(version, tools=None):
    """`tools` is the start of the paths of another binutils' programs."""
    for tool in ("as", "ld") if tools else ():
        os.makedirs("tools", exist_ok=True)
        os.symlink(f"{tools}{tool}", f"tools/{tool}")
    binary = build_workload("-g0", "-fomit-frame-pointer", "-Wa,--gsframe", "-Btools/",
                            "-Wl,--no-eh-frame-hdr")
    objcopy = f"{tools or ''}objcopy"
    run(objcopy, "--dump-section", ".sframe=table", "--rename-section", ".eh_frame=.hidden",
        binary)
    with open("table", "rb") as table:
        assert table.read(3) == bytes([0xe2, 0xde, version])
    for mode in ("auto", "later"):
        record("-F", 499, "--unwind", mode, "--", binary, 1)
        profile = symbolize("perfport.data")
        assert share(profile, passes_through("parse_frame", "run_jobs", "main")) > 0.5
        assert share(profile, passes_through("run_jobs", "main")) > 0.95
