//! Where a task stands, for a model: what `status --json` has, less what is empty or long, and with the next call.

use anyhow::Result;
use serde_json::{Value, json};

use crate::engine::background::{Background, CommandError};
use crate::engine::{self, Logs, command_for};
use crate::journal::{Situation, Snapshot, StopCause};
use crate::planner::Summary;
use crate::planner::radius::Pending;
use crate::util::error::{Exit, explain};
use crate::util::task_dir::TaskDir;
use crate::util::text::clip;

const WAIT: &str = "The work goes on in the background. Call `status` with `wait` to follow it.";
const ASK_AGAIN: &str = "It was stopped before it began to build. To have it after all, make the same call again.";
const MAX_TEXT_BYTES: usize = 3000;
/// Clients refuse or cut a longer result.
const MAX_REPORT_BYTES: usize = 60_000;

pub fn of(background: &Background) -> Result<Value> {
    // Asked first, so that a report which says that the work is over holds all of its outcome.
    let is_working = background.is_working();
    let mut report =
        json!({"task_dir": background.task, "working": is_working, "done": false, "error": null, "next_step": WAIT});
    let error = if is_working { None } else { background.error()? };
    match TaskDir::open(&background.task).and_then(|dir| describe(&dir, is_working)) {
        Ok(facts) => extend(&mut report, facts),
        // It has yet to make the task, or says itself why it could not.
        Err(_) if is_working || error.is_some() => {}
        Err(error) => return Err(error),
    }
    if let Some(CommandError { error, next_step, exit_code }) = error {
        // An interrupt is what `stop` has asked for.
        let ending = match exit_code == Exit::Interrupted as u8 {
            true => json!({"done": false, "status": "interrupted", "error": null, "next_step": ASK_AGAIN}),
            false => json!({"done": false, "status": null, "error": error, "next_step": next_step}),
        };
        extend(&mut report, ending);
    }
    Ok(shortened(report))
}

fn describe(dir: &TaskDir, is_working: bool) -> Result<Value> {
    let snapshot = engine::status(dir)?;
    let mut facts = json!(snapshot);
    remove(&mut facts, &["v", "journal_bytes", "run_id", "planning"]);
    remove(&mut facts["tokens"], &["by_role", "by_module"]);
    if is_working {
        // These may be an earlier run's.
        remove(&mut facts, &["status", "stop", "merge"]);
        return Ok(facts);
    }
    facts["questions"] = json!(engine::questions(dir));
    if let Some(merge) = &snapshot.merge {
        facts["merge"]["path"] = json!(dir.root().join(&merge.path));
    }
    let change = Pending::latest(dir)?;
    let is_unbuilt = snapshot.edit.is_some() || snapshot.modules.is_empty();
    if !is_unbuilt {
        facts["done"] = matches!(snapshot.situation(), Situation::Complete(_)).into();
        facts["next_step"] = next_step(&snapshot, dir).into();
        return Ok(facts);
    }
    facts["forecast"] = json!(change.map(|change| change.forecast));
    match engine::summary(dir) {
        Ok(summary) => {
            facts["plan"] = plan(&summary);
            facts["next_step"] = "This plan is not built yet. Show it to the user with its estimate, and record their \
                                  answers to any `questions` with `decide`. Call `run` once they agree."
                .into();
        }
        Err(error) => {
            let failure = explain(&error);
            extend(&mut facts, json!({"error": failure.cause, "next_step": failure.next_step}));
        }
    }
    Ok(facts)
}

/// As many of the latest entries as fit.
pub fn of_logs(mut logs: Logs) -> Value {
    logs.keep_within(MAX_REPORT_BYTES);
    json!(logs)
}

/// What a person can judge. The rest is in task.yaml.
fn plan(summary: &Summary) -> Value {
    let mut plan = json!(summary);
    remove(&mut plan, &["task", "questions"]);
    for module in plan["modules"].as_array_mut().into_iter().flatten() {
        remove(module, &["layer", "owns", "covers", "contract"]);
    }
    plan
}

