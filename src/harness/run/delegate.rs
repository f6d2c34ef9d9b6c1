//! A lead hands out work, or a fan-out lists its items. Either way the step is split, as a module is.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::TeamRun;
use super::turn::PromptExtras;
use crate::agent::{Profile, Tool};
use crate::config::Role;
use crate::harness::flow::{Duty, Step};
use crate::harness::manifest::Topology;
use crate::journal::{Cause, Child, Event};
use crate::project::ReadOnlyTools;
use crate::spec::{Module, Pattern};
use crate::util::ModuleId;
use crate::util::template::render;
use crate::util::text::json_answer;

pub(super) const MAX_ASSIGNMENTS: usize = 12;
/// With this many, a step that would hand out work may give only one assignment.
const MAX_STEPS: usize = 200;

#[derive(Deserialize)]
struct Assignments {
    assignments: Vec<Assignment>,
}

#[derive(Deserialize)]
struct Assignment {
    #[serde(default)]
    role: String,
    task: String,
    #[serde(default)]
    paths: Vec<Pattern>,
    #[serde(default)]
    after: Vec<usize>,
}

impl TeamRun {
    pub(super) async fn delegate(&self, step: &Step) -> Result<Event> {
        let (manifest, specialist) = (&self.flow.manifest, self.specialist(step.member));
        self.project.assign(&step.id, specialist)?;
        let most =
            MAX_STEPS.saturating_sub(self.project.journal.view(|state| state.modules.len())).clamp(1, MAX_ASSIGNMENTS);
        let reports = if step.duty == Duty::Lead { manifest.reports(step.member) } else { Vec::new() };
        let described: Vec<_> = reports
            .iter()
            .map(|&member| [&manifest.members[member].role, &manifest.members[member].description])
            .collect();
        let values = json!({"reports": described, "most": most, "role": specialist.role, "in_order": manifest.has(Topology::Pipeline)});
        let prompt = self
            .prompt(
                step,
                true,
                PromptExtras { delegation: &render(include_str!("delegate.md"), values)?, ..PromptExtras::default() },
            )
            .await?;
        let profile = Profile {
            route: specialist.route.clone(),
            system_prompt: include_str!("delegate_system.md"),
            tools: Tool::READING,
        };
        let mut reader = ReadOnlyTools { store: &self.project.store, files: self.present()? };
        let read = |answer: &str| {
            let Assignments { assignments } = json_answer(answer, "assignments")?;
            if !(1..=most).contains(&assignments.len()) {
                return Err(format!("Give 1 to {most} assignments."));
            }
            (1..).zip(assignments).map(|(number, assignment)| self.child(step, &reports, number, assignment)).collect()
        };
        let mut conversation = self.pool.open(Role::Splitter, Some(&step.id), profile)?;
        Ok(match conversation.ask_until(&prompt, &mut reader, "Answer with only the corrected JSON.", read).await? {
            Ok(children) => Event::Split { children },
            Err(complaint) => Event::Blocked(
                Cause::Environment.because(format!("it gave no usable assignments in three answers. {complaint}")),
            ),
        })
    }

    fn child(&self, parent: &Step, reports: &[usize], number: usize, given: Assignment) -> Result<Child, String> {
        let (manifest, is_lead) = (&self.flow.manifest, parent.duty == Duty::Lead);
        let is_named =
            |member: &usize| !is_lead || manifest.members[*member].role.eq_ignore_ascii_case(given.role.trim());
        let member = reports.iter().copied().chain([parent.member]).find(is_named);
        let member =
            member.ok_or_else(|| format!("Assignment {number}: `{}` is not one of the roles listed.", given.role))?;
        if let Some((path, fault)) = given.paths.iter().find_map(|path| Some((path.as_str(), path.fault()?))) {
            return Err(format!("Assignment {number}: {path} {fault}."));
        }
        if given.task.trim().is_empty() || given.after.iter().any(|earlier| !(1..number).contains(earlier)) {
            return Err(format!("Assignment {number} needs a task, and can wait only for earlier ones."));
        }
        let after = if is_lead && manifest.has(Topology::Pipeline) {
            Vec::from_iter((number > 1).then(|| number - 1))
        } else {
            given.after
        };
        let id = |number: usize| ModuleId::from(format!("{}.{number}", parent.id));
        let mut step =
            self.flow.child(parent, id(number), member, given.task, if is_lead { Vec::new() } else { given.paths });
        step.dependencies.extend(after.into_iter().map(id));
        let node = self.flow.node(&step, self.project.settings.runtime.executor_max_rounds);
        let Step { id, assignment: objective, paths: owns, dependencies, .. } = step;
        Ok(Child {
            definition: Module { id, name: node.name.clone(), objective, owns, dependencies, ..Module::default() },
            node,
        })
    }
}
