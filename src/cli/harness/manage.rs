use anyhow::Result;
use serde_json::json;

use crate::cli::output::{Output, indented, table};
use crate::harness::doctor::{self, Severity, TeamProblem};
use crate::harness::schedule::Timing;
use crate::harness::{Harness, ProjectDir};
use crate::journal::name;
use crate::util::error::Exit;
use crate::util::text::{bullets, count, one_line, quoted};

const NO_TEAM: &str = "There is no team here. Make one with `autoknit harness new \"a team for …\"`.";

pub fn list(project_dir: &ProjectDir, output: Output) -> Result<()> {
    let active = project_dir.records()?.active;
    let entry = |name: String| {
        let manifest = project_dir.load(&name).ok().map(|harness| harness.manifest);
        let problem = if project_dir.manifest_path(&name).is_some() { "invalid manifest" } else { "no manifest" };
        json!({
            "name": name,
            "domain": manifest.as_ref().map(|own| &own.domain),
            "entry_command": manifest.as_ref().map_or(format!("/harness:{name}"), |own| own.entry_command.clone()),
            "schedule": manifest.as_ref().and_then(|own| Some(&own.schedule.as_ref()?.interval)),
            "active": active.as_ref() == Some(&name),
            "problem": manifest.is_none().then_some(problem),
        })
    };
    let teams: Vec<_> = project_dir.names().into_iter().map(entry).collect();
    output.result(&teams, || {
        let rows = teams.iter().map(|team| {
            let cell = |key: &str| {
                console::truncate_str(&one_line(team[key].as_str().unwrap_or_default()), 90, "…").into_owned()
            };
            [
                cell("name"),
                if team["active"] == true { "yes" } else { "" }.into(),
                cell("entry_command"),
                cell("schedule"),
                cell("domain") + &cell("problem"),
            ]
        });
        if teams.is_empty() { NO_TEAM.into() } else { table(["team", "active", "entry", "schedule", "domain"], rows) }
    })
}

/// A manifest that is not valid is the one most in need of an edit, so its path comes with its errors.
pub fn edit(project_dir: &ProjectDir, typed: &str, output: Output) -> Result<()> {
    let harness = project_dir.load(typed)?;
    let agents: Vec<String> = (0..harness.manifest.members.len()).map(|member| harness.agent_file(member)).collect();
    let (manifest, skills) = (harness.manifest_path(), harness.skill_files());
    let shown = |paths: &[String]| {
        paths.iter().map(|path| project_dir.root.join(path).display().to_string()).collect::<Vec<_>>()
    };
    let [manifest, agents, skills] = [&[manifest][..], &agents, &skills].map(shown);
    output.result(
        &json!({"name": harness.name, "manifest": manifest[0], "specialists": agents, "skills": skills}),
        || [&manifest[..], &agents, &skills].concat().join("\n"),
    )
}

pub fn remove(project_dir: &ProjectDir, typed: &str, output: Output) -> Result<()> {
    project_dir.find(typed)?;
    let (harness, files, snapshot) = project_dir.update(|records| {
        let harness = project_dir.load_leniently(typed)?;
        let files = harness.own_files()?;
        let snapshot = project_dir.change(&files.iter().map(|path| (path.clone(), None)).collect())?;
        records.active.take_if(|active| *active == harness.name);
        Ok((harness, Vec::from_iter(files), snapshot))
    })?;
    output.result(&json!({"name": harness.name, "removed": files, "snapshot": snapshot}), || {
        let timer = harness
            .manifest
            .schedule
            .as_ref()
            .map_or("", |_| "\nIt had a schedule: remove its cron line or timer too.");
        format!("Removed:\n{}To undo that: autoknit harness rollback {snapshot}{timer}", indented(&bullets(&files)))
    })
}

pub fn doctor(project_dir: &ProjectDir, output: Output) -> Result<Exit> {
    let mut names = project_dir.names();
    names.extend(project_dir.records()?.active);
    let findings: Vec<TeamProblem> = names.iter().flat_map(|name| doctor::examine(project_dir, name)).collect();
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    output.result(&findings, || {
        let line = |finding: &TeamProblem| {
            format!("{:<7} {} ({}): {}\n", name(finding.severity), finding.harness, finding.axis, finding.message)
        };
        match names.len() {
            0 => NO_TEAM.into(),
            teams => format!(
                "{}{}, {}.",
                findings.iter().map(line).collect::<String>(),
                count(teams, "team"),
                count(errors, "error")
            ),
        }
    })?;
    Ok(if errors == 0 { Exit::Done } else { Exit::BadInput })
}

pub fn activate(project_dir: &ProjectDir, typed: Option<&str>, output: Output) -> Result<()> {
    let name = typed.map(|typed| project_dir.load(typed)).transpose()?.map(|harness| harness.name);
    let findings = name.iter().flat_map(|name| doctor::examine(project_dir, name));
    findings
        .filter(|finding| finding.severity == Severity::Error)
        .for_each(|finding| output.note(&format!("note: {}", finding.message)));
    project_dir.update(|records| {
        records.active.clone_from(&name);
        Ok(())
    })?;
    output.result(&json!({"active": name}), || {
        format!("`run` and `change` in this project now work with {}.", name.as_deref().unwrap_or("no team"))
    })
}

pub fn schedule(project_dir: &ProjectDir, typed: &str, output: Output) -> Result<()> {
    let (line, text) = timer(&project_dir.load(typed)?)?;
    output.verbatim(&json!({"line": line}), || text)
}

/// The line, and the line with what to do with it.
pub fn timer(harness: &Harness) -> Result<(String, String)> {
    let example = r#""schedule": {"interval": "nightly", "mechanism": "cron", "mode": "discovery-only"}"#;
    let refuse = |cause| Exit::BadInput.because(cause, format!("Put this in {}: {example}", harness.manifest_path()));
    let schedule =
        harness.manifest.schedule.as_ref().ok_or_else(|| refuse(format!("{} has no schedule", harness.name)))?;
    let variable = |name: &str| {
        crate::config::variable(name).map(|value| format!("{name}={} ", quoted(value.as_ref()))).unwrap_or_default()
    };
    let (program, root) = (quoted(&std::env::current_exe()?), quoted(&harness.project_dir.root));
    let command = format!(
        "env {}{}{program} harness run {} --discover --project-root {root}",
        variable("PATH"),
        variable("AUTOKNIT_HOME"),
        harness.name
    );
    if command.contains(['\n', '\r']) {
        return Err(
            Exit::BadInput.because("a path holds a line break, which a cron line cannot", "Rename that folder.")
        );
    }
    let (line, is_for_cron) =
        Timing::parse(&schedule.interval).map_err(refuse)?.line(schedule.persists, &harness.name, &command);
    let how = if is_for_cron {
        "Add this line with `crontab -e`"
    } else {
        "Run this; the timer lasts until your session ends"
    };
    Ok((line.clone(), format!("# {how}. It needs the key in config.yml or in dsh, not in a variable.\n{line}")))
}
