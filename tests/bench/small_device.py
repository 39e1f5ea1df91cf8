"""The armhf program converts the largest input inside a guest with 256 MB of memory."""

import json
import re
import shutil

import inputs
from guest import GUESTS, boot
from harness import perfport
from measure import Cost, heading, row


def samples_in(path: str) -> int:
    count: int = json.loads(perfport("info", "--json", path).stdout)["samples"]
    return count


def main() -> None:
    guest, recording = GUESTS["armhf"], inputs.go_build()
    scenarios = inputs.FOLDER / "scenarios"
    scenarios.write_text("scenario convert time -v perfport convert /share/input -o /share/profile")
    boot(guest, False, scenarios, 256, lambda share: shutil.copy(recording, share / "input"))
    messages = (guest.results / "convert.err").read_text()
    assert (guest.results / "convert.status").read_text() == "0\n", messages
    assert samples_in(str(guest.results / "profile")) == samples_in(str(recording))
    elapsed = re.search(r"Elapsed.*: (\d+)m ([\d.]+)s", messages)
    resident = re.search(r"Maximum resident.*: (\d+)", messages)
    assert elapsed and resident
    # BusyBox takes the kernel's kibibytes for pages, and so prints four times too many.
    megabytes = int(resident[1]) / 4 * 1024 / 1e6
    heading("Emulated")
    row("Frame-pointer stacks, on armhf", Cost(60 * int(elapsed[1]) + float(elapsed[2]), megabytes),
        "", "(inside a 256 MB guest)", True)


if __name__ == "__main__":
    main()
