"""repair_dsh.py VENV DSH_HOME: makes the web page of dsh 0.2.1rc2 start.

Its workspace controller cannot import a package from where it lies in the executable. A copy in the profile can.
"""

import json
import mmap
import struct
import sys
from pathlib import Path

PACKAGE = "/dsh-web-app/node_modules/@deepseek-ai/dsh-api-workspace-controller/"
PATCH = """\
- {id: workspace-controller, disabled: true}
- insert: [{id: workspace-controller-copy, name: ./profiles/web/workspace-controller/lib/index.js}]
"""

venv, home = map(Path, sys.argv[1:])
runtimes = venv.glob("lib/*/site-packages/deepseek_harness_runtime/runtime/deepseek-harness-sdk-runtime-*")
with max(runtimes, key=lambda path: path.stat().st_size).open("rb") as file:
    executable = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def asset(name):
    """Where an asset of a Node single executable starts, and its size."""
    key = struct.pack("<Q", len(name)) + name
    at = executable.rfind(key) + len(key)
    return at + 8, struct.unpack_from("<Q", executable, at)[0]


start, size = asset(b"__pkg_manifest__")
archive, _ = asset(b"__pkg_archive__")
for path, (offset, length) in json.loads(executable[start : start + size])["offsets"].items():
    if PACKAGE in path:
        copy = home / "profiles/web/workspace-controller" / path.partition(PACKAGE)[2]
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(executable[archive + offset : archive + offset + length])
(home / "cordis.patch.yml").write_text(PATCH)
