task:
  name: corkboard
  goal: "A kanban board for one person, served by Flask and kept in SQLite."
  language: python
  commands: {start: corkboard, ready: "http://127.0.0.1:8000/"}
modules:
  - id: m01
    name: project
    objective: "The manifest and the tools' settings."
    estimate_lines: 30
    owns: [pyproject.toml, .gitignore]
    covers: ["Running it"]
    acceptance:
      - "pyproject.toml needs Flask at run time and pytest only for development, and installs the command corkboard."
      - "Git ignores the database, the virtual environment and Python's caches."
    contract:
      pyproject.toml: |
        The package is corkboard, in src/corkboard/, and ships its static/ folder.
        The command corkboard is corkboard.web:main. Tests are run by pytest, from tests/.
  - id: m02
    name: board
    objective: "The cards and their rules, in SQLite."
    dependencies: [m01]
    estimate_lines: 160
    owns: [src/corkboard/__init__.py, src/corkboard/board.py, tests/test_board.py]
    covers: ["Cards"]
    acceptance:
      - "A new card has its title trimmed, goes to the end of todo, and is still there when the file is opened again."
      - "An empty title, one of 121 characters, an unknown label and an unknown column each raise Refused."
      - "A card that is moved goes to the end of its new column."
      - "A fourth card in doing is refused, with a message that names the limit."
      - "A new board has sample cards, which stay gone once deleted."
      - "Moving or deleting an unknown card raises NoSuchCard."
    contract:
      src/corkboard/board.py: |
        class Refused(Exception):
            """str() says which rule was broken, for a person."""

        class NoSuchCard(Exception): ...

        @dataclass(frozen=True)
        class Card:
            id: int
            title: str
            label: str
            column: str

        class Board:
            """Any thread may use it."""
            def __init__(self, path: Path) -> None: ...
            def cards(self) -> list[Card]: ...
            def add(self, title: str, label: str) -> Card: ...
            def move(self, card_id: int, column: str) -> Card: ...
            def delete(self, card_id: int) -> None: ...
  - id: m03
    name: web
    objective: "The API, the page and the command that serves them."
    dependencies: [m02]
    estimate_lines: 400
    owns:
      - src/corkboard/web.py
      - src/corkboard/static/index.html
      - src/corkboard/static/board.css
      - src/corkboard/static/board.js
      - tests/test_web.py
    covers: ["API", "Page", "Running it"]
    acceptance:
      - "POST /api/cards answers 201 with the card, which GET /api/cards then lists last."
      - "PATCH moves a card and answers with it; DELETE removes it and answers 204."
      - "A broken rule or a body that is no JSON object gets 400, and an unknown card 404, each with an error text."
      - "/ serves the page, and everything that it loads comes from this server."
      - {text: "Cards can be added, moved and deleted on the page, which shows refusals, and titles as plain text.", check: manual}
      - {text: "The board looks tidy on a desktop, and its columns are stacked on a phone.", check: manual}
    contract:
      src/corkboard/web.py: |
        def create_app(board: Board) -> Flask: ...

        def main() -> None:
            """Serves on 127.0.0.1, with PORT and CORKBOARD_DB from the environment."""
  - id: m04
    name: readme
    objective: "The README."
    dependencies: [m03]
    estimate_lines: 30
    owns: [README.md]
    covers: ["Running it"]
    acceptance:
      - "The README gives the commands that install, run and test the project, and its two variables."
