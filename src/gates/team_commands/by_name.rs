//! A dimension such as `build-clean`, with neither a command nor a criterion, means the project's own command. A model
//! that can only read is not asked whether something builds.

use anyhow::Result;

use crate::gates::Baseline;
use crate::journal::Score;
use crate::project::{Dimension, Project};
use crate::toolchain::FailedCommand;

/// Words that add nothing to `build` or `lint`.
const FILLERS: [&str; 9] = ["clean", "green", "ok", "pass", "passes", "passing", "succeeds", "success", "check"];
/// Their tests build the code.
const COMPILERS: [&str; 4] = ["cargo ", "go test", "mvn", "gradle"];

/// `build` or `lint`, if the dimension means that, with the commands that an existing repository has for it.
pub fn own_commands_for(project: &Project, dimension: &Dimension) -> Option<(&'static str, Vec<String>)> {
    if dimension.command.is_some() || dimension.criterion.is_some() || project.existing.is_none() {
        return None;
    }
    let (name, commands) = (dimension.name.to_lowercase(), project.commands());
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty() && !FILLERS.contains(word));
    match words.collect::<Vec<_>>()[..] {
        ["lint" | "lints" | "linter"] => Some(("lint", commands.lint.to_vec())),
        ["build" | "builds"] => {
            let compiling = commands.test.iter().filter(|test| COMPILERS.iter().any(|program| test.contains(program)));
            Some(("build", commands.build.iter().chain(compiling).cloned().collect()))
        }
        _ => None,
    }
}

/// For work that the project's own commands have let through. None for a dimension that is left to a reviewer.
pub async fn score_by_name(project: &Project, dimension: &Dimension) -> Result<Option<Score>> {
    let Some((kind, scripts)) = own_commands_for(project, dimension) else { return Ok(None) };
    if scripts.is_empty() {
        let reason =
            format!("the project has no {kind} command. To have one run, give it in `sprint_contract.commands`");
        return Ok(Some(dimension.not_applicable(&reason)));
    }
    let baseline = Baseline::take(project).await?;
    if baseline.fault.is_some() {
        return Ok(Some(dimension.not_applicable("the project's own checks did not run before the task")));
    }
    let failures: Vec<FailedCommand> =
        scripts.iter().filter_map(|script| baseline.failure_of(script)).cloned().collect();
    Ok(Some(score_of_own(dimension, &scripts, &failures)))
}

/// For some of the project's own commands, none of which has a new complaint. `old` are those that failed before.
pub fn score_of_own(dimension: &Dimension, scripts: &[String], old: &[FailedCommand]) -> Score {
    let old: Vec<&FailedCommand> = old.iter().filter(|failure| scripts.contains(&failure.script)).collect();
    let outcome = |script: &String| match old.iter().find(|failure| failure.script == *script) {
        None => format!("`{script}` passed"),
        Some(failure) if failure.diagnostics.is_empty() => format!("`{script}` cannot run here"),
        Some(_) => format!("`{script}` failed before the task, and has no new complaint"),
    };
    let reason = Vec::from_iter(scripts.iter().map(outcome)).join("; ");
    match old.iter().filter(|failure| failure.diagnostics.is_empty()).count() == scripts.len() {
        true => dimension.not_applicable(&reason),
        false => Score { failed_before: !old.is_empty(), ..dimension.measured(Some(1.0), &reason) },
    }
}
