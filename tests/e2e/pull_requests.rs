//! From a branch to a pull request, through its review, and back.

use crate::existing::with_repository;
use crate::fixture::*;
use crate::shared::forge::BRANCH;

const OLD: &str = "def add(a, b):\n    return a + b\n";
const TEST: &str = "from calc import double\n\n\ndef test_a1_doubles():\n    assert double(3) == 6\n";

fn opened_on(host: &str) -> Task {
    let mut work = part("work").with("owns", json!(["calc.py", "tests/test_double.py"])).with("contract", json!({}));
    let code = format!("{OLD}\n\ndef double(a):\n    return 2 * a\n");
    work.files = vec![("calc.py".into(), code), ("tests/test_double.py".into(), TEST.into())];
    let items = json!(["It doubles, which fixes #3 for @ann.", {"text": "It reads well.", "check": "manual"}]);
    let mut recording = project([work.with("acceptance", items)]);
    recording.plan += "questions: [{question: Floats too?, assumption: They double.}]\n";
    let script = |request: &Request| match request.role.as_str() {
        "planner" => Some(Reply::text("files: [calc.py]")),
        "auditor" => Some(pass_all(request)),
        _ if request.answers_tools || !request.prompt.contains("Use add.") => None,
        _ if request.latest.contains("writing its tests") => Some(Reply::text("Nothing to change.")),
        _ => Some(edits(&[("calc.py", "2 * a", "add(a, a)")])),
    };
    let old_test = "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n";
    let task = with_repository(Task::scripted(recording, script), &[("calc.py", OLD), ("tests/test_add.py", old_test)]);
    let task = task.with_forge(host);
    task.run("run --repo ../repo").exits(0).says("autoknit pr");
    assert_eq!(task.git("../them.git", "branch"), "* main\n");
    task.run("change --review").exits(1).says("no pull request");
    task.run("pr --closes 7").exits(0).says(&format!("Opened https://{host}/them/calc/"));
    task
}

#[test]
fn a_pull_request_is_opened_reviewed_and_updated_on_a_main_that_has_moved() {
    let task = opened_on("github.test");
    let text = task.pull_request_text();
    for words in [
        "Closes #7\n",
        "> Core words.",
        "Floats too? **Assumed:** They double.",
        "**Proven**: It doubles, which fixes `(#3)` for `@ann`. (`tests/test_double.py::test_doubles`)",
        "- [ ] It reads well.",
        "## Cost\n\n",
        " tokens ($",
    ] {
        has(&text, words);
    }

    let line = |id: u64, role, body, first: Option<u64>| {
        json!({"id": id, "node_id": format!("N{id}"), "in_reply_to_id": first, "user": {"login": role}, "author_association": role,
               "path": "calc.py", "start_line": 5, "line": 6, "diff_hunk": "@@ -1 +1 @@\n+    return 2 * a", "body": body})
    };
    let thread = |id, is_resolved| json!({"isResolved": is_resolved, "comments": {"nodes": [{"id": id}]}});
    task.on_the_forge(|forge| {
        forge["api"] = json!({
            "repos/them/calc/pulls/1/comments": [
                [line(1, "MEMBER", "Settled.", None), line(2, "OWNER", "Settled too.", Some(1))],
                [line(3, "MEMBER", "Use add.<!-- Hidden. -->", None), line(4, "NONE", "Spam.", Some(3))],
            ],
            "graphql": [{"data": {"repository": {"pullRequest": {"reviewThreads": {"nodes": [thread("N1", true), thread("N3", false)]}}}}}],
        });
        let review = |id, state, body| json!({"id": id, "state": state, "authorAssociation": "OWNER", "body": body});
        forge["requests"][0]["reviews"] = json!([review("R1", "CHANGES_REQUESTED", "Nearly."), review("R2", "PENDING", "Unsent.")]);
        forge["requests"][0]["body"] = format!("My words.\r\n{text}").into();
    });
    task.they_push("main", &[("NEWS", "On main.\n")]);
    task.they_push(BRANCH, &[("tests/test_double.py", &TEST.replace("a1_", "").replace("(3) == 6", "(4) == 8"))]);
    let changed = task.run("change --review").exits(0).says("2 review comments").says("leaving out 1 comment");
    changed.says("Building on 1 new commit on the task's branch and 1 new commit on the base branch.");
    let asked = &task.prompts("planner", "")[0].latest;
    has(asked, "Nearly.\n\n## On calc.py, lines 5 to 6\n\n```\n+    return 2 * a\n```\n\nUse add.");
    ["Settled", "Spam", "Hidden", "Unsent"].iter().for_each(|words| lacks(asked, words));
    task.run("change --review").exits(1).says("no new comment");

    task.run("pr").exits(0).says("Updated https://github.test/them/calc/pull/1");
    let pushed = task.git("../them.git", &format!("diff main {BRANCH}"));
    assert!(
        pushed.contains("+    return add(a, a)") && pushed.contains("(4) == 8") && !pushed.contains("NEWS"),
        "{pushed}"
    );
    assert_eq!(task.git("../them.git", &format!("log -1 --format=%B {BRANCH}")), "address the review comments\n\n");
    task.git("../them.git", &format!("merge-base --is-ancestor main {BRANCH}"));
    let text = task.pull_request_text();
    assert!(text.starts_with("My words.\nCloses #7\n") && text.contains("> Use add."), "{text}");
    lacks(&text, "Praise");
    assert_eq!(task.json("pr")["action"], "unchanged");
}

#[test]
#[ignore = "slow"]
fn a_merge_request_is_opened_reviewed_and_updated() {
    let task = opened_on("gitlab.test");
    let note = |id: u64, author: u64, body| json!({"id": id, "author": {"id": author}, "body": body, "system": false});
    let (mut placed, mut resolved, mut system) =
        (note(1, 2, "Use add."), note(2, 2, "Settled."), note(3, 1, "Pushed."));
    let mut internal = note(6, 2, "Private.");
    internal["internal"] = true.into();
    placed["position"] = json!({"new_path": "calc.py", "new_line": 6});
    (resolved["resolved"], system["system"]) = (true.into(), true.into());
    task.on_the_forge(|forge| {
        forge["api"] = json!({
            "projects/5/merge_requests/1/discussions": [[{"notes": [placed, note(4, 3, "Spam."), note(5, 1, "Agreed.")]}], [{"notes": [resolved]}, {"notes": [system, internal]}]],
            "projects/5/members/all": [[{"id": 2, "access_level": 30}, {"id": 3, "access_level": 10}]],
        });
    });
    task.run("change --review --plan-only").exits(0).says("2 review comments").says("leaving out 1 comment");
    let asked = &task.prompts("planner", "")[0].latest;
    has(asked, "## On calc.py, line 6\n\nUse add.\n\nA reply:\nAgreed.");
    ["Settled", "Spam", "Pushed", "Private"].iter().for_each(|words| lacks(asked, words));
    task.run("pr --title Twice").exits(0).says("Updated https://gitlab.test/them/calc/-/merge_requests/1");
    assert_eq!(task.forge()["requests"][0]["title"], "Twice");
}
