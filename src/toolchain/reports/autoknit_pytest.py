"""A pytest plugin that reports each test to autoknit."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from pathlib import Path

import pytest
from autoknit_hooks import Report

NAMES = ("autoknit_faults", "autoknit_hollow", "autoknit_order")
pytest_plugins = [name for name in NAMES if name.upper() in os.environ]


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


class OnlyTheSelected:
    """Tests that are run many times do not wait for the other files to load."""

    def __init__(self, selected: set[str]) -> None:
        self.selected = selected

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_other = collection_path.is_file() and collection_path.name != "__init__.py"
        return (is_other and str(collection_path) not in self.selected) or None


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    # Nor do they wait for coverage.
    if pytest_plugins:
        vars(early_config.known_args_namespace).update(cov_source=[])
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, None, None]:
    # The workers of xdist would keep neither to the selection nor to the order.
    if pytest_plugins:
        vars(config.option).update(numprocesses=0, dist="no", tx=[])
    yield


def pytest_configure(config: pytest.Config) -> None:
    if "AUTOKNIT_RESULTS" in os.environ:
        # One failure must not hide the other tests' results.
        vars(config.option).update(continue_on_collection_errors=True, maxfail=0, tbstyle="short")
        reporter = Reporter(str(config.rootpath))
        config.pluginmanager.register(reporter)
        # Its hook has had this form since pytest 7.
        if pytest_plugins and reporter.report.selected and hasattr(pytest, "version_tuple"):
            config.pluginmanager.register(OnlyTheSelected(reporter.report.selected))
