use crate::*;

/// The first one's tests disturb the code of the second. Two bystanders make the search a real one.
fn quarrelling(names: [&str; 2]) -> Recording {
    let polluting = part(names[0]).tests(|tests| tests + "import builtins\nbuiltins.MARK = 1\n");
    let sensitive = part(names[1]).body("import builtins; return n * 2 + getattr(builtins, 'MARK', 0)");
    let mut parts = vec![polluting, sensitive, part("b"), part("d")];
    parts.sort_by_key(|part| part.entry["id"].to_string());
    project(parts)
}

#[test]
fn the_module_that_makes_others_fail_is_found_and_sent_back() {
    for [culprit, victim] in [["a", "c"], ["c", "a"]] {
        let task = scripted(quarrelling([culprit, victim]), move |request| match request.turns {
            2 if asks(request, culprit) => Some(Reply::text("I see nothing wrong.")),
            3 if asks(request, culprit) => Some(Reply::write([(format!("tests/test_{culprit}.py"), tests(culprit))])),
            _ => None,
        });
        task.build().exits(0).says("8 tests passed");
        for repair in &task.prompts("executor", culprit)[1..] {
            has(&repair.latest, &format!("tests/test_{victim}.py::test_a1_positive failed"));
        }
        assert_eq!([task.prompts("executor", victim).len(), task.events("module.sent_back").len()], [1, 1]);
    }
}

#[test]
fn modules_that_pass_alone_but_not_together_are_no_success() {
    let task = recorded(quarrelling(["a", "c"])).one_round();
    task.build().exits(3).says("\na is stuck").says("tests/test_c.py::test_a1_positive failed");
    task.run("merge").exits(3).says("a and c pass alone and fail together");
    has(&task.read("merge-output/MERGE.md"), "fails its checks");
    assert_eq!(task.json("status")["status"], "integration_failed");
    task.edit("modules/a/tests/test_a.py", "MARK = 1", "MARK = 0");
    task.build().exits(0);

    // A person's own mistake is no module's fault.
    task.edit("merged/src/b.py", "n * 2", "n * 3");
    task.build().exits(3).says("The merged repository is not right");
    assert_eq!(task.events("module.sent_back").len(), 1);
}

#[test]
#[ignore = "slow"]
fn the_users_commits_are_merged_with_and_their_edits_never_overwritten() {
    let task = scripted(pair(), |request| {
        let told = request.latest.split_once("From the user: ").filter(|_| asks(request, "core"));
        told.map(|(_, body)| rewrite("core", &format!("return {}", body.trim())))
    });
    let rework = |body: &str| {
        task.run(&format!("decide --module core --choice D --text {body}")).exits(0);
        task.build()
    };
    task.build().exits(0);
    task.write("merged/NOTES.md", "mine");
    task.git("merged", "add NOTES.md");
    task.git("merged", "commit -m notes");
    task.edit("merged/src/user.py", "Doubles.", "Uncommitted.");
    rework("n+n").exits(0);
    has(&task.read("merged/src/core.py"), "n+n");
    assert_eq!(
        (task.read("merged/NOTES.md"), task.git("merged", "status --porcelain")),
        ("mine".into(), " M src/user.py\n".into())
    );

    task.edit("merged/src/core.py", "n+n", "2*n");
    rework("n<<1").exits(3).says("uncommitted edits").says("src/core.py");
    task.git("merged", "commit -am mine");
    task.run("merge").exits(3).says("your commits");
    has(&task.read("merged/src/core.py"), "2*n");
    task.git("merged", "merge -X theirs --no-edit refs/autoknit/built");
    task.run("merge").exits(0);
}
