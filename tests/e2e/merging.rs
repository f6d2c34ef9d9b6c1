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
