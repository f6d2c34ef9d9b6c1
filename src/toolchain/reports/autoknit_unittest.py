"""Has unittest's runner, which Django also uses, report each test to autoknit."""

from __future__ import annotations

import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any
from unittest.runner import TextTestRunner
from unittest.suite import TestSuite

from autoknit_hooks import Report

OUTCOMES = {
    "addSuccess": "Passed",
    "addFailure": "Failed",
    "addError": "Failed",
    "addUnexpectedSuccess": "Failed",
    "addSubTest": "Failed",
    "addSkip": "Skipped",
    "addExpectedFailure": "Skipped",
}


def named(test: Any) -> tuple[str, str, str]:
    test = getattr(test, "test_case", test)  # A subtest counts as its test.
    kind = type(test)
    if hasattr(test, "_dt_test"):
        return os.path.abspath(test._dt_test.filename or ""), test.id(), ""
    if kind.__name__ == "_FailedTest":
        return os.path.abspath(test._testMethodName.replace(".", "/") + ".py"), "", ""
    if not hasattr(test, "_testMethodName"):
        return str(test), "", ""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or kind.__module__
    return os.path.abspath(file), kind.__qualname__.replace(".", "::") + "::" + test._testMethodName, ""


def explained(why: Any) -> str:
    if not isinstance(why, tuple):
        return str(why)
    frames = [frame for frame in traceback.extract_tb(why[2]) if not frame.filename.startswith(sys.base_prefix)]
    lines = [f"{frame.filename}:{frame.lineno}: {frame.line}\n" for frame in frames[-3:]]
    return "".join(lines + traceback.format_exception_only(why[0], why[1]))


def give_up(why: str) -> None:
    raise TimeoutError(why)


def watch(result: Any, report: Report) -> Any:
    failed, clock, started = set(), time.monotonic, [0.0]

    def note(method: str, test: Any, *more: Any) -> None:
        if method == "startTest":
            vars(sys).pop("autoknit_loading", None)
            started[0] = clock()
            report.start(named(test), give_up)
        elif named(test) not in failed and (method != "addSubTest" or more[-1]):
            report.add(named(test), OUTCOMES[method], explained(more[-1] if more else ""), clock() - started[0])
            if OUTCOMES[method] == "Failed":
                failed.add(named(test))

    def noting(method: str, own: Callable[..., None]) -> Callable[..., None]:
        def call(*arguments: Any) -> None:
            note(method, *arguments)
            own(*arguments)

        return call

    for method in ("startTest", *OUTCOMES):
        setattr(result, method, noting(method, getattr(result, method)))
    return result


def flattened(test: Any) -> Iterator[Any]:
    if type(test) is TestSuite:
        for inner in test:
            yield from flattened(inner)
    else:
        yield test


def install() -> None:
    own_run = TextTestRunner.run

    def run(runner: Any, test: Any) -> Any:
        if "AUTOKNIT_RESULTS" not in os.environ:
            return own_run(runner, test)
        report, make_result = Report("unittest"), runner._makeResult
        runner._makeResult = lambda: watch(make_result(), report)
        if report.selected is not None:
            from autoknit_order import reorder

            tests = [one for one in flattened(test) if not named(one)[1] or report.wants(named(one))]
            reorder(tests, lambda one: [named(one)[0], *named(one)[1].split("::")])
            test = TestSuite(tests)
        try:
            return own_run(runner, test)
        finally:
            report.close()

    TextTestRunner.run = run  # type: ignore[method-assign,assignment]
