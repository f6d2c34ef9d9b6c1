use crate::fixture::*;

#[test]
#[ignore = "slow"]
fn an_edited_plan_reworks_that_module_from_its_code_and_drops_a_removed_one() {
    let task = Task::new(project([part("core"), part("user").after("core"), part("spare")]));
    task.run("run").exits(0);
    task.write(
        "task.yaml",
        project([part("core").with("objective", json!("Be quick.")), part("user").after("core")]).plan,
    );
    task.run("status").exits(0).says("has been edited");
    let journal = task.read(".autoknit/dispatch.jsonl");
    ["merge", "verify"]
        .iter()
        .for_each(|command| _ = task.run(command).exits(3).says("since the last run, for core, spare"));
    assert_eq!(task.read(".autoknit/dispatch.jsonl"), journal);
    task.run("run").exits(0);
    has(&task.prompts("executor", "core")[1].latest, "The task has changed");
    assert_eq!(
        (task.prompts("executor", "user").len(), task.has("merged/src/spare.py"), task.has("contracts/spare.yaml")),
        (1, false, false)
    );
}
