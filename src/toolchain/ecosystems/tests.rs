use super::{ProjectFolder, detect, find_roots};
use crate::git::{Files, Store};

/// The commands for a change of `path`, without those that only install our tools.
fn commands(files: &[(&str, &str)], language: &str, path: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open_bare(folder.path()).unwrap();
    let detect = |save: fn(&str) -> String| {
        let files: Files =
            files.iter().map(|(path, text)| ((*path).into(), store.add(save(text).as_bytes()).unwrap())).collect();
        let top = ProjectFolder::top(&store, &files);
        let found = detect(top, &find_roots(top, &[(language, path)]).0);
        let more = found.services.iter().map(|service| service.name().to_owned()).chain(found.not_run);
        found.commands.lines().into_iter().map(|line| line.replace("uv pip", "pip")).chain(more).collect::<Vec<_>>()
    };
    let lines = detect(str::to_owned);
    assert_eq!(lines, detect(|text| format!("\u{feff}{}", text.replace('\n', "\r\n"))));
    lines
}

#[test]
fn a_python_project_is_run_as_its_ci_tox_and_hooks_say() {
    let workflow = "on: [push]\njobs:\n  test:\n    services: {db: {image: 'redis:7'}}\n    steps:\n      - run: |\n          \
                    pip install .[fast]\n          uv run --group x coverage run -m pytest -x tests\n          make lint\n      \
                    - {run: pylint a, continue-on-error: true}\n      - {run: pyright, working-directory: web}\n";
    let files = [
        ("pyproject.toml", "[build-system]\n[project.optional-dependencies]\nfast = []\ndocs = []\ntest = []\n"),
        ("requirements/dev.txt", ""),
        ("requirements/docs.txt", ""),
        (".github/workflows/ci.yml", workflow),
        (".github/workflows/release.yml", "on: {push: {tags: [v]}}\njobs: {a: {steps: [{run: flake8}]}}\n"),
        ("Makefile", "SRC := a b\nlint: types\n\t@black --check -l 99 $(SRC)\n\t-isort -c .\ntypes:\n\tmypy ${SRC}\n"),
        ("tox.ini", "[testenv]\ndeps =\n  mock\n  py27: six\ncommands = pytest\n[testenv:docs]\ndeps = sphinx\n"),
        (
            ".pre-commit-config.yaml",
            "repos:\n- {rev: v0.9.1, hooks: [{id: ruff, args: [--fix]}, {id: black}, {id: check-yaml}]}\n",
        ),
    ];
    assert_eq!(
        commands(&files, "python", "a/x.py"),
        [
            "setup: pip install -r requirements/dev.txt",
            "setup: pip install -e '.[fast,test]'",
            "setup: pip install mock 'ruff==0.9.1' mypy black ruff pytest",
            "format: black -l 99 a b",
            "format: ruff check --quiet --fix-only --fixable I .",
            "lint: mypy a b",
            "lint: black --check -l 99 a b",
            "lint: ruff check --no-fix .",
            "test: python -m pytest tests",
            "redis",
            "the pre-commit hooks check-yaml",
        ]
    );
}

#[test]
fn a_test_script_is_taken_apart_into_its_checks_and_its_tests() {
    let manifest = r#"{"packageManager": "pnpm@9.1.0+sha", "devDependencies": {"vitest": "2"}, "scripts": {
        "pretest": "pnpm build", "build": "tsc", "test": "pnpm lint && run-s unit:* && tsd", "unit:a": "pnpm vitest run",
        "unit:b": "cd b && node t.js", "lint": "eslint --fix . && prettier -c src && ./own.sh", "loop": "npm run loop"}}"#;
    assert_eq!(
        commands(&[("package.json", manifest), ("pnpm-lock.yaml", "")], "typescript", "src/"),
        [
            "setup: pnpm install --frozen-lockfile",
            "format: prettier --write src",
            "build: tsc",
            "lint: eslint .",
            "lint: prettier -c src",
            "lint: tsd",
            "lint: ./own.sh",
            "test: vitest run",
            "test: cd b && node t.js",
        ]
    );
}

#[test]
fn tests_get_the_plain_variables_that_tox_sets() {
    let ini = "[testenv]\nsetenv =\n  THREADS = 1\n  PYTHONPATH = src\n  TMP = {envtmpdir}\n  py27: OLD = 1\ncommands = pytest\n";
    let toml = "[tool.tox.env_run_base]\nset_env = {THREADS = '1', X = 'a; b'}\ncommands = [['pytest']]\n";
    for files in [[("setup.py", ""), ("tox.ini", ini)], [("setup.py", ""), ("pyproject.toml", toml)]] {
        assert_eq!(commands(&files, "python", "a.py").last().unwrap(), "test: THREADS=1 pytest");
    }
}

