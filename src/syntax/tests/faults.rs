use super::language;
use crate::syntax::tree::SyntaxTree;

/// Also requires that the file still parses with each.
fn changes(path: &str, source: &str) -> Vec<String> {
    let mut faults = language(path).faults(&(path.into(), source.into()));
    for fault in &faults {
        let planted = fault.planted_in(source);
        assert_ne!(planted, source);
        assert!(SyntaxTree::parse(language(path).grammar(path), &planted).error().is_none(), "{planted}");
        assert!(fault.statement.contains(&fault.line), "{fault:?}");
    }
    faults.sort_by(|a, b| (a.line, &a.change).cmp(&(b.line, &b.change)));
    faults.into_iter().map(|fault| fault.change).collect()
}

#[test]
fn in_python() {
    let source = "\
@cache(3)
def fee(km: Literal[1], seen) -> int:
    \"\"\"A fee.\"\"\"
    log.info('at %d', km + 1)
    if km not in seen:
        raise ValueError(f'no {km - 1}')
    if seen.full:
        seen.clear(timeout=5)
    label = f'{km} km'
    return km / 0.5
if __name__ == '__main__':
    main()
";
    let wanted = [
        "`km not in seen` became `km in seen`",
        "`if seen.full: seen.clear(timeout=5)` became `if not (seen.full): seen.clear(timeout=5)`",
        "`seen.clear(timeout=5)` was dropped",
        "`f'{km} km'` became `f'{km} xm'`",
        "`km / 0.5` became `km / 1.5`",
        "`km / 0.5` became `km / 2 / 0.5`",
        "the result `km / 0.5` was changed to another of the same type and size",
    ];
    assert_eq!(changes("a.py", source), wanted);
}

#[test]
fn in_typescript_and_javascript() {
    let source = "\
import { a } from './a.js';
export function fee(km: 1 | 2, seen): number {
  console.warn('at', km + 1);
  if (km < 0x10) throw new Error(`no ${km - 1}`);
  seen.add(km + 'km');
  return km;
}
";
    let wanted = [
        "`km < 0x10` became `km <= 0x10`",
        "`km < 0x10` became `km >= 0x10`",
        "`'km'` became `'xm'`",
        "`seen.add(km + 'km')` was dropped",
        "the result `km` was changed to another of the same type and size",
    ];
    assert_eq!(changes("a.ts", source), wanted);
    assert_eq!(changes("a.js", source), wanted);
}

#[test]
fn in_rust() {
    let source = "\
pub fn fee(km: (u32, [u8; 2]), seen: &mut Vec<String>) -> u32 {
    debug!(\"at\");
    seen.push(format!(\"{} km\", km.0));
    km.0.checked_add(km.0).expect(\"small\") * 1_000u32
}
#[cfg(test)]
mod tests {
    fn helper() -> u32 { 1 + 1 }
}
";
    let wanted = [
        "the result of `fee` was made one more",
        "`\"{} km\"` became `\"{} xm\"`",
        "`seen.push(format!(\"{} km\", km.0));` was dropped",
        "`km.0.checked_add(km.0).expect(\"small\") * 1_000u32` became `km.0.checked_add(km.0).expect(\"small\") * 1001u32`",
        "`km.0.checked_add(km.0).expect(\"small\") * 1_000u32` became `km.0.checked_add(km.0).expect(\"small\") + 1_000u32`",
    ];
    assert_eq!(changes("a.rs", source), wanted);
}

#[test]
fn in_go() {
    let source = "\
package a
import \"log\"
func (s *Seen) Fee(km int) int {
\tlog.Printf(\"at %d\", km+1)
\tif err != nil { panic(\"no\") }
\ts.Add(\"%d km\")
\treturn km % s.n
}
";
    let wanted = [
        "the result of `Fee` was made one more",
        "`(\"%d km\")` became `(\"%d xm\")`",
        "`s.Add(\"%d km\")` was dropped",
        "`km % s.n` became `km * s.n`",
    ];
    assert_eq!(changes("a.go", source), wanted);
}

#[test]
fn reordering_moves_only_new_tests_that_are_neighbours() {
    let old = "it('old', f);\n";
    let source = format!(
        "{old}it('a', f)\nit('b', f);\nconst x = 1;\ndescribe('c', () => {{\n  it('d', f);\n  it('ee', f);\n}});\nit('f', f);\n"
    );
    let (file, language) = (("a.test.js".to_owned(), source), language("a.test.js"));
    for seed in (0..20).step_by(2) {
        let [one, reverse] = [seed, seed + 1].map(|seed| language.with_tests_reordered(&file, old, seed));
        let comes_first = |text: &str, [a, b]: [&str; 2]| text.find(a).unwrap() < text.find(b).unwrap();
        for pair in [["'a'", "'b'"], ["'d'", "'ee'"], ["'c'", "'f'"]] {
            assert_ne!(comes_first(&one, pair), comes_first(&reverse, pair));
        }
        assert!(one.starts_with(old) && one.len() == file.1.len());
        assert!(comes_first(&one, ["'a'", "const"]) && comes_first(&one, ["const", "'f'"]));
    }
}
