//! The setup agent, and what is remembered.

use super::*;

const NEEDS_SIX: Files = &[("calc/__init__.py", "import six\n")];

#[test]
#[ignore = "slow"]
fn the_agent_gets_the_real_error_and_a_shell_and_what_works_is_remembered() {
    let answer =
        |step: &str| Reply::text(format!("```yaml\ncommands:\n  setup: [\"uv pip install pytest ruff {step}\"]\n```"));
    let mut replies = [bash("uv pip install -q six && python -m pytest -q"), answer("idna"), answer("six")].into_iter();
    let script = move |request: &Request| (request.role == "setup").then(|| replies.next()).flatten();
    let task = scripted(project([doubling()]), script).in_repository(&[CALC, NEEDS_SIX]);
    task.build().exits(0);
    let asked = task.prompts("setup", "");
    asked.iter().for_each(|request| has(&request.latest, "No module named 'six'"));
    has(&task.tool_results(), "1 passed");
    assert_eq!((asked.len(), &task.events("repository.commands")[1]["by_agent"]), (2, &json!(true)));

    let next = recorded(project([doubling()])).with_header(&format!("repo: {:?}", task.path("../repo")));
    next.build().exits(0);
    assert!(next.prompts("setup", "").is_empty());
}

#[test]
#[ignore = "slow"]
fn no_executor_is_paid_while_the_tests_do_not_run_and_the_users_commands_come_first() {
    let task = change_of(&[CALC, NEEDS_SIX], doubling());
    task.build().exits(3).says("own tests do not run here").says("No module named 'six'");
    assert!(task.model.requests().iter().all(|request| request.role == "setup"));

    let commands = json!({"setup": "uv pip install six", "build": "echo 1 >built", "lint": ["test -e built", "test ! -e built"], "test": ["test -e built", "python -m unittest test"]});
    let test = "import unittest\nfrom calc import core\n\n\nclass T(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(core.add(1, 2), 3)\n";
    let new = format!("{test}\n    def test_a1_doubles(self):\n        self.assertEqual(core.double(2), 4)\n");
    let part = writing(&[("calc/core.py", DOUBLE), ("test.py", &new)]);
    let task = change_of(&[CALC, NEEDS_SIX, &[("test.py", test)]], part).with_header(&format!("commands: {commands}"));
    task.build().exits(0).says("2 tests passed");
}

#[test]
#[ignore = "slow"]
fn the_agent_may_not_leave_out_what_does_not_run() {
    let answer = Reply::text("```yaml\ncommands: {test: python -m pytest tests/test_core.py}\n```");
    let script = move |request: &Request| (request.role == "setup").then(|| answer.clone());
    let test = "from calc.core import neg\n\n\ndef test_neg():\n    import six\n    assert neg(1) == -1\n";
    let task = scripted(project([careless()]), script).in_repository(&[CALC, &[("tests/test_neg.py", test)]]);
    task.build().exits(3).says("test_neg: it fails in the sandbox");
    has(&task.prompts("setup", "")[2].latest, "test_neg is left out");
}

#[test]
fn a_linter_that_cannot_run_has_checked_nothing() {
    let task = change_of(&[CALC], doubling()).with_header("commands: {lint: no-such-linter}");
    task.build().exits(3).says("no-such-linter: it cannot run in the sandbox");
    task.run("waive --only no-such-linter").exits(0);
    task.build().exits(0);
    assert_eq!(task.prompts("setup", "").len(), 1);
}
