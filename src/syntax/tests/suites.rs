use super::language;
use crate::syntax::suite::claims;
use crate::syntax::{Suite, TestCase};

fn cases(path: &str, source: &str) -> Vec<TestCase> {
    let mut suite = Suite::default();
    language(path).read_tests(&[&(path.into(), source.into())], &|_| true, &mut suite);
    suite.cases
}

/// A file with an asserting helper `check`, and one test with this body.
fn case(path: &str, body: &str) -> TestCase {
    let source = match path {
        "test_x.py" => format!(
            "def same(a, b):\n    assert a == b\ndef check(a):\n    same(a, 1)\ndef test_a2_x(self):\n    {body}\n"
        ),
        "x.test.ts" => format!("const check = (a) => assert.equal(a, 1);\nit('A2 x', async (t) => {{\n{body}\n}});"),
        "x.rs" => format!(
            "fn real(a: u8) {{ assert!(a > 0) }}\n#[cfg(test)]\nmod tests {{\nfn check(a: u8) {{ assert_eq!(a, 1) }}\n#[test]\nfn a2_x() {{\n{body}\n}}\n}}"
        ),
        _ => format!(
            "package x\nfunc check(t *testing.T, a int) {{\nif a != 1 {{ t.Fatal(a) }}\n}}\nfunc TestA2X(t *testing.T) {{\n{body}\n}}\n"
        ),
    };
    let case = cases(path, &source).remove(0);
    assert_eq!(case.items, ["A2"]);
    case
}

#[test]
fn only_assertions_that_can_fail_count() {
    for (path, real, empty) in [
        (
            "test_x.py",
            &[
                "assert f()",
                "check(f())",
                "with pytest.raises(E): f()",
                "self.assertEqual(f(), 1)",
                "mock.assert_called()",
                "assert x == y",
            ][..],
            &[
                "f()",
                "asserted(f())",
                "assert True",
                "assert 1 + 1 == 2",
                "assert x == x",
                "assert f() or True",
                "assert (f(), 'x')",
                "self.assertTrue(True)",
            ][..],
        ),
        (
            "x.test.ts",
            &[
                "assert(f())",
                "check(f())",
                "assert.equal(a, b)",
                "expect(f()).toBe(1)",
                "await expect(f()).rejects.toThrow()",
                "t.assert.ok(f())",
                "try { f(); assert.fail() } catch (e) { assert.match(e.message, /x/) }",
            ],
            &[
                "f()",
                "expect(f())",
                "assert.ok(true)",
                "assert.equal(1, 1)",
                "assert.equal(x, x)",
                "expect(true).toBe(true)",
                "assert(f() || true)",
                "try { assert(f()) } catch {}",
            ],
        ),
        (
            "x.rs",
            &[
                "assert!(f());",
                "check(f());",
                "assert_eq!(a, b);",
                "f().unwrap_err();",
                "let Ok(_) = f() else { panic!() };",
            ],
            &[
                "f();",
                "real(f());",
                "assert!(true);",
                "assert_eq!(1, 1);",
                "assert_eq!(x, x);",
                "assert!(f() || true);",
            ],
        ),
        (
            "x_test.go",
            &[
                "if F() != 1 { t.Errorf(\"x\") }",
                "if F() != 1 { t.Fatal() }",
                "check(t, F())",
                "require.Equal(t, 1, F())",
                "t.Run(\"a\", func(t *testing.T) { if !F() { t.Fail() } })",
            ],
            &[
                "F()",
                "t.Log(F())",
                "_ = fmt.Errorf(\"x\")",
                "_ = F().Error()",
                "if false { t.Fatal(\"x\") }",
                "if 1 != 1 { t.Fatal(\"x\") }",
                "if x != x { t.Fatal(\"x\") }",
            ],
        ),
    ] {
        let wrong = real.iter().filter(|body| !case(path, body).asserts_something);
        let wrong: Vec<_> = wrong.chain(empty.iter().filter(|body| case(path, body).asserts_something)).collect();
        assert!(wrong.is_empty(), "{path}: {wrong:?}");
    }
    assert!(cases("tests/x.rs", "#[test]\n#[should_panic]\nfn a1_x() { f(); }")[0].asserts_something);
}

#[test]
fn a_test_is_listed_whole_without_comments_and_a_statement_to_a_line() {
    for (path, source, expected) in [
        (
            "test_x.py",
            "@patch('f')\ndef test_x(db):\n    'Trust me.'\n    # Really.\n    f'{g()}'\n    x = f(\n        1,  # why\n        '( '\n        'b'\n    )\n\n    \
             if slow:\n        return\n    else:\n        assert x == '''a\n  # b\n'''",
            "@patch('f')|def test_x(db):| f'{g()}'| x = f(1, '( ' 'b')| if slow:|  return| else:|  assert x == '''a⏎  # b⏎'''",
        ),
        (
            "x.test.ts",
            "it('x', () => {\n  /* Trust me. */\n  const all = f()\n    .sort();\n  all.forEach((x) => {\n    assert.ok(x);\n  });\n});",
            "it('x', () => {| const all = f().sort();| all.forEach((x) => {|  assert.ok(x); }); })",
        ),
        (
            "tests/x.rs",
            "#[test]\n// Why.\n#[should_panic]\n\nfn x() {\n    match f() {\n        A => g(), // Trust me.\n        _ => {}\n    }\n}",
            "#[test]|#[should_panic]|fn x() {| match f() {|  A => g(),|  _ => {} } }",
        ),
        (
            "x_test.go",
            "package x\nfunc TestX(t *testing.T) {\n\trequire.Error(t, Add(2)) // Why.\n\tif got := F(); got != 4 {\n\t\tt.Errorf(\"got %d\", got)\n\t}\n}",
            "func TestX(t *testing.T) {| require.Error(t, Add(2))| if got := F(); got != 4 {|  t.Errorf } }",
        ),
        (
            "x_test.go",
            "package x\nfunc ExampleF() {\n\tF() // Trust me.\n\t// Output:\n\t// 4\n}",
            "func ExampleF() {| F()| // Output:| // 4 }",
        ),
    ] {
        for saved in [source.to_owned(), source.replace('\n', "\r\n")] {
            assert_eq!(cases(path, &saved)[0].listing.join("|"), expected);
        }
    }
}

