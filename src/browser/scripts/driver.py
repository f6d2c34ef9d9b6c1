"""Starts a project's server and a browser, as autoknit asks on stdin."""

import json
import os
import sys
import sysconfig
import traceback
from dataclasses import asdict
from typing import Any

import loopback
from answer import Answer, Fault, Unchecked
from server import Server

NOT_THE_PROJECTS_FAULT = 125


class Driver:
    def start(self, commands: list[str], ready: list[str], seconds: float) -> Answer:
        self.server = Server(ready, seconds)
        self.started = self.server.start(commands)
        return self.started

    def launch(self, program: str, environment: str) -> Answer:
        """Playwright is imported only from here on, as a server without pages needs none."""
        if sys.platform == "linux" and loopback.own_ports() is None:
            raise Fault("it has to list /proc, which a sandbox without namespaces forbids")
        folders = {"base": environment, "platbase": environment}
        sys.path.append(sysconfig.get_path("purelib", "posix_prefix", folders))
        # Playwright has a Node of its own, for which the project's settings are not meant.
        os.environ.pop("NODE_OPTIONS", None)
        from actions import Actions
        from tab import Tab

        self.tab = Tab(program, self.server)
        self.actions = Actions(self.tab, next(iter(self.started.pages), self.started.url or ""))
        return Answer()

    def inspect(self) -> Answer:
        from inspection import Inspection

        return Inspection(self.tab).run(self.started.pages)

    def act(self, action: str, target: str, text: str, width: int | None, last_url: str | None) -> Answer:
        answer = self.actions.perform(action, target, text, width, last_url)
        if self.server.process.child.poll():
            raise Fault(self.server.process.explain_end())
        return answer


def main() -> None:
    driver = Driver()
    for line in sys.stdin:
        request: dict[str, Any] = json.loads(line)
        try:
            answer = getattr(driver, request.pop("do"))(**request)
        except Fault as fault:
            answer = Answer(faults=[str(fault)])
        except Unchecked as reason:
            answer = Answer(unchecked=[str(reason)])
        print(json.dumps(asdict(answer)), flush=True)


if __name__ == "__main__":
    try:
        main()
    except Exception:
        traceback.print_exc()
        sys.exit(NOT_THE_PROJECTS_FAULT)
