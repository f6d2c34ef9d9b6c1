//! Where steps write, and that the user's files are safe.

use std::os::unix::fs::PermissionsExt;

use super::*;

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
    let task = task.env("AUTOKNIT_HOME", shared_home());
    let patch = task.run("diff").exits(0).says("Latest task here").stdout;
    assert_eq!(patch, task.read(&format!("{}/merge-output/changes.diff", result["task_dir"].as_str().unwrap())));
    task.run("merge").exits(1).says("a team's run has nothing to merge");
    task.run("list --here").says("crew: tidy");
    task.git(".", &format!("apply -R {}/merge-output/changes.diff", result["task_dir"].as_str().unwrap()));
    assert_eq!((task.read("notes.txt"), task.has("more.txt")), ("mine\n".into(), false));
}

#[test]
fn the_patch_has_all_of_the_teams_lines_and_none_that_the_user_adds_beside_them() {
    let project = std::sync::Arc::new(std::sync::OnceLock::<std::path::PathBuf>::new());
    let shared = project.clone();
    let task = notes(manifest(&["Pipeline"], &[member("a")]), move |request| {
        if request.role == "scorer" {
            let notes = shared.get().unwrap().join("notes.txt");
            std::fs::write(&notes, std::fs::read_to_string(&notes).unwrap() + "mine\n").unwrap();
        }
        opens(request, "specialist", "a").then(|| bash("echo theirs >> notes.txt; echo new > more.txt"))
    });
    project.set(task.root.clone()).unwrap();
    let result = tidy(&task, 0);
    assert_eq!(result["changed"], json!(["more.txt", "notes.txt"]));
    has(&result["risks"].to_string(), "you have edited notes.txt");
    let dir = result["task_dir"].as_str().unwrap();
    lacks(&task.run(&format!("diff {dir}")).says("+theirs").stdout, "mine");
    task.git(".", &format!("apply -R --exclude notes.txt {dir}/merge-output/changes.diff"));
    assert!(!task.has("more.txt"));
    task.run(&format!("verify {dir}")).exits(1).says("a team's run, which has no plan");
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
