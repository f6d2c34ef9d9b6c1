//! A specialist's turn: what it is told, its tools, and what is kept of it.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use async_trait::async_trait;
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::TeamRun;
use super::workspace::{Round, Workspace, conflict};
use crate::agent::{Profile, Start, Tool, Toolbox, TurnResult, tools};
use crate::executor::WritingTools;
use crate::harness::flow::{Flow, Step};
use crate::harness::manifest::Primitive;
use crate::journal::{Cause, Event};
use crate::planner::survey;
use crate::project::{MAX_INSTRUCTION_BYTES, Project, ReadOnlyTools};
use crate::util::fs::{require_free_space, write_atomic};
use crate::util::template::render;
use crate::util::text::{clip, labelled_lines, says_nothing};
use crate::util::{CommitId, ModuleId};

const MAX_REPORT_BYTES: usize = 40_000;

/// What only some prompts have.
#[derive(Clone, Default)]
pub struct PromptExtras<'a> {
    /// The paths that the step has changed in earlier turns.
    pub earlier: BTreeSet<String>,
    pub overtaken: &'a [String],
    pub delegation: &'a str,
}

impl TeamRun {
    pub(super) async fn turn(&self, step: &Step) -> Result<Event> {
        let (store, id) = (&self.project.store, &step.id);
        let (state, last) = (self.project.state(id), self.round(id)?);
        // A turn that was interrupted may have delivered something already.
        let is_all_accepted = state.writer.turn_steps == 0
            && (state.commit == state.landed || last.as_ref().is_some_and(|round| round.has_nothing_new));
        self.project.assign(id, self.specialist(step.member))?;
        let touched = last.map(|round| round.touched).unwrap_or_default();
        let mut round = Round { touched, inputs: self.input_commits(step), ..Round::default() };
        let ((answer, at_the_cap), files, dropped) = if self.flow.writes(step) {
            let workspace = Workspace::open(self, step).await?;
            round.touched.extend(workspace.pending.iter().cloned().chain(self.delivered_by(step)?));
            let scratch = self.project.spec.dir.scratch()?;
            let tools = WritingTools {
                project: &self.project,
                folder: &workspace.folder,
                scratch: scratch.path(),
                files: &self.project.base.files,
            };
            let mut tools = StepTools { run: self, step, tools };
            let answer = self
                .converse(
                    step,
                    PromptExtras { earlier: round.touched.clone(), overtaken: &workspace.overtaken, delegation: "" },
                    &mut tools,
                )
                .await?;
            require_free_space(scratch.path())?;
            let (work, dropped) = workspace.settle()?;
            let changes = workspace.changes(&work)?;
            let work = workspace.format(work, &changes).await?;
            round.has_nothing_new = changes.is_empty() && (is_all_accepted || round.touched.is_empty());
            round.touched.extend(changes);
            if !self.flow.member(step).is_isolated {
                let _alone = self.merging.lock().await;
                round.conflicts = self.deliver_step(step, &work)?;
            }
            (answer, work, dropped)
        } else {
            let mut reader = ReadOnlyTools { store, files: self.present()? };
            (self.converse(step, PromptExtras::default(), &mut reader).await?, reader.files, Vec::new())
        };
        if let Some(why) = at_the_cap {
            return Ok(Event::Blocked(Cause::Environment.because(format!("the specialist did not finish. {why}"))));
        }
        round.report = clip(answer.text.trim(), MAX_REPORT_BYTES);
        round
            .faults
            .extend(answer.cut.map(|_| "Your turn was cut off at a limit. Finish now, with smaller calls.".to_owned()));
        let record = |name: &str| self.project.spec.dir.record(id, name);
        write_atomic(&record("REPORT.md"), format!("{}\n", round.report))?;
        write_atomic(&record("CHANGES.diff"), store.patch(&self.project.base.files, &files, &round.touched, false)?)?;
        let fault = labelled_lines(&round.report, "CANNOT:").find(|why| !says_nothing(why));
        Ok(Event::Written {
            authors: Default::default(),
            fault: fault.map(|why| Cause::Contract.because(format!("the specialist reports: {}", clip(why, 2000)))),
            commit: store.commit(&files, &[], &serde_json::to_string(&round)?)?,
            dropped: dropped.into_iter().take(50).collect(),
            foreign_reads: Vec::new(),
        })
    }

    /// With the answer comes why the specialist was given up on, if that was for its output cap.
    async fn converse(
        &self,
        step: &Step,
        extras: PromptExtras<'_>,
        toolbox: &mut dyn Toolbox,
    ) -> Result<(TurnResult, Option<String>)> {
        let state = self.project.state(&step.id);
        let stronger = state.escalation.upgraded.then(|| self.project.settings.models.stronger_route());
        let route = stronger.unwrap_or_else(|| self.specialist(step.member).route.clone());
        let profile = match self.flow.writes(step) {
            true => Profile { route, system_prompt: include_str!("writer_system.md"), tools: Tool::WRITING },
            false => Profile { route, system_prompt: include_str!("reader_system.md"), tools: Tool::READING },
        };
        let prompt = |start| self.prompt(step, start != Start::Warm, extras.clone());
        let mut conversation = self.pool.writer(&state, profile).await?;
        let answer = conversation.work(prompt, toolbox).await?;
        let at_the_cap = conversation.explain_cap(&answer);
        Ok((answer, at_the_cap))
    }

