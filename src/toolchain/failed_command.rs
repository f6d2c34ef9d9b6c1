//! A project's own command that failed, and whether it is worse than it was before a change.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::ecosystems::is_manifest;
use crate::sandbox::Ending;
use crate::util::failure_text::{tells_of_a_missing_tool, without_noise};
use crate::util::text::{clip, file_name, one_line};

const MAX_OUTPUT_BYTES: usize = 3000;
const MAX_WORDS: usize = 2000;
/// A line with one of these is from a tool that has crashed, or is about other code than the project's.
const CRASH_SIGNS: [&str; 6] =
    ["node_modules/", "site-packages/", "File \"", ": in <module>", "while loading conftest", " imported from "];

/// A build or lint command that failed, or a test command that did so with no test to blame.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FailedCommand {
    pub script: String,
    pub is_lint: bool,
    pub is_timed_out: bool,
    /// How it ended, and what it printed.
    pub output: String,
    /// The lines that point to a place in the project. Without any, the command has not judged the code at all.
    pub diagnostics: Vec<String>,
}

impl FailedCommand {
    pub fn new(script: &str, ending: &Ending, printed: &str, tree: &[String]) -> Self {
        let names: HashSet<&str> = tree
            .iter()
            .filter(|path| !is_manifest(path))
            .map(|path| file_name(path))
            .filter(|name| {
                name.find('.') > Some(0) && ![".config.", ".ini", ".cfg"].iter().any(|part| name.contains(part))
            })
            .collect();
        let is_diagnostic = |line: &&str| {
            let mut words = line.split(|c: char| c.is_whitespace() || ":()[]'\"`,".contains(c));
            // ESLint and its kin name the file once, and then start each line with its place in it.
            let place = line.trim_start_matches(|c: char| !c.is_alphanumeric()).split(' ').next().unwrap_or_default();
            let is_place = place
                .split_once(':')
                .is_some_and(|(row, column)| [row, column].iter().all(|n| n.parse::<u32>().is_ok()));
            let is_elsewhere =
                CRASH_SIGNS.iter().any(|sign| line.contains(sign)) || line.trim_start().starts_with("at ");
            !is_elsewhere && (is_place || words.any(|word| names.contains(file_name(word))))
        };
        let is_progress = |line: &&str| {
            ["Compiling ", "Checking ", "Running "].iter().any(|start| line.trim_start().starts_with(start))
                || line.ends_with("%]")
        };
        let lines = printed.lines().filter(|line| !is_progress(line));
        let cause = without_noise(printed);
        let shown: Vec<&str> = cause.lines().filter(|line| !line.trim().is_empty() && !is_progress(line)).collect();
        Self {
            script: script.to_owned(),
            is_lint: false,
            is_timed_out: matches!(ending, Ending::TimedOut(_)),
            output: format!("{ending}:\n{}", clip(&shown.join("\n"), MAX_OUTPUT_BYTES)),
            diagnostics: lines.filter(is_diagnostic).map(|line| clip(&one_line(line), 300)).collect(),
        }
    }

    /// What it said, if it has checked nothing for want of a program, script or package.
    pub fn missing_tool(&self) -> Option<&str> {
        let said = self.output.lines().find(|line| tells_of_a_missing_tool(line));
        if [126, 127].iter().any(|code| self.output.starts_with(&Ending::Exited(*code).to_string())) {
            return said.or(self.output.lines().last());
        }
        // pytest, known by its usage line, takes the flags of a plugin that it lacks for a mistake.
        let of_a_plugin = self.output.lines().find(|line| line.contains("error: unrecognized arguments:"));
        let of_a_plugin = of_a_plugin.filter(|_| self.output.contains("[file_or_dir]"));
        of_a_plugin.or(said.filter(|_| self.diagnostics.iter().all(|line| tells_of_a_missing_tool(line))))
    }

    /// What is new since it failed `before`, if anything is. Lines move, so their numbers do not count.
    pub fn since(mut self, before: &Self) -> Option<Self> {
        let identity = |line: &str| line.replace(|c: char| c.is_ascii_digit(), "");
        let mut old: HashMap<String, isize> = HashMap::new();
        before.diagnostics.iter().for_each(|line| *old.entry(identity(line)).or_default() += 1);
        let has_stopped_judging = self.diagnostics.is_empty() && !before.diagnostics.is_empty();
        if has_stopped_judging || self.is_timed_out && !before.is_timed_out {
            return Some(self);
        }
        let mut now: HashMap<String, isize> = HashMap::new();
        self.diagnostics.iter().for_each(|line| *now.entry(identity(line)).or_default() += 1);
        // There is no telling which of several alike is the new one, so all that have moved are shown.
        let has_grown = |line: &String| now[&identity(line)] > old.get(&identity(line)).copied().unwrap_or(0);
        self.diagnostics.retain(has_grown);
        let known: HashSet<&String> = before.diagnostics.iter().collect();
        let mut shown: Vec<String> = self.diagnostics.iter().filter(|line| !known.contains(line)).cloned().collect();
        if shown.is_empty() {
            shown.clone_from(&self.diagnostics);
        }
        self.output = format!("more complaints than before the change:\n{}", clip(&shown.join("\n"), MAX_OUTPUT_BYTES));
        (!self.diagnostics.is_empty()).then_some(self)
    }
}

