//! `pr` goes where the user's git would, and loses nobody's commits.

use super::*;
use crate::shared::forge::BRANCH;

fn built() -> Task {
    let task = change_of(&[CALC], doubling()).with_forge("github.test");
    task.build().exits(0);
    task
}

#[test]
fn nothing_is_pushed_unless_it_can_be_opened_and_nothing_is_forced() {
    let task = built();
    let branches = || task.git("../them.git", "for-each-ref refs/heads/autoknit refs/tags");
    task.run("pr --dry-run").exits(0).says("Double numbers\n").says("**Proven**: It doubles.");
    task.run("pr --title=").exits(1).says("1 to 255");
    task.run("pr --base nowhere").exits(1).says("no branch nowhere");
    task.run("pr --remote nowhere").exits(1).says("are origin");
    task.on_the_forge(|forge| forge["logged_out"] = true.into());
    task.run("pr").exits(2).says("gh auth login");
    assert_eq!(branches(), "");

    // Another's branch has the name, and so has one in a stranger's fork.
    task.git("../them.git", &format!("branch {BRANCH}"));
    task.they_push(BRANCH, &[("other", "")]);
    let theirs = branches();
    let strangers = json!({"url": "https://github.test/them/calc/pull/1", "state": "open", "head": format!("x:{BRANCH}-2"), "base": "main", "body": ""});
    task.on_the_forge(|forge| *forge = json!({"requests": [strangers]}));
    task.commit_on("../repo", BRANCH, &[("mine", "")]);
    for command in ["config push.followTags true", "tag -am private private main"] {
        task.repo(command);
    }
    task.run("pr").exits(0).says("pull/2").says("origin/autoknit/doubler-2 into origin/main");
    assert!(branches().starts_with(&theirs) && branches().lines().count() == 2);
    has(&task.pull_request_text(), "1 later commit that autoknit has not tested");

    task.they_push("autoknit/doubler-2", &[("suggestion", "")]);
    task.run("pr").exits(0).says("Updated");
    has(&task.pull_request_text(), "2 later commits");
    let before = branches();
    task.commit_on("../repo", BRANCH, &[("mine", "again")]);
    task.run("pr").exits(3).says("never forces a push");
    task.run("pr --base other").exits(1).says("is open already");
    for (state, code, words) in [("closed", 3, "Reopen it"), ("merged", 1, "merged into main already")] {
        task.on_the_forge(|forge| forge["requests"][1]["state"] = state.into());
        task.run("pr").exits(code).says(words);
    }
    assert_eq!(branches(), before);
}

#[test]
fn a_fork_gets_the_branch_and_the_request_is_for_the_branch_that_the_task_began_on() {
    let part = doubling().with("commit", json!("Double, fixes #4"));
    let task = change_of(&[CALC], part).with_forge("github.test").settings("runtime: {end_gate: always}");
    task.add_remote("mine", "github.test", "me");
    for command in [
        "config remote.pushDefault mine",
        "switch -qc next",
        "push -qu origin next",
        "commit -q --allow-empty -m local",
    ] {
        task.repo(command);
    }
    task.build().exits(3);
    task.repo("switch -q main");
    task.run("pr").exits(3).says("not complete");
    task.run("pr --draft").exits(0).says("1 earlier commit of yours that origin/next lacks").says("closes an issue");
    let opened = &task.forge()["requests"][0];
    let facts = json!(["me:autoknit/doubler", "next", "https://github.test/them/calc", true, "Double, fixes (#4)"]);
    assert_eq!(json!(["head", "base", "repo", "draft", "title"].map(|key| &opened[key])), facts);
    has(&task.pull_request_text(), "The task is not complete.");
}
