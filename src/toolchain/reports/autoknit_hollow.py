"""A pytest plugin for a run without the code, when $AUTOKNIT_HOLLOW is set. It only has to show which tests fail."""

from __future__ import annotations

import os

import pytest

# A runner that a test starts runs as usual.
os.environ.pop("AUTOKNIT_HOLLOW", None)
FAILED: set[str] = set()


def function_of(node_id: str) -> str:
    path, _, test = node_id.partition("::")
    return f"{path}::{test.partition('[')[0]}"


def pytest_collection_finish(session: pytest.Session) -> None:
    # Explaining a failure takes longer than most tests do. The error's own line is kept.
    vars(session.config.option).update(tbstyle="no")


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.failed:
        FAILED.add(function_of(report.nodeid))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if function_of(item.nodeid) in FAILED:
        pytest.skip("it has failed with other parameters")
