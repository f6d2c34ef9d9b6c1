//! An executor's turn: prepare the worktree, prompt, and commit what is the module's to deliver.

mod claims;
mod excerpt;
mod finishing;
mod prompts;
mod rules;
mod settings_fault;
mod toolbox;

use std::sync::Mutex;

use anyhow::Result;

pub use toolbox::WritingTools;

use crate::agent::{AgentPool, Profile, Start, Tool};
use crate::browser::{self, BrowserTool};
use crate::config::{Role, Route};
use crate::gates::Gates;
use crate::git::{Files, Folder, Ownership, Settled, Worktree};
use crate::journal::{Cause, Event, Problem};
use crate::project::Project;
use crate::spec::Module;
use crate::util::fs::require_free_space;
use crate::util::text::{clip, labelled_lines, says_nothing};
use crate::util::{ModuleId, blocking};
use toolbox::ExecutorTools;

pub fn profile(project: &Project, upgraded: bool) -> Profile {
    let (settings, is_new) = (&project.settings, !project.spec.is_a_change());
    Profile {
        route: if upgraded { settings.models.stronger_route() } else { settings.models.route(Role::Executor) },
        system_prompt: if is_new { include_str!("system.md") } else { include_str!("existing_system.md") },
        tools: match (is_new, !project.spec.plan.task.commands.start.is_empty() && browser::program().is_some()) {
            (true, false) => Tool::BUILDING,
            (true, true) => Tool::BUILDING_AND_BROWSING,
            (false, false) => Tool::CHANGING,
            (false, true) => Tool::CHANGING_AND_BROWSING,
        },
    }
}

pub async fn write(project: &Project, pool: &AgentPool, id: &ModuleId) -> Result<Event> {
    let module = project.module(id);
    let specialist = project.specialist_for(&module);
    specialist.map_or(Ok(()), |specialist| project.assign(id, specialist))?;
    let state = project.state(id);
    // No executor is paid while a package that the plan names cannot be installed. A skeleton's manifests come later.
    if !project.spec.has_a_skeleton() && !project.spec.packages.wanted().is_empty() {
        project.installed_tools().await?;
    }
    let machine = rules::machine(project, &module).await?;
    let workspace = ModuleWorktree::open(project, &module)?;
    let before = workspace.keep_what_is_there()?;

    let mut profile = profile(project, state.escalation.upgraded);
    if let Some(specialist) = specialist
        && !state.escalation.upgraded
    {
        profile.route = specialist.route.clone();
    }
    let (route, dropped) = (profile.route.clone(), Mutex::new(before.dropped));
    let prompt = |start| {
        std::future::ready(match start {
            Start::Warm => prompts::follow_up(project, &module, &state),
            // A session that is taken over may have written more.
            _ => workspace.keep_what_is_there().and_then(|now| {
                dropped.lock().expect("nothing panics with it").extend(now.dropped);
                {
                    let rules = rules::for_module(project, &module, &workspace.base, &machine)?;
                    prompts::task_book(
                        project,
                        &project.module(id),
                        &state,
                        (&rules, &now.own),
                        handover_bytes(&route, start),
                    )
                }
            }),
        })
    };
    let scratch = project.spec.dir.scratch()?;
    let files = &if project.spec.is_a_change() {
        project.base.files.clone()
    } else {
        before.own.clone().into_iter().chain(workspace.base.clone()).collect()
    };
    let mut tools = ExecutorTools {
        tools: WritingTools { project, folder: &workspace.worktree.folder, scratch: scratch.path(), files },
        id,
        upstream: &workspace.upstream,
        foreign_reads: Default::default(),
        browser: BrowserTool::new(&workspace.worktree.folder),
    };
    let mut conversation = pool.writer(&state, profile).await?;
    conversation.attach_to_its_task(project.spec.pictures_for(&module), state.plan_changed);
    let answer = conversation.work(prompt, &mut tools).await;
    let answer = tools.browser.close().await.and(answer)?;

    require_free_space(scratch.path())?;
    let mut after = workspace.settle()?;
    if let Some(why) = conversation.explain_cap(&answer)
        && after.own == before.own
    {
        return Ok(Event::Blocked(Cause::Environment.because(format!("the executor wrote nothing. {why}"))));
    }
    let undeleted = project.base.lost_claims(&project.module(id), &after.own).into_keys();
    after.dropped.extend(undeleted.map(|path| format!("the deletion of {path} (a claimed file stays)")));
    let finished = finishing::finished(project, &project.module(id), &workspace.beside(), after.own.clone())?;
    project.store.update(&workspace.worktree.folder, &after.own, &finished)?;
    after.own = finished;
    let commit =
        workspace.worktree.commit(&after.own, &format!("{id}: round {}", state.escalation.extra_rounds + 1))?;
    // The same files keep the same commit, and with it their verdict.
    let unchanged = state.commit.clone().filter(|last| project.store.files(last).is_ok_and(|files| files == after.own));
    settings_fault::pass_on(project, &module, &answer.text)?;
    Ok(Event::Written {
        commit: unchanged.unwrap_or(commit),
        dropped: [dropped.into_inner()?, after.dropped].concat().into_iter().take(50).collect(),
        foreign_reads: tools.foreign_reads.into_iter().take(50).collect(),
        fault: reported_fault(&answer.text),
    })
}