fn next_step(snapshot: &Snapshot, dir: &TaskDir) -> String {
    let in_a_terminal =
        |command: &str, flags: &str| format!("`{} {flags}` in a terminal", command_for(command, dir.root()));
    match snapshot.situation() {
        Situation::Complete(merge) => {
            let place = match merge {
                Some(merge) if merge.branch.is_some() => "the branch `merge.branch` of the repository `merge.path`",
                Some(_) => "the repository in `merge.path`",
                None => "described in merge-output/MERGE.md in `task_dir`",
            };
            format!(
                "The result is {place}. Tell the user, with any `risks`, `merge.assumptions`, unanswered `questions`, \
                 and `manual_items`, which only they can check."
            )
        }
        Situation::NeedsApproval(_) => {
            format!("The user must look at `merge.path`, and accept it with {}.", in_a_terminal("decide", "--approve"))
        }
        Situation::NotRight(_) => "The merged result is not right: see `merge.findings`, and merge-output/MERGE.md in \
                                   `task_dir`. Send the module at fault back with `decide` and call `run`, or ask the user."
            .into(),
        Situation::Stopped(stop) if stop.cause == StopCause::Budget => format!(
            "The budget is used up, and only the user can raise it. Tell them `stop.reason`. They can carry on as \
             `stop.next_step` says, with {}, or raise the budget in their own settings.",
            in_a_terminal("run", "…")
        ),
        Situation::Stopped(_) => "Do what `stop.next_step` says, or ask the user to. Then call `run`.".into(),
        Situation::NeedsAnswer => "Read the `problem` of each module that has one; `logs` has more. Answer with `decide`, \
                                   then call `run`. If its cause is `budget`, or you see no fix, ask the user."
            .into(),
        Situation::LeftOut => "Abandoned modules, and those that depend on them, are left out. Tell the user.".into(),
        Situation::Running | Situation::NotStarted | Situation::Unfinished => "Call `run` to carry on.".into(),
    }
}

/// A large task's lists give way, the least needed first.
fn shortened(mut report: Value) -> Value {
    prune(&mut report);
    type Cut = fn(&mut Vec<Value>);
    let cuts: [(&str, Cut); 4] = [
        ("/plan/modules", |modules| modules.iter_mut().for_each(|module| remove(module, &["acceptance"]))),
        ("/plan/uncited", Vec::clear),
        ("/modules", |modules| modules.retain(|module| !module["problem"].is_null())),
        ("/modules", |modules| modules.truncate(10)),
    ];
    for (place, cut) in cuts {
        if report.to_string().len() > MAX_REPORT_BYTES {
            report.pointer_mut(place).and_then(Value::as_array_mut).into_iter().for_each(cut);
            report["shortened"] =
                "task.yaml in `task_dir` has the whole plan, and `autoknit status` every module.".into();
        }
    }
    report
}

/// Drops what is empty, and cuts long texts.
fn prune(value: &mut Value) {
    match value {
        Value::String(text) => *text = clip(text, MAX_TEXT_BYTES),
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(entries) => entries.retain(|key, inner| {
            prune(inner);
            // For a count of tokens, null says that it is unknown.
            key.ends_with("_tokens") || ![json!(null), json!(""), json!([]), json!({})].contains(inner)
        }),
        _ => {}
    }
}

fn extend(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}

fn remove(object: &mut Value, keys: &[&str]) {
    object.as_object_mut().into_iter().for_each(|entries| entries.retain(|key, _| !keys.contains(&key.as_str())));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_report_keeps_what_is_stuck_and_fits() {
        let module = |id: usize| {
            let problem = (id % 20 == 19).then(|| json!({"reason": "x".repeat(9000)}));
            json!({"id": id, "name": "n".repeat(200), "problem": problem, "billable_tokens": null, "scores": []})
        };
        let report = shortened(json!({"modules": Vec::from_iter((0..1000).map(module))}));
        assert!(report.to_string().len() <= MAX_REPORT_BYTES && report["shortened"].is_string());
        assert_eq!(report["modules"][0]["id"], 19);

        let small = shortened(json!({"modules": [module(0)]}));
        assert_eq!(small, json!({"modules": [{"id": 0, "name": "n".repeat(200), "billable_tokens": null}]}));
    }
}
