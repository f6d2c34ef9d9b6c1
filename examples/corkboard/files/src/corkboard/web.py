"""The API, the page and the command that serves them."""

import os
from dataclasses import asdict
from pathlib import Path

from flask import Flask, request
from flask.typing import ResponseReturnValue

from corkboard.board import Board, NoSuchCard, Refused


def create_app(board: Board) -> Flask:
    app = Flask(__name__)

    @app.get("/")
    def page() -> ResponseReturnValue:
        return app.send_static_file("index.html")

    @app.get("/api/cards")
    def list_cards() -> ResponseReturnValue:
        return [asdict(card) for card in board.cards()]

    @app.post("/api/cards")
    def add_card() -> ResponseReturnValue:
        return asdict(board.add(_field("title"), _field("label"))), 201

    @app.patch("/api/cards/<int:card_id>")
    def move_card(card_id: int) -> ResponseReturnValue:
        return asdict(board.move(card_id, _field("column")))

    @app.delete("/api/cards/<int:card_id>")
    def delete_card(card_id: int) -> ResponseReturnValue:
        board.delete(card_id)
        return "", 204

    app.register_error_handler(Refused, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(NoSuchCard, lambda error: ({"error": str(error)}, 404))
    return app


def _field(name: str) -> str:
    body = request.get_json(silent=True)
    value = body.get(name) if isinstance(body, dict) else None
    if not isinstance(value, str):
        raise Refused(f'The body must be a JSON object with a text for "{name}".')
    return value


def main() -> None:
    """Serves on 127.0.0.1, with PORT and CORKBOARD_DB from the environment."""
    board = Board(Path(os.environ.get("CORKBOARD_DB", "corkboard.db")))
    create_app(board).run("127.0.0.1", int(os.environ.get("PORT", "8000")))
