"""The cards and their rules, in SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

LABELS = ("feature", "bug", "chore")
COLUMNS = ("todo", "doing", "done")
MAX_TITLE = 120
MAX_DOING = 3
SAMPLES = [
    ("Let guests book a table online", "feature", "todo"),
    ("The menu's prices overlap on small phones", "bug", "todo"),
    ("Renew the domain before March", "chore", "todo"),
    ("Mark the dishes that are vegan", "feature", "todo"),
    ("Show today's opening hours", "feature", "doing"),
    ("The map points to the old address", "bug", "doing"),
    ("Photograph the spring menu", "chore", "done"),
    ("Add a page for gift vouchers", "feature", "done"),
    ("The contact form loses long messages", "bug", "done"),
]

SCHEMA = """
CREATE TABLE cards (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL,
    label TEXT NOT NULL,
    lane TEXT NOT NULL,
    position INTEGER NOT NULL
)"""
LAST_POSITION = "(SELECT COALESCE(MAX(position), 0) + 1 FROM cards)"
INSERT = f"INSERT INTO cards (title, label, lane, position) VALUES (?, ?, ?, {LAST_POSITION})"


class Refused(Exception):
    """str() says which rule was broken, for a person."""


class NoSuchCard(Exception):
    """It was never made, or has been deleted."""


@dataclass(frozen=True)
class Card:
    id: int
    title: str
    label: str
    column: str


class Board:
    """Any thread may use it, as each call has a connection of its own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._transaction() as db:
            if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'cards'").fetchone():
                db.execute(SCHEMA)
                db.executemany(INSERT, SAMPLES)

    def cards(self) -> list[Card]:
        with self._transaction() as db:
            return _cards(db)

    def add(self, title: str, label: str) -> Card:
        title = title.strip()
        if not 1 <= len(title) <= MAX_TITLE:
            raise Refused(f"A title needs 1 to {MAX_TITLE} characters.")
        if label not in LABELS:
            raise Refused(f"The label must be one of {', '.join(LABELS)}.")
        with self._transaction() as db:
            db.execute(INSERT, (title, label, "todo"))
            return _cards(db)[-1]

    def move(self, card_id: int, column: str) -> Card:
        if column not in COLUMNS:
            raise Refused(f"The column must be one of {', '.join(COLUMNS)}.")
        with self._transaction() as db:
            card = _card(db, card_id)
            others = [other for other in _cards(db) if other.column == column and other != card]
            if column == "doing" and len(others) >= MAX_DOING:
                raise Refused(f"Doing holds {MAX_DOING} cards at most. Finish one first.")
            db.execute(f"UPDATE cards SET lane = ?, position = {LAST_POSITION} WHERE id = ?", (column, card_id))
            return replace(card, column=column)

    def delete(self, card_id: int) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM cards WHERE id = ?", (_card(db, card_id).id,))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path)) as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db


def _cards(db: sqlite3.Connection) -> list[Card]:
    return [Card(*row) for row in db.execute("SELECT id, title, label, lane FROM cards ORDER BY position")]


def _card(db: sqlite3.Connection, card_id: int) -> Card:
    for card in _cards(db):
        if card.id == card_id:
            return card
    raise NoSuchCard(f"There is no card {card_id}.")
