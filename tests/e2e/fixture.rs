//! A task directory, a scripted model, and the binary run against both.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

pub use autoknit::replay::{Recording, Reply, Request, ScriptedModel};
pub use serde_json::{Value, json};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_autoknit");
pub const KEY: &str = "sk-scripted-4f1c9a77";

/// A module named `name`, with one function `name(n)` that doubles, and two items.
#[derive(Clone)]
pub struct Part {
    pub entry: Value,
    pub files: Vec<(String, String)>,
    name: String,
}

pub fn code(name: &str, body: &str) -> String {
    format!("def {name}(n: int) -> int:\n    \"\"\"Doubles.\"\"\"\n    {body}\n")
}

pub fn tests(name: &str) -> String {
    format!(
        "import pytest\nfrom {name} import {name}\n\n\ndef test_a1_positive():\n    assert {name}(2) == 4\n\n\n\
         def test_a2_negative():\n    assert {name}(-3) == -6\n"
    )
}

/// Passes A1 and fails A2.
pub const HALF_RIGHT: &str = "return abs(n) * 2";

pub fn part(name: &str) -> Part {
    let (source, test) = (format!("src/{name}.py"), format!("tests/test_{name}.py"));
    let entry = json!({
        "id": name,
        "name": name,
        "objective": format!("Provide {name}."),
        "estimate_lines": 10,
        "owns": [source, test],
        "acceptance": ["Positive numbers are doubled.", "Negative numbers are doubled."],
        "contract": {&source: format!("def {name}(n: int) -> int: ...\n")},
    });
    Part { entry, files: vec![(source, code(name, "return n * 2")), (test, tests(name))], name: name.into() }
}

impl Part {
    pub fn with(mut self, key: &str, value: Value) -> Self {
        self.entry[key] = value;
        self
    }

    pub fn after(self, upstream: &str) -> Self {
        let source =
            format!("from {upstream} import {upstream}\n\n\n{}", code(&self.name, &format!("return {upstream}(n)")));
        self.with("dependencies", json!([upstream])).source(&source)
    }

    pub fn source(mut self, text: &str) -> Self {
        self.files[0].1 = text.into();
        self
    }

    pub fn body(self, body: &str) -> Self {
        let source = code(&self.name, body);
        self.source(&source)
    }

    pub fn tests(mut self, change: impl FnOnce(String) -> String) -> Self {
        self.files[1].1 = change(self.files[1].1.clone());
        self
    }

    pub fn file(mut self, path: &str, text: &str) -> Self {
        self.entry["owns"].as_array_mut().unwrap().push(path.into());
        self.files.push((path.into(), text.into()));
        self
    }
}

pub fn project(parts: impl IntoIterator<Item = Part>) -> Recording {
    let (modules, files): (Vec<_>, Vec<_>) = parts.into_iter().map(|part| (part.entry, part.files)).unzip();
    let plan = autoknit::util::yaml::render(
        &json!({"task": {"name": "doubler", "goal": "Double numbers."}, "modules": modules}),
    );
    let prd = "# Doubler\n\nFor everyone.\n\n## Core\n\nCore words.\n\n### Detail\n\nDetail words.\n\n## Shell\n\nShell words.\n";
    Recording::new(prd.into(), plan.unwrap(), files.into_iter().flatten().collect()).unwrap()
}

pub fn pair() -> Recording {
    project([part("core"), part("user").after("core")])
}

/// The executor's first request of a turn.
pub fn asks(request: &Request, module: &str) -> bool {
    request.role == "executor" && request.module == module && !request.answers_tools
}

pub fn rewrite(name: &str, body: &str) -> Reply {
    Reply::write([(format!("src/{name}.py"), code(name, body))])
}

pub fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command}))
}

pub fn edits(edits: &[(&str, &str, &str)]) -> Reply {
    let call = |(path, old, new): &(&str, &str, &str)| {
        ("edit".to_owned(), json!({"file_path": path, "old_string": old, "new_string": new}))
    };
    Reply { calls: edits.iter().map(call).collect(), ..Reply::default() }
}

/// Passes each item that it is shown.
pub fn pass_all(request: &Request) -> Reply {
    let headings = request.prompt.lines().filter_map(|line| line.strip_prefix("## A")?.split_once('.'));
    Reply::text(json!({"items": headings.map(|(number, _)| json!({"id": format!("A{number}"), "pass": true})).collect::<Vec<_>>()}).to_string())
}

pub fn refuse_a2(reason: &str, cause: &str) -> Reply {
    Reply::text(
        json!({"items": [{"id": "A1", "pass": true}, {"id": "A2", "pass": false, "reason": reason, "cause": cause}]})
            .to_string(),
    )
}

pub fn never() -> Reply {
    Reply { pause: Duration::from_secs(3600), ..Reply::text("late") }
}

pub fn cache() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

/// The variables by which the person who runs the tests may have set autoknit up.
pub fn users_variables() -> impl Iterator<Item = String> {
    let names = std::env::vars().map(|(name, _)| name);
    names.filter(|name| ["DEEPSEEK_", "DSH_", "AUTOKNIT_", "FW_"].iter().any(|start| name.starts_with(start)))
}

