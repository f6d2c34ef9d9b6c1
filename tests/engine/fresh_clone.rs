//! The last gate, on projects that pass every other.

use crate::new_projects::*;
use crate::*;

const RUNS: &str = "import subprocess\nimport sys\n\n\ndef test_a1_greets():\n    \
    assert subprocess.run([sys.executable, '-m', 'demo'], capture_output=True, text=True).stdout == 'hello\\n'\n";

fn main_that(body: &str) -> String {
    format!("from pathlib import Path\n\n\ndef main():\n    {body}\n\n\nif __name__ == '__main__':\n    main()\n")
}

fn command(source: &str, more: &[(&str, &str)]) -> Planned {
    module("cli", &[&[("src/demo/__main__.py", source), ("tests/test_cli.py", RUNS)], more].concat(), json!({}))
}

#[test]
#[ignore = "slow"]
fn a_command_that_fails_once_installed_goes_back_to_its_module_and_the_delivery_has_a_lock_and_a_readme() {
    let outside = main_that("print((Path(__file__).parents[2] / 'data/word.txt').read_text())");
    let other = part("later");
    let recording =
        new_project(json!({}), vec![command(&outside, &[("data/word.txt", "hello")]), (other.entry, other.files)]);
    let script = mending(
        "cli",
        "installed away from the source, `demo` failed",
        &[("src/demo/__main__.py", &main_that("print('hello')"))],
    );
    let task = scripted(recording, script).settings(CLONED);
    task.build()
        .exits(0)
        .says("Done in a fresh clone")
        .says("installing the package elsewhere, and running `demo` there");
    assert_eq!(task.prompts("executor", "later").len(), 1);
    has(&task.read("merged/uv.lock"), "name = \"pytest\"");
    has(&task.read("merged/README.md"), "uv run demo --help");

    task.write("merged/src/demo/__main__.py", outside);
    task.run("verify").exits(3).says("FileNotFoundError");
    task.settings("runtime: {fresh_clone: false}").run("verify").exits(0);
}

#[test]
#[ignore = "slow"]
fn what_only_a_newcomer_would_meet_is_refused() {
    let good = main_that("print('hello')");
    let readme = |commands: &str| command(&good, &[("README.md", &format!("# demo\n\n```sh\n{commands}\n```\n"))]);
    let by_hand = json!({"acceptance": [{"text": "It looks right.", "check": "manual"}]});
    for (planned, words) in [
        (
            module("cli", &[("src/demo/page.py", "raise SystemExit('broken')\n")], by_hand),
            "demo/page.py cannot be imported",
        ),
        (command("def greet():\n    print('hello')\n\n\ngreet()\n", &[]), "is installed as no command"),
        (command(&main_that("Path('last.log').touch()\n    print('hello')"), &[]), "git does not ignore: last.log"),
        (readme("uv sync\npytest-runner"), "README.md's `pytest-runner` failed"),
        (readme("uv tool install demo"), "a stranger's package"),
    ] {
        let task = recorded(new_project(json!({}), vec![planned]))
            .settings("runtime: {fresh_clone: true, executor_max_rounds: 1}");
        task.build().exits(3).says(words);
    }
}

#[test]
#[ignore = "slow"]
fn what_cannot_be_run_is_unchecked_although_a_test_matches_its_text() {
    let test =
        format!("{RUNS}\n\nIMAGE = 'Dockerfile'\n\n\ndef test_a2_port():\n    assert 'EXPOSE' in open(IMAGE).read()\n");
    let files = [
        ("src/demo/__main__.py", &*main_that("print('hello')")),
        ("tests/test_cli.py", &test),
        ("Dockerfile", "FROM python\nEXPOSE 80\n"),
        ("README.md", "```sh\nuv run demo\ndocker build .\ntest -f mine.csv\n```\n"),
    ];
    let task = recorded(new_project(
        json!({}),
        vec![module("cli", &files, json!({"acceptance": ["It greets.", "The image listens."]}))],
    ));
    let task = task.settings(CLONED);
    let said = task.build().exits(0).says("- uv run demo").says("Not checked").says("Dockerfile, which needs Docker");
    said.says("`docker build .`, which needs more").says("example `test -f mine.csv`, which gave exit code 1");
    has(&task.review("cli"), "It greets. | proven");
    has(&task.review("cli"), "The image listens. | unchecked");
    has(&task.prompts("executor", "cli")[0].prompt, "[dependency-groups]");
}

