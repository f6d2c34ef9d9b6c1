//! What a team's steps send to the model, and how they take a reply that is cut off.

use super::*;

#[test]
fn a_pipeline_hands_each_report_to_the_next_stage_with_its_own_model() {
    let members = [
        with(member("a"), json!({"model": "opus", "effort": "xhigh"})),
        with(member("b"), json!({"model": "haiku", "effort": "medium"})),
        with(member("c"), json!({"model": "sonnet", "effort": "high"})),
    ];
    let task = notes(manifest(&["Pipeline"], &members), |_| None)
        .settings("models: {haiku: tiny, sonnet: middling}\nharness: {efforts: {high: off}}");
    let result = tidy(&task, 0);
    assert_eq!(turns(&task), ["specialist a", "specialist b", "specialist c", "scorer"]);
    let last = first_prompt(&task, "specialist", "c");
    ["Report of b.", "Prompt of c."].iter().for_each(|words| has(&last, words));
    ["Report of a.", "Prompt of b."].iter().for_each(|words| lacks(&last, words));
    let routes = ["a", "b", "c"]
        .map(|step| task.prompts("specialist", step).remove(0))
        .map(|request| format!("{} {}", request.model, request.effort));
    assert_eq!(routes[..2], ["deepseek-flash max", "tiny low"]);
    assert!(routes[2].starts_with("middling") && !routes[2].ends_with("high"), "{routes:?}");
    assert_eq!(result["changed"], json!(["a.txt", "b.txt", "c.txt"]));

    task.git(".", &format!("apply -R {}/merge-output/changes.diff", result["task_dir"].as_str().unwrap()));
    assert_eq!(task.git(".", "status --porcelain"), "?? dflow.yaml\n");
    // A finished run is not judged again.
    task.run(&format!("run {}", result["task_dir"].as_str().unwrap())).exits(0).says("complete");
    assert_eq!(turns(&task).len(), 4);
}

#[test]
fn a_specialist_that_never_fits_its_cap_is_not_paid_for_on_every_rung() {
    let endless = Reply { reasoning: 1_000_000, ..Reply::text("never said") };
    let task = notes(manifest(&["Pipeline"], &[member("writer")]), move |_| Some(endless.clone()));
    task.run("harness run crew tidy").exits(3).says("reasoned until the output cap");
    assert_eq!(task.model.requests().len(), 3);
}
