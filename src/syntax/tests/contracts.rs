use super::language;
use crate::syntax::Suite;

fn keeps(path: &str, contract: &str, code: &str) -> bool {
    let (wanted, found) = (language(path).contract(path, contract), language(path).outline(path, code));
    assert!(!wanted.symbols.is_empty() && wanted.error.is_none() && found.error.is_none(), "{contract}\n{code}");
    wanted.symbols.iter().all(|wanted| {
        found.symbols.iter().any(|found| found.name == wanted.name && found.keeps(wanted) && !found.is_stub)
    })
}

fn table(path: &str, kept: &[(&str, &str)], broken: &[(&str, &str)]) {
    let wrong = |rows: &[(&str, &str)], expected: bool| -> Vec<String> {
        rows.iter()
            .filter(|(contract, code)| keeps(path, contract, code) != expected)
            .map(|row| format!("{expected}: {row:?}"))
            .collect()
    };
    assert_eq!([wrong(kept, true), wrong(broken, false)].concat(), [""; 0]);
}

#[test]
fn python() {
    table(
        "a.py",
        &[
            (
                "def f(a: date, b='x') -> list[int]",
                "def f(\n  a: datetime.date,  # when\n  b: str = \"x\",\n) -> 'list[int]':\n return []",
            ),
            (
                "class A\n    def f(self, *, n: int = ...)",
                "class A(Base):\n    def f(self, *, n: int = 3) -> int:\n        return n",
            ),
            (
                "class E(Exception):\n    code: int",
                "class E(Exception):\n    def __init__(self, code: int):\n        self.code = code",
            ),
            (
                "class A:\n    size: int",
                "class A:\n    @property\n    def size(self) -> int:\n        return 1\n    @size.setter\n    def size(self, n): self.n = n",
            ),
            (
                "@dataclass(frozen=True)\nclass P:\n    x: int",
                "@dataclasses.dataclass(slots=True, frozen=True)\nclass P:\n    x: int\n    y: int = 0",
            ),
            ("class R(Protocol):\n    def f(self): ...", "class R(Protocol):\n    def f(self): ..."),
            ("LIMIT: int", "LIMIT: int = 3"),
            ("def f(a: A | B | None) -> C | D", "def f(a: (A | (B)) | None) -> (\n C\n | D\n): return a"),
            ("def f[T = int](a: T)", "def f[T = int](a: T):\n try: return t'{a}'\n except A, B,: raise"),
            ("class A[T: int = int]", "class A[\n T: int = int,\n *Ts = *tuple[int],\n **P = [int],\n]: x = 1"),
            ("type X[T = int] = list[T]", "type X[T = int] = list[T]"),
            ("def f(a: int): ...", "@overload\ndef f(a: int): ...\n@overload\ndef f(a: str): ...\ndef f(a): return a"),
            ("def f(): ...", "try:\n    def f(): return 1\nexcept E:\n    pass"),
        ],
        &[
            ("def f(a: int): ...", "def f(b: int): return b"),
            ("def f(a: int): ...", "def f(a: str): return a"),
            ("def f(a): ...", "def f(a, b): return a"),
            ("def f(a, b): ...", "def f(b, a): return a"),
            ("def f(a=1): ...", "def f(a=2): return a"),
            ("def f(a=...): ...", "def f(a): return a"),
            ("def f(a) -> int: ...", "def f(a): return a"),
            ("def f(): ...", "async def f(): return 1"),
            ("def f(): ...", "def f(): return 1\nf = None"),
            ("def f(): ...", "def g():\n    def f(): return 1"),
            ("def f(): ...", "def f():\n    '''Later.'''\n    raise NotImplementedError('x')"),
            ("def f(): ...", "def f():\n    # TODO\n    pass"),
            ("class A:\n    def f(self): ...", "class A:\n    @staticmethod\n    def f(self): return 1"),
            ("class A:\n    size: int", "class A:\n    def size(self) -> int: return 1"),
            ("@dataclass\nclass P:\n    x: int\n    y: int", "@dataclass\nclass P:\n    y: int\n    x: int"),
            ("@dataclass\nclass P:\n    x: int", "@dataclass\nclass P:\n    x: int\n    y: int"),
            ("class E(ValueError): ...", "class E(Exception): ..."),
            ("MODE = 'a'", "MODE = 'b'"),
            ("LIMIT: int", "LIMIT: int"),
        ],
    );
}