/// The binary, without any setting of the person who runs the tests.
pub fn bare(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    for name in users_variables() {
        command.env_remove(name);
    }
    // Most of a test's time goes into starting dsh, and these save a part of that.
    command.env("NODE_OPTIONS", "--max-semi-space-size=64");
    command.env("NODE_COMPILE_CACHE", cache().join("node-compile-cache"));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// An autoknit home with dsh and the test tools, which the product itself installs, once.
pub fn shared_home() -> &'static Path {
    static HOME: OnceLock<PathBuf> = OnceLock::new();
    HOME.get_or_init(|| {
        let home = cache().join("home");
        // These gates install each project anew or run its tests many times, so only their own tests switch them on.
        let settings = "runtime: {fresh_clone: false, last_audit: false, planted_faults: 0, test_reruns: 0}\n";
        autoknit::util::fs::write_atomic(&home.join("config.yml"), settings).unwrap();
        let mut doctor = bare(BINARY);
        doctor.args(["doctor", "--fix"]).current_dir(cache()).env("AUTOKNIT_HOME", &home).env("DEEPSEEK_API_KEY", KEY);
        Outcome::of(doctor.spawn().unwrap()).exits(0);
        home
    })
}

/// A program from PyPI, installed once.
pub fn installed(requirement: &str, program: &str) -> PathBuf {
    let venv = cache().join(autoknit::util::text::slug(requirement));
    let lock = std::fs::File::create(venv.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !venv.join("ready").exists() {
        Outcome::of(bare("python3").args(["-m", "venv", "--clear"]).arg(&venv).spawn().unwrap()).exits(0);
        Outcome::of(bare(venv.join("bin/pip")).args(["install", "-q", requirement]).spawn().unwrap()).exits(0);
        std::fs::write(venv.join("ready"), "").unwrap();
    }
    venv.join("bin").join(program)
}

/// The folder with the programs of a package from npm, installed once.
pub fn npm_installed(package: &str) -> PathBuf {
    let prefix = cache().join(autoknit::util::text::slug(package));
    let lock = std::fs::File::create(prefix.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !prefix.join("ready").exists() {
        let install = ["install", "--silent", "--no-audit", "--no-fund", package, "--prefix"];
        Outcome::of(bare("npm").args(install).arg(&prefix).spawn().unwrap()).exits(0);
        std::fs::write(prefix.join("ready"), "").unwrap();
    }
    prefix.join("node_modules/.bin")
}

pub struct Task {
    pub model: ScriptedModel,
    pub root: PathBuf,
    /// Holds the task directory, and is outside it.
    pub outside: TempDir,
    env: Vec<(String, Option<String>)>,
}

impl Task {
    pub fn new(recording: Recording) -> Self {
        Self::scripted(recording, |_| None)
    }

    /// The recording answers whatever `script` does not.
    pub fn scripted(recording: Recording, script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Self {
        Self::paced(recording, None, script)
    }

    pub fn paced(
        recording: Recording,
        rate: Option<f64>,
        mut script: impl FnMut(&Request) -> Option<Reply> + Send + 'static,
    ) -> Self {
        // Not under /tmp, which bubblewrap replaces: a write that escaped must be seen to.
        let outside =
            tempfile::tempdir_in(if cache().starts_with("/tmp") { Path::new("/var/tmp") } else { cache() }).unwrap();
        let root = outside.path().join("task");
        let files = [("PRD.md", recording.prd.clone()), ("task.yaml", recording.plan.clone())];
        let model =
            ScriptedModel::start(rate, move |request| script(request).unwrap_or_else(|| recording.reply(request)))
                .unwrap();
        let task = Self { model, root, outside, env: Vec::new() };
        files.iter().for_each(|(name, text)| task.write(name, text));
        task
    }

    /// As a run would leave it before its merge, but with nothing run or checked.
    pub fn landed(recording: Recording) -> Self {
        use autoknit::journal::{Event, Journal};
        let task = Self::new(recording.clone());
        let dir = autoknit::util::task_dir::TaskDir::open(&task.root).unwrap();
        let (spec, journal) = (autoknit::project::Spec::load(&dir).unwrap(), Journal::open(&dir).unwrap());
        let store = autoknit::git::Store::open_bare(&dir.internal("repo.git")).unwrap();
        let (name, modules) = (spec.plan.task.name.clone(), spec.nodes(&Default::default()));
        journal.record(None, Event::PlanAdopted { task: name, modules, source: None }).unwrap();
        for module in spec.plan.graph().reading_order().into_iter().map(|index| &spec.plan.modules[index]) {
            let own = recording.files.iter().filter(|(path, _)| module.owns_path(path));
            let own = own.inspect(|(path, text)| task.write(&format!("modules/{}/{path}", module.id), text));
            let files = own.map(|(path, text)| (path.clone(), store.add(text.as_bytes()).unwrap())).collect();
            let commit = store.commit(&files, &[], "Write").unwrap();
            for event in [
                Event::Written {
                    authors: Default::default(),
                    commit,
                    dropped: vec![],
                    foreign_reads: vec![],
                    fault: None,
                },
                Event::Landed,
            ] {
                journal.record(Some(&module.id), event).unwrap();
            }
        }
        task
    }

    pub fn unplanned(self) -> Self {
        std::fs::remove_file(self.path("task.yaml")).unwrap();
        self
    }

    pub fn settings(self, yaml: &str) -> Self {
        self.write("dflow.yaml", yaml);
        self
    }

    pub fn one_round(self) -> Self {
        self.settings("runtime: {executor_max_rounds: 1}")
    }

    pub fn env(mut self, name: &str, value: impl AsRef<Path>) -> Self {
        self.env.push((name.into(), Some(value.as_ref().to_str().unwrap().into())));
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.env.push((name.into(), None));
        self
    }

    /// A home of its own at ../home, which shares only what is installed.
    pub fn own_home(self) -> Self {
        let home = self.outside.path().join("home");
        std::fs::create_dir_all(home.join(".autoknit")).unwrap();
        for name in ["dsh", "envs"] {
            std::os::unix::fs::symlink(shared_home().join(name), home.join(".autoknit").join(name)).unwrap();
        }
        std::fs::copy(shared_home().join("config.yml"), home.join(".autoknit/config.yml")).unwrap();
        self.env("HOME", &home).without("AUTOKNIT_HOME")
    }

    pub fn first_on_path(self, folder: &Path) -> Self {
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        self.env("PATH", path)
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = bare(program);
        command
            .current_dir(&self.root)
            .env("AUTOKNIT_HOME", shared_home())
            .env("DSH_BIN", shared_home().join("dsh/0.2.1rc2/bin/dsh"));
        command.env("DEEPSEEK_API_KEY", KEY).env("DEEPSEEK_BASE_URL", &self.model.url);
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    pub fn start(&self, arguments: &str) -> Child {
        self.command(BINARY).args(arguments.split(' ')).spawn().unwrap()
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(self.start(arguments))
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json")).stdout).unwrap()
    }

    pub fn git(&self, folder: &str, arguments: &str) -> String {
        let mut git = bare("git");
        git.args(["-c", "user.name=u", "-c", "user.email=u@localhost"])
            .args(arguments.split(' '))
            .current_dir(self.path(folder));
        Outcome::of(git.spawn().unwrap()).exits(0).stdout
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).symlink_metadata().is_ok()
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        autoknit::util::fs::write_atomic(&self.path(name), content).unwrap();
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        has(&text, old);
        self.write(name, text.replacen(old, new, 1));
    }

    pub fn script(&self, name: &str, text: &str) -> PathBuf {
        self.write(name, format!("#!/bin/sh\n{text}\n"));
        std::fs::set_permissions(self.path(name), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        self.path(name)
    }

    pub fn review(&self, module: &str) -> String {
        self.read(&format!(".autoknit/modules/{module}/REVIEW.md"))
    }

    pub fn module(&self, id: &str) -> Value {
        self.json("status")["modules"].as_array().unwrap().iter().find(|module| module["id"] == id).unwrap().clone()
    }

    pub fn states(&self) -> Vec<String> {
        let status = self.json("status");
        status["modules"]
            .as_array()
            .unwrap()
            .iter()
            .map(|module| module["state"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        let journal = std::fs::read_to_string(self.path(".autoknit/dispatch.jsonl")).unwrap_or_default();
        journal
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|entry| entry["event"] == kind)
            .collect()
    }

    /// The requests that open a turn, by role and module.
    pub fn prompts(&self, role: &str, module: &str) -> Vec<Request> {
        let all = self.model.requests().into_iter();
        all.filter(|request| request.role == role && request.module == module && !request.answers_tools).collect()
    }

    pub fn tool_results(&self) -> String {
        self.model
            .requests()
            .into_iter()
            .filter(|request| request.answers_tools)
            .map(|request| request.latest)
            .collect()
    }

    /// The processes that work in this task directory, or keep their sessions there. They are only looked at.
    pub fn processes(&self) -> Vec<i32> {
        let is_ours = |entry: &std::fs::DirEntry| {
            let places = ["cwd", "cwd/sessions"].map(|link| entry.path().join(link).read_link());
            places.iter().flatten().any(|place| place.starts_with(&self.root))
        };
        let all = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        all.filter(is_ours).filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }
}

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    /// Stdout, then stderr.
    pub text: String,
}

impl Outcome {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        Self { code: output.status.code(), text: stdout.clone() + &String::from_utf8_lossy(&output.stderr), stdout }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        has(&self.text, words);
        self
    }
}

#[track_caller]
pub fn has(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in:\n{text}");
}

#[track_caller]
pub fn lacks(text: &str, words: &str) {
    assert!(!text.contains(words), "{words:?} is in:\n{text}");
}

/// The limit only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}
