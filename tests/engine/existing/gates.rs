//! What makes a change to an existing repository right.

use super::*;

const NEEDS_ENV_FILE: &str =
    "from calc.core import neg\n\n\ndef test_neg():\n    assert open('.env').read()\n    assert neg(1) == -1\n";

#[test]
#[ignore = "slow"]
fn what_passed_before_must_go_on_passing_as_it_is() {
    let (old, import) = (CALC[2].1, "def test_a1_doubles():\n    from calc.core import double\n");
    let with_tests = |tests: &str| writing(&[("calc/core.py", DOUBLE), ("tests/test_core.py", tests)]);
    let both = format!("{old}\n\n{import}    assert double(3) == 6\n");
    for (part, refusal) in [
        (doubling().source(&DOUBLE.replace("a + b", "a - b")), "tests/test_core.py::test_add failed"),
        (with_tests(&both.replace(" == 3", "")), "test_add passed before and was not to be changed"),
        (with_tests(DOUBLE_TEST), "test_add passed before and no longer runs"),
        // It fails on the base, but says nothing of what was added.
        (with_tests(&both.replace("double(3)", "add(3, 3)")), "hollow check"),
        (writing(&CALC[1..3]), "no code was delivered"),
    ] {
        change_of(&[CALC], part).build().exits(3).says(refusal);
    }
    let task = change_of(&[CALC], with_tests(DOUBLE_TEST).with("may_break", json!(["test_add"])));
    task.build().exits(0).says("It removes 1 test: tests/test_core.py::test_add");
    has(&task.prompts("auditor", "work")[0].latest, "test_add was removed");
}

#[test]
fn an_item_needs_a_test_that_fails_on_the_base_unless_it_is_unchanged() {
    let rewritten = CORE.replace("-a", "0 - a");
    let test = "from calc.core import neg\n\n\ndef test_a1_neg():\n    assert neg(1) == -1\n";
    let task = change_of(&[CALC], writing(&[("calc/core.py", &rewritten), ("tests/test_neg.py", test)]));
    task.build().exits(3).says("A1: its tests also pass on the code as it was");

    // The new name that the first test imports does not excuse the second.
    let both = format!(
        "{}\n\ndef test_a2_neg():\n    assert neg(1) == -1\n",
        DOUBLE_TEST.replace("import double", "import double, neg")
    );
    let part = writing(&[("calc/core.py", &DOUBLE.replace("-a", "0 - a")), ("tests/test_both.py", &both)]);
    let task = change_of(&[CALC], part.with("acceptance", json!(["It doubles.", "neg takes text."])));
    lacks(&task.build().exits(3).says("A2: its tests also pass").text, "A1: its");

    let unchanged = json!([{"text": "neg subtracts.", "check": "unchanged"}]);
    let task = change_of(&[CALC], writing(&[("calc/core.py", &rewritten)]).with("acceptance", unchanged));
    task.build().exits(0).says("1 test passed, 0 failed, 0 skipped");
    has(&task.prompts("executor", "work")[0].latest, "A1. neg subtracts. (needs no test)");
    has(&task.prompts("auditor", "work")[0].latest, "+    return 0 - a");
}

#[test]
fn a_test_that_cannot_pass_stops_a_change_that_could_reach_it_until_it_is_supplied_or_waived() {
    let with_env_file = |part: Part| {
        let task = change_of(&[CALC, &[("tests/test_neg.py", NEEDS_ENV_FILE)]], part);
        task.write("../repo/.env", "TOKEN=tok-5f1c9a7700\n");
        task
    };
    // A new function cannot alter what the old ones do.
    with_env_file(doubling()).build().exits(0).says("2 tests passed, 1 failed");

    let task = with_env_file(careless());
    task.build().exits(3).says("tests/test_neg.py::test_neg: it fails in the sandbox").says("`test_files: [.env]`");
    task.run("merge --into main").exits(3);
    task.run("waive").exits(0).says("tests/test_neg.py::test_neg");
    task.build().exits(0);
    task.run("waive --undo --only other").exits(0).says("test_neg");
    task.run("waive --undo").exits(0).says("Nothing is waived");
    task.run("verify").exits(3);
    assert_eq!(task.prompts("executor", "work").len(), 1);

    let task = with_env_file(careless()).settings("runtime: {executor_max_rounds: 1, test_files: [.env]}");
    task.build().exits(3).says("test_neg failed");
}

#[test]
#[ignore = "slow"]
fn a_skipped_test_counts_only_if_it_waits_for_something_that_was_withheld() {
    let test = |condition: &str| {
        format!(
            "import os\nimport pytest\nfrom calc.core import neg\n\n\n@pytest.mark.skipif({condition}, reason='no')\ndef test_neg():\n    assert neg(1) == -1\n"
        )
    };
    let on_windows = test("os.name != 'nt'");
    change_of(&[CALC, &[("tests/test_neg.py", &on_windows)]], careless()).build().exits(0).says("0 failed, 1 skipped");

    let with_variable = test("'CARGO_MANIFEST_DIR' not in os.environ");
    let task = change_of(&[CALC, &[("tests/test_neg.py", &with_variable)]], careless());
    task.build().exits(3).says("it is skipped in the sandbox").says("`test_env: [CARGO_MANIFEST_DIR]`");
    let task = task.settings("runtime: {executor_max_rounds: 1, test_env: [CARGO_MANIFEST_DIR]}");
    task.build().exits(3).says("test_neg failed");
}

