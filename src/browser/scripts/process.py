"""One of a project's commands, and the end of what it has printed."""

import os
import re
import subprocess
import threading
from collections import deque

COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
SHOWN_LINES = 40
SHOWN_CHARACTERS = 4000


class Process:
    def __init__(self, command: str, variables: dict[str, str], stdin: int) -> None:
        self.command = command
        self.lines: deque[str] = deque(maxlen=200)
        self.child = subprocess.Popen(
            ["bash", "-c", command],
            env=os.environ | variables,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self) -> None:
        while self.child.stdout and (line := self.child.stdout.readline(2000)):
            text = COLOURS.sub("", line.decode(errors="replace")).rstrip()
            if text:
                self.lines.append(text.replace(f"file://{os.getcwd()}/", "").replace(f"{os.getcwd()}/", ""))

    def has_ended(self) -> bool:
        """What it has left running in the background still holds its output open."""
        code = self.child.poll()
        return code is not None and (code != 0 or not self.reader.is_alive())

    def explain(self, what_happened: str) -> str:
        # A server may log an error just after it has answered with it.
        self.reader.join(0.2)
        output = "\n".join(list(self.lines)[-SHOWN_LINES:])[-SHOWN_CHARACTERS:]
        ending = f"Its last output:\n{output}" if output else "It printed nothing."
        return f"`{self.command}` {what_happened}. {ending}"

    def explain_end(self, when: str = "") -> str:
        return self.explain(f"ended with exit code {self.child.returncode} {when}".rstrip())
