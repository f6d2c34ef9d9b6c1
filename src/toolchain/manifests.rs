//! Whether a plan takes the template.

use super::ALL;
use super::ecosystems::language_of_manifest;
use crate::spec::Plan;
use crate::util::text::file_name;

/// Who writes a project's manifests and tool settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Manifests {
    /// The program. It then tests and lints with tools of its own.
    Template,
    /// Modules of the plan.
    Skeleton,
    /// They were there before the task.
    Repository,
}

impl Manifests {
    pub fn of(plan: &Plan) -> Self {
        let has_src = || plan.owned_paths().any(|path| path.starts_with("src/"));
        // The template has always let a module add the manifests that it does not reserve.
        let is_reserved = |path: &str| ALL.iter().any(|toolchain| toolchain.layout.is_reserved(&path.to_lowercase()));
        let is_deciding = |path: &str| match file_name(path) {
            _ if plan.predates_skeletons => is_reserved(path),
            "requirements.txt" | "manage.py" => !has_src(),
            _ => true,
        };
        let is_known = |path: &&str| {
            language_of_manifest(path)
                .is_some_and(|name| super::named(name).is_some() || plan.task.commands.test.is_empty())
        };
        match () {
            () if plan.task.repo.is_some() => Self::Repository,
            () if plan.task.commands.setup.is_given() || plan.owned_paths().filter(is_known).any(is_deciding) => {
                Self::Skeleton
            }
            () => Self::Template,
        }
    }
}
