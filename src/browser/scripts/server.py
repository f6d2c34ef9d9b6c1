"""Starts a project's server, and waits until it answers."""

import re
import subprocess
import time
from urllib.parse import urljoin

import loopback
from answer import Answer, Fault, Unchecked
from loopback import Response
from process import Process

POLL_S = 0.05
# How long a server may answer 5xx while it warms up. With 500 it seldom does.
WARMING_UP_S = {500: 1, 502: 15, 503: 15, 504: 15}
# An API may be up a moment before the front end that the same command starts.
FRONT_END_S = 1


class Server:
    def __init__(self, ready: list[str], seconds: float) -> None:
        self.seconds = seconds
        self.deadline = time.monotonic() + seconds
        self.port = loopback.free_port()
        self.ready = [self.ready_url(text) for text in ready]
        if self.ready:
            self.port = loopback.port_of(self.ready[0])
        self.ports_of_services = loopback.own_ports() or set()

    def ready_url(self, text: str) -> str:
        url = loopback.local_url(re.sub(r"\$PORT\b|\$\{PORT\}", str(self.port), text))
        if url is None:
            raise Fault(
                f"`commands.ready` must be a URL on this machine, such as http://127.0.0.1:8000/, and is `{text}`."
            )
        # Where the sandbox has no loopback of its own, someone else's server would answer.
        if loopback.is_taken(loopback.port_of(url)):
            raise Unchecked(f"The server was not started, as another program has the port of {url}. Stop that one.")
        return url

    def start(self, commands: list[str]) -> Answer:
        if not commands:
            return Answer()
        variables = {"PORT": str(self.port), "PYTHONUNBUFFERED": "1", "NO_COLOR": "1", "BROWSER": "none"}
        for command in commands[:-1]:
            self.prepare(Process(command, variables, subprocess.DEVNULL))
        # Vite and others stop when their input closes.
        self.process = Process(commands[-1], variables, subprocess.PIPE)
        responses = self.wait_for_ready() if self.ready else self.find_addresses()
        for root in {urljoin(url, "/") for url in responses} - responses.keys():
            responses = self.ask([root]) | responses
        answer = Answer(url=next(iter(responses), None))
        for url, response in responses.items():
            if response.status >= 500:
                raise Fault(self.process.explain(f"answers GET {url} with status {response.status}"))
            if response.is_page:
                answer.pages.append(url)
            elif response.status == 404 and loopback.path_of(url) != "/":
                answer.unchecked.append(f"The server listens, but {url}, which is to tell that it is ready, gives 404.")
        return answer

    def prepare(self, process: Process) -> None:
        try:
            if process.child.wait(self.time_left()) != 0:
                raise Fault(process.explain_end())
        except subprocess.TimeoutExpired:
            late = (
                f"did not end within {self.seconds:.0f} s. Only the last command of `commands.start` may keep running"
            )
            raise Fault(process.explain(late)) from None

    def wait_for_ready(self) -> dict[str, Response]:
        while True:
            has_ended = self.process.has_ended()
            responses = self.ask(self.ready)
            silent = [url for url in self.ready if url not in responses]
            if not silent:
                return responses
            if has_ended:
                raise Fault(self.process.explain_end(f"before {silent[0]} answered"))
            self.pause(f"did not answer at {silent[0]}")

    def find_addresses(self) -> dict[str, Response]:
        """Empty for a command that is no server."""
        while True:
            has_ended = self.process.has_ended()
            if responses := self.ask(self.guesses()):
                if not any(response.is_page for response in responses.values()):
                    time.sleep(FRONT_END_S)
                    responses |= self.ask(self.guesses())
                return responses
            if has_ended and self.process.child.returncode != 0:
                raise Fault(self.process.explain_end())
            if has_ended:
                return {}
            self.pause(f"neither ended nor answered HTTP (PORT was {self.port})")

    def guesses(self) -> list[str]:
        """A URL for each port. One that the server has printed may have a path, or need TLS."""
        printed = re.findall(r"https?://[^\s'\"<>(),]+", "\n".join(list(self.process.lines)))
        urls = [url for text in printed if (url := loopback.local_url(text.rstrip(".!")))]
        by_port = {loopback.port_of(url): url for url in reversed(urls)}
        named, own = [self.port, *by_port], self.ports()
        # Its other ports may be a debugger's or a worker's.
        ports = named if own is None else [port for port in own if port in named] or own
        return [by_port.get(port, f"http://localhost:{port}/") for port in ports]

    def ports(self) -> list[int] | None:
        ports = loopback.own_ports()
        return (
            None
            if ports is None
            else sorted(ports - self.ports_of_services, key=lambda port: (port != self.port, port))
        )

    def ask(self, urls: list[str]) -> dict[str, Response]:
        responses = {url: self.get(url) for url in urls}
        return {url: response for url, response in responses.items() if response}

    def get(self, url: str) -> Response | None:
        since = time.monotonic()
        # A development server compiles a page when it is first asked for it.
        while response := loopback.get(url, max(self.time_left(), 1)):
            if time.monotonic() >= min(since + WARMING_UP_S.get(response.status, 0), self.deadline):
                break
            time.sleep(5 * POLL_S)
        return response

    def pause(self, what_is_wrong: str) -> None:
        if self.time_left() == 0:
            ports = ", ".join(map(str, self.ports() or []))
            listening = f". It listens on port {ports}" if ports else ""
            raise Fault(self.process.explain(f"{what_is_wrong} within {self.seconds:.0f} s{listening}"))
        time.sleep(POLL_S)

    def time_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0)
