//! What becomes of a discovery's findings.

use std::sync::{Arc, Mutex};

use super::*;

/// A team of one, whose report is whatever the test has last put in the cell.
fn reporting(contract: Value) -> (Task, Arc<Mutex<&'static str>>) {
    let (report, team) = (Arc::new(Mutex::new("")), manifest(&["Pipeline"], &[member("a")]));
    let shared = Arc::clone(&report);
    (notes(with(team, contract), move |_| Some(Reply::text(*shared.lock().unwrap()))), report)
}

fn discover((task, cell): &(Task, Arc<Mutex<&'static str>>), report: &'static str) -> Value {
    *cell.lock().unwrap() = report;
    remove_old_runs();
    json!(crate::block_on(async {
        let harness = ProjectDir::at(&task.root)?.load("crew")?;
        task.engine().run_team(&harness, TeamTask::new(&harness, "look", true), Flags::default(), false).await
    }))
}

/// Each finding's id and state.
fn states(task: &Task) -> String {
    let all = task.json("harness findings --all");
    let words = all.as_array().unwrap().iter().flat_map(|finding| [&finding["id"], &finding["state"]]);
    Vec::from_iter(words.map(|word| word.as_str().unwrap())).join(" ")
}

fn last_prompt(task: &Task) -> String {
    task.prompts("specialist", "a").pop().unwrap().prompt
}

#[test]
fn a_finding_keeps_its_id_closes_when_it_is_gone_and_opens_when_it_is_back() {
    let team = reporting(json!({}));
    let task = &team.0;
    task.write("other.txt", "x");
    let found = discover(&team, "FINDING: `notes.txt:1`: no title\nFINDING: other.txt: too short");
    assert_eq!((&found["finding_ids"], &found["findings"][1]), (&json!(["F1", "F2"]), &json!("other.txt: too short")));

    lacks(&last_prompt(task), "is scored on");

    // Nothing has changed, so nothing can have been mended.
    discover(&team, "FINDING: other.txt is short [F2]\nGONE: F1");
    assert_eq!(states(task), "F1 open F2 open");
    task.write("notes.txt", "# Title");
    assert_eq!(discover(&team, "NO FINDINGS\nGONE: F1, F9")["closed_findings"], json!(["F1"]));
    has(&last_prompt(task), "- `notes.txt:1`: no title [F1, check]\n- other.txt: too short [F2]\n");
    task.run("harness findings --all").says("a found that it no longer holds");
    lacks(&task.run("harness findings").says("1 closed finding").text, "no title");

    // One that was checked and still holds is not checked again.
    task.write("other.txt", "y");
    assert_eq!(discover(&team, "FINDING: `Notes.txt:1`: no title.")["finding_ids"], json!(["F1"]));
    ["[F2, check]", "`GONE: <id>`"].iter().for_each(|words| has(&last_prompt(task), words));
    discover(&team, "NO FINDINGS");
    has(&last_prompt(task), "[F2]");
    lacks(&last_prompt(task), "GONE");

    std::fs::remove_file(task.path("other.txt")).unwrap();
    assert_eq!(states(task), "F1 open F2 gone");
    task.write("other.txt", "y");
    task.run("harness fix F2").exits(1).says("other.txt, which is not committed");
    task.run("harness findings --clear").exits(0);
    assert_eq!(discover(&team, "FINDING: notes.txt: no date")["finding_ids"], json!(["F3"]));
}

#[test]
fn a_dismissed_finding_is_never_queued_again_until_it_is_reopened() {
    let (team, report) = (reporting(json!({})), "FINDING: notes.txt: no title\nFINDING: notes.txt: no date");
    let task = &team.0;
    discover(&team, report);
    task.run("harness dismiss F1 F7").exits(1).says("there is no finding F7");
    assert_eq!(states(task), "F1 open F2 open");
    task.run("harness dismiss f1 --reason on-purpose").exits(0).says("harness reopen F1");
    task.run("harness fix F1").exits(1).says("F1 is dismissed: on-purpose");
    assert_eq!(task.json("harness status")["findings"], 1);
    task.run("harness findings --clear").exits(0);
    assert_eq!(discover(&team, report)["finding_ids"], json!(["F3"]));
    has(&last_prompt(task), "no title [F1, dismissed by the user]");
    task.run("harness reopen F1").exits(0);
    assert_eq!(states(task), "F1 open F3 open");
}

#[test]
fn a_specialist_is_told_what_all_before_it_have_found() {
    let task = notes(manifest(&["Pipeline"], &["a", "b", "c"].map(member)), |request| {
        Some(Reply::text(if request.module == "a" { "FINDING: notes.txt:\n  no title" } else { "NO FINDINGS" }))
    });
    let team = (task, Arc::default());
    assert_eq!(discover(&team, "")["findings"], json!(["notes.txt: no title"]));
    has(&team.0.prompts("specialist", "c")[0].prompt, "- notes.txt: no title [by a colleague");
}

#[test]
fn a_missing_tool_is_no_finding_and_stops_no_discovery() {
    let sprint = json!({"dimensions": ["lint"], "commands": {"lint": "no-such-linter ."}, "must_pass": ["lint"]});
    let team = reporting(json!({"sprint_contract": sprint}));
    assert_eq!(team.0.json("harness run --discover --dry-run")["obstacles"], json!([]));
    let found = discover(&team, "NO FINDINGS");
    assert_eq!((&found["findings"], &found["scores"][0]["how"]), (&json!([]), &json!("not_applicable")));
}

#[test]
fn only_its_command_closes_a_commands_finding_and_those_of_the_first_release_get_ids() {
    let sprint = json!({"dimensions": ["full"], "thresholds": {"full": 1}, "commands": {"full": "cat score.txt"}});
    let team = reporting(json!({"sprint_contract": sprint}));
    let task = &team.0;
    let old = |by, text| json!({"team": "crew", "found_by": by, "at": 1, "text": text});
    let findings = [old("a", "notes.txt: no title"), old("full", "full scores 0 and needs 1: `cat score.txt` failed")];
    let records =
        json!({"v": 1, "active": null, "learning_is_off": false, "runs": [], "findings": findings, "applied": []});
    task.write(".autoknit/harness/records.json", records.to_string());
    assert_eq!(states(task), "F1 open F2 open");
    task.write("score.txt", "score: 0.5");
    discover(&team, "NO FINDINGS\nGONE: F1, F2");
    assert_eq!(states(task), "F1 gone F2 open");
    // The first release would rewrite them without their ids and states, so it must refuse them.
    has(&task.read(".autoknit/harness/records.json"), "\"v\": 2");
    task.run("harness findings").says("full scores 0.5").says(": score: 0.5");
    task.write("score.txt", "score: 1");
    discover(&team, "NO FINDINGS");
    task.run("harness findings --all").says("its command passes");
    task.write("score.txt", "score: 0.2");
    assert_eq!(discover(&team, "NO FINDINGS")["finding_ids"], json!(["F2"]));
}
