use crate::shared::TALLY;
use crate::*;

#[test]
fn logic_written_twice_is_listed_and_stops_nothing() {
    let task = recorded(project(["a", "b"].map(|name| part(name).source(&(code(name, "return n * 2") + TALLY)))));
    task.build().exits(0).says("MERGE.md has 1 conflict for you to weigh");
    task.run("merge").exits(0).says("`tally` has the same logic as `tally` in src/a.py");
    task.write("merged/src/b.py", code("b", "return n * 2"));
    task.run("merge").exits(0).says("No conflicts");
}

#[test]
fn an_import_that_no_test_reaches_sends_its_module_back() {
    let broken = part("core").source(
        &(code("core", "return n * 2") + "def rarely():\n    from other import nowhere\n    return nowhere.x\n"),
    );
    let task = scripted(project([broken, part("other")]), |request| {
        (asks(request, "core") && request.turns > 0).then(|| rewrite("core", "return n * 2"))
    });
    task.build().exits(0);
    has(&task.prompts("executor", "core")[1].latest, "src/core.py:5: `nowhere` is not in `other`");
}

#[test]
#[ignore = "slow"]
fn hand_edits_in_modules_are_merged_and_checked() {
    let task = recorded(pair());
    task.build().exits(0);
    task.edit("modules/core/src/core.py", "n * 2", "n + n");
    task.run("merge").exits(0);
    has(&task.read("merged/src/core.py"), "n + n");
    task.write("modules/core/tests/test_core.py", tests("core").replace("test_a2", "test_other"));
    task.run("merge").exits(3).says("core, edited by hand: A2 has no test");

    task.write("modules/core/tests/test_core.py", tests("core"));
    task.build().exits(0);
    assert_eq!(
        [
            task.prompts("executor", "core").len(),
            task.prompts("auditor", "core").len(),
            task.prompts("auditor", "user").len()
        ],
        [1, 2, 1]
    );
    std::fs::remove_dir_all(task.path("modules")).unwrap();
    task.run("merge").exits(0);
    has(&task.read("merged/src/core.py"), "n + n");
}
