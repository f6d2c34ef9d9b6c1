//! Listing, checking and removing teams, and manifests as people save them.

use super::*;

#[test]
fn with_no_team_doctor_succeeds_and_nothing_is_written() {
    let task = scripted(pair(), |_| None);
    ["doctor", "list", "status", "findings"].iter().for_each(|verb| _ = task.run(&format!("harness {verb}")).exits(0));
    task.run("harness run crew tidy").exits(1).says("has no team named crew").says("harness new");
    task.run("harness remove crew").exits(1);
    assert!(!task.has(".autoknit"));
}

#[test]
fn an_invalid_manifest_gets_every_error_with_its_field() {
    let broken = json!({
        "name": "../x", "patterns": ["Pipeline", "Waterfall"],
        "specialists": [
            with(member("a"), json!({"model": "gpt", "agent_file": "/etc/passwd.md"})),
            with(member("A"), json!({"isolation": null, "reports_to": "z"})),
            7,
        ],
        "sprint_contract": {"dimensions": ["x", "X"], "thresholds": {"x": 85, "y": 1}, "must_pass": ["z"]},
        "schedule": {"interval": "1h", "mechanism": "cron", "mode": "write"}, "learning": {"confidence_floor": 2},
    });
    let task = notes(manifest(&["Pipeline"], &[member("a")]), |_| None);
    task.write(MANIFEST, broken.to_string());
    let fields = "name domain patterns[1] specialists[0].model specialists[0].agent_file specialists[1].isolation specialists[1].reports_to \
        specialists[1].role specialists[2] sprint_contract.dimensions[1] sprint_contract.thresholds.x sprint_contract.thresholds \
        sprint_contract.must_pass schedule.mode learning.confidence_floor";
    let (run, doctor) = (task.run("harness run crew tidy").exits(1), task.run("harness doctor").exits(1));
    for field in fields.split_whitespace() {
        has(&run.text, &format!("- {field}: "));
        has(&doctor.text, &format!("(manifest): {field}: "));
    }
    task.run("harness list").exits(0).says("invalid manifest");
    assert!(turns(&task).is_empty() && !task.has("../home/.autoknit/tasks"));
    task.run("harness remove crew").exits(0);
    assert!(!task.has(MANIFEST));
}

#[test]
#[ignore = "slow"]
fn a_lone_manifest_of_two_runs_as_it_is_saved_and_doctor_names_what_is_missing() {
    let task = scripted(pair(), |request| {
        (request.role == "coordinator").then(|| assignments(json!([{"task": "All of it."}])))
    })
    .unplanned();
    let members = [
        with(
            member("Über-Autor"),
            json!({"agent_file": ".claude\\agents\\harness\\author.md", "model": "Opus", "mcp": []}),
        ),
        with(member("translator"), json!({"primitive": "Adversarial Fan-Out"})),
    ];
    let more = json!({"name": "docs", "companion_skills": ["hns-docs-rules", "hns-docs-verify"], "runner_workflow": "hns-docs-run.js"});
    let text = serde_json::to_string_pretty(&with(
        manifest(&["pipeline", "Fan-out/Fan-in", "Producer-Reviewer"], &members),
        more,
    ))
    .unwrap();
    task.write(".moai/harness/manifest.json", format!("\u{feff}\r\n{}\r\n\r\n", text.replace('\n', "\r\n")));
    task.write(
        ".claude/agents/harness/author.md",
        "\u{feff}---\r\ndescription: a: b: c\r\nmodel: haiku\r\nskills:\r\n  - hns-docs-rules\r\n---\r\nWrite well.",
    );
    task.write("../outside.md", "not the project's");
    std::fs::create_dir_all(task.path(".claude/skills/hns-docs-rules")).unwrap();
    std::os::unix::fs::symlink(task.path("../outside.md"), task.path(".claude/skills/hns-docs-rules/SKILL.md"))
        .unwrap();
    let doctor = task
        .run("harness doctor")
        .exits(1)
        .says("hns-docs-translator-specialist.md is missing")
        .says("hns-docs-verify/SKILL.md is missing");
    doctor.says("has model haiku; the manifest's opus counts").says("inside the project").says("only MoAI needs it");
    task.run("harness run docs tidy").exits(1).says("inside the project");

    task.write(".claude/skills/hns-docs-rules/SKILL.md", "Keep to the rules.");
    task.run("harness run /harness:Docs tidy").exits(0).says("known risk: .claude/agents/harness/hns-docs-translator");
    has(
        &first_prompt(&task, "specialist", "specialist-1"),
        "Write well.\n\n<skill name=\"hns-docs-rules\">\nKeep to the rules.",
    );
    assert_eq!(task.json("harness edit docs")["manifest"], json!(task.path(".moai/harness/manifest.json")));
    task.edit(".moai/harness/manifest.json", "\"Notes.\"", "\"Notes.\",");
    task.run("harness run docs tidy").exits(1).says("it is not JSON").says("line 4");
    task.edit(".moai/harness/manifest.json", ",,", ",");
    assert_eq!(task.json(&format!("harness list --project-root {}", task.root.display()))[0]["domain"], "Notes.");
}