/// Runs the project's formatter on the module's changes. Only at its check is the formatter sure to be there.
pub async fn format(gates: &Gates, id: &ModuleId) -> Result<()> {
    let (project, module) = (&*gates.project, gates.project.module(id));
    let own = project.files_of(project.state(id).commit.as_slice())?;
    let changed: Vec<&String> = own.keys().filter(|path| project.base.files.get(*path) != own.get(*path)).collect();
    let formatted =
        gates.formatted(&project.upstream_files(id)?.into_iter().chain(own.clone()).collect(), &changed).await?;
    if formatted.is_empty() {
        return Ok(());
    }
    let (worktree, now) =
        (ModuleWorktree::open(project, &module)?.worktree, own.clone().into_iter().chain(formatted).collect());
    project.store.update(&worktree.folder, &own, &now)?;
    project.journal.record(Some(id), Event::Formatted { commit: worktree.commit(&now, &format!("{id}: format"))? })
}

/// How much of the files that are already written a task book may quote.
fn handover_bytes(route: &Route, start: Start) -> usize {
    const MOST: u64 = 100_000;
    // At four bytes a token, that is a quarter of the window.
    if start == Start::Bare { 0 } else { route.context_window().unwrap_or(MOST).min(MOST) as usize }
}

/// Takes up what a person has changed in the worktree of a module that is refused or done, as if it were a turn.
pub fn persons_edits(project: &Project, id: &ModuleId) -> Result<Option<Event>> {
    let (module, state) = (project.module(id), project.state(id));
    let is_at_rest = state.review.refusal.is_some() || state.commit == state.landed;
    let (Some(last), true) = (state.commit, is_at_rest) else { return Ok(None) };
    if project.base.hand_edits(&project.spec, &project.store, &module, &project.store.files(&last)?)?.is_none() {
        return Ok(None);
    }
    let workspace = ModuleWorktree::open(project, &module)?;
    let Settled { own, dropped } = workspace.settle()?;
    let commit = workspace.worktree.commit(&own, &format!("{id}: a person's edits"))?;
    Ok(Some(Event::Written { commit, dropped, foreign_reads: Vec::new(), fault: None }))
}

/// Puts the module's share of its seed commits into the worktree: its best round, or its paths' last owner's work.
pub fn restore(project: &Project, id: &ModuleId) -> Result<Event> {
    let module = project.module(id);
    let workspace = ModuleWorktree::open(project, &module)?;
    let present = workspace.keep_what_is_there()?;
    let state = project.state(id);
    let mut wanted = project.files_of(&state.seeds.commits)?;
    wanted.retain(|path, _| project.spec.may_deliver(&module, path));
    // Files that are as the existing repository had them give way to any work on them.
    let (untouched, own): (Files, Files) =
        present.own.clone().into_iter().partition(|(path, blob)| project.base.files.get(path) == Some(blob));
    wanted.retain(|path, blob| project.base.files.get(path) != Some(blob) || !state.seeds.only_add);
    if state.seeds.only_add {
        wanted.extend(own);
    }
    if state.seeds.only_add || state.commit.is_none() {
        wanted = untouched.into_iter().chain(wanted).collect();
    }
    wanted.extend(project.base.lost_claims(&module, &wanted));
    project.store.update(&workspace.worktree.folder, &present.own, &wanted)?;
    Ok(Event::Restored { commit: workspace.worktree.commit(&wanted, &format!("{id}: restore earlier work"))? })
}

