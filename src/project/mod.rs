//! What the stages share: the task as specified, its repository and its journal.

mod base;
pub mod catch_up;
mod commands;
pub mod digest;
mod existing;
mod index;
mod installing;
mod instructions;
mod locks;
mod memory;
mod outlines;
mod read_only_tools;
mod readme;
pub mod requirements;
mod revision;
pub mod skeleton;
mod spec;
mod team;
mod team_edits;
mod test_inputs;
mod test_links;
pub mod validate;
mod worktree_rules;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

pub use base::{Base, Destination, ModuleVersion};
pub use existing::ExistingRepository;
pub use index::{DeadEnd, Index, Lack};
pub use memory::{RepositoryMemory, Setup};
pub use read_only_tools::ReadOnlyTools;
pub use readme::readme_of;
pub use revision::{changed_declarations, lost_declarations, used_among};
pub use spec::Spec;
pub use team::{Dimension, Specialist, Team, WorkOrder};
pub use worktree_rules::IgnoreRules;

use crate::config::{self, Settings};
use crate::git::{Files, Store, on_top};
use crate::journal::{Event, Journal, ModuleState};
use crate::sandbox::Sandbox;
use crate::spec::Module;
use crate::syntax::Source;
use crate::toolchain::{CommandContext, ToolCache};
use crate::util::task_dir::anchor::{self, Anchor};
use crate::util::{CommitId, ModuleId};
use installing::Installations;
use locks::LockFaults;
use revision::EarlierSpecs;

/// Of an AGENTS.md.
pub const MAX_INSTRUCTION_BYTES: usize = 32_000;

/// Who a copy of the tree is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    /// The program's own checks, in a throwaway copy.
    Gates,
    /// An agent's commands. They get none of the user's variables or files, and are lent only what git ignores.
    Agent,
}

/// A task that is open for work.
pub struct Project {
    pub spec: Arc<Spec>,
    pub settings: Settings,
    pub journal: Arc<Journal>,
    pub store: Store,
    pub base: Base,
    /// None for a new project, whose base is its skeleton.
    pub existing: Option<ExistingRepository>,
    pub sandbox: Sandbox,
    pub team: Option<Team>,
    pub tools: ToolCache,
    /// The text that a run's sessions share, once it is known whether they share one.
    pub briefing: tokio::sync::OnceCell<Option<String>>,
    /// Those that no check is using.
    pub lint_caches: std::sync::Mutex<Vec<tempfile::TempDir>>,
    installations: Installations,
    lock_faults: LockFaults,
    earlier_specs: EarlierSpecs,
    _anchors: Vec<Anchor>,
}

impl Project {
    pub fn open(
        spec: Arc<Spec>,
        settings: Settings,
        journal: Arc<Journal>,
        sandbox: Sandbox,
        team: Option<Team>,
    ) -> Result<Self> {
        // What a killed run left behind.
        let _ = std::fs::remove_dir_all(spec.dir.internal("scratch"));
        let store = Store::open_bare(&spec.dir.store())?;
        let places = [spec.dir.root().to_owned(), spec.dir.store(), config::private_folder()?];
        let _anchors = places.iter().map(|path| Anchor::hold(path)).collect::<Result<_>>()?;
        let base = Base::of(&spec, &store)?;
        spec.packages.add_wanted(&journal.view(|state| state.packages.clone()));
        let existing = spec.is_a_change().then(|| ExistingRepository::open(&spec, &store, &base)).transpose()?;
        let (earlier_specs, tools, briefing, lint_caches, installations, lock_faults) = Default::default();
        Ok(Self {
            spec,
            settings,
            journal,
            store,
            base,
            existing,
            sandbox,
            team,
            tools,
            briefing,
            lint_caches,
            installations,
            lock_faults,
            earlier_specs,
            _anchors,
        })
    }

    /// A planned module, or a part of one.
    pub fn module(&self, id: &ModuleId) -> Arc<Module> {
        self.journal.view(|state| self.spec.module(&state.modules[id]))
    }

    pub fn state(&self, id: &ModuleId) -> ModuleState {
        self.journal.view(|state| state.modules[id].clone())
    }

    /// The code of all the green modules that `id` builds on, and all of an existing repository that is not its own.
    pub fn upstream_files(&self, id: &ModuleId) -> Result<Files> {
        self.files_beside(id, &[])
    }

    /// The same, with the work of these modules too.
    pub fn files_beside(&self, id: &ModuleId, others: &[ModuleId]) -> Result<Files> {
        let versions = self.journal.view(|state| {
            let green = state.upstream(id).filter(|module| module.is_green()).map(|module| (module, &module.commit));
            let others = others.iter().filter(|other| *other != id).filter_map(|other| state.modules.get(other));
            // People's commits on the branch may use any module.
            let needed = state.modules.values().filter(|module| module.node.id != *id && module.is_as_landed());
            let others = others.chain(needed.filter(|_| self.base.has_commits_of_others()));
            let written = others.map(|module| (module, &module.landed)).chain(green);
            let leaves = written.filter(|(module, _)| module.children.is_empty());
            leaves.filter_map(|(module, commit)| Some((self.spec.module(module), commit.clone()?))).collect()
        });
        let mut files = self.base.with_versions(&self.spec, &self.store, versions)?;
        let own = self.base.share(&self.spec, &self.module(id));
        files.retain(|path, blob| own.get(path) != Some(blob));
        Ok(files)
    }