impl std::fmt::Display for FailedCommand {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "`{}` failed, with {}", self.script, self.output)
    }
}

/// Those of `paths` that a tool's output names, in its order. It may name them from a project's folder, or where they
/// are installed.
pub fn files_named_in<'a>(output: &str, paths: &'a [String]) -> Vec<&'a str> {
    let ends_in =
        |whole: &str, end: &str| whole.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
    let named = |word: &str| {
        let word = word.trim_start_matches("./").trim_end_matches('.');
        let is_meant = |path: &&String| {
            let installed = path.rsplit_once("src/").map_or(path.as_str(), |(_, inside)| inside);
            ends_in(path, word)
                || word.contains('/')
                    && (ends_in(word, path) || ends_in(word, installed) || word.ends_with(&path.replace(".ts", ".js")))
        };
        paths.iter().filter(is_meant).min_by_key(|path| path.len().abs_diff(word.len())).map(String::as_str)
    };
    let words = output.split(|c: char| c.is_whitespace() || ":()[]'\"`,".contains(c));
    words.filter(|word| word.contains('.')).take(MAX_WORDS).filter_map(named).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failed(printed: &str) -> FailedCommand {
        FailedCommand::new("lint", &Ending::Exited(1), printed, &["src/a.py".into(), "package.json".into()])
    }

    #[test]
    fn a_command_is_worse_exactly_when_some_complaint_is_more_frequent() {
        let mut random = fastrand::Rng::with_seed(15);
        for _ in 0..300 {
            let [before, now] = [(); 2].map(|()| [random.usize(1..4), random.usize(..3)]);
            let mut output = |counts: [usize; 2]| {
                let kinds =
                    [vec!["src/a.py:N:1: unused"; counts[0]], vec!["  N:7  error  no-undef"; counts[1]]].concat();
                let lines: Vec<String> =
                    kinds.iter().map(|line| line.replace('N', &random.u16(..).to_string())).collect();
                failed(&format!("{}\nFound {} in {} ms", lines.join("\n"), lines.len(), random.u8(..)))
            };
            assert_eq!(output(now).since(&output(before)).is_some(), now[0] > before[0] || now[1] > before[1]);
        }
    }

    #[test]
    fn a_flag_that_pytest_does_not_know_is_a_missing_plugin_and_another_programs_is_not() {
        let said = "pytest: error: unrecognized arguments: --cov=src";
        let pytest = failed(&format!("ERROR: usage: pytest [options] [file_or_dir] [...]\n{said}\n  inifile: None"));
        assert_eq!(pytest.missing_tool(), Some(said));
        assert_eq!(failed("usage: shop [-h]\nshop: error: unrecognized arguments: --new").missing_tool(), None);
    }

    #[test]
    fn a_file_is_known_from_its_own_folder_and_where_it_is_installed() {
        let paths = ["web/src/App.tsx", "src/shop/routing.py", "src/cli.ts"].map(String::from);
        for (line, file) in [
            ("src/App.tsx(3,1): error TS2304", Some("web/src/App.tsx")),
            ("File \"/x/site-packages/shop/routing.py\", line 3", Some("src/shop/routing.py")),
            ("File \"/x/site-packages/fastapi/routing.py\", line 3", None),
            ("at file:///x/lib/node_modules/shop/dist/src/cli.js:4:1", Some("src/cli.ts")),
            ("MyApp.tsx:1: wrong", None),
        ] {
            assert_eq!(files_named_in(line, &paths).first().copied(), file, "{line}");
        }
    }

    #[test]
    fn a_missing_tool_is_told_from_a_fault_in_the_code() {
        for (printed, is_missing) in [
            ("/bin/sh: 1: ruff: not found", true),
            ("bash: line 1: ruff: command not found", true),
            ("/x/bin/python: No module named mypy", true),
            ("npm error Missing script: \"lint\"", true),
            ("make: ruff: No such file or directory\nmake: *** [Makefile:2: lint] Error 127", true),
            ("error: no such command: `deny`", true),
            ("go: example.com/lint@latest: module lookup disabled by GOPROXY=off", true),
            ("ModuleNotFoundError: No module named 'shop'", false),
            ("grep: a.txt: No such file or directory", false),
            ("status: 404: not found", false),
            ("src/a.py:3: AssertionError\nsh: 1: gone: not found", false),
        ] {
            assert_eq!(failed(printed).missing_tool().is_some(), is_missing, "{printed}");
        }
        let unrunnable = FailedCommand::new("./x", &Ending::Exited(126), "./x: Permission denied", &[]);
        assert_eq!(unrunnable.missing_tool(), Some("./x: Permission denied"));
    }

    #[test]
    fn a_crash_has_judged_nothing_and_is_no_improvement() {
        let crash = "npm error see package.json\n at /x/node_modules/lint/a.py:3:1\nbash: lint: command not found";
        assert!(failed(crash).diagnostics.is_empty());
        assert!(failed(crash).since(&failed("src/a.py:1: unused")).is_some());
    }
}