#[test]
fn remove_takes_only_that_teams_files_and_can_be_undone() {
    let at = |role, path: &str| with(member(role), json!({"agent_file": path}));
    let members = [member("a"), at("shared", ".claude/agents/harness/shared.md"), at("greedy", "README.md")];
    let skills = ["hns-crew-own", "hns-crew-shared", "hns-crew-two-verify", "general"];
    let task = notes(
        with(
            manifest(&["Pipeline"], &members),
            json!({"companion_skills": skills, "runner_workflow": "hns-crew-run.js"}),
        ),
        |_| None,
    );
    let other = with(
        manifest(&["Pipeline"], &members[1..2]),
        json!({"name": "crew-two", "companion_skills": ["hns-crew-shared"]}),
    );
    task.write(".claude/commands/harness/crew-two/manifest.json", other.to_string());
    skills.iter().for_each(|skill| task.write(&format!(".claude/skills/{skill}/SKILL.md"), "x"));
    [".claude/agents/harness/shared.md", "README.md", ".claude/workflows/hns-crew-run.js"]
        .iter()
        .for_each(|path| task.write(path, "x"));
    task.script(".claude/skills/hns-crew-own/scripts/go.sh", "true");
    ["add .", "commit -m more"].iter().for_each(|command| _ = task.git(".", command));
    for name in ["../harness/crew", "..", ".", "crew/", "/"] {
        task.run(&format!("harness remove {name}")).exits(1).says("has no team named");
    }
    task.run("harness activate crew").exits(0);
    let removal = task.json("harness remove crew");
    let gone = [
        &agent_file("a"),
        ".claude/commands/harness/crew.md",
        MANIFEST,
        ".claude/skills/hns-crew-own/SKILL.md",
        ".claude/skills/hns-crew-own/scripts/go.sh",
        ".claude/workflows/hns-crew-run.js",
    ];
    assert_eq!(task.git(".", "status --porcelain"), gone.map(|path| format!(" D {path}\n")).concat());
    assert_eq!(task.json("harness status")["active"], Value::Null);

    let snapshot = removal["snapshot"].as_str().unwrap();
    task.run(&format!("harness rollback {snapshot}")).exits(0);
    assert_eq!(task.git(".", "status --porcelain"), "");

    // As a kill in the middle of the removal would leave it.
    task.write(".autoknit/harness/unfinished", snapshot);
    std::fs::remove_file(task.path(MANIFEST)).unwrap();
    task.write(&agent_file("a"), "mended by hand");
    task.run("harness list").exits(0);
    assert_eq!(task.git(".", "diff --name-only"), agent_file("a") + "\n");
}

#[test]
fn undoing_a_removal_restores_whether_the_team_was_active_and_a_later_choice_stands() {
    const LONE: &str = ".claude/commands/harness/manifest.json";
    let task = notes(manifest(&["Pipeline"], &[member("a")]), |_| None);
    task.write(LONE, task.read(MANIFEST).replace("crew", "devkit"));
    task.write(".claude/commands/harness/devkit.md", "Run it.");
    assert_eq!(task.json("harness edit devkit")["manifest"], json!(task.path(LONE)));
    let undo = |change: &Value| task.json(&format!("harness rollback {}", change["snapshot"].as_str().unwrap()));
    assert_eq!(undo(&task.json("harness remove devkit"))["active"], Value::Null);

    task.run("harness activate devkit").exits(0);
    let removal = task.json("harness remove devkit");
    assert!(!task.has(LONE) && task.has(MANIFEST));
    assert_eq!(undo(&removal)["active"], "devkit");
    let removal = task.json("harness remove devkit");
    task.run("harness activate crew").exits(0);
    assert_eq!(undo(&removal)["active"], "crew");

    task.write(LONE, "{,");
    task.run("harness activate devkit").exits(1).says(&format!("{LONE} is not a valid manifest"));
}
