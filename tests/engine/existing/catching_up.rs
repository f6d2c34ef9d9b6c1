//! A change builds on people's commits, and on a base that has moved.

use super::*;
use crate::shared::forge::BRANCH;

/// Asked to "spell it out", it edits `double`.
fn changeable(parts: impl IntoIterator<Item = Part>) -> Task {
    let script = |request: &Request| match request.role.as_str() {
        "planner" => Some(Reply::text("files: [calc/core.py]")),
        "auditor" => Some(pass_all(request)),
        _ if request.answers_tools || !request.prompt.contains("spell it out") => None,
        _ => Some(edits(&[("calc/core.py", "2 * a", "a + a")])),
    };
    let task = scripted(project(parts), script).in_repository(&[CALC]).with_forge("github.test");
    task.build().exits(0);
    task
}

#[test]
fn executors_see_the_users_commits_and_the_branch_keeps_them_all() {
    let test = "from calc.half import half\n\n\ndef test_a1_halves():\n    assert half(4) == 2\n";
    let halving = writing(&[("calc/half.py", "def half(a):\n    return a // 2\n"), ("tests/test_half.py", test)]);
    let task = changeable([doubling(), halving.with("id", json!("half")).with("name", json!("half"))]);
    let (core, old_test) = (DOUBLE.replace("2 * a", "2 * a  # mine"), CALC[2].1.replace("(1, 2)", "(2, 1)"));
    // Without both modules, nothing can be imported now.
    let exports = "from calc.core import double as double\nfrom calc.half import half as half\n";
    std::os::unix::fs::symlink("calc", task.path("../repo/link")).unwrap();
    task.commit_on(
        "../repo",
        BRANCH,
        &[("calc/core.py", &core), ("calc/__init__.py", exports), (CALC[2].0, &old_test)],
    );
    let mine = task.repo(&format!("rev-parse {BRANCH}"));
    task.commit_on("../repo", "main", &[("unpushed", "")]);

    task.change("spell it out").exits(0);
    has(&task.prompts("executor", "work").last().unwrap().latest, "2 * a  # mine");
    assert_eq!(task.read("modules/work/calc/__init__.py"), exports);
    assert_eq!(task.repo(&format!("rev-parse {BRANCH}~")), mine);
    assert_eq!(task.repo(&format!("diff --name-only {BRANCH}~ {BRANCH}")), "calc/core.py\n");
    has(&task.delivered("calc/core.py"), "a + a  # mine");
    assert_eq!(task.json("status")["change"]["actual"]["files"], json!(["calc/core.py"]));
}

#[test]
fn a_later_item_must_fail_on_the_branch_as_it_was_and_may_pass_on_the_base() {
    let test = |name, claim| format!("\n\ndef test_a2_{name}():\n    from calc import core\n    assert {claim}\n");
    let plan = project([careless()]).plan;
    let first = plan.lines().find(|line| line.ends_with("It doubles.")).unwrap().to_owned();
    let with_item =
        move |item| edits(&[("task.yaml", &first, &format!("{first}\n{}", first.replace("It doubles.", item)))]);
    let script = move |request: &Request| {
        let (is_an_undoing, tests) = (request.prompt.contains("as before"), "tests/test_double.py");
        Some(match request.role.as_str() {
            "planner" if request.answers_tools => Reply::text("files: [calc/core.py]"),
            "planner" => with_item(if is_an_undoing { "neg is as before." } else { "It doubles zero." }),
            "auditor" => pass_all(request),
            _ if request.answers_tools => return None,
            _ if is_an_undoing => Reply::write([
                ("calc/core.py", DOUBLE.to_owned()),
                (tests, format!("{DOUBLE_TEST}{}", test("negates", "core.neg(2) == -2"))),
            ]),
            _ if request.prompt.contains("doubles zero") => {
                Reply::write([(tests, format!("{DOUBLE_TEST}{}", test("zero", "core.double(0) == 0")))])
            }
            _ => return None,
        })
    };
    let built = || {
        let task = scripted(project([careless()]), script.clone()).in_repository(&[CALC]);
        task.build().exits(0);
        task
    };
    built().change("double zero").exits(3).says("A2: its tests also pass on the code as it was");

    let task = built();
    task.change("make neg as before").exits(0);
    has(&task.read(".autoknit/modules/work/REVIEW.md"), "neg is as before. | proven");
    task.run("verify").exits(0);
}

#[test]
fn a_conflict_with_main_costs_nothing_and_a_merged_task_takes_no_change() {
    let task = changeable([doubling()]);
    task.run("pr").exits(0);
    task.they_push("main", &[("calc/core.py", &format!("{CORE}\n\nZERO = 0\n"))]);
    let (calls, tip) = (task.model.requests().len(), task.repo(&format!("rev-parse {BRANCH}")));
    task.change("spell it out").exits(3).says("origin/main conflicts with autoknit/doubler").says("calc/core.py");
    assert_eq!((task.model.requests().len(), task.repo(&format!("rev-parse {BRANCH}"))), (calls, tip));

    for command in ["fetch -q", &format!("switch -q {BRANCH}"), "merge -q -s ours --no-commit origin/main"] {
        task.repo(command);
    }
    task.write("../repo/calc/core.py", format!("{DOUBLE}\n\nZERO = 0\n"));
    for command in ["commit -qam resolved", "switch -q main"] {
        task.repo(command);
    }
    task.change("spell it out").exits(0);
    has(&task.delivered("calc/core.py"), "a + a\n\n\nZERO = 0\n");
    task.run("pr").exits(0);

    for command in ["fetch -q", &format!("merge -q --squash origin/{BRANCH}"), "commit -qm squashed", "push -q"] {
        task.git("../theirs", command);
    }
    task.change("spell it out").exits(1).says("merged into origin/main already");
}

#[test]
#[ignore = "slow"]
fn a_module_that_main_has_broken_is_repaired_and_a_rebased_branch_stays_rebased() {
    let source = "from calc.util import TWO\n\n\ndef twice(a):\n    return TWO * a\n";
    let test = "from calc.twice import twice\n\n\ndef test_a1_twice():\n    assert twice(4) == 8\n";
    let twice = writing(&[("calc/twice.py", source), ("tests/test_twice.py", test)]);
    let script = |request: &Request| match request.role.as_str() {
        "planner" => Some(Reply::text("files: [calc/core.py]")),
        "auditor" => Some(pass_all(request)),
        _ if request.answers_tools => None,
        _ if request.module == "twice" && request.latest.contains("cannot import") => {
            Some(Reply::write([("calc/twice.py".to_owned(), source.replace("TWO", "PAIR"))]))
        }
        _ => request.prompt.contains("spell it out").then(|| edits(&[("calc/core.py", "2 * a", "a + a")])),
    };
    let parts = [doubling(), twice.with("id", json!("twice")).with("name", json!("twice"))];
    let task = scripted(project(parts), script).in_repository(&[CALC, &[("calc/util.py", "TWO = 2\n")]]);
    let task = task.with_forge("github.test").settings("");
    task.build().exits(0);
    task.run("pr").exits(0);
    task.they_push("main", &[("calc/util.py", "PAIR = 2\n")]);
    for command in ["pull -q", &format!("rebase -q main {BRANCH}"), "switch -q main"] {
        task.repo(command);
    }
    task.change("spell it out").exits(0);
    has(&task.delivered("calc/twice.py"), "PAIR * a");
    assert_eq!(task.repo(&format!("rev-list --merges {BRANCH}")), "");
}
