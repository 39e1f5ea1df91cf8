"""What every command shares: help, version and usage errors."""

import re

from harness import perfport


def test_version():
    assert re.fullmatch(r"perfport \d+\.\d+\.\d+\n", perfport("--version").stdout)


def test_no_command_is_a_usage_error():
    assert "--help" in perfport(status=2).stderr
