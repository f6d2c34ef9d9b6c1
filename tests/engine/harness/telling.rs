//! What a user is told of a team: how each score came about, what a run will cost, and which files are stale.

use super::*;

#[test]
fn each_score_says_whether_it_was_run_judged_or_does_not_apply() {
    let sprint = json!({
        "dimensions": ["present", "build-clean", "locale-parity", "clarity"], "commands": {"present": "test -e notes.txt"},
        "must_pass": ["present", "build-clean", "locale-parity", "clarity"],
    });
    let task = notes(contract(sprint), |request| {
        let absent = |name| json!({"dimension": name, "applies": false, "reason": "there is one language"});
        let done = if request.turns == 0 { absent("task-done") } else { json!({"dimension": "task-done", "score": 1}) };
        let all = [absent("locale-parity"), json!({"dimension": "clarity", "score": 1}), done];
        (request.role == "scorer").then(|| Reply::text(json!({"scores": all}).to_string()))
    });
    let run = task.run_team("tidy").exits(0).says("not checked: the project has no build command");
    let (status, result) = (run.text.clone(), with_events(&task, run));
    let dir = result["task_dir"].as_str().unwrap();
    let (report, logs) = (task.read(&format!("{dir}/merge-output/MERGE.md")), task.run(&format!("logs {dir}")).text);
    let expected = [
        ("present", "run"),
        ("build-clean", "not applicable"),
        ("locale-parity", "not applicable"),
        ("clarity", "judged"),
    ];
    for ((dimension, how), score) in expected.into_iter().zip(result["scores"].as_array().unwrap()) {
        assert_eq!([&score["dimension"], &score["how"]], [dimension, &how.replace(' ', "_")]);
        has(&report, &format!("| {dimension} | {how} |"));
        let row = status.lines().find(|line| line.starts_with(dimension)).unwrap();
        assert!(row.contains(how) && row.ends_with("met") == (how != "not applicable"), "{row}");
    }
    has(&logs, "present 1/1 run, build-clean not applicable");
    let asked = task.prompts("scorer", "");
    lacks(&asked[0].prompt, "build-clean");
    has(&asked[1].latest, "task-done always applies");
}

/// The shape of MoAI's own team for docs.
fn docs_team() -> Value {
    let members =
        [member("author"), with(member("translator"), json!({"primitive": "adversarial-fan-out"})), member("curator")];
    manifest(&["Pipeline", "Fan-out/Fan-in", "Producer-Reviewer"], &members)
}

#[test]
fn a_dry_run_lists_the_calls_that_the_run_then_makes_and_prices_them() {
    let task = notes(docs_team(), |request| {
        let item = |number| json!({"task": "One.", "paths": [format!("translator.{number}.txt")]});
        (request.role == "coordinator").then(|| assignments(json!([1, 2, 3].map(item))))
    });
    task.run("harness run crew tidy --dry-run").exits(0).says("20 calls").says("12 to 56 calls").says("That is $0.");
    let preview = task.json("harness run crew tidy --dry-run");
    tidy(&task, 0);
    let mut foreseen = Vec::new();
    for call in preview["calls"].as_array().unwrap() {
        let name = format!("{} {}", call["kind"].as_str().unwrap(), call["step"].as_str().unwrap());
        foreseen.extend(vec![name.trim().to_owned(); call["times"].as_u64().unwrap() as usize]);
    }
    let mut made: Vec<String> = turns(&task).iter().map(|turn| turn.replace(char::is_numeric, "*")).collect();
    [&mut foreseen, &mut made].into_iter().for_each(|calls| calls.sort());
    assert_eq!(foreseen, made);

    // A longer prompt costs more, and a model without a price makes the cost unknown.
    task.write(&agent_file("author"), "word ".repeat(8000));
    let task = task.settings("models: {auditor: unheard-of}");
    let dearer = task.json("harness run crew tidy --dry-run");
    assert!(dearer["estimated_tokens"].as_u64() > preview["estimated_tokens"].as_u64().map(|tokens| tokens + 20_000));
    assert!(preview["estimated_usd"].is_number() && dearer["estimated_usd"].is_null());
}

#[test]
fn a_turn_that_changes_nothing_is_not_reviewed() {
    let mut low = vec![json!({"dimension": "clarity", "score": 0, "step": "a"})];
    let reader = with(member("reader"), json!({"read_only": true}));
    let members = [reader, member("a"), member("idle"), member("b"), member("reviewer")];
    let task = notes(manifest(&["Producer-Reviewer"], &members), move |request| match request.role.as_str() {
        "specialist" if request.module == "idle" || request.module == "b" && request.turns > 1 => {
            Some(Reply::text("Nothing for me."))
        }
        "scorer" => Some(scores(request, &std::mem::take(&mut low))),
        _ => None,
    });
    tidy(&task, 0);
    let count = |role| ["reader", "a", "idle", "b"].map(|step| task.prompts(role, step).len());
    assert_eq!((count("specialist"), count("reviewer")), ([1, 2, 2, 2], [0, 2, 0, 1]));
}

#[test]
fn a_corrected_manifest_reaches_the_skill_the_command_and_the_prompts_and_keeps_the_users_lines() {
    let (skill, command) = (".claude/skills/hns-crew-verify/SKILL.md", ".claude/commands/harness/crew.md");
    let task = planned(|_| None);
    let project = ProjectDir::at(&task.root).unwrap();
    let team = crate::block_on(task.engine().draft_team(&project, "doubling", Flags::default()));
    team.activate(&project, false).unwrap();
    let stale = || task.json("harness doctor").as_array().unwrap().len();
    task.write(skill, task.read(skill) + "- Mine: `make e2e` must succeed.\n");
    assert_eq!(stale(), 0);

    task.edit(MANIFEST, "TODO src", "XXX src");
    task.run("harness doctor").exits(0).says("SKILL.md is stale").says("crew.md is stale");
    // A discovery writes no file, and its prompts follow the manifest all the same.
    let briefing =
        project.load("crew").unwrap().team(&task.open(&task.engine()).settings).unwrap().specialists.remove(0).briefing;
    has(&briefing, "XXX src");
    lacks(&briefing, "TODO");
    let result = tidy(&task, 0);
    lacks(&result["changed"].to_string(), ".claude");
    for path in [skill, command] {
        has(&task.read(path), "XXX src");
        lacks(&task.read(path), "TODO");
    }
    has(&task.read(skill), "make e2e");
    assert_eq!(stale(), 0);

    // The first release wrote no marks.
    for path in [skill, command] {
        let text = task.read(path);
        task.write(
            path,
            String::from_iter(text.lines().filter(|line| !line.starts_with("<!--")).flat_map(|line| [line, "\r\n"])),
        );
    }
    assert_eq!(stale(), 0);
    task.edit(MANIFEST, "XXX src", "YYY src");
    let (before, synced) = (task.read(skill), task.json("harness sync"));
    assert_eq!((&synced["crew"]["files"], stale()), (&json!([command, skill]), 0));
    ["YYY src` must succeed.\r\n", "make e2e", "- Tests: "].iter().for_each(|words| has(&task.read(skill), words));
    ["YYY src", "$ARGUMENTS", "does all this in a sandbox"].iter().for_each(|words| has(&task.read(command), words));
    task.run(&format!("harness rollback {}", synced["crew"]["snapshot"].as_str().unwrap())).exits(0);
    assert_eq!(task.read(skill), before);

    // Files that autoknit did not write are not its to change.
    [skill, command].iter().for_each(|path| task.write(path, "- lint: `mine` must succeed.\n- Tests: mine."));
    task.run("harness sync").exits(0).says("Nothing is stale");
}
