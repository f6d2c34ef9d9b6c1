//! What the planner and the executor are shown, and can do.

use super::*;

fn calls(calls: &[(&str, Value)]) -> Reply {
    Reply { calls: calls.iter().map(|(name, input)| ((*name).into(), input.clone())).collect(), ..Reply::default() }
}

#[test]
fn instructions_are_seen_and_a_long_file_is_not_pasted_whole() {
    let filler: String = (0..900).map(|n| format!("def filler_{n}(a):\n    return a + {n}\n\n\n")).collect();
    let long = format!("{filler}{CORE}\n\n{}", filler.replace("filler", "other"));
    let files = [
        ("calc/core.py", long.as_str()),
        ("CLAUDE.md", "HOUSE RULE\n@docs/style.md\n"),
        ("docs/style.md", "STYLE RULE"),
        ("rules.txt", "LINKED RULE"),
        (".github/CONTRIBUTING.md", "GUIDE RULE"),
        ("web/AGENTS.md", "WEB RULE"),
    ];
    let script = |request: &Request| {
        (request.role == "planner" && request.turns == 0)
            .then(|| bash("python -c 'import calc.core as c; print(c.neg(42))' >a; cat a"))
    };
    let task = scripted(project([doubling().with("objective", json!("Put double after `neg`."))]), script)
        .in_repository(&[CALC, &files]);
    std::os::unix::fs::symlink("rules.txt", task.path("../repo/AGENTS.md")).unwrap();
    let task = task.committed();
    task.plan().exits(0);
    has(&task.tool_results(), "-42");
    task.build().exits(0);
    let book = &task.prompts("executor", "work")[0].latest;
    for prompt in [&task.prompts("planner", "")[0].latest, book] {
        for rule in ["HOUSE RULE", "STYLE RULE", "LINKED RULE", "GUIDE RULE"] {
            has(prompt, rule);
        }
        lacks(prompt, "WEB RULE");
    }
    has(book, "def neg(a):\n    return -a");
    assert!(book.len() < long.len() / 4, "{book}");
}

#[test]
fn an_executor_can_claim_a_file_that_nobody_owns_but_no_setting() {
    let script = |request: &Request| {
        let claim = |path: &str| ("claim", json!({"file_path": path}));
        let write =
            ("write", json!({"file_path": "calc/__init__.py", "content": "from calc.core import double as double\n"}));
        let all =
            [claim("calc/__init__.py"), write, claim("tests/conftest.py"), claim("ruff.toml"), claim("src/other.py")];
        (request.module == "work" && request.role == "executor" && request.turns == 1).then(|| calls(&all))
    };
    let task = scripted(project([doubling(), part("other")]), script).in_repository(&[CALC]);
    task.build().exits(0);
    has(&task.delivered("calc/__init__.py"), "import double");
    assert_eq!(task.tool_results().matches("cannot be claimed").count(), 2);
    has(&task.tool_results(), "src/other.py belongs to module other");
    has(&task.prompts("auditor", "work")[0].latest, "did not foresee changes to calc/__init__.py");
}

#[test]
#[ignore = "slow"]
fn an_import_must_be_declared_and_an_executor_can_add_its_package() {
    let script = |request: &Request| match (request.role.as_str(), request.turns) {
        ("executor", 2) => {
            has(&request.latest, "calc/core.py:1: iniconfig is not among the project's dependencies");
            Some(calls(
                &["iniconfig", "no-such-package-4f1c9a", "-e ."].map(|name| ("add_package", json!({"name": name}))),
            ))
        }
        _ => None,
    };
    let part =
        doubling().source(&format!("import iniconfig\n{DOUBLE}")).with("environment", json!({"dev_packages": ["six"]}));
    let lists = [("requirements.txt", "idna"), ("requirements-dev.txt", "pytest\n")];
    let task = scripted(project([part]), script).in_repository(&[CALC, &lists]).settings("runtime: {}");
    task.build().exits(0);
    assert_eq!(
        ["requirements.txt", "requirements-dev.txt"].map(|path| task.delivered(path)),
        ["idna\niniconfig\n", "pytest\nsix\n"]
    );
    has(&task.tool_results(), "no-such-package-4f1c9a");
    has(&task.tool_results(), "`-e .` is not a package's name");
}

#[test]
fn a_large_change_has_two_authors_and_is_tried_in_use_without_its_new_tests() {
    let script = |request: &Request| match (request.role.as_str(), request.module.as_str(), request.turns) {
        ("executor", _, 1) if request.is_to_write("tests/test_double.py") => {
            Some(bash("sleep 0.5; git log; cat calc/core.py"))
        }
        ("auditor", "", 0) => Some(bash("ls tests; python -c 'from calc.core import double; print(double(21))'")),
        _ => None,
    };
    let task = scripted(project([doubling().with("estimate_lines", json!(60))]), script).in_repository(&[CALC]);
    let task = task.settings("runtime: {last_audit: true, executor_max_rounds: 1}");
    task.build().exits(0);
    assert_eq!((task.delivered("calc/core.py"), task.prompts("executor", "work").len()), (DOUBLE.into(), 2));
    has(&task.tool_results(), "def neg");
    lacks(&task.tool_results(), "def double");
    has(&task.tool_results(), "test_core.py\n42\n");
    lacks(&task.review("work"), "Dropped");
    has(&task.prompts("auditor", "work")[0].prompt, "+def double");
}
