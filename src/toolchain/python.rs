//! Python: a `src/` layout, pytest and ruff.

mod newer_syntax;

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};
use async_trait::async_trait;
use serde_json::{Value, json};
use tree_sitter::Node;

use super::symbols::close_headers;
use super::syntax::{children, is_docstring};
use super::*;
use crate::sandbox::{Ending, venv};
use crate::util::error::Exit;
use crate::util::text::{file_name, words};

const TOOLS: [&str; 2] = ["pytest>=8,<10", "ruff>=0.6"];
/// Undefined names, broken format strings, misplaced statements and comparisons that cannot be meant.
const REAL_ERRORS: [&str; 7] = ["F82", "F50", "F52", "F63", "F70", "E9", "invalid-syntax"];
/// Special methods that no caller needs to know of.
const UNCALLED: [&str; 3] = ["__post_init__", "__repr__", "__hash__"];
const IMPORT_ROOTS: [&str; 3] = ["src", "", "tests"];
/// The latest Python 3 that is tested. ruff refuses a version that it does not know.
const NEWEST_MINOR: u32 = 14;
const MAX_CLASS_NESTING: usize = 4;

static GRAMMAR: Grammar = Grammar::new(
    || tree_sitter_python::LANGUAGE.into(),
    include_str!("python/symbols.scm"),
    include_str!("python/tests.scm"),
)
.respelling(newer_syntax::respell);

pub struct Python;

impl Layout for Python {
    fn names(&self) -> &'static [&'static str] {
        &["python"]
    }

    fn prompts(&self) -> Prompts {
        Prompts {
            planning: include_str!("python/planning_rules.md"),
            coding: include_str!("python/coding_rules.md"),
            test_name: "`test_a1_<what>`",
            how_to_run: "`python3 -m <package>` with PYTHONPATH=src",
            test_command: "python -m pytest",
        }
    }

    fn is_code(&self, path: &str) -> bool {
        path.ends_with(".py")
    }

    fn is_test(&self, path: &str) -> bool {
        (file_name(path).starts_with("test_") || path.ends_with("_test.py")) && !path.starts_with("src/")
    }

    fn may_be_test(&self, path: &str) -> bool {
        self.is_test(file_name(path)) && path.contains("/tests/") || file_name(path) == "tests.py"
    }

    fn is_for_tests(&self, path: &str) -> bool {
        self.is_test(path) || file_name(path) == "conftest.py"
    }

    fn is_reserved(&self, path: &str) -> bool {
        let (name, is_near_the_top) = (file_name(path), path.matches('/').count() <= 1);
        let settings = ["pytest.ini", "pytest.toml", "tox.ini", "setup.cfg", "pyproject.toml"];
        ["conftest.py", "setup.py"].contains(&path)
            || is_near_the_top && settings.contains(&name.trim_start_matches('.'))
            || is_near_the_top && ["sitecustomize.py", "usercustomize.py", "pytest.py"].contains(&name)
    }

    fn litter(&self) -> &'static [&'static str] {
        &[
            "__pycache__/",
            "*.pyc",
            "*.egg-info/",
            "*.dist-info/",
            ".pytest_cache/",
            ".ruff_cache/",
            ".mypy_cache/",
            ".hypothesis/",
            ".venv/",
            "/build/",
            ".coverage",
        ]
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &["tests/test_*.py", "test_*.py", "t*/**/test_*.py", "t*/**/*_test.py", "e2e/**/test_*.py"]
    }

    fn default_paths(&self, name: &str) -> Vec<String> {
        vec![format!("src/{name}/"), format!("tests/{name}/"), format!("tests/test_{name}.py")]
    }

    fn scaffold(&self, tree: &Tree, _: Option<&Toolchain>) -> Vec<Source> {
        let sources = tree.under("src").filter(|path| self.is_code(path));
        let packages: BTreeSet<&str> =
            sources.flat_map(|path| path.match_indices('/').skip(1).map(|(end, _)| &path[..end])).collect();
        // Importing it must not run it, and `main` must need no argument.
        let has_main = |package: &&&str| {
            let source = (tree.read)(&format!("{package}/__main__.py"));
            let binds = |line: &str| {
                line.starts_with("def main(") || line.starts_with("from ") && words(line).last() == Some("main")
            };
            source.lines().any(binds) && source.contains("__name__") && source.contains("main()")
        };
        let commands = packages
            .iter()
            .filter(|package| folder(package) == "src")
            .filter(has_main)
            .map(|package| file_name(package));
        let values = json!({"name": tree.package, "goal": tree.goal, "packages": tree.packages, "commands": commands.collect::<Vec<_>>()});
        let inits = packages
            .iter()
            .map(|package| format!("{package}/__init__.py"))
            .filter(|path| !tree.paths.contains(path.as_str()));
        let shared = [
            manifest("pyproject.toml", include_str!("python/pyproject.toml.jinja"), values),
            ("conftest.py".into(), include_str!("python/conftest.py").into()),
        ];
        shared.into_iter().chain(inits.map(|path| (path, String::new()))).collect()
    }

    fn resolver<'a>(&self, tree: &'a Tree) -> Resolver<'a> {
        let file = |path: &str| tree.first_of([format!("{path}/__init__.py"), format!("{path}.py")]);
        // A folder may be a package without any file of its own, and a package may be compiled.
        let exists = move |path: &str| {
            let compiled = format!("{path}.");
            tree.under(path).next().is_some()
                || tree.directly_in(folder(path)).any(|other| other.starts_with(&compiled))
        };
        let standard: BTreeSet<&str> = include_str!("python/standard.txt").split_whitespace().collect();
        Box::new(move |from, import| {
            let dotted = import.source.trim_start_matches('.');
            let top = dotted.split('.').next().unwrap_or_default();
            let root = match import.source.len() - dotted.len() {
                0 if standard.contains(top) => return Target::Outside,
                0 => IMPORT_ROOTS.into_iter().chain((!from.starts_with("src/")).then_some(folder(from))).find(|root| {
                    file(&joined(root, top)).is_some()
                        || tree.under(&joined(root, top)).any(|path| path.ends_with(".py"))
                }),
                dots => std::iter::successors(Some(from), |path| Some(folder(path))).nth(dots),
            };
            let Some(root) = root else {
                // A package's name need not be the one that it is imported by.
                let may_be_installed =
                    tree.is_existing || !tree.packages.is_empty() || top == "pytest" || top.starts_with('_');
                return if may_be_installed { Target::Outside } else { Target::Missing(None) };
            };
            let path = joined(root, &dotted.replace('.', "/"));
            let submodule = import.name.as_ref().map(|name| joined(&path, name));
            match (submodule.as_deref().and_then(file), file(&path)) {
                (Some(submodule), _) => Target::Files(vec![submodule], None),
                (None, Some(module))
                    if !submodule.as_deref().is_some_and(|path| module.ends_with("__init__.py") && exists(path)) =>
                {
                    Target::Files(vec![module], import.name.clone())
                }
                _ if exists(submodule.as_ref().unwrap_or(&path)) => Target::Outside,
                _ => Target::Missing(Some(path)),
            }
        })
    }

    fn namespace<'a>(&self, path: &'a str) -> &'a str {
        path.trim_end_matches(".py").trim_end_matches("/__init__")
    }
}

