//! Path patterns. `*` and `?` stay within a name, `**` spans folders, and a plain folder means all that is in it.
//!
//! Glob libraries match a path against a pattern. Disjoint ownership needs more: whether two patterns share any path.

use serde::{Deserialize, Serialize};

use crate::util::text::file_name;

/// A path or glob that a module owns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(from = "String", into = "String")]
pub struct Pattern {
    text: String,
    names: Vec<Part<NamePattern>>,
}

type NamePattern = Vec<Part<Option<char>>>;

#[derive(Clone, Debug, PartialEq)]
enum Part<T> {
    One(T),
    AnyRun,
}

impl From<String> for Pattern {
    fn from(written: String) -> Self {
        let text = written.trim().replace('\\', "/").trim_start_matches("./").to_owned();
        let letter = |c| if c == '*' { Part::AnyRun } else { Part::One((c != '?').then_some(c)) };
        let name = |name: &str| if name == "**" { Part::AnyRun } else { Part::One(name.chars().map(letter).collect()) };
        let mut names: Vec<_> = text.split('/').filter(|name| !name.is_empty()).map(name).collect();
        if !file_name(&text).contains(['.', '*', '?']) {
            names.push(Part::AnyRun);
        }
        Self { text, names }
    }
}

impl From<&str> for Pattern {
    fn from(written: &str) -> Self {
        written.to_owned().into()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.text
    }
}

impl Pattern {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Why this cannot be owned.
    pub fn fault(&self) -> Option<&'static str> {
        let has_name = |wanted: &str| self.text.split('/').any(|name| name.eq_ignore_ascii_case(wanted));
        if self.text.starts_with(['/', '~']) || self.text.get(1..2) == Some(":") || has_name("..") {
            Some("leaves the repository; use a relative path without `..`")
        } else if has_name(".git") {
            Some("is inside .git")
        } else if self.text.is_empty() || has_name(".") || self.text.contains(char::is_control) || self.text.len() > 400
        {
            Some("is not a plain path of at most 400 bytes")
        } else if self.text.contains('{') {
            Some("uses braces; list each path")
        } else {
            None
        }
    }

    pub fn matches(&self, path: &str) -> bool {
        let literal = |name: &str| Part::One(name.chars().map(|c| Part::One(Some(c))).collect());
        path.starts_with(self.fixed_start())
            && share_a_path(&self.names, &path.split('/').map(literal).collect::<Vec<_>>())
    }

    pub fn meets(&self, other: &Self) -> bool {
        share_a_path(&self.names, &other.names)
    }

    fn fixed_start(&self) -> &str {
        self.text.split(['*', '?']).next().unwrap_or_default().trim_end_matches('/')
    }
}

/// The pairs of patterns with different owners that share a path. Case is ignored, as some file systems do.
pub fn overlaps<'a>(owned: impl Iterator<Item = (&'a str, &'a Pattern)>) -> Vec<[(&'a str, &'a Pattern); 2]> {
    let mut claims: Vec<_> = owned.map(|claim| (Pattern::from(claim.1.text.to_lowercase()), claim)).collect();
    claims.sort_by(|a, b| a.0.fixed_start().cmp(b.0.fixed_start()));
    let mut pairs = Vec::new();
    for (index, (pattern, claim)) in claims.iter().enumerate() {
        let near =
            claims[index + 1..].iter().take_while(|(other, _)| other.fixed_start().starts_with(pattern.fixed_start()));
        pairs.extend(
            near.filter(|(other, rival)| rival.0 != claim.0 && pattern.meets(other)).map(|(_, rival)| [*claim, *rival]),
        );
    }
    pairs
}

fn share_a_path(a: &[Part<NamePattern>], b: &[Part<NamePattern>]) -> bool {
    intersect(a, b, |a, b| intersect(a, b, |a, b| a.is_none() || b.is_none() || a == b))
}

/// Whether some sequence fits both `a` and `b`.
fn intersect<T>(a: &[Part<T>], b: &[Part<T>], compatible: impl Fn(&T, &T) -> bool) -> bool {
    let width = b.len() + 1;
    let mut reached = vec![false; (a.len() + 1) * width];
    reached[0] = true;
    for at in 0..reached.len() {
        if !reached[at] {
            continue;
        }
        match (a.get(at / width), b.get(at % width)) {
            (Some(Part::One(x)), Some(Part::One(y))) => reached[at + width + 1] |= compatible(x, y),
            (Some(_), Some(_)) => (reached[at + width], reached[at + 1]) = (true, true),
            (Some(Part::AnyRun), None) => reached[at + width] = true,
            (None, Some(Part::AnyRun)) => reached[at + 1] = true,
            _ => {}
        }
    }
    reached[reached.len() - 1]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_paths() {
        for (pattern, path, expected) in [
            ("src/a.py", "src/a.py", true),
            ("./src/a.py", "src/a.pyc", false),
            ("src/*.py", "src/x/a.py", false),
            ("src/**/*.py", "src/a.py", true),
            ("src/pkg", "src/pkg/x/a.py", true),
            ("src/pkg/", "src/pkg2/a.py", false),
            ("tests\\test_?.py", "tests/test_a.py", true),
            ("Makefile", "Makefile", true),
        ] {
            assert_eq!(Pattern::from(pattern).matches(path), expected, "{pattern} {path}");
        }
    }

    #[test]
    fn overlap_is_reported_exactly_when_a_path_has_two_owners() {
        let mut random = fastrand::Rng::with_seed(1);
        let names = ["a", "b", "aa", "ab", "ba", "bb"];
        let mut paths: Vec<String> = names.map(String::from).into();
        for index in 0..6 + 36 + 216 {
            paths.extend(names.map(|name| format!("{}/{name}", paths[index])));
        }
        for _ in 0..150 {
            let mut pattern = || {
                let parts =
                    (0..random.usize(1..3)).map(|_| random.choice(["a", "b", "*", "**", "a*", "*b", "?"]).unwrap());
                Pattern::from(parts.collect::<Vec<_>>().join("/"))
            };
            let (a, b) = (pattern(), pattern());
            let shared = paths.iter().any(|path| a.matches(path) && b.matches(path));
            assert_eq!(overlaps([("m1", &a), ("m2", &b)].into_iter()).len(), usize::from(shared), "{a:?} {b:?}");
        }
    }
}
