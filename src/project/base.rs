//! The tree that a task starts from, and every tree that is put together on top of it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::Spec;
use super::worktree_rules::IgnoreRules;
use crate::git::{Branch, Files, Snapshot, Store, UserRepository};
use crate::journal::{ModuleState, State};
use crate::spec::Module;
use crate::util::CommitId;
use crate::util::error::Exit;
use crate::util::text::{fingerprint, folder, resolved, slug};

/// A copy of the user's commit, whose message is that commit's id.
const BASE: &str = "refs/autoknit/base";
/// Its symbolic links, as files that hold what each says.
const LINKS: &str = "refs/autoknit/links";
/// The base together with what others have committed on the task's branch, once the task has caught up with that.
const WITH_OTHERS: &str = "refs/autoknit/base-with-others";
/// An empty commit, whose message is the user's branch that the task was planned on.
const PLANNED_ON: &str = "refs/autoknit/planned-on";

/// Where a task's result goes. It also says what the task starts from.
#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    /// A new repository, which starts as a skeleton: the manifests and settings that the program writes.
    Folder,
    /// A branch of the repository at this path, from its HEAD when the task was planned.
    Branch(PathBuf),
    /// The user's working tree at this path, from its files when a team's run began.
    WorkingTree(PathBuf),
}

/// What the repository holds before any module is written.
pub struct Base {
    /// The user's commit. A skeleton has none, and a working tree has a fingerprint in its place.
    pub commit: CommitId,
    /// With what others have committed on the task's branch, in files that the task had not changed.
    pub files: Files,
    /// The commit's own files, where those differ.
    without_others: Option<Files>,
    /// Those that stay inside the repository. No module can change one.
    pub links: BTreeMap<String, String>,
    pub(super) ignore_rules: IgnoreRules,
    /// Its task is from a release whose plans listed packages that were only for the checks, and never went into a manifest.
    pub(super) keeps_its_manifests: bool,
}

impl Base {
    pub fn of(spec: &Spec, store: &Store) -> Result<Self> {
        match &spec.destination {
            Destination::Folder => {
                let mut files = spec.generated_files(store, &Files::new(), &[], &[])?;
                files.retain(|path, _| spec.packages.is_reserved(path));
                let (commit, links, ignore_rules, keeps_its_manifests) = Default::default();
                Ok(Self { commit, files, without_others: None, links, ignore_rules, keeps_its_manifests })
            }
            Destination::Branch(path) => Self::pin(&UserRepository::open(path)?, store),
            Destination::WorkingTree(_) => Self::of_working_tree(store),
        }
    }

    /// The repository's HEAD the first time, and the same commit until the task catches up.
    pub fn pin(repository: &UserRepository, store: &Store) -> Result<Self> {
        let head = repository.head()?;
        let base = Self::pin_files(store, &head, || {
            keep(store, PLANNED_ON, &Files::new(), &repository.current_branch().unwrap_or_default())?;
            repository.import(&head, store)
        })?;
        if !repository.has_commit(&base.commit) {
            let cause =
                format!("{} lacks commit {}, which this task builds on", repository.root.display(), base.commit);
            return Err(Exit::BadInput.because(cause, "Correct task.repo in task.yaml, or start a new task."));
        }
        Ok(base)
    }

    /// The files of a working tree, in place of any that were pinned.
    pub fn pin_working_tree(store: &Store, Snapshot { files, links }: Snapshot) -> Result<()> {
        let name = format!("the working tree {}", fingerprint(&format!("{files:?} {links:?}")));
        keep_links(store, links)?;
        keep(store, BASE, &files, &name).map(drop)
    }

    pub fn of_working_tree(store: &Store) -> Result<Self> {
        Self::pin_files(store, &CommitId::default(), || anyhow::bail!("the working tree was not pinned"))
    }

    /// These files the first time, and the same ever after.
    fn pin_files(store: &Store, commit: &CommitId, read: impl FnOnce() -> Result<Snapshot>) -> Result<Self> {
        let copy = match store.target(BASE) {
            Some(copy) => copy,
            None => {
                let Snapshot { files, links } = read()?;
                keep_links(store, links)?;
                keep(store, BASE, &files, commit)?
            }
        };
        let kept = |name| store.target(name).map(|copy| store.files(&copy)).transpose();
        let (own, links) = (store.files(&copy)?, kept(LINKS)?);
        let (files, without_others) = match kept(WITH_OTHERS)? {
            Some(files) if files != own => (files, Some(own)),
            _ => (own, None),
        };
        let links =
            links.into_iter().flatten().map(|(path, target)| Ok((path, store.text(target)?))).collect::<Result<_>>()?;
        Ok(Self {
            commit: store.message(&copy)?.trim().into(),
            keeps_its_manifests: store.target(LINKS).is_none(),
            ignore_rules: IgnoreRules::of(store, &files),
            files,
            without_others,
            links,
        })
    }

    /// From now on the base is `commit`, whose files are `own`, and the work starts from `with_others`.
    pub(super) fn move_to(&self, store: &Store, commit: &CommitId, own: &Files, with_others: Snapshot) -> Result<()> {
        if !self.keeps_its_manifests {
            keep_links(store, with_others.links)?;
        }
        keep(store, WITH_OTHERS, &with_others.files, commit)?;
        keep(store, BASE, own, commit).map(drop)
    }