impl Reading for Python {
    fn grammar(&self, _: &str) -> &'static Grammar {
        &GRAMMAR
    }

    fn is_compiled(&self) -> bool {
        false
    }

    fn complete(&self, contract: &str) -> String {
        close_headers(
            contract,
            |line| ["def ", "async def ", "class "].iter().any(|start| line.starts_with(start)),
            " #",
            ":",
        )
    }

    fn is_public(&self, symbol: &Symbol, _: bool) -> bool {
        let name = symbol.own_name();
        !name.starts_with('_')
            || symbol.is_function && name.starts_with("__") && name.ends_with("__") && !UNCALLED.contains(&name)
    }

    fn imports(&self, syntax: &Syntax, statements: &[Node]) -> Vec<Import> {
        statements.iter().flat_map(|statement| imported(syntax, *statement)).collect()
    }

    fn import_line(&self, _: &str, path: &str, names: &[&str]) -> String {
        format!(
            "from {} import {}",
            self.namespace(path).trim_start_matches("src/").replace('/', "."),
            names.join(", ")
        )
    }

    /// The functions that pytest collects. A class has the tests that it inherits, too.
    fn tests<'t>(&self, syntax: &'t Syntax, _: &[Match<'t>]) -> Vec<(Vec<String>, Node<'t>)> {
        let bare = |whole: Node<'t>| whole.child_by_field_name("definition").unwrap_or(whole);
        let name_of = |whole: &Node<'t>| syntax.field(bare(*whole), "name");
        let top_level = children(syntax.root());
        let classes: HashMap<&str, Node> = top_level.iter().map(|whole| (name_of(whole), bare(*whole))).collect();
        let (mut found, mut open) = (Vec::new(), top_level.iter().map(|node| (Vec::new(), *node)).collect::<Vec<_>>());
        while let Some((mut names, whole)) = open.pop() {
            let (node, name) = (bare(whole), name_of(&whole));
            names.push(name.to_owned());
            let is_fixture = syntax.source[whole.start_byte()..node.start_byte()]
                .lines()
                .any(|line| words(line.split('(').next().unwrap_or(line)).last() == Some("fixture"));
            if node.kind() == "function_definition" && name.starts_with("test") && !is_fixture {
                found.push((names, whole));
            } else if node.kind() == "class_definition" && names.len() <= MAX_CLASS_NESTING {
                let (mut lineage, mut members, mut next) = (vec![node], Vec::<Node>::new(), 0);
                while let Some(&class) = lineage.get(next) {
                    let bases = words(syntax.field(class, "superclasses")).filter_map(|base| classes.get(base));
                    lineage.extend(bases.filter(|base| !lineage.contains(base)).copied().collect::<Vec<_>>());
                    let is_inherited = |member: &Node<'t>| members.iter().all(|own| name_of(own) != name_of(member));
                    members.splice(..0, body(class).into_iter().filter(is_inherited).collect::<Vec<_>>());
                    next += 1;
                }
                let is_test_case =
                    lineage.iter().any(|class| syntax.field(*class, "superclasses").contains("TestCase"));
                if name.starts_with("Test") || is_test_case {
                    open.extend(members.into_iter().map(|member| (names.clone(), member)));
                }
            }
        }
        found.reverse();
        found
    }

    /// run_tests.py sets the flag while it imports the tests, since a file that no longer loads proves nothing.
    fn empty(&self, syntax: &Syntax, function: Node) -> Vec<(usize, String)> {
        const GUARD: &str = "if not hasattr(__import__('sys'), 'autoknit_loading'): return";
        let before = |node: Node| syntax.line_before(node);
        let statements = body(function);
        let is_code =
            |statement: &&Node| !is_docstring(**statement) && !["pass", "..."].contains(&syntax.text(**statement));
        let insertion = statements.iter().find(is_code).map(|first| match before(*first) {
            indent if indent.trim().is_empty() => (first.start_byte(), format!("{GUARD}\n{indent}")),
            _ if before(statements[0]).trim().is_empty() => {
                (statements[0].start_byte(), format!("{GUARD}\n{}", before(statements[0])))
            }
            _ => (statements[0].start_byte(), format!("\n{indent} {GUARD}\n{indent} ", indent = before(function))),
        });
        Vec::from_iter(insertion)
    }
}

