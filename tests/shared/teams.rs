//! Specialist teams, and a model that plays their members.

use crate::fixture::*;

pub const MANIFEST: &str = ".claude/commands/harness/crew/manifest.json";

pub fn member(role: &str) -> Value {
    json!({"role": role, "description": format!("The field of {role}."), "primitive": "sub-agent", "isolation": "none", "effort": "low", "model": "inherit"})
}

pub fn with(mut table: Value, more: Value) -> Value {
    table.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    table
}

pub fn manifest(patterns: &[&str], members: &[Value]) -> Value {
    json!({
        "name": "crew", "domain": "Notes.", "patterns": patterns, "specialists": members,
        "sprint_contract": {"dimensions": ["clarity"], "thresholds": {"clarity": 0.8}, "must_pass": ["clarity"]},
    })
}

pub fn agent_file(role: &str) -> String {
    format!(".claude/agents/harness/hns-crew-{role}-specialist.md")
}

/// Gives each dimension that it is shown 1, but for those in `low`.
pub fn scores(request: &Request, low: &[Value]) -> Reply {
    let listed = request.prompt.split("# Dimensions\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let full =
        listed.filter_map(|line| Some(json!({"dimension": line.strip_prefix("- ")?.split(':').next()?, "score": 1})));
    Reply::text(json!({"scores": full.chain(low.iter().cloned()).collect::<Vec<_>>()}).to_string())
}

pub fn verdict(pass: bool, confidence: f64, reason: &str) -> Reply {
    Reply::text(json!({"pass": pass, "confidence": confidence, "reason": reason}).to_string())
}

pub fn assignments(list: Value) -> Reply {
    Reply::text(json!({"assignments": list}).to_string())
}

/// Unless `script` says otherwise, a step writes `<id>.txt` and reports so, and every judge is content.
pub fn scripted(recording: Recording, mut script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Task {
    let task = crate::scripted(recording, move |request| {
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

pub fn install(task: &Task, manifest: &Value) {
    task.write(MANIFEST, serde_json::to_string_pretty(manifest).unwrap());
    task.write(".claude/commands/harness/crew.md", "Run it.");
    for role in manifest["specialists"].as_array().unwrap().iter().map(|member| member["role"].as_str().unwrap()) {
        task.write(&agent_file(role), format!("---\nname: {role}\n---\nPrompt of {role}.\n"));
    }
}

/// A repository of notes, with the team `crew`.
pub fn notes(manifest: Value, script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Task {
    let task = scripted(pair(), script).unplanned();
    install(&task, &manifest);
    task.write("notes.txt", "one\ntwo\nthree\nfour\nfive\n");
    ["init -b main", "add .", "commit -m first"].iter().for_each(|command| _ = task.git(".", command));
    task
}

/// Whether two steps' turns were ever under way at once.
pub fn overlapped(result: &Value, a: &str, b: &str) -> bool {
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

pub fn first_prompt(task: &Task, role: &str, step: &str) -> String {
    task.prompts(role, step)[0].prompt.clone()
}

pub fn contract(dimensions: Value) -> Value {
    with(manifest(&["Pipeline"], &["a", "b"].map(member)), json!({"sprint_contract": dimensions}))
}

/// A supervisor that gives `worker` as many assignments as the task says, so that one run makes many observations.
pub fn crew(
    patterns: &[&str],
    worker: Value,
    mut script: impl FnMut(&Request) -> Option<Reply> + Send + 'static,
) -> Task {
    let members = [member("boss"), with(with(member("worker"), json!({"isolation": "worktree"})), worker)];
    notes(manifest(patterns, &members), move |request| {
        let times = request.prompt.split("task\ntimes-").nth(1).map_or(1, |rest| rest[..1].parse().unwrap());
        script(request).or((request.role == "coordinator")
            .then(|| assignments(json!(vec![json!({"role": "worker", "task": "Work."}); times]))))
    })
}

pub fn tier(task: &Task) -> (Value, usize) {
    let status = task.json("harness status");
    (status["observations"][0]["tier"].clone(), status["proposals"].as_array().unwrap().len())
}

pub fn team() -> Value {
    let specialist = |role: &str, more| with(with(member(role), json!({"prompt": format!("Prompt of {role}.")})), more);
    json!({
        "name": "crew", "domain": "Doubling: safely. !`touch x`", "patterns": ["Pipeline"],
        "specialists": [
            specialist("kernel", json!({"paths": ["core.py"], "model": "opus", "effort": "max", "skills": ["style", "old-skill"]})),
            specialist("front", json!({"description": "All that a user sees."})),
            specialist("tester", json!({"paths": ["tests/**", "*.csv"]})),
        ],
        "skills": [{"name": "style", "description": "How: we write.", "body": "Be plain."}],
        "sprint_contract": {
            "dimensions": ["no-todo", "clarity"], "commands": {"no-todo": "! grep -rs TODO src"}, "criteria": {"clarity": "Short words."},
            "thresholds": {"no-todo": 1, "clarity": 0.8}, "must_pass": ["no-todo", "clarity"],
        },
    })
}

pub fn answer(team: &Value) -> Reply {
    Reply::text(format!("```yaml\n{}```", autoknit::util::yaml::render(team).unwrap()))
}

pub fn planned(mut script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Task {
    let task = scripted(project([part("core"), part("user").after("core").file("sample.csv", "1")]), move |request| {
        script(request).or((request.role == "team-planner").then(|| answer(&team())))
    });
    task.write(".claude/skills/old-skill/SKILL.md", "---\ndescription: Old: yes\n---\nOld wisdom.");
    task
}

/// A run's result, with its journal as `events`.
pub fn with_events(task: &Task, run: Outcome) -> Value {
    let mut result: Value = serde_json::from_str(&run.stdout).unwrap();
    let journal = task.read(&format!("{}/.autoknit/dispatch.jsonl", result["task_dir"].as_str().unwrap()));
    result["events"] = journal.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    result
}