#[test]
fn a_test_that_was_expected_to_fail_may_not_turn_the_suite_red() {
    let test = "import pytest\nfrom calc import core\n\n\n@pytest.mark.xfail(strict=True)\ndef test_later():\n    assert core.double(1)\n";
    change_of(&[CALC, &[("tests/test_later.py", test)]], doubling()).build().exits(3).says("test_later failed");
}

#[test]
fn a_contract_may_show_only_a_types_new_member() {
    let old = "from dataclasses import dataclass\n\n\n@dataclass\nclass Size:\n    width: int\n";
    let test = "from calc.size import Size\n\n\ndef test_a1_flat():\n    assert Size(1).depth == 0\n";
    for (field, code) in [("depth: int = 0", 0), ("depth: str = 0", 3)] {
        let part = writing(&[("calc/size.py", &format!("{old}    {field}\n")), ("tests/test_size.py", test)]);
        let part = part.with("contract", json!({"calc/size.py": "@dataclass\nclass Size:\n    depth: int = 0\n"}));
        change_of(&[CALC, &[("calc/size.py", old)]], part).build().exits(code);
    }
}

#[test]
fn the_projects_linter_may_not_get_worse_and_its_formatter_is_run_for_nothing() {
    let settings = ("ruff.toml", "lint.select = ['F', 'I']\n");
    let untidy = ("calc/old.py", "import os\nX   = 1\n");
    let makefile = ("Makefile", "lint:\n\truff check .\n\truff format --check .\n");
    let repository = [CALC, &[settings, untidy, makefile]];
    let task = change_of(&repository, doubling().source(&format!("import sys\n\n\n{DOUBLE}")));
    task.build().exits(3).says("calc/core.py:1:8: F401");
    lacks(&task.findings(), "old.py");

    let part = doubling().source(&DOUBLE.replace("2 * a", "2*a")).file("calc/old.py", "import os\nX   = 2\n");
    let task = change_of(&repository, part);
    task.build().exits(0);
    assert_eq!([task.delivered("calc/core.py"), task.delivered("calc/old.py")], [DOUBLE, "import os\nX   = 2\n"]);
}

#[test]
fn an_old_test_that_fails_is_run_again_before_anyone_is_blamed() {
    let task = recorded(project([doubling()]));
    let counter = task.path("../runs");
    let test = format!(
        "def test_luck():\n    with open({counter:?}, 'a') as runs:\n        runs.write('x')\n        assert runs.tell() != 2\n"
    );
    let task = task.in_repository(&[CALC, &[("tests/test_luck.py", &test)]]);
    task.settings("runtime: {executor_max_rounds: 1, sandbox: off}")
        .build()
        .exits(0)
        .says("test_luck failed and then passed");
}

#[test]
#[ignore = "slow"]
fn a_slow_suite_is_run_whole_only_once_after_the_baseline() {
    let task = recorded(project([doubling()]));
    let counter = task.path("../runs");
    let test = format!(
        "import time\n\n\ndef test_slow():\n    with open({counter:?}, 'a') as runs:\n        time.sleep(0 if runs.tell() else 10)\n        runs.write('x')\n"
    );
    let task = task.in_repository(&[CALC, &[("tests/test_slow.py", &test)]]).settings("runtime: {sandbox: off}");
    task.build().exits(0).says("3 tests passed");
    has(&task.review("work"), "tests passed: 2");
    assert_eq!(task.read("../runs"), "xx");
}

#[test]
#[ignore = "needs Postgres and Redis"]
fn services_are_started_for_the_tests() {
    let test = "import os, socket, subprocess\nfrom urllib.parse import urlsplit\n\n\n\
        def test_postgres():\n    said = subprocess.check_output(['psql', os.environ['DATABASE_URL'], '-tc', 'create table t (); select 6 * 7'])\n    assert b'42' in said\n\n\n\
        def test_redis():\n    server = socket.create_connection(('127.0.0.1', urlsplit(os.environ['REDIS_URL']).port))\n    server.send(b'PING\\r\\n')\n    assert server.recv(9) == b'+PONG\\r\\n'\n";
    for sandbox in ["bubblewrap", "landlock"] {
        let task = change_of(&[CALC, &[("tests/test_servers.py", test)]], doubling())
            .with_header("services: [postgres, redis]");
        let task = task.settings(&format!("runtime: {{sandbox: {sandbox}}}"));
        task.build().exits(0).says("4 tests passed, 0 failed");
        assert_eq!(task.processes(), [0; 0]);
    }
}
