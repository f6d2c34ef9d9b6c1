"""Loaded by every Python process of a repository's environment.

It has the project imported from the tree under test, and has pytest and unittest report to the folder $AUTOKNIT_RESULTS.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # Importing typing would slow every process down.
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

PLUGIN = "autoknit_pytest"


class Report:
    """One run's results. While it is open, a runner that a test starts reports nothing."""

    def __init__(self, runner: str) -> None:
        import json

        self.folder = os.environ.pop("AUTOKNIT_RESULTS")
        self.plugins = os.environ.pop("PYTEST_PLUGINS", "")
        self.limit = float(os.environ.get("AUTOKNIT_TEST_SECONDS", 0))
        # Tests may patch these.
        self.dumps, self.write = json.JSONEncoder().encode, os.write
        self.file = os.open(f"{self.folder}/{os.urandom(8).hex()}.{runner}", os.O_WRONLY | os.O_CREAT)
        self.selected, self.names = self.listed("selected.json"), self.listed("names.json")

    def listed(self, name: str) -> set[str] | None:
        import json

        if not os.path.exists(f"{self.folder}/{name}"):
            return None
        with open(f"{self.folder}/{name}", encoding="utf-8") as file:
            return set(json.load(file))

    def wants(self, test: tuple[str, str, str]) -> bool:
        file, name, _ = test
        return (self.selected is None or file in self.selected) and (self.names is None or name in self.names)

    def add(self, test: tuple[str, str, str], outcome: str, detail: str = "", seconds: float = 0) -> None:
        file, name, variant = test
        line = dict(file=file, name=name, variant=variant, outcome=outcome, detail=detail[-8000:], seconds=seconds)
        self.write(self.file, (self.dumps(line) + "\n").encode())

    def start(self, test: tuple[str, str, str], give_up: Callable[[str], object]) -> None:
        self.add(test, "Failed", "the test run ended during this test")
        if self.limit:
            import signal

            signal.signal(signal.SIGALRM, lambda *_: give_up(f"still running after {self.limit:g} s"))
            signal.setitimer(signal.ITIMER_REAL, self.limit)

    def close(self) -> None:
        if self.limit:
            import signal

            signal.setitimer(signal.ITIMER_REAL, 0)
        os.environ.update(AUTOKNIT_RESULTS=self.folder, PYTEST_PLUGINS=self.plugins)


class UnittestWatcher:
    """An import hook that waits for unittest, which most processes never load."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # The package imports this one after its runner.
        if name == "unittest.main":
            import autoknit_unittest

            autoknit_unittest.install()
        return None


def install() -> None:
    folders = os.environ.get("AUTOKNIT_IMPORT_FOLDERS", "").split(os.pathsep)
    # After the standard library, but before any installed copy of the project.
    place = sys.path.index(os.path.dirname(__file__)) if os.path.dirname(__file__) in sys.path else len(sys.path)
    sys.path[place:place] = [os.path.normpath(folder) for folder in folders if folder]
    if "AUTOKNIT_RESULTS" in os.environ:
        os.environ["PYTEST_PLUGINS"] = ",".join({PLUGIN, *os.environ.get("PYTEST_PLUGINS", PLUGIN).split(",")})
        sys.meta_path.insert(0, UnittestWatcher())
        # Emptied functions keep working until the first test starts.
        if "AUTOKNIT_TEST_SECONDS" in os.environ:
            vars(sys)["autoknit_loading"] = True


install()
