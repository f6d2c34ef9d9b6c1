"""A pytest plugin that tries the faults in the file $AUTOKNIT_FAULTS, and pays for starting pytest only once.

The run stops just before it first reads a file that is to get a fault, and goes on in one fork after another. The first
fork has no fault, and learns which tests reach which lines. Each of the others has one, and runs only those tests.
"""

from __future__ import annotations

import contextlib
import gc
import inspect
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Generator
from types import FrameType
from typing import Any, NoReturn

import pytest

# An import or a shared fixture may serve any test.
ANY_TEST = ""
STARTS_A_PROCESS = {"subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.fork", "os.forkpty"}


def write(path: str, text: str) -> None:
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write(text)


class Survey:
    """The fork without a fault."""

    def __init__(self, paths: set[str]) -> None:
        # Those that the code now running serves.
        self.tests = {ANY_TEST}
        self.lines: dict[str, dict[int, set[str]]] = {path: {} for path in paths}
        # Those that may reach any line unseen.
        self.untraced: set[str] = set()
        self.outcomes: dict[str, bool] = {}
        self.tracer = self.trace
        sys.addaudithook(self.audit)
        threading.settrace(self.tracer)
        sys.settrace(self.tracer)

    def audit(self, event: str, _: object) -> None:
        if event in STARTS_A_PROCESS:
            self.untraced |= self.tests

    def trace(self, frame: FrameType, _event: str, _argument: object) -> Any:
        lines = self.lines.get(frame.f_code.co_filename)
        if lines is None:
            return None
        is_function = frame.f_code.co_flags & inspect.CO_OPTIMIZED
        lines.setdefault(frame.f_lineno, set()).update(self.tests if is_function else [ANY_TEST])
        return self.tracer

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.tests = {nodeid}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, None, None]:
        before = self.tests
        if fixturedef.scope != "function":
            self.tests = before | {ANY_TEST}
        yield
        self.tests = before

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.outcomes[report.nodeid] = report.passed and self.outcomes.get(report.nodeid, True)
        if sys.gettrace() is not self.tracer:
            self.untraced.add(report.nodeid)

    def answer(self, faults: list[dict[str, Any]]) -> list[list[str]] | None:
        """The tests to run for each fault. None if the tests do not get the code from these files."""
        passed = [test for test, has_passed in self.outcomes.items() if has_passed]

        def reaching(fault: dict[str, Any]) -> list[str]:
            lines = range(fault["first_line"], fault["last_line"] + 1)
            tests = self.untraced.union(*(self.lines[fault["path"]].get(line, ()) for line in lines))
            return [test for test in passed if test in tests or ANY_TEST in tests]

        return list(map(reaching, faults)) if passed and (self.untraced or any(self.lines.values())) else None


class Trial:
    """A fork with a fault."""

    def __init__(self, tests: list[str], sources: set[str]) -> None:
        self.tests, self.sources, self.verdict = set(tests), sources, "Missed"

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        session.items[:] = [item for item in session.items if item.nodeid in self.tests]
        if len(session.items) < len(self.tests):
            self.verdict = "Crashed"

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        if call.excinfo is None or self.verdict == "Noticed":
            return
        is_assertion = call.excinfo.errisinstance((AssertionError, pytest.fail.Exception))
        if is_assertion and str(call.excinfo.traceback[-1].path) not in self.sources:
            self.verdict, item.session.shouldstop = "Noticed", "the fault is noticed"
        else:
            self.verdict = "Crashed"

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # A subtest of unittest's fails without an exception.
        if report.failed and "AssertionError" in report.longreprtext and hasattr(report, "context"):
            self.verdict = "Noticed"

    def answer(self, _: object) -> str:
        return self.verdict


class Forker:
    def __init__(self, config: pytest.Config, request: str) -> None:
        with open(request, encoding="utf-8") as file:
            asked = json.load(file)
        self.config, self.request = config, request
        self.faults: list[dict[str, Any]] = asked["faults"]
        self.deadline = time.monotonic() + asked["seconds"]
        self.paths = {fault["path"] for fault in self.faults}
        self.has_begun = False
        self.role: Survey | Trial | None = None

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.has_begun and event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            if os.path.abspath(arguments[0]) in self.paths:
                self.begin()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self) -> Generator[None, None, None]:
        yield
        # Explaining a failure takes longer than most tests do.
        vars(self.config.option).update(tbstyle="no", maxfail=0)
        if not self.has_begun:
            self.begin()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Generator[None, None, None]:
        yield
        sys.settrace(None)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> NoReturn:
        if self.role:
            write(f"{self.request}.answer", json.dumps(self.role.answer(self.faults)))
        os._exit(0)

    def begin(self) -> None:
        """Returns only in the forks."""
        self.has_begun, started = True, time.monotonic()
        # Or each fork would copy all the memory that the collector visits.
        gc.freeze()
        if not (fork := os.fork()):
            return self.play(Survey(self.paths))
        reaching = self.answer_of(fork, self.deadline)
        limit = 0.5 + 3 * (time.monotonic() - started)
        for index, (fault, tests) in enumerate(zip(self.faults, reaching or [])):  # noqa: B905
            verdict = "Unreached"
            if tests:
                with open(fault["path"], encoding="utf-8", newline="") as file:
                    sound = file.read()
                write(fault["path"], fault["text"])
                if not (fork := os.fork()):
                    return self.play(Trial(tests, self.paths))
                verdict = self.answer_of(fork, time.monotonic() + limit) or "Crashed"
                write(fault["path"], sound)
            with open(f"{self.request}.verdicts", "a", encoding="utf-8") as file:
                file.write(json.dumps([index, verdict]) + "\n")
            if time.monotonic() > self.deadline:
                break
        os._exit(0)

    def play(self, role: Survey | Trial) -> None:
        os.setpgid(0, 0)
        self.role = role
        self.config.pluginmanager.register(role)

    def answer_of(self, fork: int, deadline: float) -> Any:
        """None if it has died, or is still running at the deadline."""
        path = f"{self.request}.answer"
        while not (has_ended := os.waitpid(fork, os.WNOHANG)[0]) and time.monotonic() < deadline:
            time.sleep(0.002)
        with contextlib.suppress(OSError):
            os.killpg(fork, signal.SIGKILL)
        if not has_ended:
            os.waitpid(fork, 0)
        with contextlib.suppress(OSError, ValueError), open(path, encoding="utf-8") as file:
            os.remove(path)
            return json.load(file)
        return None


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if request := os.environ.pop("AUTOKNIT_FAULTS", None):
        forker = Forker(early_config, request)
        # The project may be a plugin of pytest's, and so be loaded already.
        if any(getattr(module, "__dict__", {}).get("__file__") in forker.paths for module in list(sys.modules.values())):
            os._exit(0)
        sys.addaudithook(forker.audit)
        early_config.pluginmanager.register(forker)
