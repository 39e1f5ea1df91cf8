"""Node.js with no flags: the recorder asks it to list its code, and leaves nothing behind."""

import os
from pathlib import Path

from harness import need, perfport
from harness.converting import convert
from harness.profiles import as_json
from harness.recording import each_backend, program, record, started

APP = """function hot(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}
const start = process.cpuUsage();
while (process.cpuUsage(start).user < 600000) hot(3000000);
console.log(process.pid, process.env.NODE_OPTIONS);
"""


def run_app(*command, **options):
    need("node")
    Path("my app.js").write_text(APP)
    result = record(*command, **options)
    pid, _, node_options = result.stdout.strip().partition(" ")
    return Path(f"/tmp/perf-{pid}.map"), node_options, result.stderr


@each_backend
def test_the_hot_function_comes_first(backend):
    perf_map, node_options, messages = run_app("--backend", backend, "--", "node", "my app.js",
                                               env={"NODE_OPTIONS": "--no-warnings"})
    assert node_options.startswith("--no-warnings --perf-basic-prof")
    assert messages.count("NODE_OPTIONS") == 1
    assert not perf_map.exists() and sorted(os.listdir()) == ["my app.js", "perfport.data"]
    top = next(iter(as_json("report", "--frames", "script")["functions"].values()))
    assert (top["name"], top["binary"], top["file"]) == ("hot", "[node]", f"{Path.cwd()}/my app.js")
    assert "hot (my app.js)" in perfport("report", "-n", 1).stdout


def test_node_under_a_shell():
    perf_map, _, _ = run_app("--", "sh", "-c", "node 'my app.js'; true")
    assert convert("perfport.data").leaves().most_common(1)[0][0] == "hot"
    assert not perf_map.exists()


def test_a_map_that_the_user_asked_for_stays():
    perf_map, node_options, _ = run_app("--", "node", "--perf-basic-prof", "my app.js")
    perf_map.unlink()
    assert node_options == "undefined"


def test_a_running_node_gives_script_frames_only_when_it_is_named():
    need("node")
    Path("app.js").write_text(APP.split("const start")[0] + """
        for (let i = 0; i < 5; i++) hot(3000000);
        require("fs").writeSync(1, "ready\\n");
        for (;;) hot(3000000);""")
    with started("node", "--perf-basic-prof", "app.js") as node:
        assert node.stdout.readline() == "ready\n"
        try:
            record("-p", node.pid, "-d", 0.3, "--runtimes", "node", "-o", "named.data")
            record("-p", node.pid, "-d", 0.3)
        finally:
            Path(f"/tmp/perf-{node.pid}.map").unlink()
    assert convert("named.data").leaves()["hot"] > 0
    assert any("hot /" in name for name in convert("perfport.data").leaves())


def test_nothing_is_set_when_told_so_or_for_another_program():
    assert run_app("--runtimes", "none", "--", "node", "my app.js")[1] == "undefined"
    assert "setting" not in record("--", program("busy"), 1).stderr
