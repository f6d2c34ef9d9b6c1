//! Specialist teams. The task's folder is the project here, and its runs lie under a home of its own.

mod building;
mod claude_code;
mod gates;
mod isolation;
mod learning;
mod managing;
mod shapes;

use crate::fixture::*;

const MANIFEST: &str = ".claude/commands/harness/crew/manifest.json";

fn member(role: &str) -> Value {
    json!({"role": role, "description": format!("The field of {role}."), "primitive": "sub-agent", "isolation": "none", "effort": "low", "model": "inherit"})
}

fn with(mut table: Value, more: Value) -> Value {
    table.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    table
}

fn manifest(patterns: &[&str], members: &[Value]) -> Value {
    json!({
        "name": "crew", "domain": "Notes.", "patterns": patterns, "specialists": members,
        "sprint_contract": {"dimensions": ["clarity"], "thresholds": {"clarity": 0.8}, "must_pass": ["clarity"]},
    })
}

fn agent_file(role: &str) -> String {
    format!(".claude/agents/harness/hns-crew-{role}-specialist.md")
}

/// Gives each dimension that it is shown 1, but for those in `low`.
fn scores(request: &Request, low: &[Value]) -> Reply {
    let listed = request.prompt.split("# Dimensions\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let full =
        listed.filter_map(|line| Some(json!({"dimension": line.strip_prefix("- ")?.split(':').next()?, "score": 1})));
    Reply::text(json!({"scores": full.chain(low.iter().cloned()).collect::<Vec<_>>()}).to_string())
}

fn verdict(pass: bool, confidence: f64, reason: &str) -> Reply {
    Reply::text(json!({"pass": pass, "confidence": confidence, "reason": reason}).to_string())
}

fn assignments(list: Value) -> Reply {
    Reply::text(json!({"assignments": list}).to_string())
}

fn opens(request: &Request, role: &str, step: &str) -> bool {
    request.role == role && request.module == step && !request.answers_tools
}

/// Unless `script` says otherwise, a step writes `<id>.txt` and reports so, and every judge is content.
pub fn scripted(recording: Recording, mut script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Task {
    let task = Task::scripted(recording, move |request| {
        let can_write = request.tools.contains(&"write".into()) && !request.answers_tools;
        script(request).or_else(|| match request.role.as_str() {
            "specialist" if can_write => {
                Some(Reply::write([(format!("{}.txt", request.module), format!("turn {}\n", request.turns))]))
            }
            "specialist" => Some(Reply::text(format!("Report of {}.", request.module))),
            "reviewer" | "sceptic" => Some(verdict(true, 0.9, "")),
            "scorer" => Some(scores(request, &[])),
            _ => None,
        })
    });
    task.own_home()
}

fn install(task: &Task, manifest: &Value) {
    task.write(MANIFEST, serde_json::to_string_pretty(manifest).unwrap());
    task.write(".claude/commands/harness/crew.md", "Run it.");
    for role in manifest["specialists"].as_array().unwrap().iter().map(|member| member["role"].as_str().unwrap()) {
        task.write(&agent_file(role), format!("---\nname: {role}\n---\nPrompt of {role}.\n"));
    }
}

/// A repository of notes, with the team `crew`.
fn notes(manifest: Value, script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Task {
    let task = scripted(pair(), script).unplanned();
    install(&task, &manifest);
    task.write("notes.txt", "one\ntwo\nthree\nfour\nfive\n");
    ["init -b main", "add .", "commit -m first"].iter().for_each(|command| _ = task.git(".", command));
    task
}

/// Runs the task `tidy`, and returns the result with the journal as `events`.
#[track_caller]
fn tidy(task: &Task, exit: i32) -> Value {
    let mut result: Value = serde_json::from_str(&task.run("harness run crew tidy --json").exits(exit).stdout).unwrap();
    let journal = task.read(&format!("{}/.autoknit/dispatch.jsonl", result["task_dir"].as_str().unwrap()));
    result["events"] = journal.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    result
}

/// Whether two steps' turns were ever under way at once.
fn overlapped(result: &Value, a: &str, b: &str) -> bool {
    let mut writing = std::collections::HashSet::new();
    result["events"].as_array().unwrap().iter().any(|entry| {
        let step = entry["module"].as_str().unwrap_or_default();
        match entry["event"].as_str().unwrap() {
            "job.start" if entry["job"] == "write" => _ = writing.insert(step),
            "executor.round" => _ = writing.remove(step),
            _ => {}
        }
        writing.contains(a) && writing.contains(b)
    })
}

/// Who was asked, in order: the first request of each turn.
pub fn turns(task: &Task) -> Vec<String> {
    let opening = task.model.requests().into_iter().filter(|request| !request.answers_tools);
    opening.map(|request| format!("{} {}", request.role, request.module).trim().to_owned()).collect()
}

fn first_prompt(task: &Task, role: &str, step: &str) -> String {
    task.prompts(role, step)[0].prompt.clone()
}
