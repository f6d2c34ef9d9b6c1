//! Where steps write, and that the user's files are safe.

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
