use crate::*;

#[test]
fn the_planner_of_a_change_does_not_see_a_file_that_a_module_deleted() {
    let core = part("core").with("owns", json!(["src/core.py", "tests/test_core.py", "src/old.py"]));
    let task = scripted(project([core]), |request| match (request.role.as_str(), request.turns) {
        ("executor", 1) => Some(bash("rm src/old.py")),
        ("planner", 0) => Some(Reply::call("search", json!({"text": "MARK"}))),
        ("planner", _) => Some(Reply::text("files: [src/core.py]")),
        _ => None,
    });
    task.write("../repo/src/old.py", "MARK = 'deleted'\n");
    task.write("../repo/src/kept.py", "MARK = 'kept'\n");
    ["init -b main", "add .", "commit -m first"].iter().for_each(|command| _ = task.git("../repo", command));
    task.edit("task.yaml", "task:\n", "task:\n  repo: ../repo\n");
    task.build().exits(0);

    block_on(task.open(&task.engine()).plan_change("tidy"));
    has(&task.tool_results(), "src/kept.py:1");
    lacks(&task.tool_results(), "deleted");
}
