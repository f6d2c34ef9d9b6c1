//! What a person reads, held in snapshots. After changing a text, run these with INSTA_UPDATE=always and read the diff.

use crate::fixture::*;

/// Each command with its output and exit code. Times and token counts are masked, since they move with every prompt.
fn assert_transcript(name: &str, task: &Task, commands: &[&str]) {
    let show = |command: &&str| {
        let outcome = task.run(command);
        format!("$ autoknit {command}\n{}(exit {})\n\n", outcome.text, outcome.code.unwrap())
    };
    let (transcript, root) = (commands.iter().map(show).collect::<String>(), task.root.canonicalize().unwrap());
    let masks = vec![
        (r"\[ *\d+\.\ds\]", "[time]"),
        (r"sandbox: .*", "sandbox: …"),
        (r"\$\d+\.\d+", "$$N"),
        (r" +(\d{1,3}(,\d{3})+|\d{2,3})\b", " N"),
        (r" {2,}(\S)", "  $1"),
    ];
    insta::with_settings!({filters => masks, omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(name, transcript.replace(root.to_str().unwrap(), "TASK"));
    });
}

#[test]
fn from_the_plan_to_the_delivery() {
    let commands = ["status", "plan-only", "run", "token", "health", "merge", "verify"];
    assert_transcript("delivery", &Task::new(project([part("core")])).unplanned(), &commands);
}

#[test]
fn a_stuck_module_and_its_answer() {
    let task = Task::new(project([part("core").body(HALF_RIGHT)])).one_round();
    assert_transcript("stuck", &task, &["run", "decide", "decide --choice A", "run"]);
}

#[test]
fn mistakes() {
    let task = Task::new(pair());
    task.edit("task.yaml", "- core", "- coer");
    assert_transcript("mistakes", &task, &["summary", "merge", "new missing.md", "run --max-tokens lots"]);
}
