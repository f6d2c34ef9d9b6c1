"""Opens a server's pages, and a few that they link to, at a desktop and a phone width."""

import re
import time
from urllib.parse import urldefrag, urljoin, urlsplit

import loopback
from answer import Answer
from playwright.sync_api import Error
from tab import DESKTOP, PHONE, Tab, summary

MAX_PAGES = 5
MAX_FAULTS = 12
MAX_SCREENSHOT_HEIGHT = 3000
# No further page is opened after this long.
TIME_LIMIT_S = 45
# Following these may change something.
NOT_FOLLOWED = re.compile(r"log-?_?out|sign-?_?out|delete|remove", re.IGNORECASE)


class Inspection:
    def __init__(self, tab: Tab) -> None:
        self.tab = tab
        self.answer = Answer()
        # Each with the first page that has it, since a fault of the layout shows on all.
        self.problems: dict[str, str] = {}
        self.other_hosts: set[str] = set()

    def run(self, pages: list[str]) -> Answer:
        deadline = time.monotonic() + TIME_LIMIT_S
        queue = {url: f"The page {loopback.path_of(url)}" for url in pages}
        for number in range(MAX_PAGES):
            if number == len(queue) or time.monotonic() > deadline:
                break
            url, label = list(queue.items())[number]
            for link in self.inspect(url, label):
                queue.setdefault(link, f"The page {loopback.path_of(link)}, which {loopback.path_of(url)} links to")
            if fault := self.tab.take_server_fault():
                self.answer.faults.append(fault)
                break
        # The server's own fault stays first, as it explains the others.
        self.answer.faults += [f"{label}: {problem}" for problem, label in self.problems.items()][:MAX_FAULTS]
        if self.other_hosts:
            hosts = ", ".join(sorted(self.other_hosts))
            self.answer.unchecked.append(
                f"The pages were seen without what they load from {hosts}: there is no network."
            )
        return self.answer

    def inspect(self, url: str, label: str) -> list[str]:
        """Returns the links to follow."""
        tab, links, overflow = self.tab, [], None
        name = loopback.path_of(url).strip("/")[:60] or "home"
        try:
            for device, width in ("desktop", DESKTOP), ("phone", PHONE):
                tab.resize(width)
                tab.open(url)
                if not tab.page.evaluate("document.contentType.includes('html')"):
                    break
                overflow = tab.overflow() or overflow
                links += self.links()
                self.answer.screenshots.append(tab.screenshot(f"{name} {device}", MAX_SCREENSHOT_HEIGHT))
        except Error as error:
            # The failed request has been noted already.
            if not re.search("Download is starting|net::ERR_", error.message):
                tab.note(f"it did not load: {summary(error)}")
        self.other_hosts |= {urlsplit(request.url).hostname or "" for request in tab.outside}
        for problem in filter(None, [*tab.take_problems(), overflow]):
            self.problems.setdefault(problem, label)
        return links

    def links(self) -> list[str]:
        root = urljoin(self.tab.page.url, "/")
        links: list[str] = self.tab.page.eval_on_selector_all(
            "a[href]:not([download])", "links => links.map(link => `${link.href}`)"
        )
        return [urldefrag(link).url for link in links if link.startswith(root) and not NOT_FOLLOWED.search(link)]