/// The only part of an executor's closing text that has any effect.
fn reported_fault(answer: &str) -> Option<Problem> {
    labelled_lines(answer, "FAULT").find_map(|line| {
        let (kind, why) = line.trim_start_matches([':', ' ']).split_once(':')?;
        let cause = [("contract", Cause::Contract), ("upstream", Cause::Upstream)]
            .into_iter()
            .find(|(name, _)| kind.trim_matches([' ', '`', '*']).eq_ignore_ascii_case(name))?
            .1;
        let why = why.trim_matches([' ', '`', '*']);
        (!says_nothing(why)).then(|| cause.because(format!("the executor reports: {}", clip(why, 2000))))
    })
}

/// A worktree that cannot be read, such as one with too many files. It concerns that module alone.
#[derive(Debug, thiserror::Error)]
#[error("its worktree cannot be read: {0:#}")]
pub struct UnusableWorktree(pub anyhow::Error);

struct ModuleWorktree<'a> {
    project: &'a Project,
    module: &'a Module,
    worktree: Worktree<'a>,
    upstream: Files,
    /// Upstream and the shared files.
    base: Files,
}

impl<'a> ModuleWorktree<'a> {
    fn open(project: &'a Project, module: &'a Module) -> Result<Self> {
        let dir = &project.spec.dir;
        let (mut upstream, state) = (project.upstream_files(&module.id)?, project.state(&module.id));
        upstream.retain(|path, _| !project.base.files.contains_key(path));
        let own =
            state.work().map_or(Ok(project.base.share(&project.spec, module)), |commit| project.store.files(commit))?;
        let planned = module.owns.iter().map(|path| path.as_str()).chain(module.contract.keys().map(String::as_str));
        let planned: Vec<&str> = planned.filter(|path| !path.contains(['*', '?']) && !path.ends_with('/')).collect();
        let mut base = project.files_beside(&module.id, &state.review.companions)?;
        base.extend(project.generated_files(&base.clone().into_iter().chain(own.clone()).collect(), &planned)?);
        let folder = Folder::create(&dir.worktree(&module.id))?;
        let worktree =
            Worktree { store: &project.store, module: &module.id, folder, dropped: dir.record(&module.id, "dropped") };
        // It is new, or someone has cleared it away. The `.git` file is written last, with the first commit.
        if !worktree.folder.has(".git") && state.writer.turn_steps == 0 {
            project
                .store
                .export(&own.into_iter().filter(|(path, _)| !worktree.folder.has(path)).collect(), &worktree.folder)?;
        }
        Ok(Self { project, module, worktree, upstream, base })
    }

    /// All in it that is not the module's.
    fn beside(&self) -> Files {
        let mut files = self.base.clone();
        files.retain(|path, _| !self.project.spec.may_deliver(self.module, path));
        files
    }

    fn settle(&self) -> Result<Settled> {
        // The executor may have claimed more since.
        let (project, module) = (self.project, self.project.module(&self.module.id));
        let settle = |ownership: &Ownership| blocking(|| self.worktree.settle(&self.base, ownership));
        project.base.with_ownership(&project.spec, &module, &self.worktree.folder, settle).or_else(|error| {
            require_free_space(self.worktree.folder.path())?;
            Err(UnusableWorktree(error).into())
        })
    }

    /// Commits the work of an interrupted turn, or a person's edits, before anything can replace them.
    fn keep_what_is_there(&self) -> Result<Settled> {
        let settled = self.settle()?;
        self.worktree.commit(&settled.own, &format!("{}: the worktree as it was found", self.module.id))?;
        Ok(settled)
    }
}
