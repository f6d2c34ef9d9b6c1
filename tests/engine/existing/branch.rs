//! The branch needs no rewriting.

use super::*;

fn hook(task: &Task, name: &str, text: &str) {
    task.script(&format!("../repo/.git/hooks/{name}"), text);
}

#[test]
fn commits_are_the_users_signed_and_in_the_repositorys_style_with_ordinary_test_names() {
    let task = change_of(&[CALC], doubling());
    let signer = task.script("../signer", "cat >/dev/null; echo '\n[GNUPG:] SIG_CREATED ' >&2; echo signed by them");
    let settings = [
        "user.name Them",
        "user.email them@example.com",
        "commit.gpgSign true",
        &format!("gpg.program {}", signer.display()),
    ];

    settings.iter().for_each(|setting| _ = task.repo(&format!("config {setting}")));
    task.build().exits(0);
    let commit = task.repo("cat-file commit autoknit/doubler");
    for words in ["author Them <them@example.com>", "committer Them", "gpgsig signed by them"] {
        has(&commit, words);
    }
    assert!(commit.ends_with("\n\nadd double\n"), "{commit}");
    has(&task.delivered("tests/test_double.py"), "def test_doubles():");
    has(&task.review("work"), "| proven | passed | `tests/test_double.py::test_doubles`");
    task.run("verify").exits(0).says("1 of 1 item proven");
}

#[test]
fn hooks_are_satisfied_and_run_only_in_the_sandbox() {
    let task = change_of(&[CALC], doubling());
    let escaped = task.path("../escaped");
    hook(&task, "commit-msg", &format!("touch {escaped:?}; grep -q ^PROJ- \"$1\" && echo 'Change-Id: 1' >>\"$1\""));
    hook(&task, "reference-transaction", &format!("touch {escaped:?}"));
    task.build().exits(3).says("commit-msg hook refuses \"add double\"");
    assert!(task.model.requests().is_empty());
    task.edit("task.yaml", "objective:", "commit: PROJ-7 double\n  objective:");
    task.build().exits(0);
    assert_eq!(task.repo("log -1 --format=%B autoknit/doubler"), "PROJ-7 double\n\nAdd double.\nChange-Id: 1\n\n");
    assert!(!task.has("../escaped"));

    let task = change_of(&[CALC], doubling());
    hook(&task, "pre-commit", "! git diff --cached | grep '^+.*2 [*] a'");
    task.build().exits(3).says("pre-commit` failed").says("return 2 * a");
}

#[test]
#[ignore = "slow"]
fn a_branch_never_takes_anothers_name() {
    for (name, taken, wanted) in
        [("doubler", "autoknit/doubler", "autoknit/doubler-2"), ("加倍 器", "autoknit", "autoknit-加倍-器")]
    {
        let task = change_of(&[CALC], doubling());
        task.edit("task.yaml", "name: doubler", &format!("name: {name}"));
        task.repo(&format!("branch {taken}"));
        task.build().exits(0).says(&format!("the branch {wanted} of"));
        task.run("merge").exits(0).says(&format!("the branch {wanted}."));
        assert_eq!(task.repo(&format!("rev-parse {taken}")), task.repo("rev-parse main"));
    }
}

#[test]
#[ignore = "slow"]
fn a_branch_that_has_moved_on_is_tested_with_the_result_first() {
    let task = change_of(&[CALC], doubling());
    task.build().exits(0);
    task.write(
        "../repo/tests/test_mine.py",
        "import calc.core\n\n\ndef test_small():\n    assert not hasattr(calc.core, 'double')\n",
    );
    let task = task.committed();
    task.run("merge --into main").exits(3).says("test_small failed");
    task.edit("../repo/tests/test_mine.py", "double", "triple");
    for command in ["commit -am better", "switch -c other"] {
        task.repo(command);
    }
    task.run("merge --into main").exits(0);
    has(&task.repo("show main:calc/core.py main:tests/test_mine.py"), "def double");
    assert_eq!(task.read("../repo/calc/core.py"), CORE);
}

#[test]
#[ignore = "slow"]
fn a_renamed_module_keeps_its_edits_and_a_branch_in_a_rebase_is_not_moved() {
    let script = |request: &Request| match request.role.as_str() {
        "auditor" => Some(pass_all(request)),
        _ => (request.module == "renamed").then(|| Reply::text("Nothing to change.")),
    };
    let task = scripted(project([doubling()]), script).in_repository(&[CALC]);
    task.build().exits(0);
    task.edit("task.yaml", "id: work", "id: renamed");
    task.build().exits(0);
    has(&task.delivered("calc/core.py"), "def double");

    let mut rebase = task.command("git");
    rebase.args("-c user.name=u -c user.email=u@localhost rebase --root --exec false".split(' '));
    Outcome::of(rebase.current_dir(task.path("../repo")).spawn().unwrap()).exits(1);
    task.run("merge --into main").exits(3).says("rebase is under way");
}
