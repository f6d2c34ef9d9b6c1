//! From the journal to a proposal, and into the next run.

use super::*;

#[test]
#[ignore = "slow"]
fn smooth_work_on_a_dear_model_proposes_a_cheaper_one_at_a_limited_rate_but_never_for_a_reviewer() {
    let task = crew(&["Supervisor"], json!({"model": "opus", "effort": "max"}), |_| None);
    let task = task.env("AUTOKNIT_STRONGER_MODEL", "deepseek-v4-pro");
    let before = task.read(MANIFEST);
    task.run("harness run crew times-5").exits(0);
    task.edit(MANIFEST, "\"Supervisor\"", "\"Supervisor\", \"Producer-Reviewer\"");
    assert_eq!(tier(&task).1, 0);
    task.write(
        MANIFEST,
        with(serde_json::from_str(&before).unwrap(), json!({"learning": {"enabled": false}})).to_string(),
    );
    assert_eq!(tier(&task).1, 0);
    task.write(MANIFEST, &before);
    task.run("harness apply --yes").exits(0).says("change its model from opus to sonnet");
    assert_eq!(task.read(MANIFEST), before.replace("opus", "sonnet"));

    task.run("harness run crew times-5").exits(0);
    assert_eq!(task.prompts("specialist", "boss.1")[1].model, "deepseek-flash");
    task.run("harness apply --yes").exits(3).says("less than 24 hours ago");
    let task = task.settings("harness: {cooldown_hours: 0, max_applies_per_week: 1}");
    task.run("harness apply --yes").exits(3).says("1 proposal in seven days");
    let task = task.settings("harness: {cooldown_hours: 0}");
    task.run("harness apply --yes").exits(0).says("change its effort from max to high");
}