fn imported(syntax: &Syntax, statement: Node) -> Vec<Import> {
    let from = syntax.field(statement, "module_name");
    let import = |node: Node| {
        let name = syntax.text(node.child_by_field_name("name").unwrap_or(node));
        let import = match from {
            "" => Import::new(statement, name, None),
            _ => Import::new(statement, from, Some(name).filter(|name| *name != "*")),
        };
        import.called(syntax.field(node, "alias"))
    };
    let names = children(statement).into_iter().skip(usize::from(!from.is_empty()));
    names.filter(|node| node.kind() != "line_continuation").map(import).collect()
}

fn body(definition: Node<'_>) -> Vec<Node<'_>> {
    definition.child_by_field_name("body").map(children).unwrap_or_default()
}

#[async_trait]
impl Tools for Python {
    fn program(&self) -> (&'static str, &'static str) {
        ("python3", "Install Python 3.11.")
    }

    async fn check_tools(&self) -> Result<String> {
        let python = venv::Python::find().await?;
        let has_pip = bench::ask(self.program(), &["-I", "-c", "import ensurepip"]).await.is_ok();
        let installer = which::which("uv").map(|_| "uv").ok().or(has_pip.then_some("pip")).ok_or_else(|| {
            Exit::NotReady.because("this Python cannot make environments", "Install uv, or on Debian python3-venv.")
        })?;
        Ok(format!("Python {}, with {installer}", python.version))
    }

    fn is_package(&self, text: &str) -> bool {
        let name = text.split(['[', '<', '>', '=', '!', '~', ' ']).next().unwrap_or_default();
        is_plain_package(text, "._-[],<>=!~* ") && !is_archive(name)
    }

    async fn install(&self, installer: &Installer) -> Result<Result<Toolchain, String>> {
        let python = venv::Python::find().await?;
        let environment = installer.environment(&format!("{python:?} {TOOLS:?}"));
        let mut packages = [&TOOLS.map(String::from)[..], installer.packages].concat();
        if let Some(existing) = installer.existing {
            // The repository may pin a pytest of its own.
            packages[0] = "pytest>=7".into();
            packages.extend(requirements(existing));
        }
        let trial = "import pytest, ruff.__main__ as ruff; ruff.find_ruff_bin()";
        let outcome = python
            .install(
                &environment,
                installer.sandbox,
                &packages,
                trial,
                installer.existing.map(|existing| existing.folder.path()),
            )
            .await?;
        let (home, roots) = (environment.root, vec![python.prefix().to_owned()]);
        Ok(outcome.map(|()| Toolchain { path: vec![home.join("bin")], home, roots, ..Toolchain::default() }))
    }

    fn enter(&self, toolchain: &Toolchain, tree: &Folder, _: &Folder) -> Result<Variables> {
        // An existing repository is installed too, for its metadata. The tree must come before that copy.
        let roots = ["src", "lib", ""].into_iter().take(if toolchain.is_for_existing { 3 } else { 1 });
        Ok(vec![
            ("PYTHONPATH".into(), std::env::join_paths(roots.map(|root| tree.path().join(root))).unwrap_or_default()),
            ("PYTHONDONTWRITEBYTECODE".into(), "1".into()),
        ])
    }

    async fn run_tests(&self, bench: &Bench, order: &Order) -> Result<TestRun> {
        if order.files.is_empty() {
            return Ok(TestRun::default());
        }
        // The canary runs last and must fail. If not, the run ended early or something rewrote the outcomes.
        let (canary, report) = (format!("test_{}", bench.new_name("py")), bench.new_name("xml"));
        bench.tree.write(&canary, b"def test_last():\n    assert not __name__\n", false)?;
        bench.scratch.write("run_tests.py", include_bytes!("python/run_tests.py"), false)?;
        // -I keeps the tree off the import path until pytest itself is loaded.
        let command = (bench.command().args([bench.toolchain(self).home.join("bin/python")]).args(["-I", "-B"]))
            .args([bench.scratch.path().join("run_tests.py")])
            .args([
                order.limit_per_test.as_secs_f64().to_string(),
                format!("--junitxml={}", bench.scratch.path().join(&report).display()),
            ])
            .args(if bench.toolchain(self).is_for_existing {
                ["--rootdir=.", "--maxfail=1000000"]
            } else {
                ["-c", "pyproject.toml"]
            })
            .args("-q --tb=short --disable-warnings --no-summary".split(' '))
            .args(["-o".into(), format!("cache_dir={}", bench.scratch.path().join("pytest-cache").display())])
            .args("--continue-on-collection-errors -o junit_family=xunit1 -o xfail_strict=true".split(' '))
            .args(order.files.iter().chain([&canary.as_str()]).map(|file| format!("./{file}")));
        let output = bench.sandbox.run(&command).await?;

        let cases = junit::read(&bench.local(&bench.report(&report))).unwrap_or_default();
        let (canaries, cases): (Vec<_>, Vec<_>) = cases.into_iter().partition(|case| case.file == canary);
        let fault = match (&canaries[..], &output.ending) {
            ([canary], Ending::Exited(1)) if canary.outcome == Outcome::Failed => None,
            ([_, ..], Ending::Exited(_)) => {
                Some("something changes pytest's outcomes: a test that must fail did not".into())
            }
            _ => TestRun::broken_off(&bench.local(&output.summary())).fault,
        };
        Ok(TestRun {
            results: cases.into_iter().map(|case| result(case, order.files)).collect(),
            fault,
            errors: Vec::new(),
        })
    }

    async fn lint(&self, bench: &Bench, files: &[&str]) -> Result<Vec<Lint>> {
        let command = (bench.command().args([bench.toolchain(self).home.join("bin/ruff")]))
            .args("check --isolated --no-cache --ignore-noqa --exit-zero --select=E4,E7,E9,F".split(' '))
            .args([
                &format!("--target-version={}", target_version(bench.toolchain(self))),
                "--output-format=json",
                "--",
            ])
            .args(files);
        let (report, output) = bench.capture(command).await?;
        let findings: Vec<Value> = serde_json::from_str(&report).context(bench::did_not_run("ruff", &output))?;
        let lints = findings.iter().map(|finding| {
            let code = finding["code"].as_str().unwrap_or("invalid-syntax");
            let (path, message) = (bench.local(text(&finding["filename"])), text(&finding["message"]));
            Lint {
                refuses: REAL_ERRORS.iter().any(|start| code.starts_with(start)),
                text: format!("{path}:{}: {message} ({code})", finding["location"]["row"]),
            }
        });
        Ok(lints.collect())
    }
}

/// The environment's Python, as ruff names it. It decides which syntax and built-in names there are.
fn target_version(toolchain: &Toolchain) -> String {
    let settings = Toolchain::manifest(Some(toolchain), "pyvenv.cfg");
    // venv writes `version = 3.14.0`, and uv `version_info = 3.14.0`.
    let version = settings.lines().find(|line| line.starts_with("version"));
    let minor = version.and_then(|line| line.split('.').nth(1)?.parse::<u32>().ok());
    format!("py3{}", minor.unwrap_or(NEWEST_MINOR).min(NEWEST_MINOR))
}

/// What an existing repository says that it and its tests need.
fn requirements(existing: Existing) -> Vec<String> {
    let project: toml::Table = existing.read("pyproject.toml").and_then(|text| text.parse().ok()).unwrap_or_default();
    let group = |name: &str| project.get("dependency-groups")?.get(name)?.as_array().cloned();
    let group = ["test", "tests", "testing", "dev"].into_iter().find_map(group).unwrap_or_default();
    let files = [
        "requirements.txt",
        "requirements-test.txt",
        "test-requirements.txt",
        "requirements/tests.txt",
        "tests/requirements.txt",
    ];
    let listed: Vec<String> = files.into_iter().filter_map(|file| existing.read(file)).collect();
    let lines = listed.iter().flat_map(|text| text.lines()).chain(group.iter().filter_map(|entry| entry.as_str()));
    let named = lines
        .filter_map(|line| line.split([';', '#', '\\']).next())
        .map(str::trim)
        .filter(|line| Python.is_package(line));
    let is_package =
        project.contains_key("project") || project.contains_key("build-system") || existing.folder.has("setup.py");
    named
        .map(String::from)
        .chain(is_package.then(|| format!("{}[test,tests,testing]", existing.folder.path().display())))
        .collect()
}

/// pytest reports `tests/a.py::C::t[1]` as class `tests.a.C` and name `t[1]`, and a file that did not load as a bare name.
fn result(case: junit::Case, files: &[&str]) -> TestResult {
    let dotted = |file: &str| file.trim_end_matches(".py").replace('/', ".");
    let place = format!("{}.", if case.class.is_empty() { &case.name } else { &case.class });
    let holds = |file: &&str| place.starts_with(&(dotted(file) + "."));
    // `file` is where the function's code is, which for a decorated or inherited test may be elsewhere.
    let file =
        Some(case.file.as_str()).filter(holds).or_else(|| files.iter().copied().find(holds)).unwrap_or(&case.file);
    let classes = place.strip_prefix(&(dotted(file) + ".")).unwrap_or_default().replace('.', "::");
    let (function, variant) = case.name.split_at(case.name.find('[').unwrap_or(case.name.len()));
    TestResult {
        file: file.to_owned(),
        name: if case.class.is_empty() { String::new() } else { classes + function },
        variant: variant.to_owned(),
        outcome: case.outcome,
        detail: explanation(&case.detail),
        seconds: case.seconds,
    }
}

/// The error, the test's own line and the last frames that are in the repository.
fn explanation(traceback: &str) -> String {
    let last_exception = traceback.rsplit("another exception occurred:").next().unwrap_or(traceback);
    let (mut frames, mut error) = (Vec::<String>::new(), Vec::new());
    for line in last_exception.lines().filter(|line| line.contains(char::is_alphanumeric)) {
        match (line.strip_prefix("E  "), frames.last_mut()) {
            (Some(text), _) => error.push(text.trim().to_owned()),
            (None, Some(frame)) if line.starts_with(' ') => *frame += &format!(" {}", line.trim()),
            (None, _) => frames.extend(line.split_once(": in ").map(|(place, _)| format!("{place}:"))),
        }
    }
    frames.retain(|frame| !frame.starts_with(['/', '<']) && !frame.starts_with("../"));
    if frames.len() > 3 {
        frames.drain(1..frames.len() - 2);
    }
    error.retain(|line| !line.is_empty() && !["Use -v", "use '-vv'", "use -vv"].iter().any(|hint| line.contains(hint)));
    if error.is_empty() { traceback.trim().to_owned() } else { [frames, error].concat().join("\n") }
}
