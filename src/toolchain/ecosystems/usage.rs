//! What the owner of a new project types to set it up, check it, start it and install it.

use super::roots::all_roots;
use super::{FoundCommands, ProjectFolder, in_folder, shell_word};
use crate::spec::Commands;
use crate::syntax::Source;
use crate::util::text::joined;

/// Of one project, for its folder.
#[derive(Default)]
pub(super) struct Usage {
    pub commands: FoundCommands,
    /// What writes its lock file.
    pub lock: Vec<String>,
    /// The development packages that the commands need.
    pub tools: Vec<String>,
    /// The set-up while some of its code is unwritten, if the usual one would fail then.
    pub partial_setup: Option<Vec<String>>,
    pub distribution: Option<Distribution>,
}

/// How a project gets to its users. Its commands have $AUTOKNIT_INSTALL, an empty folder away from the source.
#[derive(Default)]
pub struct Distribution {
    /// The project's folder.
    pub root: String,
    /// Builds it, and installs it in that folder with only the packages that it needs at run time.
    pub install: String,
    /// Imports all its code.
    pub load: Option<String>,
    /// It is no package, so `load` needs the source.
    pub runs_in_place: bool,
    pub programs: Vec<InstalledProgram>,
    /// Files that are plainly meant as commands, and that no installed command runs. Each with the remedy.
    pub lost_programs: Vec<(String, &'static str)>,
}

/// A command in $AUTOKNIT_INSTALL/bin.
pub struct InstalledProgram {
    pub name: String,
    /// Where its code starts, from the project's folder.
    pub file: String,
    /// How it is run in the project's folder, as tests do.
    pub from_source: String,
    /// How a person runs it there.
    pub typed: String,
}

impl InstalledProgram {
    /// It is the same file beside its source as away from it.
    pub(super) fn compiled(name: &str, file: String, typed: String) -> Self {
        Self { name: name.into(), file, from_source: format!(r#""$AUTOKNIT_INSTALL"/bin/{}"#, shell_word(name)), typed }
    }
}

/// For the top of the repository.
pub fn owners_commands(top: ProjectFolder) -> Commands {
    let (roots, mut all) = (all_roots(top), FoundCommands::default());
    roots.iter().for_each(|root| all.add(&root.path, root.ecosystem.usage(top.at(&root.path)).commands));
    // A front end is no use without its back end, and only the plan knows how they go together.
    if roots.len() > 1 {
        all.start.clear();
    }
    all.into_commands()
}

/// Installs the packages of a repository that lacks some of its code.
pub fn partial_setup(top: ProjectFolder) -> Vec<String> {
    let mut steps = Vec::new();
    for root in all_roots(top) {
        let project = top.at(&root.path);
        let own = root.ecosystem.usage(project).partial_setup.unwrap_or_else(|| root.ecosystem.commands(project).setup);
        steps.extend(own.iter().map(|step| in_folder(&root.path, step)));
    }
    steps
}

pub fn distributions(top: ProjectFolder) -> Vec<Distribution> {
    let of_root = |root: super::ProjectRoot| {
        Some(Distribution { root: root.path.clone(), ..root.ecosystem.usage(top.at(&root.path)).distribution? })
    };
    all_roots(top).into_iter().filter_map(of_root).collect()
}

/// What takes the place of unwritten files that tools insist on. `planned` are the paths that modules own.
pub fn stand_ins(top: ProjectFolder, planned: &[&str]) -> Vec<Source> {
    let mut files = Vec::new();
    for root in all_roots(top) {
        let start = if root.path.is_empty() { String::new() } else { format!("{}/", root.path) };
        let inside: Vec<&str> = planned.iter().filter_map(|path| path.strip_prefix(&start)).collect();
        let own = root.ecosystem.stand_ins(top.at(&root.path), &inside);
        files.extend(own.into_iter().map(|(path, text)| (joined(&root.path, &path), text)));
    }
    files.retain(|(path, _)| !top.has(path));
    files
}
