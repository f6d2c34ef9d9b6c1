//! Mending a team's findings, as a change to the project's repository.

use anyhow::Result;

use super::locate::under_the_home;
use super::{Engine, command_for};
use crate::git::UserRepository;
use crate::harness::ProjectDir;
use crate::harness::findings::{ListedFinding, request_to_fix};
use crate::journal::name;
use crate::spec::Origin;
use crate::util::error::{Exit, explain};
use crate::util::task_dir::TaskDir;

/// The task that mends some findings.
pub struct Fix {
    pub dir: TaskDir,
    /// The change to ask of it. None if that is planned already, and is only to be built.
    pub request: Option<Origin>,
}

impl Engine {
    /// Calls no model. The same findings give the same task, until they are reopened.
    pub fn task_to_fix(&self, project_dir: &ProjectDir, typed: &[String]) -> Result<Fix> {
        let findings = project_dir.named_findings(typed)?;
        if let Some(closed) = findings.iter().find(|finding| !finding.is_open()) {
            let why = closed.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            let next_step = format!("If it still holds, run `autoknit harness reopen {}` first.", closed.id);
            return Err(Exit::BadInput.because(format!("{} is {}{why}", closed.id, name(closed.state)), next_step));
        }
        if let Some(dir) = planned_for(&findings)? {
            return Ok(Fix { dir, request: None });
        }
        let repository = repository_with(project_dir, &findings)?;
        let (request, ids) = (request_to_fix(&findings)?, Vec::from_iter(findings.iter().map(|it| it.id.clone())));
        let (key, label) = (format!("{request}{}", repository.head()?), format!("fix {}", ids.join(" ")));
        // An attempt whose planning failed is taken up again, with its bill. One that was given up is left alone.
        let mut attempts = (1..).map(|attempt| under_the_home(&project_dir.root, &format!("{key} {attempt}"), &label));
        let path = attempts.find(|path| !path.join("task.yaml").exists()).expect("there is no last attempt");
        std::fs::create_dir_all(&path)?;
        let dir = self.task_in_repository(&path, &project_dir.root, None)?;
        project_dir.note_fix(&ids, &dir)?;
        // A model wrote it, from files that anyone may have written, so it is trusted no more than an issue.
        Ok(Fix { dir, request: Some(Origin::Issue(request)) })
    }
}

/// The task that is planned for all of them, if any has one.
fn planned_for(findings: &[ListedFinding]) -> Result<Option<TaskDir>> {
    let Some((id, path)) = findings.iter().find_map(|own| Some((&own.id, own.task_dir.as_ref()?))) else {
        return Ok(None);
    };
    if findings.iter().all(|finding| finding.task_dir.as_ref() == Some(path)) {
        return TaskDir::open(path).map(Some);
    }
    let next_step = format!(
        "Leave it out, and carry on with `{}`. Or give that change up with `autoknit harness reopen {id}`.",
        command_for("run", path)
    );
    Err(Exit::BadInput.because(format!("a change is already planned for {id}"), next_step))
}

/// A discovery reads the working tree, and a change starts from HEAD.
fn repository_with(project_dir: &ProjectDir, findings: &[ListedFinding]) -> Result<UserRepository> {
    let in_place = "have the team mend it in place with `autoknit harness run \"…\"`";
    let repository = UserRepository::open(&project_dir.root).map_err(|error| {
        let cause = format!("a fix is a branch, and {}", explain(&error).cause);
        Exit::BadInput.because(cause, format!("Commit the project to git, or {in_place}."))
    })?;
    for (id, path) in findings.iter().filter_map(|finding| Some((&finding.id, finding.stored.path()?))) {
        if !repository.is_committed(path) {
            let cause = format!("{id} is about {path}, which is not committed, and a change starts from HEAD");
            return Err(Exit::BadInput.because(cause, format!("Commit it, or {in_place}.")));
        }
    }
    Ok(repository)
}
