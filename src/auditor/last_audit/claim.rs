//! What the last auditor reports, and whether a command's output bears it out.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::journal::{FindingState, UseFinding};
use crate::project::Project;
use crate::spec::Module;
use crate::toolchain::files_named_in;
use crate::util::ModuleId;
use crate::util::text::{clip, json_answer, one_line, says_nothing};

const MAX_FINDINGS: usize = 20;
const MAX_COMMAND_BYTES: usize = 4000;
const MAX_TEXT_BYTES: usize = 600;

/// The last auditor's answer.
#[derive(Deserialize)]
pub struct Report {
    pub findings: Vec<Claim>,
    /// What no command can show. They are for a person, and refuse nothing.
    #[serde(default)]
    pub remarks: Vec<String>,
}

/// A finding that the program has yet to see for itself.
#[derive(Deserialize, Serialize)]
pub struct Claim {
    #[serde(deserialize_with = "as_text")]
    pub requirement: String,
    pub command: String,
    #[serde(deserialize_with = "as_text")]
    pub expected: String,
    #[serde(deserialize_with = "as_text")]
    pub got: String,
    pub module: Option<String>,
}

/// What an output has in it.
#[derive(Debug, PartialEq)]
pub enum Shown {
    Expected,
    Fault,
    BothOrNeither,
}

fn as_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Value::deserialize(deserializer).map(|value| value.as_str().map_or_else(|| value.to_string(), String::from))
}

impl Report {
    /// The report, or what is wrong with the answer.
    pub fn read(answer: &str) -> Result<Self, String> {
        let mut report: Self = json_answer(answer, "findings")?;
        let is_usable =
            |command: &str| (1..=MAX_COMMAND_BYTES).contains(&command.trim().len()) && !command.contains('\0');
        if !report.findings.iter().all(|claim| is_usable(&claim.command)) {
            return Err(format!("Each finding needs a command, of at most {MAX_COMMAND_BYTES} bytes."));
        }
        report.findings.truncate(MAX_FINDINGS);
        let remarks = report.remarks.iter().filter(|remark| !says_nothing(remark)).take(MAX_FINDINGS);
        report.remarks = remarks.map(|remark| clip(remark, MAX_TEXT_BYTES)).collect();
        Ok(report)
    }
}

impl From<&UseFinding> for Claim {
    fn from(finding: &UseFinding) -> Self {
        let UseFinding { requirement, command, expected, got, module, .. } = finding.clone();
        Self { requirement, command, expected, got, module: Some(module.to_string()) }
    }
}

impl Claim {
    /// `output` ends with a line that says how the command ended.
    pub fn shown_by(&self, output: &str) -> Shown {
        let printed = output.rsplit_once('[').map_or(output, |(printed, _)| printed);
        let shows = |text: &str| {
            holds(if text.contains("exit code") || text.contains("time limit") { output } else { printed }, text)
        };
        match (shows(&self.expected), shows(&self.got)) {
            (true, false) => Shown::Expected,
            (false, true) => Shown::Fault,
            // Of two texts that are both there, the longer says more if it holds the other.
            (true, true) if one_line(&self.expected) == one_line(&self.got) => Shown::BothOrNeither,
            (true, true) if holds(&self.got, &self.expected) => Shown::Fault,
            (true, true) if holds(&self.expected, &self.got) => Shown::Expected,
            _ => Shown::BothOrNeither,
        }
    }

    pub fn finding(self, project: &Project, output: &str) -> UseFinding {
        let got = if self.shown_by(output) == Shown::Fault { &self.got } else { output.trim() };
        UseFinding {
            module: self.owner(project, output),
            requirement: clip(&self.requirement, MAX_TEXT_BYTES),
            expected: self.expected.clone(),
            got: got.to_owned(),
            command: self.command,
            state: FindingState::Stands,
        }
    }

    /// The module that the auditor names, else the one that the output, the requirement or the command points to.
    fn owner(&self, project: &Project, output: &str) -> ModuleId {
        let (spec, leaves) = (&project.spec, project.journal.view(|state| state.leaves()));
        let modules = Vec::from_iter(leaves.iter().map(|id| project.module(id)));
        let names = self.requirement.split([' ', ',', ':', '[', ']']);
        let mut meant = spec.statements.among(names);
        meant.extend(spec.statements.all.iter().filter(|it| one_line(&it.text).contains(&one_line(&self.requirement))));
        let is_named = |module: &Module| {
            let family = project.state(&module.id).lineage.family;
            self.module
                .as_deref()
                .is_some_and(|name| [module.id.as_str(), &module.name, family.as_str()].contains(&name))
        };
        let paths = Vec::from_iter(modules.iter().flat_map(|module| &module.owns).map(|path| path.as_str().to_owned()));
        // An installed file's path lacks the folder that held the source.
        let crashed_in = files_named_in(&output.replace("site-packages/", " src/"), &paths).pop();
        let cites = |module: &Module| {
            let mut cited = module.acceptance.iter().flat_map(|item| spec.statements.cited_by(item));
            cited.any(|statement| meant.iter().any(|it| it.id == statement.id))
        };
        let covers = |module: &Module| meant.iter().any(|it| spec.prd.quote(&module.covers).contains(&it.text));
        let has_code = |module: &Module| module.automatic_items().any(|item| !item.is_unchanged());
        let signs: [&dyn Fn(&Module) -> bool; 5] =
            [&is_named, &|module| crashed_in.is_some_and(|path| module.owns_path(path)), &cites, &covers, &has_code];
        let owner = signs.iter().find_map(|sign| modules.iter().rfind(|module| sign(module)));
        owner.or(modules.last()).expect("a plan has modules").id.clone()
    }
}

/// Whether `text` is in `output` as whole words and numbers, however it is spaced. No text means no output.
fn holds(output: &str, text: &str) -> bool {
    let (output, text) = (one_line(output), one_line(text));
    let joins = |left: &str, right: &str| {
        let is_number = left.ends_with(|c: char| c.is_ascii_digit())
            && right.strip_prefix(['.', ',']).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
            || right.starts_with(|c: char| c.is_ascii_digit()) && left.ends_with(['-', '.']);
        is_number
            || left.ends_with(|c: char| c.is_ascii_alphanumeric())
                && right.starts_with(|c: char| c.is_ascii_alphanumeric())
    };
    let stands_alone =
        |(at, _): (usize, &str)| !joins(&output[..at], &text) && !joins(&text, &output[at + text.len()..]);
    if text.is_empty() { output.is_empty() } else { output.match_indices(&text).any(stands_alone) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_output_shows_the_fault_what_was_expected_or_neither() {
        let cases = [
            ("20", "15", "15\n", Shown::Fault),
            ("20", "15", "20\n", Shown::Expected),
            ("20", "15", "120 -20 20.5 0.20\n", Shown::BothOrNeither),
            ("20", "15", "15 20\n", Shown::BothOrNeither),
            ("0", "1", "1\n", Shown::Fault),
            ("a b", "a", "a\n b\n", Shown::Expected),
            ("a", "a, a", "a, a\n", Shown::Fault),
            ("done", "", "", Shown::Fault),
            ("exit code 2", "exit code 0", "", Shown::Fault),
        ];
        for (expected, got, printed, shown) in cases {
            let (requirement, command) = Default::default();
            let claim = Claim { requirement, command, expected: expected.into(), got: got.into(), module: None };
            assert_eq!(claim.shown_by(&format!("{printed}[exit code 0]\n")), shown, "{expected} {got} {printed}");
        }
    }
}
