"""A pytest plugin that reports each test to autoknit."""

from __future__ import annotations

import os
import sys

import pytest
from autoknit_hooks import Report

pytest_plugins = [name for name in ("autoknit_faults", "autoknit_order") if name.upper() in os.environ]


class Reporter:
    def __init__(self, root: str) -> None:
        self.root, self.report = root, Report("pytest")
        # The outcome, detail and time of each test that is under way.
        self.running: dict[str, tuple[str, str, float]] = {}

    def named(self, node_id: str) -> tuple[str, str, str]:
        path, _, test = node_id.partition("::")
        name, bracket, parameters = test.partition("[")
        return os.path.normpath(os.path.join(self.root, path)), name, bracket + parameters

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if self.report.wants(self.named(item.nodeid))]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            outcome = "Failed" if report.failed else "Skipped"
            self.report.add((self.named(report.nodeid)[0], "", ""), outcome, str(report.longrepr))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        vars(sys).pop("autoknit_loading", None)
        self.running[nodeid] = ("Passed", "", 0)
        self.report.start(self.named(nodeid), pytest.fail)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        outcome, detail, seconds = self.running.get(report.nodeid, ("Passed", "", 0))
        if outcome != "Failed" and (report.failed or report.skipped):
            outcome, detail = "Failed" if report.failed else "Skipped", str(report.longrepr)
        self.running[report.nodeid] = (outcome, detail, seconds + report.duration)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if nodeid in self.running:
            self.report.add(self.named(nodeid), *self.running.pop(nodeid))

    def pytest_unconfigure(self) -> None:
        self.report.close()


def pytest_configure(config: pytest.Config) -> None:
    if "AUTOKNIT_RESULTS" in os.environ:
        # One failure must not hide the other tests' results.
        vars(config.option).update(continue_on_collection_errors=True, maxfail=0, tbstyle="short")
        config.pluginmanager.register(Reporter(str(config.rootpath)))