    /// The user's branch that the task was planned on. None for a detached HEAD, and for a task of an earlier release.
    pub fn planned_on(store: &Store) -> Option<String> {
        Some(store.message(&store.target(PLANNED_ON)?).ok()?.trim().to_owned()).filter(|name| !name.is_empty())
    }

    pub fn has_commits_of_others(&self) -> bool {
        self.without_others.is_some()
    }

    /// What can be tested without any module, since others' commits may use the task's work.
    pub fn files_of_commit(&self) -> &Files {
        self.without_others.as_ref().unwrap_or(&self.files)
    }

    pub fn branch(&self, spec: &Spec) -> Branch {
        let (name, in_ascii) = (spec.plan.task.name.to_lowercase(), slug(&spec.plan.task.name).replace('_', "-"));
        let in_any_script: Vec<&str> =
            name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let or_task = |name: String| if name.is_empty() { "task".into() } else { name };
        let record = spec.dir.internal(&format!("built-{}", or_task(in_ascii.clone())));
        // A record without a name is from a release that spelt every branch in ASCII.
        let name = if record.exists() { in_ascii } else { in_any_script.join("-").chars().take(60).collect() };
        Branch { record, wanted_name: format!("autoknit/{}", or_task(name)), base: self.commit.clone() }
    }

    /// The files that a module starts from.
    pub fn share(&self, spec: &Spec, module: &Module) -> Files {
        let own = self.files.iter().filter(|(path, _)| spec.may_deliver(module, path));
        own.map(|(path, blob)| (path.clone(), *blob)).collect()
    }

    /// Every tree is made here. Each module's files take the place of its share, so what it has deleted is gone.
    pub fn with<M: AsRef<Module>>(&self, spec: &Spec, work: impl IntoIterator<Item = (M, Files)>) -> Files {
        let (mut tree, mut written) = (self.files.clone(), Files::new());
        for (module, files) in work {
            tree.retain(|path, _| !spec.may_deliver(module.as_ref(), path));
            written.extend(self.lost_claims(module.as_ref(), &files));
            written.extend(files);
        }
        tree.extend(written);
        tree
    }

    /// The claimed files that a version of the module lacks, as one from before the claim does.
    pub fn lost_claims(&self, module: &Module, files: &Files) -> Files {
        let lost = module.claimed.iter().filter(|path| !files.contains_key(*path));
        lost.filter_map(|path| Some((path.clone(), *self.files.get(path)?))).collect()
    }

    pub fn submodule_of(&self, store: &Store, path: &str) -> Option<String> {
        let listing = self.text(store, ".gitmodules");
        let mut folders =
            listing.lines().filter_map(|line| Some(line.trim().strip_prefix("path")?.split_once('=')?.1.trim()));
        folders.find(|folder| path.starts_with(&format!("{folder}/"))).map(String::from)
    }

    /// The same for work that is in the store.
    pub fn with_versions(&self, spec: &Spec, store: &Store, versions: Vec<ModuleVersion>) -> Result<Files> {
        let work = versions.into_iter().map(|(module, commit)| Ok((module, store.files(&commit)?)));
        Ok(self.with(spec, work.collect::<Result<Vec<_>>>()?))
    }

    pub fn text(&self, store: &Store, path: &str) -> String {
        store.text_at(&self.files, path)
    }
}

fn keep(store: &Store, name: &str, files: &Files, message: &str) -> Result<CommitId> {
    store.commit(files, &[], message).and_then(|copy| store.point(name, &copy).map(|()| copy))
}

fn keep_links(store: &Store, links: BTreeMap<String, String>) -> Result<()> {
    let inside = links.into_iter().filter(|(path, target)| resolved(folder(path), target).is_some());
    let files = inside.map(|(path, target)| Ok((path, store.add(target.as_bytes())?))).collect::<Result<_>>()?;
    keep(store, LINKS, &files, "Links").map(drop)
}

/// A module, and one of its commits.
pub type ModuleVersion = (Arc<Module>, CommitId);

impl Spec {
    /// Of each module that is not split, and that the plan still has, the commit that `pick` chooses.
    pub fn versions(&self, state: &State, pick: impl Fn(&ModuleState) -> Option<&CommitId>) -> Vec<ModuleVersion> {
        let is_known =
            |module: &&ModuleState| module.children.is_empty() && self.planned(&module.lineage.family).is_some();
        let modules = state.modules.values().filter(is_known);
        modules.filter_map(|module| Some((self.module(module), pick(module)?.clone()))).collect()
    }

    /// The user's repository, if the result is a branch of it.
    pub fn repository(&self) -> Result<Option<UserRepository>> {
        match &self.destination {
            Destination::Branch(path) => UserRepository::open(path).map(Some),
            Destination::Folder | Destination::WorkingTree(_) => Ok(None),
        }
    }

    /// Whether this is a team's run, which has no task.yaml.
    pub fn is_in_the_working_tree(&self) -> bool {
        matches!(self.destination, Destination::WorkingTree(_))
    }
}