#[test]
fn ci_steps_that_are_not_run_are_named_and_chores_are_not() {
    let workflow = "on: [push]\njobs:\n  test:\n    steps:\n      - run: |\n          sudo apt-get install gettext\n          \
                    cargo +nightly test\n          cargo build\n          cargo deny check\n          FLAGS='-D x' typos src\n";
    let lines = commands(&[("Cargo.toml", ""), (".github/workflows/ci.yml", workflow)], "rust", "src/");
    assert_eq!(lines.last().unwrap(), "the CI steps `cargo deny check`, `FLAGS='-D x' typos src`");
}

#[test]
fn a_pattern_with_braces_reaches_the_program_whole() {
    let manifest = r#"{"config": {"files": "src/**/*.{ts,js}"},
        "scripts": {"lint": "eslint $npm_package_config_files && prettier -c \"a *.{md,yml}\""}}"#;
    let mut lines = commands(&[("package.json", manifest)], "typescript", "src/");
    lines.retain(|line| line.starts_with("lint"));
    assert_eq!(lines, ["lint: eslint 'src/**/*.{ts,js}'", "lint: prettier -c \"a *.{md,yml}\""]);
}

#[test]
fn a_monorepo_sets_up_the_changed_project_and_its_dependants() {
    let files = [
        ("libs/core/Cargo.toml", ""),
        ("libs/core/tests/fixtures/x/Cargo.toml", "[features]\na = []"),
        ("my app/Cargo.toml", "[dependencies]\ncore.path = '../libs/core'\nserde.optional = true"),
        ("other/Cargo.toml", "[dependencies]\ncore.path = '../core'"),
        ("web/package.json", "{}"),
    ];
    let mut lines = commands(&files, "rust", "libs/core/tests/fixtures/x/a.rs");
    lines.retain(|line| line.starts_with("test"));
    assert_eq!(
        lines,
        [
            "test: cd libs/core && cargo test --workspace --no-fail-fast",
            "test: cd 'my app' && cargo test --workspace --no-fail-fast",
            "test: cd 'my app' && cargo test --workspace --no-fail-fast --all-features",
        ]
    );
}

#[test]
fn no_file_makes_detection_panic() {
    let names = [
        "pyproject.toml",
        "package.json",
        "Makefile",
        "tox.ini",
        "Cargo.toml",
        ".gitlab-ci.yml",
        ".pre-commit-config.yaml",
        ".github/workflows/a.yml",
    ];
    let pieces = [
        "[testenv]",
        "commands = ",
        "deps =",
        "lint:",
        "test: lint",
        "\tmake test",
        "\t",
        "\n",
        "\n",
        " ",
        "uv run",
        "--with",
        "coverage run",
        "{posargs:",
        "-n",
        "pytest",
        "ruff check",
        "on: push\njobs: 1",
        "a: {script: [cd, npx]}",
        "repos: [1]",
        "{\"scripts\":{\"test\":\"npm test\"}}",
        "[]",
        "=",
        "é",
        "$(",
    ];
    let mut random = fastrand::Rng::with_seed(15);
    for _ in 0..150 {
        let texts = names.map(|_| (0..random.usize(..9)).map(|_| random.choice(pieces).unwrap()).collect::<String>());
        let files: Vec<_> = names.into_iter().zip(texts.iter().map(String::as_str)).collect();
        let (language, path) = random.choice([("python", "a.py"), ("javascript", "a.js"), ("rust", "a.rs")]).unwrap();
        assert!(commands(&files, language, path).iter().any(|line| line.starts_with("test: ")));
    }
}

#[test]
fn just_and_poe_are_looked_into() {
    let tasks = "[tool.poe.tasks]\ntypes = 'mypy a'\nlint.sequence = [{cmd = 'black --check .'}, 'types']\n";
    let recipes = "flags := ''\n[group('x')]\ntest *more: && lint\n    @pytest {{ flags }} a | tee log\n";
    let mut lines = commands(&[("pyproject.toml", tasks), ("justfile", recipes)], "python", "a/x.py");
    lines.retain(|line| !line.starts_with("setup"));
    assert_eq!(lines, ["format: black .", "lint: black --check .", "lint: mypy a", "test: pytest a"]);
}

#[test]
fn the_requirements_of_the_docs_make_no_project() {
    let files = [("setup.py", ""), ("docs/requirements.txt", "")];
    assert_eq!(commands(&files, "python", "docs/conf.py"), commands(&files, "python", "a.py"));
}
