#!/usr/bin/env python3
"""Stands in for gh or glab, by the name that it is run as. forge.json beside it holds what the forge knows.

It takes only flags that `--help` of gh 2.102 and glab 1.91 lists, and answers in the shapes of their APIs.
"""

import json
import subprocess
import sys
from pathlib import Path

HERE, PROGRAM = Path(sys.argv[0]).parent, Path(sys.argv[0]).name
FLAGS = {
    "gh pr list": "--head= --state= --json= --repo=",
    "gh pr view": "--json= --repo=",
    "gh pr create": "--head= --base= --title= --body-file= --draft --repo=",
    "gh pr edit": "--title= --body-file= --repo=",
    "gh api": "--hostname= --paginate -f= -F=",
    "glab mr list": "--source-branch= --output= --repo=",
    "glab mr view": "--output= --repo=",
    "glab mr create": "--source-branch= --target-branch= --title= --description= --head= --draft --yes --repo=",
    "glab mr update": "--title= --description= --repo=",
    "glab api": "--paginate",
}
PAGES = {"gh": "https://github.test/them/calc/pull/", "glab": "https://gitlab.test/them/calc/-/merge_requests/"}


def parse(words):
    command = next(name for name in FLAGS if " ".join([PROGRAM, *words]).startswith(name + " "))
    known, flags, plain = FLAGS[command].split(), {}, []
    rest = iter(words[command.count(" ") :])
    for word in rest:
        if word + "=" in known:
            flags[word] = next(rest)
        elif word in known:
            flags[word] = True
        elif word.startswith("-"):
            sys.exit(f"unknown flag: {word}")
        else:
            plain.append(word)
    return command.split()[-1], flags, plain


def shown(request, flags):
    if PROGRAM == "glab":
        return {
            "web_url": request["url"],
            "state": request["state"].replace("open", "opened"),
            "target_branch": request["base"],
            "description": request["body"],
            "author": {"id": 1},
            "project_id": 5,
            "target_project_id": 5,
            "source_project_id": 6 if ":" in request["head"] else 5,
        }
    owner, _, _ = request["head"].rpartition(":")
    fields = {
        "url": request["url"],
        "state": request["state"].upper(),
        "baseRefName": request["base"],
        "body": request["body"],
        "author": {"login": "me"},
        "isCrossRepository": bool(owner),
        "headRepositoryOwner": {"login": owner or "them"},
        "reviews": request.get("reviews", []),
        "comments": request.get("comments", []),
    }
    return {name: fields[name] for name in flags["--json"].split(",")}


def text(flags):
    body = sys.stdin.read() if flags.get("--body-file") == "-" else flags["--description"]
    if len(body) > 65536 or len(flags.get("--title", "")) > 255:
        sys.exit("Body or title is too long")
    return {"body": body.strip()} | ({"title": flags["--title"]} if "--title" in flags else {})


def create(requests, flags):
    head = flags["--head" if PROGRAM == "gh" else "--source-branch"]
    owner, _, branch = head.rpartition(":")
    has_branch = ["git", "-C", HERE.parent / f"{owner or 'them'}.git", "show-ref", "-q", f"refs/heads/{branch}"]
    if subprocess.run(has_branch, check=False).returncode:
        sys.exit("Head ref must be a branch")
    if any(request["head"] == head and request["state"] == "open" for request in requests):
        sys.exit(f"a pull request for branch {head} already exists")
    base, url = flags["--base" if PROGRAM == "gh" else "--target-branch"], f"{PAGES[PROGRAM]}{len(requests) + 1}"
    facts = {"url": url, "state": "open", "head": head, "base": base, "draft": "--draft" in flags}
    requests.append(facts | text(flags) | {"repo": flags.get("--repo")})
    return url


def main():
    forge = json.loads((HERE / "forge.json").read_text())
    if forge.get("logged_out"):
        sys.exit(f"To get started, please run: {PROGRAM} auth login")
    (verb, flags, plain), requests = parse(sys.argv[1:]), forge["requests"]
    if verb == "api":
        pages = forge["api"].get(plain[0].split("?")[0]) or sys.exit("Not Found (HTTP 404)")
        print("".join(map(json.dumps, pages if "--paginate" in flags else pages[:1])))
    elif verb == "list":
        branch = flags.get("--head") or flags["--source-branch"]
        found = [it for it in requests if it["head"].split(":")[-1] == branch and it["state"] == "open"]
        print(json.dumps([shown(request, flags) for request in found]))
    elif verb == "create":
        print(create(requests, flags))
    else:
        request = next(it for it in requests if it["url"] in (plain[0], PAGES[PROGRAM] + plain[0]))
        if verb == "view":
            print(json.dumps(shown(request, flags)))
        else:
            request.update(text(flags))
            print(request["url"])
    (HERE / "forge.json").write_text(json.dumps(forge))


main()
