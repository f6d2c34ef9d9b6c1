//! A project as a list of packages.

use std::collections::BTreeSet;
use std::sync::{PoisonError, RwLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::ecosystems::{is_lock, language_of_manifest};
use super::shell::{ShellLinter, ShellTestRunner};
use super::{ALL, InstalledPackage, Linter, Manifests, TestRunner, Toolchain};
use crate::journal::NewPackage;
use crate::spec::{Commands, Module, Plan};
use crate::syntax::{FileTree, Languages, Source};
use crate::util::text::{file_name, folder, joined, one_line, slug};

/// The code of one language, with the toolchain that installs, tests and lints it.
#[derive(Clone)]
pub struct Package {
    pub name: String,
    pub toolchain: &'static Toolchain,
    /// The folders of the manifests that modules write for it. With none, it has the template's or the repository's.
    pub roots: Vec<String>,
}

impl Package {
    pub(super) fn own_files<'a>(&self, paths: &[&'a str]) -> Vec<&'a str> {
        paths.iter().copied().filter(|path| self.toolchain.language.holds(path)).collect()
    }

    /// What its tools leave behind, from the top of the repository.
    fn ignore_patterns(&self) -> Vec<String> {
        let in_each_root = |pattern: &&str| match pattern.strip_prefix('/') {
            Some(rest) if !self.roots.is_empty() => {
                self.roots.iter().map(|root| format!("/{}", joined(root, rest))).collect()
            }
            _ => vec![(*pattern).to_owned()],
        };
        self.toolchain.layout.ignore_patterns().iter().flat_map(in_each_root).collect()
    }
}

/// A project's packages, and the commands that test and lint them all.
pub struct Packages {
    list: Vec<Package>,
    pub manifests: Manifests,
    pub languages: Languages,
    pub test_runner: Box<dyn TestRunner>,
    pub linter: Box<dyn Linter>,
    /// How a person tests a project that has no command of its own.
    pub test_command: String,
    /// The plan gives one.
    pub has_test_command: bool,
    /// What the plan asks for from the registries, then what executors have.
    wanted: RwLock<Vec<NewPackage>>,
    has_own_gitignore: bool,
    description: String,
    build_outputs: Gitignore,
}

impl Packages {
    pub fn of(plan: &Plan) -> Self {
        let (manifests, mut slug, mut list) = (Manifests::of(plan), slug(&plan.task.name), Vec::new());
        if !slug.starts_with(char::is_alphabetic) {
            slug = format!("project_{slug}").trim_end_matches('_').into();
        }
        for toolchain in ALL {
            let is_its = |path: &&str| language_of_manifest(path).is_some_and(|name| toolchain.language.is_named(name));
            let roots: BTreeSet<&str> =
                plan.owned_paths().filter(is_its).filter(|_| manifests == Manifests::Skeleton).map(folder).collect();
            if !roots.is_empty() || plan.modules.iter().any(|module| toolchain.language.is_named(&module.language)) {
                let roots = roots.into_iter().map(String::from).collect();
                list.push(Package { name: toolchain.layout.package_name(&slug), toolchain, roots });
            }
        }
        // A plan may give `setup`, and leave its manifests inside the folders that modules own.
        if manifests == Manifests::Skeleton && list.iter().all(|package| package.roots.is_empty()) {
            list.iter_mut().for_each(|package| package.roots.push(String::new()));
        }
        Self {
            description: one_line(&plan.task.goal.replace(char::is_control, " ")),
            wanted: RwLock::new(plan.modules.iter().flat_map(planned_for).collect()),
            has_own_gitignore: manifests != Manifests::Template || plan.owned_paths().any(|path| path == ".gitignore"),
            ..Self::new(list, manifests, Languages::of(plan, manifests != Manifests::Template), &plan.task.commands)
        }
    }

    /// One in each language, for a repository that has no plan yet.
    pub fn of_any_repository() -> Self {
        let list = ALL.map(|toolchain| Package { name: "project".into(), toolchain, roots: Vec::new() });
        Self::new(list.into(), Manifests::Repository, Languages::of_any_repository(), &Commands::default())
    }

