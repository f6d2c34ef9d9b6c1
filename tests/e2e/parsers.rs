//! What reads users' and models' text never panics, and what was stored by a release still opens.

use autoknit::harness::flow::Flow;
use autoknit::harness::manifest::Manifest;
use autoknit::harness::schedule::Timing;
use autoknit::project::Spec;
use autoknit::spec::{Pattern, Plan, Prd};
use autoknit::syntax::Languages;
use autoknit::util::task_dir::TaskDir;
use autoknit::util::text::{fenced_block, json_answer};

use crate::fixture::*;

const PIECES: [&str; 24] = [
    "\n",
    "\r\n",
    " ",
    "\t",
    "#",
    "```",
    "---",
    ": ",
    "- ",
    "\"",
    "'",
    "{",
    "}",
    "[",
    "]",
    "(",
    "**",
    "..",
    "/",
    "é",
    "字",
    "\u{feff}",
    "18446744073709551615",
    "null",
];

/// Mutations of `seed`. AUTOKNIT_FUZZ_ROUNDS asks for a longer search.
fn fuzz(seed: &str, read: impl Fn(&str) + std::panic::RefUnwindSafe) {
    let rounds = std::env::var("AUTOKNIT_FUZZ_ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..rounds {
        let mut text = seed.to_owned();
        for _ in 0..random.usize(1..4) {
            let mut span = |most: usize| {
                let start = text.floor_char_boundary(random.usize(..=text.len()));
                start..text.floor_char_boundary(start + random.usize(..most))
            };
            let (cut, copied) = (span(12), span(60));
            let piece = if random.bool() { random.choice(PIECES).unwrap().to_owned() } else { text[copied].to_owned() };
            text.replace_range(cut, &piece);
        }
        assert!(std::panic::catch_unwind(|| read(&text)).is_ok(), "on this input:\n{text}");
    }
}

#[test]
fn no_plan_or_prd_causes_a_panic() {
    let covering = |part: Part, title| part.with("covers", json!([title]));
    let Recording { prd, plan, .. } =
        project([covering(part("core"), "Core"), covering(part("user").after("core"), "Shell")]);
    let dir = TaskDir::open(cache()).unwrap();
    let read = |plan: &str, prd: &str| {
        let spec = Plan::parse(plan).ok().and_then(|plan| Spec::new(&dir, plan, Prd::parse(prd.into())).ok());
        let _ = spec.map(|spec| spec.nodes(&Default::default()));
    };
    fuzz(&plan, |plan| read(plan, &prd));
    fuzz(&prd, |prd| read(&plan, prd));
    fuzz("src/**/a?*.py", |text| {
        _ = Pattern::from(text).meets(&Pattern::from(text)) && Pattern::from(text).fault().is_none()
    });
}

#[test]
fn no_manifest_schedule_or_answer_causes_a_panic_or_a_step_without_its_inputs() {
    let documented = fenced_block(include_str!("../../docs/manifest.md"), "specialists");
    let every_pattern = "\"Pipeline\", \"Supervisor\", \"Expert Pool\", \"Fan-out/Fan-in\", \"Producer-Reviewer\"";
    for seed in [documented.replace("\"Pipeline\"", every_pattern), documented] {
        assert!(Manifest::parse(&seed).is_ok());
        fuzz(&seed, |text| {
            let steps = Manifest::parse(text).map(|manifest| Flow::of_manifest(&manifest).steps()).unwrap_or_default();
            for (index, step) in steps.iter().enumerate() {
                assert!(step.dependencies.iter().all(|id| steps[..index].iter().any(|earlier| earlier.id == *id)));
                assert!(steps[..index].iter().all(|earlier| earlier.id != step.id));
            }
        });
    }
    for seed in ["30m", "*/5 1-3 * * mon"] {
        fuzz(seed, |text| {
            assert!(Timing::parse(text).map_or(true, |timing| !timing.line(true, "t", "go").0.contains('\n')))
        });
    }
    fuzz("So:\n```json\n{items: [{'id': \"A1\", pass: true},]}\n```", |text| _ = json_answer::<Value>(text, "items"));
}

#[test]
fn no_code_or_contract_causes_a_panic() {
    let python = part("core").files.into_iter().map(|(_, text)| text).collect::<String>();
    let seeds = [
        ("tests/test_a.py", python.as_str()),
        (
            "tests/a.test.ts",
            "import {a as b} from './a.js';\nexport class A<T> { x?: T; get y(): number }\nit('A1 é', () => { expect(b(1)).toBe(2); });",
        ),
        (
            "src/a.rs",
            "use crate::{a::b, c as d};\npub struct A(u8);\nimpl A { pub fn f(&self) -> u8; }\n#[test]\nfn a1_x() { assert_eq!(b(), 2); }",
        ),
        (
            "a_test.go",
            "package a\nimport f \"fmt\"\ntype A struct{ X int }\nfunc (a *A) F(x, y int) error\nfunc TestA1(t *testing.T) { if F() != 2 { t.Fatal(1) } }",
        ),
    ];
    for (path, seed) in seeds {
        fuzz(seed, |text| {
            let (languages, file) = (Languages::of_any_repository(), (path.to_owned(), text.to_owned()));
            let _ = (languages.outline(&file), languages.contract(path, text), languages.read_tests(&[file]));
        });
    }
}
