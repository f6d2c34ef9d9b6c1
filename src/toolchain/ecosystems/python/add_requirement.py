"""Adds the requirement in its argument to `install_requires` in setup.py or setup.cfg, as the first one."""

import re
import sys
from pathlib import Path

LIST = re.compile(r"""\binstall_requires\s*=\s*\[(?P<gap>\s*)(?P<quote>['"]?)""")
LINES = re.compile(r"^install_requires\s*=[ \t]*(?P<gap>\r?\n[ \t]+)", re.MULTILINE)


def with_requirement(text: str, requirement: str) -> str:
    if found := LIST.search(text):
        quote = found["quote"] or '"'
        entry = quote + requirement + quote + ("," + (found["gap"] or " ") if found["quote"] else ",")
    elif found := LINES.search(text):
        entry = requirement + found["gap"]
    else:
        return text
    return text[: found.end("gap")] + entry + text[found.end("gap") :]


for path in filter(Path.exists, [Path("setup.py"), Path("setup.cfg")]):
    old = path.read_bytes().decode()
    if (new := with_requirement(old, sys.argv[1])) != old:
        path.write_bytes(new.encode())
        break
else:
    sys.exit("neither setup.py nor setup.cfg has an `install_requires` list. Add the package yourself, and commit that")