#[test]
fn a_helper_is_listed_once_and_never_with_the_tests_in_it() {
    let source = "function outer() { function inner(v) { assert(v) } return inner }\n\
                  function cases(x) { function check(v) { assert(v) } it('x', () => check(f(x))) }";
    let mut suite = Suite::default();
    language("x.test.js").read_tests(&[&("x.test.js".into(), source.into())], &|_| true, &mut suite);
    let outer = "outer: function outer() { function inner(v) { assert(v) } return inner }";
    assert_eq!(suite.helpers, [outer, "check: function check(v) { assert(v) }"]);
}

#[test]
fn tests_have_the_names_that_their_runners_give_them() {
    for (path, source, expected) in [
        (
            "test_x.py",
            "class Cases:\n def test_a(s): 1\n def test_b(s): 1\nclass TestX(Cases):\n def test_b(s): 2\n\
             class Base(unittest.TestCase): ...\nclass Old(Base):\n def test_c(s): 1\n@pytest.fixture\ndef test_data(): 1",
            "TestX::test_a:2 TestX::test_b:5 Old::test_c:8",
        ),
        (
            "x.test.js",
            "describe('A1', () => {\nit(`adds ${n}`, f);\nit.each([1])('x %i', f);\n});\ntest('it\\'s ' + n, (t) => t.test('inner', f));\n/a/.test(b);",
            "A1::adds …:2 A1::x …:3 it's …:5",
        ),
        (
            "tests/x.rs",
            "#[test]\nfn a() {}\nmod m {\n#[tokio::test]\n// Why.\n#[ignore]\nasync fn b() {}\nfn c() {}\n}",
            "a:2 m::b:7",
        ),
        (
            "x_test.go",
            "package x\nfunc TestMain(m M) {}\nfunc TestA(t T) {}\nfunc Testify() {}\nfunc ExampleF() {\n// Output: 1\n}\nfunc ExampleG() {}\n",
            "TestA:3 ExampleF:5",
        ),
    ] {
        let found: Vec<_> = cases(path, source).iter().map(|case| format!("{}:{}", case.name, case.line)).collect();
        assert_eq!(found.join(" "), expected);
    }
}

#[test]
fn names_claim_items() {
    for name in ["test_a2_A10_a_x", "TestA2A10Adds", "a2_a10", "A2, A10: adds", "[A2] [A10] x", "TestA02_A10"] {
        assert_eq!(claims(name).0, ["A2", "A10"], "{name}");
    }
    assert!(["test_adds_a1", "a11y works", "TestAdds"].iter().all(|name| claims(name).0.is_empty()));
}

#[test]
fn code_that_could_steer_the_runner_is_found() {
    for (path, source, count) in [
        ("tests/conftest.py", "'Doc.'\nimport pytest\nN = 1\n# Why.\n@pytest.fixture\ndef n():\n    return N\n", 0),
        ("tests/conftest.py", "def pytest_runtest_makereport(): ...", 1),
        ("tests/conftest.py", "collect_ignore = ['a']", 1),
        ("tests/conftest.py", "import m\nm.f = len", 1),
        ("tests/conftest.py", "@fixture(autouse=True)\ndef f(): ...", 1),
        ("src/a.py", "xfail = 1\nprint(xfail)", 0),
        ("tests/test_a.py", "# Why.\r\ndef test_a():\n    # Why.\r    got = 4\n    f()", 1),
        ("a.test.ts", "it.only('x', f)", 1),
        ("a.ts", "// @ts-nocheck\nif (process.env.NODE_TEST_CONTEXT) f()", 2),
        ("src/a.rs", "fn f() -> bool { cfg!(test) }\n#[cfg(test)]\nmod t { fn g() -> bool { cfg!(test) } }", 1),
        ("a.go", "package a\nfunc F() bool { return testing.Testing() }\n", 1),
    ] {
        assert_eq!(language(path).tampering(&(path.into(), source.into())).len(), count, "{source}");
    }
}

#[test]
fn every_shape_of_python_function_still_loads_and_then_does_nothing() {
    let hollow = |source: &str| language("a.py").hollow(&("a.py".into(), source.into()), "");
    let source = "def a(): return 1\nclass C:\n\tdef b(self):\n\t\t'doc'\n\t\t# note\n\t\treturn 2\n\tdef c(self): 'doc'; return 3\n\
                  def d():\n    def inner(): return 4\n    yield inner()\nasync def e():\n    yield 5\nEARLY = a()\n";
    let script = format!(
        "import sys\nsys.autoknit_loading = True\n{}\ndel sys.autoknit_loading\nprint(EARLY, a(), C().b(), C.b.__doc__, C().c(), list(d()))",
        hollow(source).unwrap()
    );
    let output = std::process::Command::new("python3").args(["-c", &script]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "1 None None doc None []\n", "{output:?}");
    assert_eq!(hollow("class P:\n    x: int\n    def f(self): ...\n"), None);
}
