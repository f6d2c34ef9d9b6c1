//! Gives tests ordinary names: `test_a1_doubles` becomes `test_doubles`.

use std::collections::HashSet;

use super::{ANY, TestCase, claims};
use crate::util::text::words;

/// The text of a file with these of its tests renamed. No new name is one of `taken`, or occurs in the file.
pub fn without_item_ids(source: &str, tests: &[&TestCase], taken: &HashSet<&str>) -> String {
    let mut source = source.to_owned();
    let names: HashSet<&str> = tests.iter().flat_map(|test| test.name.split("::")).collect();
    let mut names = Vec::from_iter(names);
    names.sort_unstable();
    for name in names {
        let (items, rest) = claims(name);
        let literal = name.split(ANY).next().unwrap_or(name);
        if items.is_empty() || rest.is_empty() {
            continue;
        }
        let quotes =
            ['"', '\'', '`'].into_iter().filter(|quote| source.contains(&format!("{quote}{}", start_of(literal))));
        match quotes.collect::<Vec<_>>()[..] {
            [] => source = with_word_replaced(&source, name, &free_identifier(&source, name, rest, taken)),
            ref quotes => {
                // Some runners refuse two tests of one title.
                let is_taken = quotes.iter().any(|quote| source.contains(&format!("{quote}{rest}{quote}")));
                let (old, ids) = (start_of(literal), name.len() - rest.len());
                if let Some(new) = old.get(ids..).filter(|_| !is_taken) {
                    quotes
                        .iter()
                        .for_each(|quote| source = source.replace(&format!("{quote}{old}"), &format!("{quote}{new}")));
                }
            }
        }
    }
    source
}

/// As much of a title as is written in the source as it is.
fn start_of(title: &str) -> &str {
    title.split(['"', '\'', '`', '\\']).next().unwrap_or(title)
}

fn free_identifier(source: &str, name: &str, rest: &str, taken: &HashSet<&str>) -> String {
    let is_free =
        |candidate: &String| !taken.contains(candidate.as_str()) && words(source).all(|word| word != candidate);
    let is_bare = rest.contains('_') && rest.starts_with(char::is_alphabetic);
    let plain = match name {
        // Go runs no test whose name goes on in lower case.
        _ if name.starts_with("Test") && rest.starts_with(char::is_lowercase) => format!("Test_{rest}"),
        _ if name.starts_with("Test") => format!("Test{rest}"),
        _ if name.starts_with("test") && !name.starts_with("test_") => format!("test{rest}"),
        // One word alone may be a keyword, or hide the function that is tested.
        _ if !name.starts_with("test") && is_bare && is_free(&rest.to_owned()) => rest.to_owned(),
        _ => format!("test_{rest}"),
    };
    let gap = if plain.contains('_') { "_" } else { "" };
    let numbered = (2..).map(|number| format!("{plain}{gap}{number}"));
    [plain.clone()].into_iter().chain(numbered).find(is_free).expect("there is no end of numbers")
}

fn with_word_replaced(source: &str, old: &str, new: &str) -> String {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let piece = |piece: &str| match piece.strip_prefix(old) {
        Some(end) if !end.starts_with(is_letter) => format!("{new}{end}"),
        _ => piece.to_owned(),
    };
    source.split_inclusive(|c| !is_letter(c)).map(piece).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Languages;

    #[test]
    fn every_test_keeps_its_place_and_gets_a_name_of_its_own() {
        for (path, source, wanted) in [
            (
                "test_a.py",
                "def test_x(): 1\ndef test_a1_x(): 1\ndef test_a2_a3_x(): 1\ndef test_a4(): 1",
                &["test_x", "test_x_2", "test_x_3", "test_a4"][..],
            ),
            (
                "a.rs",
                "fn f_g() {}\n#[test] fn a1_f_g() {}\n#[test] fn a2_match() {}\n#[test] fn a3_is_odd() {}",
                &["test_f_g", "test_match", "is_odd"],
            ),
            (
                "a_test.go",
                "package a\nfunc TestA1Old(t *testing.T) {}\nfunc TestA2_new(t *testing.T) {}",
                &["TestOld2", "Test_new"],
            ),
            (
                "a.test.js",
                "it('A1 adds', f)\nit(\"A2: doesn't\", f)\ndescribe('A3 x', () => it(`A3 ${n} ok`, f))",
                &["adds", "doesn't", "x::… ok"],
            ),
        ] {
            let read = |text: &str| Languages::of_any_repository().read_tests(&[(path.into(), text.into())]).cases;
            let renamed = without_item_ids(source, &Vec::from_iter(&read(source)), &["TestOld"].into());
            assert_eq!(Vec::from_iter(read(&renamed).iter().map(|test| test.name.as_str())), wanted);
        }
    }
}
