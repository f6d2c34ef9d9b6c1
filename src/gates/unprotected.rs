//! A test or check that cannot pass in the sandbox protects nothing. If the change could reach it, the task is not done.

use std::collections::BTreeSet;

use anyhow::Result;
use async_trait::async_trait;
use indexmap::IndexMap;

use super::baseline::is_named;
use super::reach::Reach;
use super::{Evidence, Finding, Gate, WholeRepository};
use crate::git::changed_paths;
use crate::journal::FindingKind;
use crate::project::Project;
use crate::toolchain::{Outcome, TestResult};
use crate::util::error::Exit;
use crate::util::fs::{MEGABYTE, read_text, write_json};
use crate::util::task_dir::TaskDir;
use crate::util::text::{bullets, clip, command_with_path, count};

const FILE: &str = "unprotected.json";
const COMPILED: [&str; 6] = [".c", ".cc", ".cpp", ".h", ".pyx", ".rs"];
const MAX_EXPLAINED: usize = 5;
/// Words of a failure, or of a reason to skip, with the setting that would supply the thing.
const SIGNS: [(&[&str], Supply); 3] = [
    (&["postgres", "psycopg", "5432", "database_url"], Supply::Service("postgres")),
    (&["redis", "6379"], Supply::Service("redis")),
    (&["network", "internet", "name resolution", "getaddrinfo", "offline"], Supply::Setting("test_network: true")),
];

#[derive(Clone, Copy)]
enum Supply<'a> {
    Service(&'a str),
    Setting(&'a str),
}

/// The last gate of an existing repository.
pub struct NothingUnprotected;

#[async_trait]
impl Gate<WholeRepository<'_>> for NothingUnprotected {
    fn name(&self) -> &'static str {
        "unprotected"
    }

    fn needs_a_clean_slate(&self) -> bool {
        true
    }

    async fn check(&self, delivery: &WholeRepository, _: &mut Evidence) -> Result<Vec<Finding>> {
        let project = &*delivery.gates.project;
        let Some(existing) = &project.existing else { return Ok(Vec::new()) };
        let excused = delivery.gates.suite(delivery.files, delivery.modules).await?.excused;
        let waived = Vec::from_iter(project.waived()?);
        let mut open: IndexMap<String, String> = IndexMap::new();
        for command in excused
            .commands
            .iter()
            .filter(|command| command.diagnostics.is_empty() && !waived.contains(&command.script))
        {
            open.insert(
                command.script.clone(),
                format!("it cannot run in the sandbox, so it has checked nothing. {command}"),
            );
        }
        if project.commands().build.is_empty() && project.prepared(existing).await?.has_compiled_code() {
            let is_compiled =
                |path: &String| COMPILED.iter().any(|ending| path.ends_with(ending)) && !waived.contains(path);
            let why = format!(
                "the tests ran with what was compiled before the change. Give the command that compiles it as {}",
                project.place_of("commands.build")
            );
            open.extend(
                changed_paths(&project.base.files, delivery.files)
                    .into_iter()
                    .filter(is_compiled)
                    .map(|path| (path, why.clone())),
            );
        }
        let tests: Vec<&TestResult> =
            excused.results.iter().filter(|result| !is_named(&result.id(), &waived)).collect();
        if !tests.is_empty() {
            let (reach, mut files) = (Reach::of_altered_code(project, delivery.files)?, IndexMap::new());
            for test in tests {
                let Some(withheld) = files.entry(&test.file).or_insert_with(|| {
                    reach.could_reach(&test.file).then(|| project.withheld_from(&test.file, &test.detail))
                }) else {
                    continue;
                };
                open.extend(
                    explanation(project, test, withheld).map(|why| (test.id().trim_end_matches("::").to_owned(), why)),
                );
            }
        }
        write_json(&project.spec.dir.internal(FILE), &Vec::from_iter(open.keys()))?;
        if open.is_empty() {
            return Ok(Vec::new());
        }
        let mut texts: Vec<String> =
            open.iter().take(MAX_EXPLAINED).map(|(name, why)| format!("{name}: {why}")).collect();
        texts.push(format!(
            "{} could be broken by this change without anyone seeing it. Supply what is lacking, or run `autoknit waive` in the task directory to do without \
             them in this repository from now on. Then `autoknit run` finishes for no tokens",
            count(open.len(), "test or check").replace("test or checks", "tests or checks")
        ));
        Ok(texts.into_iter().map(|text| Finding::new(FindingKind::Unprotected, text)).collect())
    }
}

/// None for a test that would be skipped on the user's machine too.
fn explanation(project: &Project, test: &TestResult, withheld: &[String]) -> Option<String> {
    let said = test.detail.to_lowercase();
    let by_signs = SIGNS.iter().filter(|(words, _)| words.iter().any(|word| said.contains(word)));
    let (parent, plan, settings) = match project.spec.is_in_the_working_tree() {
        true => ("project", "the team's manifest", "dflow.yaml"),
        false => ("task", "task.yaml", "task.yaml"),
    };
    let cure = |supply| match supply {
        Supply::Service(name) => format!("`services: [{name}]` under `{parent}`, in {plan}"),
        Supply::Setting(setting) => format!("`{setting}` under `runtime`, in {settings}"),
    };
    let supplies = withheld.iter().map(|setting| Supply::Setting(setting)).chain(by_signs.map(|(_, supply)| *supply));
    let cures: Vec<String> = supplies.map(cure).collect();
    let advice = if cures.is_empty() { String::new() } else { format!("\nIt may need {}.", cures.join(", and ")) };
    let how = match test.outcome {
        Outcome::Skipped if cures.is_empty() || test.file.ends_with(".rs") => return None,
        Outcome::Skipped => "is skipped",
        _ => "fails",
    };
    Some(format!("it {how} in the sandbox, as it did before the change.{advice}\n{}", clip(test.detail.trim(), 500)))
}

/// Notes what a run stops for, so that `waive` finds it, and says how to do without `what`.
pub fn offer_waiver<'a>(project: &Project, names: impl IntoIterator<Item = &'a str>, what: &str) -> Result<String> {
    let dir = &project.spec.dir;
    write_json(&dir.internal(FILE), &Vec::from_iter(names))?;
    Ok(format!("To do without {what} in this repository from now on: `{}`.", command_with_path("waive", dir.root())))
}

/// Stops the run for commands that lack their tools. Each comes with what it said.
pub(super) fn require_no_lack(project: &Project, lacks: &[(String, String)], other_cure: &str) -> Result<()> {
    if lacks.is_empty() {
        return Ok(());
    }
    let listed: Vec<String> = lacks.iter().map(|(script, said)| format!("`{script}`: {}", clip(said, 300))).collect();
    let waiver = offer_waiver(project, lacks.iter().map(|(script, _)| script.as_str()), "that check")?;
    Err(Exit::NeedsPerson.because(
        format!("a tool is missing, so these checks cannot run, and no work was started:\n{}", bullets(&listed)),
        format!(
            "Install it, or add it to the project's development packages, or {other_cure}. Then run the command again. {waiver}"
        ),
    ))
}

/// The tests and checks that the task's last merge was stopped for.
pub fn last_found(dir: &TaskDir) -> Result<BTreeSet<String>> {
    let path = dir.internal(FILE);
    if path.exists() { Ok(serde_json::from_str(&read_text(&path, 16 * MEGABYTE)?)?) } else { Ok(BTreeSet::new()) }
}