#[test]
fn typescript_and_javascript() {
    table(
        "a.ts",
        &[
            (
                "export function f(a: number, b?: string): Promise<string[]>",
                "export async function f(\n a: number, // n\n b: string = 'x',\n): Promise<string[]> { return [b]; }",
            ),
            ("export function f<T>(a: T): T;", "export const f = <T>(a: T): T => a;"),
            ("export declare function f(): void;", "function f(): void { go(); }\nexport { f };"),
            (
                "export function f(a: string): string { ... }",
                "export function f(a: string): string;\nexport function f(a: number): number;\nexport function f(a: any) { return a; }",
            ),
            (
                "export class A extends Error {\n readonly code: number;\n constructor(code: number);\n get size(): number;\n static of(n: number): A;\n}",
                "export class A extends Error {\n constructor(readonly code: number) { super(); }\n size = 1;\n static of(n: number): A { return new A(n); }\n}",
            ),
            (
                "export interface P { x: number; y?: string; f(a: number): void }",
                "export interface P {\n x: number,\n y?: string\n z?: number\n f(a: number): void\n}",
            ),
            (
                "export type K = 'a' | { b: number; c: string };",
                "export type K =\n | \"a\"\n | {\n b: number,\n c: string,\n };",
            ),
            ("export const LIMIT: number;", "export const LIMIT = 3;"),
            ("export const f: (a: number) => number;", "export const f: (a: number) => number = (a) => a;"),
            ("export abstract class A { abstract f(): void }", "export abstract class A { abstract f(): void }"),
        ],
        &[
            ("export function f(a: number): number;", "export function f(a: string): number { return 1; }"),
            ("export function f(a: number): number;", "export function f(a: number, b: number): number { return 1; }"),
            ("export function f(a?: number): number;", "export function f(a: number): number { return 1; }"),
            ("export function f(): number;", "export const f = (): string => '';"),
            ("export function f(): number;", "function f(): number { return 1; }"),
            ("export function f(): number;", "export function f(): number { throw new Error('Not implemented'); }"),
            ("export function f(): void;", "export function f(): void { /* TODO */ }"),
            ("export function f(): void;", "export declare function f(): void;"),
            ("export class A { f(): number }", "export class A { private f(): number { return 1; } }"),
            ("export class A { f(): number }", "export class A { static f(): number { return 1; } }"),
            ("export interface P { x: number }", "export interface P { x: number; y: number }"),
            ("export interface P { x: number }", "export interface P { x?: number }"),
            ("export type K = 'a' | 'b';", "export type K = 'a';"),
            ("export enum E { A, B }", "export enum E { B, A }"),
        ],
    );
    table(
        "a.js",
        &[
            (
                "/** Doubles. */\nexport function f(n, { deep } = {})",
                "export function f(n, { deep } = {}) { return <b>{n}</b>; }",
            ),
            (
                "export class A {\n size;\n constructor(n)\n add(x)\n}",
                "export class A { constructor(n) { this.size = n; } add(x) { this.size += x; } }",
            ),
            (
                "export interface O { a: string }\nexport function f(n: number, o?: O): number;",
                "export function f(n, o) { return n; }",
            ),
            ("export function f(n)", "function f(n) { return n; }\nmodule.exports = { f };"),
        ],
        &[
            ("export function f(n)", "export function f(value) { return value; }"),
            ("export const N = 1;", "export const N = 2;"),
        ],
    );
}

