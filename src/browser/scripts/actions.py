"""What an agent does with the `browser` tool, and what it is told afterwards."""

import re
from typing import Any, cast
from urllib.parse import urljoin

import loopback
from answer import Answer, Fault
from playwright.sync_api import Error, Locator
from tab import DESKTOP, Tab, summary

ELEMENT = re.compile(r'(?P<role>[a-z]+)(?: +"(?P<name>.*)")?(?: +(?P<number>[1-9][0-9]*))?')
ACTION_LIMIT_MS = 3000
MAX_PROBLEMS = 8
MAX_PICTURE_HEIGHT = 1600
MIN_WIDTH, MAX_WIDTH = 240, 2 * DESKTOP
# Why Playwright goes on waiting, in its log.
OBSTACLE = re.compile(r"- (.*intercepts pointer events|element is not \w+|did not find some options)")


class Actions:
    def __init__(self, tab: Tab, home: str) -> None:
        self.tab = tab
        self.home = home
        self.tree = ""

    def perform(self, action: str, target: str, text: str, width: int | None, last_url: str | None) -> Answer:
        """`last_url` is where the browser was, even if that was before a restart."""
        tab, answer, lines = self.tab, Answer(), []
        try:
            if width:
                tab.resize(min(max(width, MIN_WIDTH), MAX_WIDTH))
            if action == "open":
                tab.open(self.address(target))
            elif tab.page.url == "about:blank":
                tab.open(urljoin(self.home, loopback.path_of(last_url or self.home, with_fragment=True)))
            if action == "click":
                self.find(target).click(timeout=ACTION_LIMIT_MS)
            if action == "type":
                self.type(self.find(target), text)
        except Error as error:
            lines.append(f"error: {(OBSTACLE.findall(error.message) or [summary(error)])[-1]}")
        except Fault as fault:
            lines.append(f"error: {fault}")
        try:
            lines += self.describe(is_brief=action in ("click", "type", "look") and not lines)
            if action == "look":
                answer.screenshots.append(tab.screenshot("page", MAX_PICTURE_HEIGHT))
        except Error as error:
            lines.append(f"error: the page cannot be read: {summary(error)}")
        answer.url, answer.text = loopback.local_url(tab.page.url), "\n".join(lines)
        return answer

    def address(self, target: str) -> str:
        url = loopback.local_url(urljoin(self.home, target))
        if url is None:
            raise Fault("only this machine's pages can be opened. Give a path, such as /")
        return url

    def find(self, target: str) -> Locator:
        """Models also copy a whole line of the tree, or give only a label or a text."""
        page, target = self.tab.page, re.sub(r"^- |( \[[^]]*\])*:?$", "", target.strip())
        candidates, number = [], None
        if match := ELEMENT.fullmatch(target):
            role, name, number = cast(Any, match["role"]), match["name"], match["number"]
            name = name and name.replace('\\"', '"')
            candidates = [page.get_by_role(role, name=name, exact=exact) for exact in (True, False)]
        words = target.strip('"')
        candidates += [page.get_by_label(words, exact=True), page.get_by_text(words, exact=True)]
        found = next((candidate for candidate in candidates if candidate.count()), None)
        if found is None or int(number or 1) > found.count():
            raise Fault(f"the page has no `{target}`")
        if number is None and found.count() > 1:
            raise Fault(f"the page has {found.count()} of `{target}`. Add the number of the one that you mean")
        return found.nth(int(number or 1) - 1)

    def type(self, field: Locator, text: str) -> None:
        if field.evaluate("field => field.localName") == "select":
            field.select_option(text.strip(), timeout=ACTION_LIMIT_MS)
            return
        field.fill(text.removesuffix("\n"), timeout=ACTION_LIMIT_MS)
        if text.endswith("\n"):
            self.tab.page.keyboard.press("Enter")

    def describe(self, is_brief: bool) -> list[str]:
        tab = self.tab
        tab.settle()
        before, self.tree = self.tree, tab.page.locator(":root").aria_snapshot()
        problems = [*tab.take_problems()[:MAX_PROBLEMS], tab.overflow(), tab.take_server_fault()]
        return [
            f"{loopback.path_of(tab.page.url, with_fragment=True)} at a width of {tab.width} px",
            *(f"problem: {problem}" for problem in problems if problem),
            "The tree is as before." if is_brief and self.tree == before else self.tree,
        ]