    /// With the files that the program writes, as they would be merged. It waits for the packages that those name.
    pub async fn complete(&self, files: Files) -> Result<Files> {
        self.completed(files, self.spec.has_a_skeleton()).await
    }

    /// The same for all modules together. The template's checks need no lock file, so only its delivery gets one.
    pub async fn deliverable(&self, files: Files) -> Result<Files> {
        self.completed(files, self.spec.has_a_skeleton() || self.is_tried_from_a_clone()).await
    }

    async fn completed(&self, mut files: Files, is_locked: bool) -> Result<Files> {
        self.installed_tools().await?;
        if is_locked {
            let mut tree = files.clone();
            tree.extend(self.spec.generated_files(&self.store, &files, &[], &self.tools.get())?);
            self.lock(&tree).await?;
        }
        files.extend(self.generated_files(&files, &[])?);
        Ok(files)
    }

    pub fn is_tried_from_a_clone(&self) -> bool {
        self.settings.runtime.fresh_clone && !self.spec.is_a_change()
    }

    /// The earlier tests that the plan or the change under way names.
    pub fn tests_that_may_break(&self) -> Vec<String> {
        let planned = self.spec.plan.modules.iter().flat_map(|module| module.may_break.clone());
        planned.chain(self.journal.view(|state| [&state.may_break[..], &state.changed_on_branch].concat())).collect()
    }

    pub fn files_of(&self, commits: &[CommitId]) -> Result<Files> {
        anchor::require_in_place()?;
        let trees = commits.iter().map(|commit| self.store.files(commit));
        Ok(trees.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// What the program writes for `files` and for `also`. They name versions only once the tools are installed.
    pub fn generated_files(&self, files: &Files, also: &[&str]) -> Result<Files> {
        let mut generated = self.spec.generated_files(&self.store, files, also, &self.tools.get())?;
        if !self.spec.is_a_change() {
            let mut tree = on_top(files, &generated);
            generated.extend(self.locks(&tree)?);
            tree.extend(generated.clone());
            if self.is_tried_from_a_clone() && readme_of(&tree).is_none() {
                generated.insert("README.md".into(), self.store.add(self.usual_readme(&tree)?.as_bytes())?);
            }
        }
        for (path, text) in &self.installations.changed_manifests() {
            let is_edited = files.get(path).is_some_and(|blob| self.base.files.get(path) != Some(blob));
            if !is_edited && !self.base.keeps_its_manifests {
                let content = self.store.add(text.as_bytes())?;
                let before = self.base.files.get(path);
                generated.insert(path.clone(), before.map_or(content, |before| before.with_content(content)));
            }
        }
        Ok(generated)
    }

    pub fn sources(&self, files: &Files, wanted: impl Fn(&str) -> bool) -> Result<Vec<Source>> {
        let chosen = files.iter().filter(|(path, _)| wanted(path));
        chosen.map(|(path, blob)| Ok((path.clone(), self.store.text(*blob)?))).collect()
    }

    /// Tells the user, once in a run, what it must do without.
    pub fn warn(&self, text: String) -> Result<()> {
        if self.journal.view(|state| state.risks.contains(&text)) {
            Ok(())
        } else {
            self.journal.record(None, Event::Risk { text })
        }
    }

    pub fn test_time_limit(&self) -> Duration {
        Duration::from_secs(self.settings.runtime.test_timeout_s.get())
    }

    /// For commands in a folder that holds `files`, which are complete.
    pub async fn command_context(
        &self,
        [tree, scratch]: [&Path; 2],
        files: &Files,
        audience: Audience,
    ) -> Result<CommandContext<'_>> {
        let (installed, is_for_gates) = (self.installed_tools().await?, audience == Audience::Gates);
        anchor::require_in_place()?;
        let history = self.existing.as_ref().and_then(|existing| existing.history(&self.base));
        history.map(|history| history.lend(&crate::git::Folder::create(tree)?)).transpose()?;
        let mut context = CommandContext::new(&self.sandbox, installed, [tree, scratch], &self.settings.runtime)?;
        (context.commands, context.services) = (self.commands_for(files), self.services());
        self.base.links.iter().try_for_each(|(path, target)| context.tree.link(path, target))?;
        if is_for_gates {
            context.template.env.extend(self.test_variables());
            self.test_files()?.iter().try_for_each(|(path, content)| context.tree.write(path, content, false))?;
            for (name, script) in self.existing.iter().flat_map(|existing| &existing.hooks) {
                context.tree.write(&format!(".git/hooks/{name}"), script, true)?;
            }
        }
        let Some(prepared) = self.prepared_for(files).await? else {
            context.setup_fault = self.lock_fault(files).await.filter(|_| self.spec.has_a_skeleton());
            return Ok(context);
        };
        context.setup_fault.clone_from(&prepared.fault);
        let is_by_product = |path: &str| {
            let mut way = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
            self.base.ignores(path) || way.any(|part| self.spec.packages.is_build_output(part))
        };
        crate::util::blocking(|| prepared.lend(&mut context, &|path| is_for_gates || is_by_product(path)))?;
        Ok(context)
    }
}
