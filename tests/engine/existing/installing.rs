//! Each project is installed by its own tool, and tested as it is after the change.

use std::os::unix::fs::PermissionsExt;

use super::*;

const PROJECT: &str = "[project]\nname = 'calc'\nversion = '1'\nrequires-python = '>=3.10'\ndependencies = []\n";

#[test]
#[ignore = "slow"]
fn a_project_in_a_monorepo_gets_a_real_build_and_its_extension_is_built_again() {
    let manifest = "[build-system]\nrequires = ['setuptools', 'setuptools-scm']\n[project]\nname = 'calc'\ndynamic = ['version']\n\
                    [tool.setuptools_scm]\nroot = '../..'\nversion_file = 'code/calc/_version.py'\n";
    let build = "from setuptools import Extension, setup\n\nsetup(package_dir={'': 'code'}, packages=['calc'], ext_modules=[Extension('calc.fast', ['fast.c'])])\n";
    let extension = |factor: u8| {
        format!(
            "#include <Python.h>\nstatic PyModuleDef m = {{PyModuleDef_HEAD_INIT, \"fast\"}};\n\
                 PyMODINIT_FUNC PyInit_fast(void) {{ PyObject *o = PyModule_Create(&m); PyModule_AddIntConstant(o, \"FACTOR\", {factor}); return o; }}\n"
        )
    };
    let test = |name: &str, claim: &str| {
        format!("from calc.fast import FACTOR\n\n\ndef test_{name}():\n    assert FACTOR {claim}\n")
    };
    let files = [
        ("services/calc/pyproject.toml", manifest),
        ("services/calc/setup.py", build),
        ("services/calc/fast.c", &extension(1)),
        ("services/calc/code/calc/__init__.py", "from ._version import version\n"),
        ("services/calc/tests/test_old.py", &test("old", "> 0")),
        ("services/other/pyproject.toml", "[project]\nname = 'other'\ndependencies = ['no-such-package-4f1c9a']\n"),
        (".gitignore", "_version.py\n*.so\nbuild\n"),
    ];
    let part = writing(&[
        ("services/calc/fast.c", &extension(2)),
        ("services/calc/tests/test_new.py", &test("a1_two", "== 2")),
    ]);
    change_of(&[&files], part).build().exits(0).says("2 tests passed");
}

#[test]
#[ignore = "slow"]
fn a_package_goes_into_the_manifest_and_lock_of_uv_and_poetry() {
    let part = || doubling().source(&format!("import six\n{DOUBLE}")).with("environment", json!({"packages": ["six"]}));
    for (tool, lock, more) in
        [("uv", "uv.lock", ""), ("poetry", "poetry.lock", "[tool.poetry]\npackage-mode = false\n")]
    {
        let task = change_of(&[CALC, &[("pyproject.toml", &format!("{PROJECT}{more}"))]], part());
        let mut locking = bare(installed(tool, tool));
        locking.arg("lock").env("POETRY_VIRTUALENVS_CREATE", "false");
        Outcome::of(locking.current_dir(task.path("../repo")).spawn().unwrap()).exits(0);
        let task = task.committed().with_header("commands: {test: python -m pytest}");
        task.build().exits(0);
        has(&task.delivered("pyproject.toml"), "six");
        has(&task.delivered(lock), "name = \"six\"");
    }
}

#[test]
#[ignore = "slow"]
fn a_package_goes_into_setup_py_once_and_the_file_stays_executable() {
    let build = |listed: &str| {
        format!("from setuptools import setup\n\nsetup(name='calc', packages=['calc'], install_requires=[{listed}])\n")
    };
    let part = doubling().source(&format!("import six\n{DOUBLE}")).with("environment", json!({"packages": ["six>=1"]}));
    let recording = project([part]);
    let mut reply = Reply::write(&recording.files);
    reply.calls.push(("add_package".into(), json!({"name": "six"})));
    let script = move |request: &Request| (request.role == "executor" && request.turns == 0).then(|| reply.clone());
    let task = scripted(recording, script).in_repository(&[CALC]);
    task.write("../repo/setup.py", build("'idna'"));
    std::fs::set_permissions(task.path("../repo/setup.py"), PermissionsExt::from_mode(0o755)).unwrap();
    let task = task.committed();
    task.build().exits(0);
    assert_eq!(task.delivered("setup.py"), build("'six>=1', 'idna'"));
    has(&task.tool_results(), "added to the manifest");
    has(&task.repo("ls-tree autoknit/doubler setup.py"), "100755");

    // Nor is it added again when the task catches up with its branch.
    task.commit_on("../repo", "autoknit/doubler", &[("NOTES", "Mine.")]);
    task.edit("task.yaml", "Add double.", "Add doubling.");
    task.build().exits(0);
    assert_eq!([task.delivered("setup.py"), task.read("modules/work/NOTES")], [&build("'six>=1', 'idna'"), "Mine."]);
}

#[test]
#[ignore = "needs Node"]
fn a_workspaces_packages_are_those_of_the_tree_under_test() {
    let test = |title: &str, call: &str| {
        format!(
            "const test = require('node:test'), assert = require('node:assert');\ntest('{title}', () => assert.equal(require('@x/core').{call}, 6));\n"
        )
    };
    let (old, new) = (test("adds", "add(3, 3)"), test("A1 doubles", "double(3)"));
    let core = "exports.add = (a, b) => a + b;\n";
    for (manager, version) in [("npm@10.0.0", "*"), ("pnpm@9.15.9", "workspace:*"), ("yarn@1.22.22", "*")] {
        let top = json!({"private": true, "packageManager": manager, "workspaces": ["packages/*"]}).to_string();
        let user = json!({"name": "user", "version": "1.0.0", "scripts": {"test": "node --test"}, "dependencies": {"@x/core": version}}).to_string();
        let mut files = vec![
            ("package.json", top.as_str()),
            ("packages/core/package.json", r#"{"name": "@x/core", "version": "1.0.0"}"#),
            ("packages/core/index.js", core),
            ("packages/user/package.json", &user),
            ("packages/user/test/old.js", &old),
        ];
        files.extend(manager.starts_with("pnpm").then_some(("pnpm-workspace.yaml", "packages: ['packages/*']\n")));
        let doubling = format!("{core}exports.double = (a) => (require('is-number')(a) ? 2 * a : 0);\n");
        let part = writing(&[("packages/core/index.js", &doubling), ("packages/user/test/new.js", &new)]);
        let task = change_of(
            &[&files],
            part.with("language", json!("javascript")).with("environment", json!({"packages": ["is-number"]})),
        );
        task.build().exits(0).says("2 tests passed");
        has(&task.delivered("packages/core/package.json"), "is-number");
    }
}

#[test]
#[ignore = "slow"]
fn a_manifest_that_a_module_edits_is_what_gets_installed() {
    let files = [("requirements.txt", "six\n"), ("calc/__init__.py", "import six\n")];
    change_of(&[CALC, &files], doubling().file("requirements.txt", "idna\n"))
        .build()
        .exits(3)
        .says("No module named 'six'");
}
