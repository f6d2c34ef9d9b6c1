import re
from pathlib import Path

import pytest
from flask.testing import FlaskClient

from corkboard.board import Board
from corkboard.web import create_app


@pytest.fixture
def client(tmp_path: Path) -> FlaskClient:
    return create_app(Board(tmp_path / "board.db")).test_client()


def test_a1_a_posted_card_is_listed_last(client: FlaskClient) -> None:
    response = client.post("/api/cards", json={"title": "Buy tea", "label": "chore"})
    card = response.get_json()
    assert (response.status_code, card["title"], card["column"]) == (201, "Buy tea", "todo")
    assert client.get("/api/cards").get_json()[-1] == card


def test_a2_a_card_is_moved_and_deleted(client: FlaskClient) -> None:
    assert client.patch("/api/cards/1", json={"column": "done"}).get_json()["column"] == "done"
    assert client.delete("/api/cards/1").status_code == 204
    assert 1 not in [card["id"] for card in client.get("/api/cards").get_json()]


def test_a3_errors_have_a_status_and_a_text(client: FlaskClient) -> None:
    for response, status, words in [
        (client.post("/api/cards", json={"title": "", "label": "bug"}), 400, "title"),
        (client.post("/api/cards", json=["Tea"]), 400, "JSON object"),
        (client.delete("/api/cards/999"), 404, "no card 999"),
    ]:
        assert response.status_code == status
        assert words in response.get_json()["error"]


def test_a4_the_page_loads_only_its_own_files(client: FlaskClient) -> None:
    loaded = re.findall(r'(?:src|href)="([^"]+)"', client.get("/").text)
    assert loaded == ["/static/board.css", "/static/board.js"]
    assert [client.get(path).status_code for path in loaded] == [200, 200]
