from pathlib import Path

import pytest

from corkboard.board import Board, Card, NoSuchCard, Refused


@pytest.fixture
def board(tmp_path: Path) -> Board:
    board = Board(tmp_path / "board.db")
    for card in board.cards():
        board.delete(card.id)
    return board


def test_a1_a_new_card_is_trimmed_last_and_kept(tmp_path: Path) -> None:
    card = Board(tmp_path / "board.db").add("  Buy tea ", "chore")
    assert Board(tmp_path / "board.db").cards()[-1] == Card(card.id, "Buy tea", "chore", "todo")


def test_a2_bad_titles_labels_and_columns_are_refused(board: Board) -> None:
    for title, label in [(" ", "bug"), ("x" * 121, "bug"), ("Tea", "urgent")]:
        with pytest.raises(Refused):
            board.add(title, label)
    card = board.add("x" * 120, "bug")
    with pytest.raises(Refused):
        board.move(card.id, "later")


def test_a3_a_moved_card_goes_to_the_end(board: Board) -> None:
    first, second = board.add("First", "bug"), board.add("Second", "bug")
    board.move(second.id, "done")
    assert board.move(first.id, "done").column == "done"
    assert [(card.title, card.column) for card in board.cards()] == [("Second", "done"), ("First", "done")]


def test_a4_doing_holds_three_cards(board: Board) -> None:
    for title in "ABC":
        board.move(board.add(title, "bug").id, "doing")
    with pytest.raises(Refused, match="3 cards at most"):
        board.move(board.add("D", "bug").id, "doing")
    assert [card.column for card in board.cards()] == ["doing", "doing", "doing", "todo"]


def test_a5_the_samples_do_not_come_back(tmp_path: Path) -> None:
    board = Board(tmp_path / "board.db")
    assert len(board.cards()) > 2
    for card in board.cards():
        board.delete(card.id)
    assert Board(tmp_path / "board.db").cards() == []


def test_a6_an_unknown_card_raises(board: Board) -> None:
    with pytest.raises(NoSuchCard):
        board.move(999, "done")
    with pytest.raises(NoSuchCard):
        board.delete(999)
