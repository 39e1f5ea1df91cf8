<?php // Usage: scenes.php SCENE SECONDS

class Work {
    static function hot($count) {
        for ($total = $i = 0; $i < $count; $i++) $total += abs($i); return $total; # HOT
    }
}

// It counts CPU time, so that a busy machine does not make starting up the larger part.
function running() {
    static $stop;
    $used = getrusage();
    $now = $used["ru_utime.tv_sec"] + $used["ru_stime.tv_sec"]
        + ($used["ru_utime.tv_usec"] + $used["ru_stime.tv_usec"]) / 1e6;
    $stop ??= $now + ($_SERVER["argv"][2] ?? 30);
    return $now < $stop;
}

function outer() {
    while (running()) Work::hot(50000); # CALL
}

function forks() {
    for ($i = 0; $i < 2; $i++) if (!pcntl_fork()) { outer(); exit; }
    while (pcntl_wait($status) > 0);
}

function deep($depth = 300) { $depth ? deep($depth - 1) : outer(); }
function compare() { Work::hot(50000); return 0; }
function callback() { for ($pair = [1, 2]; running();) usort($pair, "compare"); }

// PHP never frees a named function, but it does a file's own code.
function churn() {
    for ($number = 1; running(); $number++) {
        file_put_contents("f$number", "<?php Work::hot(100000);");
        file_put_contents("/proc/self/comm", "f$number");
        include "./f$number";
        unlink("f$number");
    }
}

($_SERVER["argv"][1] ?? "outer")();
