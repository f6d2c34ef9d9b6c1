"""A page in Chromium that reaches only loopback, and what goes wrong in it."""

import base64
import re
import time
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import loopback
from answer import Fault, Screenshot
from playwright.sync_api import ConsoleMessage, Error, Request, Response, sync_playwright
from server import Server

DESKTOP, PHONE = 1280, 390
HEIGHT = 800
LOAD_LIMIT_MS = 30_000
# A page has settled when it has had no request under way for this long. One that polls never does.
QUIET_S, SETTLE_LIMIT_S = 0.25, 5
FLAGS = [
    # The rule also holds for addresses that are written as numbers.
    "--host-resolver-rules=MAP * ~NOTFOUND, " + ", ".join(f"EXCLUDE {host}" for host in loopback.HOSTS),
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-gpu",
]
# A page asks who is logged in, and nobody is.
NOT_LOGGED_IN = (401, 403)
OVERFLOW = Path(__file__).with_name("overflow.js").read_text()


def summary(error: Error) -> str:
    """Without the name of Playwright's method, and its log."""
    return re.sub(r"^\w+\.\w+: ", "", error.message.splitlines()[0])


class Tab:
    def __init__(self, program: str, server: Server) -> None:
        self.server = server
        self.root = "/"
        self.problems: list[str] = []
        self.has_server_error = False
        self.outside: list[Request] = []
        self.pending: set[Request] = set()
        self.last_activity = 0.0
        try:
            browser = sync_playwright().start().chromium.launch(executable_path=program, args=FLAGS)
            self.page = browser.new_page(ignore_https_errors=True, accept_downloads=False, reduced_motion="reduce")
        except Error as error:
            said = re.findall(r"\[err\] (.*)", error.message)
            raise Fault(" ".join([summary(error), *said[-2:]])[:600]) from None
        self.resize(DESKTOP)
        self.page.set_default_timeout(LOAD_LIMIT_MS)
        self.page.on("console", self.on_console)
        self.page.on("pageerror", self.on_exception)
        self.page.on("request", self.on_request)
        self.page.on("response", self.on_response)
        self.page.on("requestfinished", self.on_request_end)
        self.page.on("requestfailed", self.on_request_end)
        self.page.on("dialog", lambda dialog: dialog.accept())

    def on_console(self, message: ConsoleMessage) -> None:
        # The request itself tells more.
        is_about_a_request = message.text.startswith("Failed to load resource") or "NAME_NOT_RESOLVED" in message.text
        if message.type == "error" and not is_about_a_request:
            url, line = message.location["url"], message.location["lineNumber"] + 1
            self.note(f"console error: {message.text[:500]}" + (f" (at {url}:{line})" if url else ""))

    def on_exception(self, error: Error) -> None:
        frames = [line.strip() for line in (error.stack or "").splitlines() if line.startswith("    at ")]
        place = f" ({', '.join(frames[:3])})" if frames else ""
        self.note(f"uncaught {error.name or 'exception'}: {error.message[:500]}{place}")

    def on_request(self, request: Request) -> None:
        self.last_activity = time.monotonic()
        if request.resource_type not in ("eventsource", "media"):
            self.pending.add(request)

    def on_response(self, response: Response) -> None:
        if response.status >= 400 and response.status not in NOT_LOGGED_IN:
            self.has_server_error |= response.status >= 500
            self.note(f"{response.request.method} {response.url} was answered with status {response.status}")

    def on_request_end(self, request: Request) -> None:
        self.last_activity = time.monotonic()
        self.pending.discard(request)
        # A page may cancel a request, and leaving it cancels all.
        if request.failure in (None, "net::ERR_ABORTED"):
            return
        if urlsplit(request.url).hostname in (None, *loopback.HOSTS):
            self.note(f"{request.method} {request.url[:300]} failed with {request.failure}")
        else:
            self.outside.append(request)

    def note(self, problem: str) -> None:
        """With paths in place of URLs, as those name the project's files."""
        self.problems.append(problem.replace(self.root, "/"))

    def take_problems(self) -> list[str]:
        """Those since the last time, each once."""
        problems, self.problems = list(dict.fromkeys(self.problems)), []
        script = next((request for request in self.outside if request.resource_type == "script"), None)
        if problems and script:
            problems.append(
                f"the script {script.url} was not loaded, as there is no network. Serve it from the project"
            )
        self.outside.clear()
        return problems

    def take_server_fault(self) -> str | None:
        process, has_error, self.has_server_error = self.server.process, self.has_server_error, False
        if process.child.poll():
            return process.explain_end("while its pages were open")
        return process.explain("answered a page's request with an error") if has_error else None

    def resize(self, width: int) -> None:
        self.width = width
        self.page.set_viewport_size({"width": width, "height": HEIGHT})

    def open(self, url: str) -> None:
        self.pending.clear()
        self.root = urljoin(url, "/")
        try:
            self.page.goto(url)
        except Error as error:
            # Chromium turns to its own error page some time after a failure, which may be an earlier page's.
            if "interrupted by another navigation" not in error.message:
                raise
            self.settle()
            self.page.goto(url)
        self.settle()

    def settle(self) -> None:
        self.last_activity = since = time.monotonic()
        while time.monotonic() - since < SETTLE_LIMIT_S:
            if not self.pending and time.monotonic() - self.last_activity > QUIET_S:
                return
            # Unlike a sleep, this lets events arrive.
            self.page.wait_for_timeout(25)

    def overflow(self) -> str | None:
        description: str | None = self.page.evaluate(OVERFLOW)
        return description

    def screenshot(self, name: str, most_height: int) -> Screenshot:
        png = self.page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": 2 * DESKTOP, "height": most_height})
        return Screenshot(name, base64.b64encode(png).decode())
