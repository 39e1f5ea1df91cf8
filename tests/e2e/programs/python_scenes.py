"""Scenes for the recorder's tests. Each runs for argv[2] seconds of CPU time."""

import os
import sys
import threading
import time

SECONDS = float(sys.argv[2])


class Café:
    def hot(self, seconds=SECONDS):
        shortest = seconds
        while seconds > 0:
            total, start = 0, time.thread_time()
            for i in range(20000): total += i * i  # noqa: E701 HOT
            # While a hypervisor holds the machine up, the clock runs on and gives no samples.
            step = time.thread_time() - start
            shortest = min(shortest, step)
            seconds -= min(step, 4 * shortest + 0.003)


def outer():
    Café().hot()  # CALL


def threads():
    def first():
        Café().hot()

    def second():
        Café().hot()

    workers = [threading.Thread(target=target) for target in (first, second)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def forks():
    for _ in range(10):
        if os.fork() == 0:
            Café().hot(SECONDS / 10)
            os._exit(0)
        os.wait()


def callback():
    import ctypes  # A minimal Python lacks it.

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def compare(a, b):
        Café().hot()
        return 0

    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)


def deep(depth=300):
    return deep(depth - 1) if depth else outer()


def churn():
    """Code is freed as soon as it has run, and the thread's name says which is running."""
    import ctypes
    name_thread = ctypes.CDLL(None).prctl
    while time.process_time() < SECONDS:
        name = f"f{time.monotonic_ns() % 10**8:08}"
        space = {}
        exec(f"def {name}():\n for i in range(60000): i * i", space)
        name_thread(15, name.encode())
        space.pop(name)()


def rewrites():
    """As churn, but the code differs only in its lines, or only early in a long qualified name."""
    import ctypes
    name_thread = ctypes.CDLL(None).prctl
    while time.process_time() < SECONDS:
        number = time.monotonic_ns() // 1000 % 90 + 10
        space = {}
        exec("def moved():" + "\n" * number + " for i in range(30000): i * i", space)
        name_thread(15, b"%d" % number)
        space.pop("moved")()
        exec(f"def é{number}():\n def {'long_' * 10}():\n  for i in range(30000): i * i\n"
             f" {'long_' * 10}()", space)
        space.pop(f"é{number}")()


def nap():
    time.sleep(0.002)


def naps():
    for _ in range(int(SECONDS / 0.002)):
        nap()


def fetches():
    def fetch():
        time.sleep(SECONDS)

    time.sleep(SECONDS)
    for _ in range(3):
        thread = threading.Thread(target=fetch)
        thread.start()
        thread.join()


def stuck():
    def await_lock():
        lock.acquire()

    lock = threading.Lock()
    lock.acquire()
    threading.Thread(target=await_lock).start()
    print("stuck", flush=True)
    await_lock()


print("ready", flush=True)
globals()[sys.argv[1]]()
