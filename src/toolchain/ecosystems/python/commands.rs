//! How a Python project is tested and linted. Its CI counts first, then tox, its Makefile, pre-commit and its settings.

use indexmap::IndexSet;

use super::installing::{self, Needs};
use crate::toolchain::ecosystems::checkers::{Checks, PYTHON, checker_in};
use crate::toolchain::ecosystems::scripts::steps_behind;
use crate::toolchain::ecosystems::{FoundCommands, ProjectFolder, ci, pre_commit, tox};

/// For a project without a linter: undefined names, and other things that cannot be meant.
pub const REAL_ERRORS_ONLY: &str = "ruff check --isolated --select F82,F50,F52,F63,F70,E9 .";
const MAX_TEST_COMMANDS: usize = 4;

pub fn find(project: ProjectFolder) -> (FoundCommands, Needs) {
    let (tox, hooks) = (tox::environments(project), pre_commit::hooks(project));
    let is_used = |environment: &&tox::ToxEnvironment| {
        environment.is_main || environment.steps.iter().any(|step| checker_in(PYTHON, step).is_some())
    };
    let tox: Vec<_> = tox.iter().filter(is_used).collect();
    let sources = [
        ci::steps(project),
        tox.iter().flat_map(|environment| environment.steps.clone()).collect(),
        steps_behind(
            project,
            "make test lint check typecheck mypy format\njust test lint check\npoe test\npoe lint\npoe mypy",
        ),
    ];
    let mut checks = Checks::default();
    sources.iter().for_each(|steps| checks.add(PYTHON, steps));
    let pinned = hooks.packages.iter().filter(|(checker, _)| !checks.used.contains(checker));
    let mut needs = Needs { tools: pinned.flat_map(|(_, packages)| packages.clone()).collect(), ..Needs::default() };
    checks.add(PYTHON, &hooks.steps);
    checks.add(PYTHON, &by_settings(project, &checks));
    if checks.lint.is_empty() {
        checks.lint.insert(REAL_ERRORS_ONLY.into());
        checks.used.insert("ruff check");
    }

    let [in_ci, _, in_task_runners] = sources;
    let in_tox = tox.iter().flat_map(|environment| {
        environment.steps.iter().map(|step| [&environment.variables[..], std::slice::from_ref(step)].concat().join(" "))
    });
    let tests = [in_ci, in_tox.collect(), in_task_runners]
        .map(|steps| steps.iter().filter_map(|step| as_test(step)).collect::<IndexSet<_>>());
    let test = tests.into_iter().find(|tests| !tests.is_empty()).unwrap_or_else(|| [usual_test(project)].into());
    let test: Vec<String> = test.into_iter().take(MAX_TEST_COMMANDS).collect();
    needs.tools.extend(
        checks
            .used
            .iter()
            .filter_map(|name| name.split(' ').next())
            .map(|name| if name == "stubtest" { "mypy" } else { name })
            .map(String::from),
    );
    for (sign, tool) in [("pytest", "pytest"), ("--cov", "pytest-cov")] {
        needs.tools.extend(test.iter().any(|command| command.contains(sign)).then(|| tool.to_owned()));
    }
    for environment in tox {
        needs.packages.extend(environment.packages.iter().cloned());
        needs.groups.extend(environment.groups.iter().cloned());
    }
    // The installed extension would be the one from before the change.
    let has_extension = project.read("setup.py").contains("ext_modules");
    if has_extension {
        needs.tools.insert("setuptools".into());
        needs.packages.extend(installing::build_requirements(project));
    }
    let commands = FoundCommands {
        setup: installing::setup(project, &needs),
        format: checks.format.into_iter().collect(),
        build: Vec::from_iter(has_extension.then(|| "python setup.py -q build_ext --inplace --force".into())),
        lint: checks.lint.into_iter().collect(),
        test,
        ..FoundCommands::default()
    };
    (commands, needs)
}

/// The step, if it runs tests, without the options that only say how to show them or when to give up.
fn as_test(step: &str) -> Option<String> {
    let mut words: Vec<&str> = step.split(' ').collect();
    let program: Vec<&str> = words.iter().copied().skip_while(|word| word.contains('=')).collect();
    let module = program.iter().skip_while(|word| **word != "-m").nth(1).copied();
    let is_test = match program[..] {
        ["pytest" | "py.test", ..] | ["django-admin", "test", ..] => true,
        ["python" | "python3", ..] if module.is_some() => {
            matches!(module, Some("pytest" | "unittest")) || module == Some("django") && program.contains(&"test")
        }
        ["python" | "python3", script, ..] => {
            script.ends_with("manage.py") && program.contains(&"test") || script.ends_with("runtests.py")
        }
        _ => false,
    };
    if let Some(at) = words.iter().position(|word| *word == "-n") {
        words.drain(at..words.len().min(at + 2));
    }
    words.retain(|word| !["-x", "-f", "--failfast"].contains(word) && !word.starts_with("--junitxml="));
    is_test.then(|| words.join(" "))
}

fn usual_test(project: ProjectFolder) -> String {
    let settings = ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
    let uses_pytest = project.has("pytest.ini") || settings.iter().any(|name| project.read(name).contains("pytest"));
    // pytest does not call that function, and would miss the tests that it adds.
    let loads_tests =
        |path: &str| path.contains("test") && path.ends_with(".py") && project.read(path).contains("def load_tests(");
    match () {
        () if uses_pytest => "python -m pytest",
        () if project.has("manage.py") => "python manage.py test",
        () if project.has("runtests.py") => "python runtests.py",
        () if project.paths().any(loads_tests) => "python -m unittest",
        () => "python -m pytest",
    }
    .into()
}

/// The checkers that have settings, as they are usually run.
fn by_settings(project: ProjectFolder, known: &Checks) -> Vec<String> {
    let (manifest, ini) =
        (project.data("pyproject.toml"), ["setup.cfg", "tox.ini", "mypy.ini", ".mypy.ini", ".flake8"]);
    let ini: String = ini.iter().map(|name| project.read(name)).collect();
    let has = |tool: &str| manifest["tool"][tool].is_object() || ini.contains(&format!("[{tool}]"));
    let has_ruff = has("ruff") || project.has("ruff.toml") || project.has(".ruff.toml");
    let mypy = &manifest["tool"]["mypy"];
    let knows_its_files = !mypy["files"].is_null()
        || !mypy["packages"].is_null()
        || ["files", "packages"].iter().any(|key| tox::sections(&ini)["mypy"][key].is_array());
    let has_src = project.paths().any(|path| path.starts_with("src/"));
    let steps = [
        (has_ruff, "ruff check ."),
        (has("black") && !known.used.contains("ruff format"), "black --check ."),
        (has_ruff && !has("black") && !known.used.contains("black"), "ruff format ."),
        (has("flake8") && !has_ruff, "flake8"),
        (
            has("mypy"),
            if knows_its_files {
                "mypy"
            } else if has_src {
                "mypy src"
            } else {
                "mypy ."
            },
        ),
    ];
    steps.into_iter().filter(|(is_used, _)| *is_used).map(|(_, step)| step.to_owned()).collect()
}
