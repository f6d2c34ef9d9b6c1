//! Where steps write, and that the user's files are safe.

use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn writers_in_place_take_turns_see_uncommitted_work_and_reach_nothing_private() {
    let task = notes(manifest(&["Fan-out/Fan-in"], &["a", "b"].map(member)), |request| {
        match (request.module.as_str(), request.turns) {
            ("a", 0) => Some(bash(
                "cat draft.txt secret.key .env; rm -rf build .claude notes.txt; mkdir -p .git/hooks; echo x > .git/hooks/pre-commit; \
             echo 'runtime: {sandbox: off}' > dflow.yaml; echo {} > .mcp.json; echo new > a.txt; chmod +x a.txt; : > .gitignore",
            )),
            ("b", 0) => Some(Reply::write([(MANIFEST, "{}"), ("build/out", "x"), ("../escape", "x")])),
            ("b", 1) => Some(bash("cat secret.key; mkdir hooks; echo x > hooks/pre-commit")),
            ("b", 3) => Some(bash("rm -r hooks")),
            _ => None,
        }
    });
    for (path, text) in [
        (".gitignore", "build/\n*.key\n"),
        ("draft.txt", "unsaved words"),
        ("secret.key", "hush-1"),
        (".env", "hush-2"),
        ("build/out", "dear"),
    ] {
        task.write(path, text);
    }
    std::os::unix::fs::symlink(".git/hooks", task.path("hooks")).unwrap();
    let result = tidy(&task, 0);
    assert!(!overlapped(&result, "a", "b"));
    let said = task.tool_results();
    ["unsaved words", "not yours to write", "outside the repository"].iter().for_each(|words| has(&said, words));
    task.model.requests().iter().for_each(|request| lacks(&request.prompt, "hush-"));
    assert_eq!(result["changed"], json!([".gitignore", "a.txt", "fan_in.txt", "notes.txt"]));
    assert!(task.has(MANIFEST) && !task.has("dflow.yaml") && !task.has(".mcp.json"));
    assert_eq!(task.read("build/out"), "dear");
    assert!(!task.has(".git/hooks/pre-commit"));
    task.git(".", &format!("apply -R {}/merge-output/changes.diff", result["task_dir"].as_str().unwrap()));
    has(&task.read("notes.txt"), "three");
}

#[test]
fn worktrees_merge_line_by_line_and_a_conflict_goes_back_to_its_author() {
    let members = ["a", "b", "c"].map(|role| with(member(role), json!({"isolation": "worktree"})));
    let task =
        notes(manifest(&["Fan-out/Fan-in"], &members), |request| match (request.module.as_str(), request.turns) {
            ("a", 0) => Some(edits(&[("notes.txt", "one", "A")])),
            ("b", 0) => Some(edits(&[("notes.txt", "one", "B")])),
            ("c", 0) => Some(edits(&[("notes.txt", "five", "C")])),
            ("a" | "b", 2) => Some(bash("sed -i '1s/.*/&+both/' notes.txt")),
            _ => None,
        });
    tidy(&task, 0);
    assert_eq!(task.read("notes.txt")[1..], *"+both\ntwo\nthree\nfour\nC\n");
    let repairs: Vec<_> = ["a", "b"]
        .iter()
        .flat_map(|step| task.prompts("specialist", step))
        .filter(|request| request.turns > 0)
        .collect();
    assert_eq!(repairs.len(), 1);
    has(&repairs[0].latest, "others changed the same lines of notes.txt");
}