    /// All of it for a new session, and only what is new for a warm one.
    pub(super) async fn prompt(&self, step: &Step, is_new: bool, extras: PromptExtras<'_>) -> Result<String> {
        let (state, specialist) = (self.project.state(&step.id), self.specialist(step.member));
        let (mut inputs, is_stale) = (Vec::new(), self.has_stale_inputs(step)?);
        // A warm session has the reports that have not changed.
        let seen = match self.round(&step.id)? {
            Some(round) if !is_new => round.inputs,
            _ => Default::default(),
        };
        let is_news = |id: &ModuleId| self.project.state(id).commit.is_some_and(|commit| !seen.contains(&commit));
        if is_new || is_stale {
            for id in self.input_steps(step).into_iter().filter(is_news) {
                inputs.extend(self.round(&id)?.map(|round| json!([id, round.report, round.touched])));
            }
        }
        let has_goal = self.flow.is(step, Primitive::Goal) && !self.order.discovery;
        let goal = if has_goal { self.flow.member(step).goal.as_ref() } else { None };
        let mut reasons: IndexSet<String> =
            state.review.refusal.into_iter().flat_map(|refusal| refusal.reasons).collect();
        if !extras.overtaken.is_empty() {
            reasons.insert(conflict(extras.overtaken).text);
        }
        let prompt = render(
            include_str!("step.md"),
            json!({
                "is_new": is_new,
                "opening": self.opening().await?,
                "id": step.id,
                "role": specialist.role,
                "briefing": specialist.briefing,
                "inputs": inputs,
                "is_stale": is_stale,
                "duty": step.duty,
                "is_gathered": self.flow.is_gathered(step),
                "assignment": step.assignment,
                "paths": self.flow.writes(step).then_some(&step.paths),
                "goal": goal,
                "known": self.order.discovery.then(|| self.known_findings(&step.id)).transpose()?,
                "earlier": extras.earlier,
                "reasons": reasons,
                "guidance": if is_new { &state.guidance.texts[..] } else { state.guidance.untold() },
                "delegation": extras.delegation.trim(),
            }),
        )?;
        if is_new {
            write_atomic(&self.project.spec.dir.record(&step.id, "TASK_BOOK.md"), &prompt)?;
        }
        Ok(prompt)
    }

    async fn opening(&self) -> Result<&String> {
        self.opening.get_or_try_init(async || opening(&self.project, &self.flow, &self.order.task)).await
    }

    fn input_steps(&self, step: &Step) -> Vec<ModuleId> {
        self.project.journal.view(|state| {
            step.dependencies.iter().flat_map(|id| state.parts(id)).map(|part| part.node.id.clone()).collect()
        })
    }

    fn input_commits(&self, step: &Step) -> Vec<CommitId> {
        self.input_steps(step).iter().filter_map(|id| self.project.state(id).commit).collect()
    }

    pub(super) fn has_stale_inputs(&self, step: &Step) -> Result<bool> {
        Ok(self.round(&step.id)?.is_some_and(|round| round.inputs != self.input_commits(step)))
    }
}

/// The same to the byte in every prompt of a run, so that the provider caches it.
pub(super) fn opening(project: &Project, flow: &Flow, task: &str) -> Result<String> {
    let manifest = &flow.manifest;
    let survey = survey::describe(&project.spec.dir, &project.store, &project.base.files, "", task, &project.settings)?;
    let instructions = ["AGENTS.md", "CLAUDE.md"]
        .map(|path| (path, clip(&project.base.text(&project.store, path), MAX_INSTRUCTION_BYTES)));
    let (roles, commands) = (Vec::from_iter(manifest.members.iter().map(|member| &member.role)), project.commands());
    let values = json!({
        "instructions": instructions,
        "map": survey["map"],
        "task": task,
        "roles": roles,
        "is_discovery": flow.is_discovery,
        "contract": manifest.contract,
        "checks": ([&commands.lint[..], &commands.build, &commands.test].concat()),
    });
    render(include_str!("opening.md"), values)
}

/// They refuse to write what the step may not.
struct StepTools<'a> {
    run: &'a TeamRun,
    step: &'a Step,
    tools: WritingTools<'a>,
}

#[async_trait]
impl Toolbox for StepTools<'_> {
    async fn call(&mut self, name: &str, input: &Value) -> Result<String> {
        if matches!(name, "write" | "edit")
            && !self.run.may_write(self.step, tools::path_argument(self.tools.folder, input)?)
        {
            bail!("that path is not yours to write, or is one that the project ignores");
        }
        self.tools.call(name, input).await
    }
}