#[test]
fn rust() {
    table(
        "a.rs",
        &[
            (
                "pub fn f(path: &Path, n: u8) -> Result<Vec<u8>, Error>",
                "pub fn f(\n path: &std::path::Path, // where\n mut n: u8,\n) -> Result<Vec<u8>, crate::Error> { g(path, n) }",
            ),
            (
                "#[derive(Clone)]\npub struct S { pub a: u8 }\nimpl S {\n pub fn new() -> Self;\n pub fn get(&self) -> u8 { ... }\n}\nimpl Display for S {}",
                "/// Doc.\n#[derive(Debug, Clone)]\n#[repr(C)]\npub struct S { pub a: u8, b: u8 }\nimpl fmt::Display for S { fn fmt(&self) { w() } }\nimpl S { pub fn new() -> S { n() } }\nimpl S { pub fn get(&self) -> u8 { 1 } }",
            ),
            ("pub struct S;\nimpl Default for S {}", "#[derive(Default)]\npub struct S { a: u8 }"),
            (
                "pub enum E { A, B(u8), C { x: u8 } }",
                "pub enum E {\n /// A.\n A,\n #[error(\"b\")]\n B(#[from] u8),\n C { x: u8, },\n}",
            ),
            ("pub trait T { fn f(&self) -> u8; }", "pub trait T { fn f(&self) -> u8; fn hook(&self) {} }"),
            ("pub const N: u8;", "pub const N: u8 = 3;"),
            (
                "pub struct S;\nimpl From<u8> for S { fn from(n: u8) -> Self; }",
                "pub struct S;\nimpl From<i8> for S { fn from(n: i8) -> Self { S } }\nimpl From<u8> for S { fn from(n: u8) -> Self { S } }",
            ),
        ],
        &[
            ("pub fn f(a: u8) -> u8;", "pub fn f(a: u16) -> u8 { 1 }"),
            ("pub fn f(a: &str);", "pub fn f(a: &mut str) { g() }"),
            ("pub fn f();", "pub fn f() -> u8 { 1 }"),
            ("pub fn f() -> u8;", "fn f() -> u8 { 1 }"),
            ("pub fn f() -> u8;", "pub async fn f() -> u8 { 1 }"),
            ("pub fn f() -> u8;", "pub fn f() -> u8 { todo!() }"),
            ("pub fn f() -> u8;", "pub fn f() -> u8 { unimplemented!(\"later\"); }"),
            ("pub fn f() -> u8;", "#[cfg(test)]\npub fn f() -> u8 { 1 }"),
            ("pub struct S;\nimpl S { pub fn f(&self); }", "pub struct S;\nimpl S { pub fn f(&mut self) { g() } }"),
            ("#[derive(Clone)]\npub struct S;", "#[derive(Debug)]\npub struct S;"),
            ("pub struct S;\nimpl Display for S {}", "pub struct S;"),
            ("pub struct S { pub a: u8 }", "pub struct S { a: u8 }"),
            ("pub enum E { A }", "pub enum E { A, B }"),
            ("pub enum E { A(u8) }", "pub enum E { A(u8, u8) }"),
        ],
    );
}

#[test]
fn go() {
    table(
        "a.go",
        &[
            (
                "func F(a, b int, r ...string) (int, error)",
                "package a\nfunc F(a int, b int, r ...string) (n int, err error) { return 1, nil }\n",
            ),
            (
                "package a\n\n// S keeps.\ntype S struct {\n A, B int `json:\"a\"`\n}\n\nfunc (s *S) Get(v any) time.Time { ... }",
                "package a\ntype S struct {\n mu sync.Mutex\n A, B int `json:\"a\"`\n}\nfunc (store *S) Get(v interface{}) (time.Time) { return now() }\n",
            ),
            ("type I interface {\n M(int) error\n}", "package a\ntype I interface {\n M(n int) error\n}\n"),
            (
                "var ErrGone error\nconst N = 3",
                "package a\nvar (\n ErrGone = errors.New(\"gone\")\n)\nconst (\n M = 2\n N = 3\n)\n",
            ),
            (
                "type K int\nconst (\n A K = iota\n B\n)",
                "package a\ntype K int\nconst (\n A K = iota\n B\n)\nfunc (K) isKind() {}\n",
            ),
        ],
        &[
            ("func F(a int) int", "package a\nfunc F(a int64) int { return 1 }\n"),
            ("func F(a int) int", "package a\nfunc F(a, b int) int { return 1 }\n"),
            ("func F(from, to int)", "package a\nfunc F(to, from int) { g() }\n"),
            ("func F() int", "package a\nfunc F() (int, error) { return 1, nil }\n"),
            ("func F() int", "package a\nfunc F() int { panic(\"not implemented\") }\n"),
            ("func F()", "package a\nfunc F() {\n // TODO\n}\n"),
            ("func (s S) F()", "package a\nfunc (s *S) F() { g() }\n"),
            ("func (s S) F()", "package a\nfunc (t T) F() { g() }\n"),
            ("type S struct {\n A int `json:\"a\"`\n}", "package a\ntype S struct {\n A int `json:\"b\"`\n}\n"),
            ("type I interface {\n M()\n}", "package a\ntype I interface {\n M()\n N()\n}\n"),
            ("type K int", "package a\ntype K string\n"),
        ],
    );
}

