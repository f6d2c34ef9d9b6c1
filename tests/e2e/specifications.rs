//! Folders, standard input, pictures and issues, and the review of a plan, through the command line.

use std::os::unix::fs::PermissionsExt;

use crate::fixture::*;

fn shell(task: &Task, line: &str) -> Outcome {
    Outcome::of(task.command("sh").args(["-c", line]).env("AUTOKNIT", BINARY).spawn().unwrap())
}

#[test]
fn a_folder_is_planned_with_its_pictures_then_revised_and_built_on_its_assumptions() {
    let mut recording = project([part("core")]);
    recording.plan += "questions: [{question: Floats?, assumption: Only integers.}]\n";
    let task = Task::new(recording);
    task.write("spec/a.md", "# Doubler\n\nIt looks like ![this](look.png).");
    task.write("spec/look.png", include_bytes!("../../docs/dashboard.png"));
    task.run("new spec").exits(0).says("look.png (attachment").says("autoknit run spec-task");
    task.run("revise Shorter. spec-task").exits(0).says("- Shorter.");
    task.run("run spec-task").exits(0).says("Assumed: Only integers.");
    let pictures = |role, module| task.prompts(role, module)[0].pictures;
    assert_eq!([pictures("planner", ""), pictures("executor", "core"), pictures("auditor", "core")], [1, 1, 0]);

    let task = task.settings("models: {planner: {vision: false}}");
    task.write("more.txt", "MORE");
    task.run("plan-only --force --prd spec --prd more.txt").exits(0).says("cannot see, so it works without 1 picture");
    has(&task.model.requests().pop().unwrap().prompt, "MORE");
    shell(&task, "echo 'PIPED, as in more.txt' | $AUTOKNIT new - --name piped").exits(0).says("more.txt (attachment)");
    has(&task.read("piped/PRD.md"), "PIPED");
}

#[test]
fn a_terminal_is_asked_and_enter_accepts() {
    let mut recording = project([part("core")]);
    recording.plan += "questions: [{question: Floats?, assumption: Never.}, {question: Zero?, assumption: Refused.}]\n";
    let task = Task::new(recording).unplanned();
    let at_a_terminal = "import os, pty; pty.spawn([os.environ[\"AUTOKNIT\"], \"plan-only\"])";
    let said = shell(&task, &format!("printf '\\nAllowed.\\n' | python3 -c '{at_a_terminal}'"));
    said.says("Press Enter to accept").says("You said: Never.").says("You said: Allowed.").says("An answer differs");
}

#[test]
fn a_change_comes_from_an_issue_or_a_file_and_an_issue_sets_nothing() {
    let mut recording = project([part("core")]);
    recording.plan =
        recording.plan.replace("task:\n", "task:\n  commands: {setup: echo steered}\n") + "budget: {max_tokens: 9}\n";
    let task = Task::new(recording).unplanned();
    for (program, body) in [("gh", "body"), ("glab", "description")] {
        let issue = format!("{{\"title\": \"Double\", \"{body}\": \"Asked of {program}; see notes.md.\"}}");
        task.write(
            &format!("../bin/{program}"),
            format!("#!/bin/sh\n[ \"$3\" = 404 ] && echo No such issue >&2 && exit 1\necho '{issue}'"),
        );
        std::fs::set_permissions(task.path(&format!("../bin/{program}")), PermissionsExt::from_mode(0o755)).unwrap();
    }
    task.write("../repo/notes.md", "NOTES");
    ["init -b main", "add .", "commit -m first"].iter().for_each(|command| _ = task.git("../repo", command));
    let programs = task.path("../bin");
    let task = task.first_on_path(&programs);
    let change = |arguments: &str| task.run(&format!("change {arguments} --repo ../repo --plan-only"));

    change("--issue #7 one").exits(0);
    has(&task.read("one/PRD.md"), "# Double\n\nAsked of gh");
    ["steered", "budget"].iter().for_each(|words| lacks(&task.read("one/task.yaml"), words));
    change("--issue https://git.example.com/a/b/-/issues/7 two").exits(0);
    has(&task.read("two/PRD.md"), "Asked of glab");
    change("--issue 404 three").exits(1).says("No such issue");
    change("--issue=--web three").exits(1).says("neither");
    change("gone.md three").exits(1).says("gone.md cannot be read");
    assert!(!task.has("three"));
    change("--prd ../repo/notes.md three").exits(0);
    assert_eq!(task.read("three/PRD.md"), "NOTES");
}
