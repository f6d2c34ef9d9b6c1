"""Addresses on this machine: which are, what they answer, and which ports are listened on."""

import contextlib
import http.client
import os
import re
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin, urlsplit

HOSTS = ("localhost", "127.0.0.1", "::1")
MAX_REDIRECTS = 5
LISTENING = "0A"


@dataclass
class Response:
    status: int
    is_page: bool


def local_url(url: str) -> str | None:
    """The URL as it can be opened, if it is one on loopback. Servers also give their address as 0.0.0.0 or [::]."""
    url = re.sub(r"^(https?://)(0\.0\.0\.0|\[::\])", r"\g<1>127.0.0.1", url.strip())
    try:
        parts = urlsplit(url)
        is_local = parts.hostname in HOSTS and parts.username is None and parts.port != 0
    except ValueError:
        return None
    return parts._replace(path=parts.path or "/").geturl() if is_local and parts.scheme in ("http", "https") else None


def port_of(url: str) -> int:
    return urlsplit(url).port or (443 if url.startswith("https") else 80)


def path_of(url: str, with_fragment: bool = False) -> str:
    """With its query."""
    parts = urlsplit(url)
    return parts._replace(scheme="", netloc="", fragment=parts.fragment if with_fragment else "").geturl() or "/"


def get(url: str, seconds: float, redirects: int = MAX_REDIRECTS) -> Response | None:
    """None if nothing answers. Redirects are followed only on loopback."""
    host, port = urlsplit(url).hostname or "", port_of(url)
    connection = http.client.HTTPConnection(host, port, timeout=seconds)
    if url.startswith("https"):
        # Nobody signs a certificate for loopback.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(host, port, timeout=seconds, context=context)
    try:
        with contextlib.closing(connection):
            connection.request("GET", path_of(url), headers={"Accept": "text/html,*/*"})
            response = connection.getresponse()
            # Flask and Express also call a plain "ok" HTML.
            is_html = "html" in response.getheader("Content-Type", "") and b"<" in response.read(256)
    except (OSError, ValueError, http.client.HTTPException):
        return None
    location = response.getheader("Location")
    if location and redirects and (onward := local_url(urljoin(url, location))):
        return get(onward, seconds, redirects - 1) or Response(response.status, is_page=False)
    return Response(response.status, is_page=is_html and response.status < 300)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def is_taken(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_connection(("localhost", port), timeout=1):
        return True
    return False


def own_ports() -> set[int] | None:
    """Those that this process's group and its descendants listen on. None where the system does not tell."""
    try:
        processes = [Path("/proc", name) for name in os.listdir("/proc") if name.isdigit()]
        rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()]
    except OSError:
        return None
    files = set()
    for process in filter(is_own, processes):
        with contextlib.suppress(OSError):
            files |= {Path(os.path.realpath(file)).name for file in (process / "fd").iterdir()}
    return {int(row[1].split(":")[1], 16) for row in rows if row[3] == LISTENING and f"socket:[{row[9]}]" in files}


def is_own(process: Path) -> bool:
    try:
        _state, parent, group = (process / "stat").read_text().rpartition(")")[2].split()[:3]
    except (OSError, ValueError):
        return False
    return int(group) == os.getpgrp() or is_own(process.with_name(parent))