#[test]
#[ignore = "slow"]
fn the_users_own_readme_in_an_earlier_delivery_stays() {
    let task = recorded(project([part("core")]));
    task.build().exits(0);
    task.write("merged/README.md", "Mine.\n");
    let task = task.settings(CLONED);
    task.run("merge").exits(0);
    assert_eq!((task.read("merged/README.md").as_str(), task.has("merged/uv.lock")), ("Mine.\n", true));
}

#[test]
fn an_import_that_only_the_tests_tools_bring_is_found_before_the_audit_and_can_be_asked_for() {
    let source = main_that("import iniconfig\n    print('hello' if iniconfig else '')");
    let mut planned = command(&source, &[]);
    planned.0["environment"] = json!({"dev_packages": ["six"]});
    let task = scripted(new_project(json!({}), vec![planned]), |request| {
        (asks(request, "cli") && request.latest.contains("iniconfig is not among"))
            .then(|| Reply::call("add_package", json!({"name": "iniconfig"})))
    });
    task.build().exits(0);
    assert_eq!((task.prompts("executor", "cli").len(), task.prompts("auditor", "cli").len()), (2, 1));
    has(&task.read("merged/pyproject.toml"), "dependencies = [\"iniconfig\"]");
    has(&task.read("merged/pyproject.toml"), "\"six\"]\n\n[build-system]");
    task.run("merge --dry-run").exits(0);
}

#[test]
#[ignore = "needs Node"]
fn a_node_command_that_is_silent_through_its_link_is_refused() {
    let cli = "#!/usr/bin/env node\nexport function main() {\n  console.log('hello');\n}\nif (import.meta.url.endsWith(process.argv[1])) main();\n";
    let test = "import { test } from 'node:test';\nimport assert from 'node:assert/strict';\nimport { execSync } from 'node:child_process';\n\
                test('A1 greets', () => assert.equal(String(execSync('node src/cli.js')), 'hello\\n'));\n";
    let planned = module("cli", &[("src/cli.js", cli), ("tests/cli.test.js", test)], json!({}));
    let mended = cli.replace("if (import.meta.url.endsWith(process.argv[1])) ", "");
    let task = scripted(
        new_project(json!({"language": "javascript"}), vec![planned]),
        mending("cli", "prints nothing", &[("src/cli.js", &mended)]),
    );
    let task = task.settings(CLONED);
    task.build().exits(0);
    assert_eq!((task.read("merged/src/cli.js"), task.has("merged/package-lock.json")), (mended, true));
}

#[test]
#[ignore = "slow"]
fn the_readme_runs_as_written_and_only_offline_steps_get_the_users_variables() {
    let test = format!("import os\n{RUNS}    assert os.environ['CARGO_MANIFEST_DIR']\n");
    let files = [("src/demo/__main__.py", &*main_that("print('hello')")), ("tests/test_cli.py", &test)];
    let plan =
        json!({"commands": {"test": "python -m pytest --junitxml=$AUTOKNIT_REPORT", "lint": "pytest --version"}});
    let recording = new_project(plan, vec![module("cli", &files, json!({}))]);
    let task = recorded(recording).settings("runtime: {fresh_clone: true, test_env: [CARGO_MANIFEST_DIR]}");
    let said = task.build().exits(0).says("README.md's `python -m pytest --junitxml=$AUTOKNIT_REPORT`, which failed");
    lacks(&said.text, "README.md's `pytest --version`");
}
