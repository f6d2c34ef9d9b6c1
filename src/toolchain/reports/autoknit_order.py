"""Puts tests in the order that the seed in $AUTOKNIT_ORDER gives. It is also a pytest plugin."""

from __future__ import annotations

import os
import random
from collections.abc import Callable
from typing import Any

# A runner that a test starts keeps its own order.
SEED = os.environ.pop("AUTOKNIT_ORDER", None)


def reorder(tests: list[Any], path_of: Callable[[Any], list[str]]) -> None:
    """Tests of one file or class stay together, as their fixtures expect. An odd seed reverses the one below it."""
    if SEED is not None:
        shuffle, is_reversed = divmod(int(SEED), 2)
        tests.sort(key=lambda test: [random.Random(f"{shuffle} {name}").random() for name in path_of(test)])
        if is_reversed:
            tests.reverse()


def pytest_collection_finish(session: Any) -> None:
    # Tests that state their order are meant to have one.
    if not any(item.get_closest_marker(name) for item in session.items for name in ("order", "dependency")):
        reorder(session.items, lambda item: item.nodeid.split("::"))
