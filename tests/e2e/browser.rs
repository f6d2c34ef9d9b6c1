//! The agents' `browser` tool, and Chromium in a project's own commands.

use crate::fixture::*;

/// It leaves a file behind, as an app with a database does.
const START: &str = "touch notes.db && python3 -m http.server $PORT --bind 127.0.0.1 -d web";
const PAGE: &str = r#"<!doctype html><h1>Notes</h1>
<form onsubmit="list.innerHTML += `<li>${note.value}, ${size.value} <button>Drop</button>`; return false">
<input id="note" aria-label="Note"><select id="size" aria-label="Size"><option>small<option>large</select></form>
<ul id="list" onclick="event.target.parentElement.remove()"></ul><button onclick="save()">Save</button>"#;

fn browse(action: &str, target: &str, text: &str) -> (String, Value) {
    ("browser".into(), json!({"action": action, "target": target, "text": text}))
}

/// Its executor writes its files, and then makes these calls, one in each reply.
fn app(task_keys: &str, calls: Vec<(String, Value)>) -> Task {
    let task = Task::scripted(project([part("core").file("web/index.html", PAGE)]), move |request| {
        let call = calls.get(request.turns.checked_sub(1)?).filter(|_| request.role == "executor")?;
        Some(Reply { calls: vec![call.clone()], ..Reply::default() })
    });
    task.edit("task.yaml", "task:\n", &format!("task:\n  commands: {{start: '{START}'}}\n{task_keys}"));
    task.one_round()
}

/// The requests that bring the results of those calls.
fn results(task: &Task) -> Vec<Request> {
    task.model.requests().into_iter().filter(|request| request.role == "executor").skip(2).collect()
}

#[test]
#[ignore = "needs Chromium"]
fn an_executor_uses_its_app_which_restarts_when_files_change() {
    let edit = edits(&[("web/index.html", "<h1>Notes", "<h1>My notes")]).calls.remove(0);
    let task = app(
        "",
        vec![
            browse("type", r#"textbox "Note""#, "tea\n"),
            browse("type", "Size", "large"),
            browse("type", r#"textbox "Note""#, "jam\n"),
            browse("click", r#"button "Drop""#, ""),
            browse("click", r#"button "Drop" 1"#, ""),
            browse("click", r#"button "Save""#, ""),
            browse("open", "file:///index.html", ""),
            edit,
            ("browser".into(), json!({"action": "look", "width": 390})),
        ],
    );
    task.run("run").exits(0);
    let results = results(&task);
    has(&results[0].latest, "tea, small");
    has(&results[3].latest, r#"error: the page has 2 of `button "Drop"`"#);
    has(&results[4].latest, "jam, large");
    lacks(&results[4].latest, "tea");
    has(&results[5].latest, "problem: uncaught ReferenceError: save is not defined");
    has(&results[6].latest, "error: only this machine's pages can be opened");
    has(&results[8].latest, "started again.\n/ at a width of 390 px");
    has(&results[8].latest, r#"heading "My notes""#);
    assert_eq!((results[7].pictures, results[8].pictures), (0, 1));
    assert!(!task.has("modules/core/notes.db") && task.processes().is_empty());
}

#[test]
#[ignore = "needs Chromium"]
fn an_executor_is_told_why_its_app_does_not_start() {
    let task = app("", vec![browse("open", "/", "")]);
    task.edit("task.yaml", START, "python3 server.py");
    task.run("run");
    has(&results(&task)[0].latest, "the app did not start. `python3 server.py` ended with exit code 2");
    has(&results(&task)[0].latest, "can't open file 'server.py'");
}

#[test]
fn with_no_browser_there_is_no_tool() {
    let task = app("", Vec::new()).env("CHROMIUM", "/no/such/browser");
    task.run("doctor").exits(0).says("warn  browser      there is no browser at /no/such/browser");
    task.run("run").exits(0);
    assert_eq!(task.prompts("executor", "core")[0].tools, ["add_package", "bash", "edit", "read", "write"]);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Chromium, bubblewrap and Postgres"]
fn chromium_runs_beside_postgres_and_in_a_projects_own_commands() {
    use crate::confinement::machines::{ALL, NO_NAMESPACES};
    let own = bash("$CHROMIUM --headless --no-sandbox --dump-dom web/index.html").calls.remove(0);
    let task = app("  services: [postgres]\n", vec![browse("open", "/", ""), own]);
    let said = ALL[4].results(&task);
    has(&said, r#"heading "Notes""#);
    has(&said, "<body><h1>Notes</h1>");
    has(&NO_NAMESPACES.results(&app("", vec![browse("open", "/", "")])), "a sandbox without namespaces forbids");
}

#[test]
#[ignore = "needs Chromium"]
fn the_web_demo_is_started_from_a_clone_and_photographed() {
    let task = Task::new(pair()).without("DEEPSEEK_API_KEY");
    task.write("autoknit-demo/PRD.md", Recording::bundled("corkboard").unwrap().prd);
    task.write("autoknit-demo/dflow.yaml", "runtime: {fresh_clone: true}");
    let picture = "autoknit-demo/merge-output/screenshots/home_phone.png";
    task.run("demo --example corkboard").exits(0).says("4 of 4 modules done").says(picture);
    assert!(task.has(picture));
}
