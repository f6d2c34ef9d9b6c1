//! Whether all that a team names is there, and agrees.

use serde::Serialize;

use super::manifest::{EFFORTS, MODELS, Primitive, Topology, spelling};
use super::project_dir::{command_path, skill_path};
use super::{Harness, ProjectDir, schedule};

/// How much a team's problem matters.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

/// Something that is wrong with a team's files.
#[derive(Serialize)]
pub struct TeamProblem {
    pub harness: String,
    pub axis: &'static str,
    pub severity: Severity,
    pub message: String,
}

type Remark = (Severity, &'static str, String);

pub fn examine(project_dir: &ProjectDir, name: &str) -> Vec<TeamProblem> {
    let remarks = match project_dir.manifest(name) {
        None if !project_dir.has(&command_path(name)) => {
            vec![(
                Severity::Error,
                "registration",
                "it is the active team, but is gone; run `autoknit harness deactivate`".into(),
            )]
        }
        None => vec![(
            Severity::Info,
            "manifest",
            "it has a command but no manifest, so only Claude Code can run it".into(),
        )],
        Some(Err(errors)) => errors.into_iter().map(|error| (Severity::Error, "manifest", error)).collect(),
        Some(Ok(manifest)) => remarks(&Harness { project_dir: project_dir.clone(), name: name.to_owned(), manifest }),
    };
    remarks
        .into_iter()
        .map(|(severity, axis, message)| TeamProblem { harness: name.to_owned(), axis, severity, message })
        .collect()
}

fn remarks(harness: &Harness) -> Vec<Remark> {
    let Harness { project_dir, name, manifest } = harness;
    let mut remarks = Vec::new();
    let mut note = |is_so: bool, severity, axis, message: String| {
        if is_so {
            remarks.push((severity, axis, message));
        }
    };
    let problem = |path: &str| match project_dir.has(path) {
        true => project_dir.read(path).err().map(|error| error.to_string()),
        false => Some(format!("{path} is missing")),
    };
    let mut skills: indexmap::IndexSet<String> = manifest.companion_skills.iter().cloned().collect();
    for (index, member) in manifest.members.iter().enumerate() {
        let (path, role) = (harness.agent_file(index), &member.role);
        if let Some(problem) = problem(&path) {
            note(true, Severity::Error, "agent", problem);
        }
        let agent = harness.document(&path).unwrap_or_default();
        skills.extend(harness.skills(&agent));
        for (key, ours) in [("model", spelling(&MODELS, member.model)), ("effort", spelling(&EFFORTS, member.effort))] {
            let theirs = agent.text(key).unwrap_or(ours.into());
            note(
                theirs != ours,
                Severity::Warning,
                "agent",
                format!("{path} has {key} {theirs}; the manifest's {ours} counts"),
            );
        }
        let is_unused = member.goal.is_some() && member.primitive != Primitive::Goal;
        note(is_unused, Severity::Warning, "manifest", format!("the goal of {role} needs the primitive `/moai goal`"));
        let is_unused = member.reports_to.is_some() && !manifest.has(Topology::Hierarchy);
        note(
            is_unused,
            Severity::Warning,
            "manifest",
            format!("reports_to of {role} needs the pattern Hierarchical Delegation"),
        );
    }
    for problem in skills.iter().filter_map(|skill| problem(&skill_path(skill))) {
        note(true, Severity::Error, "skill", problem);
    }
    let command = command_path(name);
    note(
        !project_dir.has(&command),
        Severity::Warning,
        "command",
        format!("{command} is missing, so Claude Code lacks /harness:{name}"),
    );
    for path in harness.stale_files().unwrap_or_default().keys() {
        let message =
            format!("{path} is stale: it does not say what the manifest does. `autoknit harness sync` updates it");
        note(true, Severity::Warning, if *path == command { "command" } else { "skill" }, message);
    }
    note(manifest.name != *name, Severity::Warning, "manifest", format!("it calls itself {}", manifest.name));
    if let Some(runner) = harness.runner_path() {
        note(!project_dir.has(&runner), Severity::Info, "runner", format!("{runner} is missing; only MoAI needs it"));
    }
    if let Some(Err(error)) = manifest.schedule.as_ref().map(|own| schedule::Timing::parse(&own.interval)) {
        note(true, Severity::Warning, "schedule", error);
    }
    remarks
}