    fn new(list: Vec<Package>, manifests: Manifests, languages: Languages, commands: &Commands) -> Self {
        let mut build_outputs = GitignoreBuilder::new(".");
        for pattern in list.iter().flat_map(Package::ignore_patterns).chain([".DS_Store".into()]) {
            // A folder's name may be no valid pattern.
            let _ = build_outputs.add_line(None, &pattern);
        }
        let usual: Vec<&str> = list.iter().map(|package| package.toolchain.prompts.test_command).collect();
        let is_template = manifests == Manifests::Template;
        Self {
            test_runner: if is_template && commands.test.is_empty() {
                Box::new(EachPackage)
            } else {
                Box::new(ShellTestRunner { waits_for_tests: manifests != Manifests::Repository })
            },
            // A project's own linters are run with its tests.
            linter: match is_template && commands.lint.is_given() {
                true => Box::new(ShellLinter { scripts: commands.lint.to_vec() }),
                false => Box::new(EachPackage),
            },
            has_test_command: !commands.test.is_empty(),
            test_command: usual.join(" && "),
            build_outputs: build_outputs.build().expect("the patterns are tested"),
            description: String::new(),
            wanted: RwLock::default(),
            has_own_gitignore: true,
            list,
            manifests,
            languages,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Package> {
        self.list.iter()
    }

    pub fn wanted(&self) -> Vec<NewPackage> {
        self.wanted.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn add_wanted(&self, more: &[NewPackage]) {
        let mut wanted = self.wanted.write().unwrap_or_else(PoisonError::into_inner);
        let new: Vec<NewPackage> = more.iter().filter(|package| !wanted.contains(package)).cloned().collect();
        wanted.extend(new);
    }

    /// The names of all that is wanted for a package, and of those that are wanted only for tests.
    pub fn dependencies(&self, package: &Package) -> (Vec<String>, Vec<String>) {
        let mut own = self.wanted();
        own.retain(|wanted| package.toolchain.language.is_named(&wanted.language));
        let all: BTreeSet<&String> = own.iter().map(|wanted| &wanted.name).collect();
        let is_dev = |name: &&&String| own.iter().all(|wanted| wanted.name != ***name || wanted.is_dev);
        (all.iter().copied().cloned().collect(), all.iter().filter(is_dev).copied().cloned().collect())
    }

    /// Whether the file is the program's or the repository's, so that no module may write it.
    pub fn is_reserved(&self, path: &str) -> bool {
        let lower = path.to_lowercase();
        lower == ".gitignore" && !self.list.is_empty() && !self.has_own_gitignore
            || self.manifests == Manifests::Skeleton && is_lock(path)
            || self.iter().any(|package| package.roots.is_empty() && package.toolchain.layout.is_reserved(&lower))
    }

    /// Whether tools leave a file or folder at this path. What is inside such a folder does not match.
    pub fn is_build_output(&self, path: &str) -> bool {
        // Any path is taken for a folder's, so that a link in the place of one matches too.
        self.build_outputs.matched(path, true).is_ignore()
    }

    pub fn import_line(&self, path: &str, names: &[&str]) -> Option<String> {
        if names.is_empty() || self.languages.has_own_layout {
            return None;
        }
        let package = self.iter().find(|package| package.toolchain.language.holds(path))?;
        Some(package.toolchain.language.import_line(&package.name, path, names)).filter(|line| !line.is_empty())
    }

    pub fn tree<'a>(
        &self,
        package: &'a Package,
        paths: &'a BTreeSet<&'a str>,
        read: &'a (dyn Fn(&str) -> String + Sync),
    ) -> FileTree<'a> {
        let (has_own_layout, (dependencies, dev_dependencies)) =
            (self.languages.has_own_layout, self.dependencies(package));
        FileTree { paths, read, has_own_layout, package: &package.name, dependencies, dev_dependencies }
    }

    /// The shared files of a repository that holds `paths`. `installed` is empty until the tools are ready.
    pub fn scaffold(
        &self,
        paths: &BTreeSet<&str>,
        read: &(dyn Fn(&str) -> String + Sync),
        installed: &[InstalledPackage],
    ) -> Vec<Source> {
        let mut files = Vec::new();
        if self.manifests == Manifests::Repository || self.list.is_empty() {
            return files;
        }
        for (index, package) in self.iter().enumerate() {
            let (tree, layout) = (self.tree(package, paths, read), package.toolchain.layout);
            if !package.roots.is_empty() {
                files.extend(layout.joining_lines(&tree));
            } else if self.manifests == Manifests::Template
                || paths.iter().any(|path| package.toolchain.language.is_code(path))
            {
                files.extend(layout.scaffold(&tree, &self.description, installed.get(index).map(|(_, tools)| tools)));
            }
        }
        files.push((
            ".gitignore".into(),
            self.gitignore(if self.has_own_gitignore { read(".gitignore") } else { String::new() }),
        ));
        files
    }

    /// A module's own lines, and those that they lack.
    fn gitignore(&self, mut text: String) -> String {
        let is_a_rule = |line: &String| line.ends_with('/') || line.starts_with('*');
        for line in self.iter().flat_map(Package::ignore_patterns).filter(is_a_rule) {
            let is_there = |own: &str| {
                [line.trim_matches('/'), file_name(line.trim_matches('/'))].contains(&own.trim().trim_matches('/'))
            };
            if !text.lines().any(is_there) {
                text += &format!("{}{line}\n", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" });
            }
        }
        text
    }
}

fn planned_for(module: &Module) -> impl Iterator<Item = NewPackage> {
    let lists = [(&module.environment.packages, false), (&module.environment.dev_packages, true)];
    lists.into_iter().flat_map(move |(names, is_dev)| names.iter().map(move |name| wanted_by(module, name, is_dev)))
}

/// A package for the manifest that is nearest to a module's code.
pub fn wanted_by(module: &Module, name: &str, is_dev: bool) -> NewPackage {
    let is_code =
        |path: &&str| super::named(&module.language).is_some_and(|toolchain| toolchain.language.is_code(path));
    let paths = || module.owns.iter().map(|path| path.as_str());
    let near = paths().find(is_code).or(paths().next()).unwrap_or_default();
    NewPackage { name: name.to_owned(), is_dev, language: module.language.clone(), near: near.to_owned() }
}

/// Tests or lints each package with its own toolchain.
pub struct EachPackage;
