use crate::fixture::*;

#[test]
fn merge_needs_no_model_and_writes_only_where_it_may() {
    let task = Task::new(pair());
    task.run("merge --dry-run").exits(1).says("no module is done");
    task.run("run").exits(0);
    let task = task.without("DEEPSEEK_API_KEY").env("DSH_BIN", "/nowhere");
    let journal = task.read(".autoknit/dispatch.jsonl");
    task.run("merge -o out --dry-run").exits(0).says("src/user.py");
    assert!(!task.has("out") && task.read(".autoknit/dispatch.jsonl") == journal);

    assert_eq!(task.json("merge -o out")["tests_passed"], 4);
    assert_eq!(task.git("out", "rev-parse HEAD^{tree}"), task.git("merged", "rev-parse HEAD^{tree}"));
    std::fs::remove_dir_all(task.path("out/tests")).unwrap();
    task.run("merge -o out").exits(3).says("tests/test_core.py");
    task.git("out", "commit -am gone");
    task.run("merge -o out").exits(3).says("no test was run");
    task.write("mine/notes.txt", "mine");
    task.run("merge -o mine").exits(1).says("did not put there");
    assert_eq!(task.path("mine").read_dir().unwrap().count(), 1);
}

#[test]
#[ignore = "slow"]
fn the_users_commits_are_merged_with_and_their_edits_never_overwritten() {
    let task = Task::scripted(pair(), |request| {
        let told = request.latest.split_once("From the user: ").filter(|_| asks(request, "core"));
        told.map(|(_, body)| rewrite("core", &format!("return {}", body.trim())))
    });
    let rework = |body: &str| {
        task.run(&format!("decide --module core --choice D --text {body}")).exits(0);
        task.run("run")
    };
    task.run("run").exits(0);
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