#[test]
fn a_digest_gets_public_signatures_with_the_first_line_of_their_docs() {
    for (path, code, expected) in [
        (
            "a.py",
            "class A:\n  def f(self, n: int) -> int:\n    '''Adds.\n    More.'''\n  def _g(self): 1",
            "class A; def f(self, n: int) -> int Adds.",
        ),
        (
            "a.ts",
            "export class A {\n/**\n * Adds.\n */\nf(n: number): number { return 1 }\n#g() {} }\nclass B { f() {} }",
            "export class A; f(n: number): number Adds.",
        ),
        (
            "a.rs",
            "pub struct A;\nimpl A {\n/// Adds.\n#[inline]\npub fn f(&self) -> u8 { 1 }\nfn g() {} }",
            "pub struct A; pub fn f(&self) -> u8 Adds.",
        ),
        (
            "a.go",
            "package a\ntype A struct{ n int }\n// F adds.\nfunc (a A) F() int { return 1 }\nfunc g() {}\n",
            "type A struct; func (a A) F() int F adds.",
        ),
    ] {
        let public = language(path).outline(path, code).symbols.into_iter().filter(|symbol| symbol.is_public);
        let lines: Vec<_> =
            public.map(|symbol| format!("{} {}", symbol.signature, symbol.purpose).trim().to_owned()).collect();
        assert_eq!(lines.join("; "), expected);
    }
}

#[test]
fn a_type_from_further_upstream_comes_with_its_methods() {
    for (path, contract) in [
        ("a.rs", "/// Doc.\n#[derive(Clone)]\npub struct A;\nimpl A { pub fn f(); }"),
        ("a.go", "// Doc.\ntype A struct{}\nfunc (A) F()"),
    ] {
        assert_eq!(language(path).contract(path, contract).symbols[0].source, contract);
    }
}

#[test]
fn a_syntax_error_has_its_line() {
    let error = language("a.py").contract_error("a.py", "def f(): ...\n\ndef g(a b) -> int: ...");
    assert_eq!(error.unwrap().line, 3);
}

#[test]
fn no_scrap_of_code_makes_a_reader_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    let samples = [
        ("test_a.py", include_str!("../../toolchain/python/run_tests.py")),
        (
            "a.test.ts",
            "import {a as b} from './x.js';\nexport class A { constructor(private é: number) { super(); this.x = 1 } }\ndescribe('A1 é', () => { it.each([1])(`x ${1}`, () => { try { for (;;) { expect(f(1)).toBe(2); return } } catch {} }) })",
        ),
        ("a.rs", include_str!("../symbols/logic.rs")),
        (
            "a_test.go",
            "package a\nimport é \"x/y\"\n// T é\ntype T struct{ A int }\nfunc (t *T) F(a, b int) (int, error) { return é.G() }\nfunc TestA1X(t *testing.T) { x := 1; if x != 2 { t.Errorf(\"é\") } else { return } }",
        ),
    ];
    for _ in 0..150 {
        for (path, sample) in samples {
            let mut letters: Vec<char> = sample.chars().collect();
            for _ in 0..random.usize(1..5) {
                let (from, to) = (random.usize(..letters.len()), random.usize(..letters.len()));
                let piece: Vec<char> = letters[from..].iter().copied().take(random.usize(..12)).collect();
                letters.splice(to..letters.len().min(to + random.usize(..12)), piece);
            }
            let (file, language) = ((path.to_owned(), String::from_iter(letters)), language(path));
            let lines = file.1.lines().count() + 1;
            assert!(language.contract(path, &file.1).symbols.iter().all(|symbol| symbol.line <= lines));
            assert!(language.hollow(&file, "").is_none_or(|hollow| hollow.len() > file.1.len()));
            let mut suite = Suite::default();
            language.read_tests(&[&file], &|_| true, &mut suite);
            assert!(suite.cases.iter().flat_map(|case| &case.listing).all(|line| !line.contains('\n')));
            language.tampering(&file);
        }
    }
}