#[test]
fn an_edit_that_the_user_makes_meanwhile_is_never_overwritten() {
    let project = std::sync::Arc::new(std::sync::OnceLock::<std::path::PathBuf>::new());
    let shared = project.clone();
    let task =
        notes(manifest(&["Pipeline"], &[member("a")]), move |request| match (request.module.as_str(), request.turns) {
            ("a", 0) => {
                std::fs::write(shared.get().unwrap().join("notes.txt"), "mine\n").unwrap();
                Some(Reply::write([("notes.txt", "theirs\n"), ("more.txt", "kept\n")]))
            }
            ("a", 2) => Some(bash("echo theirs >> notes.txt")),
            _ => None,
        });
    project.set(task.root.clone()).unwrap();
    std::fs::set_permissions(task.path("notes.txt"), PermissionsExt::from_mode(0o600)).unwrap();
    // The project is a folder of a larger repository.
    std::fs::rename(task.path(".git"), task.path("../.git")).unwrap();
    let result = tidy(&task, 0);
    assert_eq!([task.read("notes.txt"), task.read("more.txt")], ["mine\ntheirs\n", "kept\n"]);
    assert_eq!(task.path("notes.txt").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    task.git(".", &format!("apply -R {}/merge-output/changes.diff", result["task_dir"].as_str().unwrap()));
    assert_eq!((task.read("notes.txt"), task.has("more.txt")), ("mine\n".into(), false));
}

#[test]
fn the_worktree_primitive_merges_only_what_passes_the_tests_and_in_place_work_does_not_wait() {
    let members = [member("plain"), with(member("careful"), json!({"primitive": "worktree"}))];
    let task = notes(with(manifest(&["Pipeline"], &members), json!({"worktree_isolation": "none"})), |request| {
        opens(request, "specialist", "careful").then(|| rewrite("core", HALF_RIGHT))
    })
    .one_round();
    part("core").files.iter().for_each(|(path, text)| task.write(path, text));
    let result = tidy(&task, 3);
    has(&result["modules"][1]["problem"].to_string(), "test_a2_negative failed");
    assert_eq!(result["changed"], json!(["plain.txt"]));
    has(&task.read("src/core.py"), "return n * 2");
    has(&task.read(&format!("{}/modules/careful/src/core.py", result["task_dir"].as_str().unwrap())), HALF_RIGHT);

    // The same in place is there at once, and the run as a whole is refused for it.
    install(&task, &manifest(&["Pipeline"], &[member("careful")]));
    let result = tidy(&task, 3);
    has(&task.read("src/core.py"), HALF_RIGHT);
    assert_eq!(
        (&result["scores"][0]["dimension"], &result["scores"][0]["score"]),
        (&json!("project-tests"), &json!(0.0))
    );
    assert!(task.prompts("scorer", "").is_empty());
}

#[test]
fn a_killed_run_carries_on_without_repeating_a_step_and_one_team_writes_at_a_time() {
    let mut is_first = true;
    let task = notes(manifest(&["Pipeline"], &["a", "b"].map(member)), move |request| {
        (request.module == "b" && request.answers_tools && std::mem::take(&mut is_first)).then(never)
    });
    let mut first = task.start("harness run crew tidy");
    wait_until(|| task.model.requests().len() == 4);
    task.run("harness run crew other").exits(1).says("another team is at work");
    first.kill().unwrap();
    first.wait().unwrap();
    let result = tidy(&task, 0);
    assert_eq!((task.prompts("specialist", "a").len(), &result["changed"]), (1, &json!(["a.txt", "b.txt"])));
    assert_eq!(task.path("../home/.autoknit/tasks").read_dir().unwrap().count(), 1);
}

#[test]
#[ignore = "slow"]
fn a_kill_while_files_reach_the_project_loses_none_and_all_can_be_undone() {
    let task =
        notes(manifest(&["Pipeline"], &[member("a")]), |request| match (request.module.as_str(), request.turns) {
            ("a", 0) => Some(bash("mkdir many; for n in $(seq 3000); do echo $n > many/$n; done")),
            ("a", _) => Some(Reply::text("Done.")),
            _ => None,
        });
    let mut first = task.start("harness run crew tidy");
    wait_until(|| task.has("many/1"));
    first.kill().unwrap();
    first.wait().unwrap();
    let result = tidy(&task, 0);
    assert!((1..=3000).all(|n| task.read(&format!("many/{n}")) == format!("{n}\n")));
    task.git(".", &format!("apply -R {}/merge-output/changes.diff", result["task_dir"].as_str().unwrap()));
    assert_eq!(task.git(".", "status --porcelain"), "");
}

#[test]
fn a_teams_file_that_links_to_a_secret_is_refused() {
    let task = notes(manifest(&["Pipeline"], &[member("a")]), |_| None);
    for secret in [".env", "../outside.md"] {
        task.write(secret, "hush");
        std::fs::remove_file(task.path(&agent_file("a"))).unwrap();
        std::os::unix::fs::symlink(task.path(secret), task.path(&agent_file("a"))).unwrap();
        task.run("harness run crew tidy").exits(1).says("is not a file of that kind inside the project");
    }
    assert!(task.model.requests().is_empty());
}
