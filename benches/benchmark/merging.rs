//! The merge analysis: its speed, and what it says of real code.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use autoknit::git::Folder;
use autoknit::project::Spec;
use autoknit::util::task_dir::TaskDir;

use crate::fixture::*;
use crate::median_ms;

/// Copies of the example, each a package of its own, with their contracts. Also returns how many lines they have.
pub fn copies_of_the_example(wanted_lines: usize) -> (Task, usize) {
    let example = Recording::example().unwrap();
    let plan: Value = autoknit::util::yaml::parse(&example.plan).unwrap();
    let lines: usize = example.files.values().map(|text| text.lines().count()).sum();
    let copies = wanted_lines.div_ceil(lines);
    let rename = |text: &str, copy: usize| {
        text.replace("ledger", &format!("ledger{copy}")).replace("tests/", &format!("tests/{copy}/"))
    };
    let entries = |copy: usize| -> Vec<Value> {
        serde_json::from_str(&rename(&plan["modules"].to_string(), copy).replace("\"m0", &format!("\"m{copy}-")))
            .unwrap()
    };
    let mut modules: Vec<Value> = (0..copies).flat_map(entries).collect();
    modules.iter_mut().for_each(|module| module["covers"] = json!([]));
    let files = (0..copies)
        .flat_map(|copy| example.files.iter().map(move |(path, text)| (rename(path, copy), rename(text, copy))));
    (landed(modules, files.collect()), copies * lines)
}

pub fn speed() {
    println!("    lines  first time  after a merge  its map");
    for wanted_lines in [10_000, 100_000, 1_000_000] {
        let (task, lines) = copies_of_the_example(wanted_lines);
        let dry_run = || {
            let mut command = task.command(BINARY);
            command.args(["merge", "--dry-run"]);
            median_ms(command, 5)
        };
        let (first_time, map) = (dry_run(), map_ms(&task));
        remember_outlines(&task);
        println!("{lines:>9} {first_time:>8.0} ms {:>11.0} ms {map:>8.0} ms", dry_run());
    }
}

/// The planner's map of the same files, with nothing cached.
fn map_ms(task: &Task) -> f64 {
    let dir = TaskDir::open(&task.root).unwrap();
    let (spec, store) =
        (Spec::load(&dir).unwrap(), autoknit::git::Store::open_bare(&dir.internal("repo.git")).unwrap());
    let state = autoknit::journal::Journal::read(&dir).unwrap();
    let files =
        state.modules.values().flat_map(|module| store.files(module.landed.as_ref().unwrap()).unwrap()).collect();
    let start = Instant::now();
    let index = autoknit::project::Index::new(&dir, &spec.packages, &store, &files, false).unwrap();
    has(&autoknit::planner::map::draw(&index, "add a budget report", 6000), "class Budget");
    start.elapsed().as_secs_f64() * 1000.0
}

/// What a merge does before it runs the tests.
pub fn remember_outlines(task: &Task) {
    let mut merge = task.start("merge");
    wait_until(|| task.has(".autoknit/outlines.json"));
    merge.kill().and_then(|()| merge.wait()).unwrap();
}

fn landed(modules: Vec<Value>, files: BTreeMap<String, String>) -> Task {
    let plan = autoknit::util::yaml::render(
        &json!({"task": {"name": std::env::var("CORPUS_NAME").unwrap_or("corpus".into())}, "modules": modules}),
    );
    Task::landed(Recording::new("# Corpus".into(), plan.unwrap(), files).unwrap())
}

/// The repository at CORPUS, in CORPUS_LANGUAGE, cut into modules of five files. It needs CORPUS_PACKAGES.
pub fn corpus() {
    let variable = |name: &str| std::env::var(name).unwrap_or_default();
    let (folder, language) = (Folder::create(Path::new(&variable("CORPUS"))).unwrap(), variable("CORPUS_LANGUAGE"));
    let packages: Vec<String> = variable("CORPUS_PACKAGES").split_whitespace().map(String::from).collect();
    let module = |(index, owns): (usize, &[String])| {
        let acceptance = [json!({"text": "It works.", "check": "manual"})];
        json!({"id": format!("m{index}"), "name": "part", "objective": "Work.", "language": language, "owns": owns, "acceptance": acceptance, "environment": {"packages": packages}})
    };
    let probe = landed(vec![module((0, &[]))], BTreeMap::new());
    let Spec { languages, packages, .. } = Spec::load(&TaskDir::open(&probe.root).unwrap()).unwrap();
    let is_litter = |path: &str| {
        path.match_indices('/').any(|(end, _)| packages.is_build_output(&path[..end])) || packages.is_build_output(path)
    };
    let paths = folder
        .find(&|path| !packages.is_reserved(path) && !is_litter(path) && !path.contains(['{', '*', '?']))
        .unwrap();
    let files: BTreeMap<_, _> = paths
        .iter()
        .map(|path| (path.clone(), String::from_utf8_lossy(&folder.read(path).unwrap()).into_owned()))
        .collect();
    let code = || files.iter().filter(|(path, _)| languages.is_code(path));
    let unread =
        code().filter(|(path, text)| languages.outline(&(path.to_string(), text.to_string())).error.is_some()).count();
    println!(
        "{} files, {} lines; the grammar stumbles in {unread}",
        code().count(),
        code().map(|(_, text)| text.lines().count()).sum::<usize>()
    );

    let task = landed(paths.chunks(5).enumerate().map(module).collect(), files.clone());
    let (start, report) = (Instant::now(), task.json("merge --dry-run"));
    let wires: usize = report["wiring"]
        .as_array()
        .expect("the plan is valid")
        .iter()
        .map(|module| module["imports"].as_array().unwrap().len())
        .sum();
    println!("{wires} imports between modules, in {} ms", start.elapsed().as_millis());
    // The cut is arbitrary, so it declares no dependencies.
    for conflict in
        report["conflicts"].as_array().unwrap().iter().filter(|conflict| conflict["kind"] != "undeclared_dependency")
    {
        println!("{} {}:{} {}", conflict["kind"], conflict["file"], conflict["line"], conflict["description"]);
    }
}
