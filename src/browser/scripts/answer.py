"""What the driver tells autoknit."""

from dataclasses import dataclass, field


class Fault(Exception):
    """Ends a request. Its text is for the model that has to mend the project."""


class Unchecked(Exception):
    """Ends a request for a reason that is not the project's."""


@dataclass
class Screenshot:
    name: str
    base64: str


@dataclass
class Answer:
    faults: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    pages: list[str] = field(default_factory=list)
    url: str | None = None
    text: str = ""
    screenshots: list[Screenshot] = field(default_factory=list)
