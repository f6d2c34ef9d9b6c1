//! Every test of each runner is counted, and each runner's assertions are known.

use super::*;
use crate::shared::dialects::GO;

#[test]
fn doctests_subtests_and_skips_are_counted_under_pytest_and_unittest() {
    let core = format!("'''\n>>> neg(2)\n-2\n'''\n{CORE}");
    let old = "import doctest\nimport unittest\nfrom calc import core\n\n\ndef load_tests(loader, tests, _):\n    tests.addTests(doctest.DocTestSuite(core))\n    return tests\n\n\n\
        class Old(unittest.TestCase):\n    def test_each(self):\n        for n in 1, 2:\n            with self.subTest(n=n):\n                self.assertEqual(core.add(n, 0), n)\n\n    \
        @unittest.skip('later')\n    def test_later(self):\n        pass\n";
    let new = format!("{old}\n    def test_a1_doubles(self):\n        self.assertEqual(core.double(2), 4)\n");
    let part = |source: &str| writing(&[("calc/core.py", &core.replace(CORE, source)), ("tests/test_core.py", &new)]);
    let files = [("calc/core.py", core.as_str()), ("tests/__init__.py", ""), ("tests/test_core.py", old)];
    for settings in [("README", ""), ("pytest.ini", "[pytest]\naddopts = --doctest-modules -x\n")] {
        let broken = DOUBLE.replace("-a", "a").replace("a + b", "min(a, 1)");
        let task = change_of(&[CALC, &files, &[settings]], part(&broken));
        task.build().exits(3).says("calc/core.py::calc.core failed").says("Old::test_each failed");
        assert_eq!(task.baseline(), [2, 0, 1]);
    }
}

#[test]
#[ignore = "slow"]
fn djangos_runner_is_read() {
    let manage = "import sys\nfrom django.conf import settings\nfrom django.core.management import execute_from_command_line\n\nsettings.configure()\nexecute_from_command_line(sys.argv)\n";
    let old = "from django.test import SimpleTestCase\nfrom calc import core\n\n\nclass T(SimpleTestCase):\n    def test_add(self):\n        self.assertEqual(core.add(1, 2), 3)\n";
    let new = format!("{old}\n    def test_a1_doubles(self):\n        self.assertEqual(core.double(2), 4)\n");
    let files = [("manage.py", manage), ("requirements.txt", "django<5\n"), ("calc/tests.py", old)];
    let task = change_of(&[&CALC[..2], &files], writing(&[("calc/core.py", DOUBLE), ("calc/tests.py", &new)]));
    task.build().exits(0).says("2 tests passed");
}

#[test]
#[ignore = "needs Node"]
fn jest_vitest_mocha_ava_and_tape_are_read_behind_any_script() {
    let by_expect = ["", "test('TITLE', () => { expect(calc.CALL).toBe(6); });\n"];
    for (package, script, [head, test]) in [
        ("jest@29", "jest", by_expect),
        ("vitest@2", "vitest --globals", by_expect),
        (
            "mocha@10",
            "mocha --bail --reporter dot",
            ["const assert = require('assert');\n", "it('TITLE', () => assert.equal(calc.CALL, 6));\n"],
        ),
        ("ava@6", "ava", ["const test = require('ava');\n", "test('TITLE', (t) => t.is(calc.CALL, 6));\n"]),
        (
            "tape@5",
            "tape test/*.js",
            ["const test = require('tape');\n", "test('TITLE', (t) => { t.equal(calc.CALL, 6); t.end(); });\n"],
        ),
    ] {
        let (name, version) = package.split_once('@').unwrap();
        let manifest = json!({"scripts": {"test": "npm run unit", "unit": format!("true; {script}")}, "devDependencies": {name: version}}).to_string();
        let case = |title: &str, call: &str| test.replace("TITLE", title).replace("CALL", call);
        let old = format!(
            "{head}const calc = require('../index.js');\n{}{}",
            case("adds", "add(3, 3)"),
            case("adds none", "add(6, 0)")
        );
        let source = "exports.add = (a, b) => a + b;\n";
        let files = [("package.json", manifest.as_str()), ("index.js", source), ("test/calc.test.js", &old)];
        let wrong = "exports.add = (a, b) => a + a;\nexports.double = (a) => 2 * a;\n";
        let part =
            writing(&[("index.js", wrong), ("test/calc.test.js", &(old.clone() + &case("A1 doubles", "double(3)")))]);
        let task = change_of(&[&files], part.with("language", json!("javascript")));
        task.build().exits(3).says("test/calc.test.js::adds none");
        assert_eq!((name, task.baseline()), (name, [2, 0, 0]));
        let round = &task.events("checks.round")[0];
        assert_eq!((&round["kinds"], &round["proven"]), (&json!(["test_failed"]), &json!(1)), "{round}");
    }
}

#[test]
#[ignore = "slow"]
fn a_cargo_workspace_is_tested_with_its_features_and_doc_tests_and_tests_among_the_code() {
    let lib = "/// ```\n/// assert_eq!(inner::one(), 1);\n/// ```\npub fn one() -> i32 {\n    1\n}\n";
    let files = [
        ("Cargo.toml", "[workspace]\nmembers = ['inner']\n"),
        ("inner/Cargo.toml", "[package]\nname = 'inner'\nedition = '2021'\n[features]\nmore = []\n"),
        ("inner/src/lib.rs", lib),
    ];
    let test = |call: &str| {
        format!(
            "\n#[cfg(test)]\nmod tests {{\n    #[cfg(feature = \"more\")]\n    #[test]\n    fn a1_is_right() {{ assert_eq!(super::{call}); }}\n}}\n"
        )
    };
    let two = "\n#[cfg(feature = \"more\")]\npub fn two() -> i32 { 2 }\n";
    for (source, code, words) in [
        (format!("{lib}{two}{}", test("two(), 2")), 0, "2 tests passed"),
        (
            format!("{}{two}{}", lib.replace("    1", "    3"), test("two(), 2")),
            3,
            "inner/src/lib.rs::doc-test one failed",
        ),
        (format!("{}{}", lib.replace("    1", "    2 - 1"), test("one(), 1")), 3, "also pass on the code as it was"),
    ] {
        let task = change_of(&[&files], writing(&[("inner/src/lib.rs", &source)]).with("language", json!("rust")));
        task.build().exits(code).says(words);
        assert!(code != 0 || task.delivered("inner/src/lib.rs").contains("fn is_right() {\n"));
    }
}

#[test]
#[ignore = "needs Go"]
fn a_go_module_is_tested_whole() {
    let old = "package old\n\nimport \"testing\"\n\nfunc TestOld(t *testing.T) { t.Fail() }\n\nfunc TestFine(t *testing.T) {}\n";
    let task = change_of(
        &[&[("go.mod", "module example.org/doubler\n\ngo 1.22\n"), ("old/old_test.go", old)]],
        GO.right("twice"),
    );
    task.build().exits(0).says("old/old_test.go::TestOld").says("3 tests passed, 1 failed");
    assert_eq!(task.repo("diff --name-only main autoknit/doubler"), "twice/twice.go\ntwice/twice_test.go\n");
    has(&task.delivered("twice/twice_test.go"), "func TestPositive(");
}
