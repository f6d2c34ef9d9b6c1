"""Runs pytest with a time limit on each test: run_tests.py SECONDS [pytest arguments]."""

import gc
import os
import signal
import sys
from collections.abc import Generator

# Nothing that pytest loads is garbage, and searching it for some takes a third of a short run.
gc.disable()
import pytest  # noqa: E402

gc.freeze()
gc.enable()

LIMIT = float(sys.argv[1])


def time_is_up(_signal: int, _frame: object) -> None:
    __tracebackhide__ = True
    pytest.fail(f"still running after {LIMIT:g} s")


class Plugin:
    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        # Emptied functions keep working while this is set.
        vars(sys)["autoknit_loading"] = True
        try:
            return (yield)
        finally:
            del vars(sys)["autoknit_loading"]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, object, object]:
        signal.signal(signal.SIGALRM, time_is_up)
        signal.setitimer(signal.ITIMER_REAL, LIMIT, LIMIT)
        try:
            return (yield)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)


# The plugins beside this file are loaded when their variable is set.
sys.path.append(os.path.dirname(__file__))
names = ("autoknit_faults", "autoknit_hollow", "autoknit_order")
plugins = [__import__(name) for name in names if name.upper() in os.environ]
sys.path[:0] = os.environ["PYTHONPATH"].split(os.pathsep)
arguments, sys.argv[1:] = sys.argv[2:], []
code = pytest.main(arguments, plugins=[Plugin(), *plugins])
sys.stdout.flush()
# A normal exit would wait for any thread that a failed test left running.
os._exit(code)
