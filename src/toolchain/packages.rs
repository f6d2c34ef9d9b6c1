//! A project as a list of packages.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::shell::{ShellLinter, ShellTestRunner};
use super::{ALL, InstalledPackage, Linter, TestRunner, Toolchain};
use crate::git::Folder;
use crate::spec::{Commands, Plan};
use crate::syntax::{FileTree, Languages, Source};
use crate::util::text::{one_line, slug};

/// The code of one language under one root, with the toolchain that installs, tests and lints it.
#[derive(Clone)]
pub struct Package {
    /// Where its manifest is and its commands start, from the top of the repository.
    pub root: PathBuf,
    pub name: String,
    /// As the plan declares them.
    pub dependencies: Vec<String>,
    pub toolchain: &'static Toolchain,
}

impl Package {
    /// Its root in a copy of the repository.
    pub(super) fn folder(&self, repository: &Path) -> Result<Folder> {
        Folder::create(&repository.iter().chain(&self.root).collect::<PathBuf>())
    }

    pub(super) fn own_files<'a>(&self, paths: &[&'a str]) -> Vec<&'a str> {
        paths.iter().copied().filter(|path| self.toolchain.language.holds(path)).collect()
    }
}

/// A project's packages, and the commands that test and lint them all.
pub struct Packages {
    list: Vec<Package>,
    pub languages: Languages,
    pub test_runner: Box<dyn TestRunner>,
    pub linter: Box<dyn Linter>,
    /// How a person tests a project that has no command of its own.
    pub test_command: String,
    /// The plan gives one.
    pub has_test_command: bool,
    description: String,
    build_outputs: Gitignore,
}

impl Packages {
    pub fn of(plan: &Plan) -> Self {
        let mut slug = slug(&plan.task.name);
        if !slug.starts_with(char::is_alphabetic) {
            slug = format!("project_{slug}").trim_end_matches('_').into();
        }
        let mut list = Vec::new();
        for toolchain in ALL {
            let modules = || plan.modules.iter().filter(|module| toolchain.language.is_named(&module.language));
            if modules().next().is_some() {
                let dependencies = modules().flat_map(|module| module.environment.all_packages().cloned());
                list.push(at_the_top(toolchain, &slug, dependencies.collect()));
            }
        }
        Self {
            description: one_line(&plan.task.goal.replace(char::is_control, " ")),
            ..Self::new(list, Languages::of(plan), &plan.task.commands)
        }
    }

    /// One in each language, for a repository that has no plan yet.
    pub fn of_any_repository() -> Self {
        let list = ALL.map(|toolchain| at_the_top(toolchain, "project", BTreeSet::new()));
        Self::new(list.into(), Languages::of_any_repository(), &Commands::default())
    }

    fn new(list: Vec<Package>, languages: Languages, commands: &Commands) -> Self {
        let mut build_outputs = GitignoreBuilder::new(".");
        for pattern in ignore_patterns(&list).chain([".DS_Store"]) {
            build_outputs.add_line(None, pattern).expect("the patterns are tested");
        }
        let usual: Vec<&str> = list.iter().map(|package| package.toolchain.prompts.test_command).collect();
        Self {
            test_runner: if languages.is_existing || !commands.test.is_empty() {
                Box::new(ShellTestRunner { is_for_existing: languages.is_existing })
            } else {
                Box::new(EachPackage)
            },
            // An existing repository's linters are run with its tests, and compared with what they said before.
            linter: match commands.lint.is_given() && !languages.is_existing {
                true => Box::new(ShellLinter { scripts: commands.lint.to_vec() }),
                false => Box::new(EachPackage),
            },
            has_test_command: !commands.test.is_empty(),
            test_command: usual.join(" && "),
            build_outputs: build_outputs.build().expect("the patterns are tested"),
            description: String::new(),
            list,
            languages,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Package> {
        self.list.iter()
    }

    pub fn is_reserved(&self, path: &str) -> bool {
        let path = path.to_lowercase();
        path == ".gitignore" && !self.list.is_empty() && !self.languages.is_existing
            || self.iter().any(|package| package.toolchain.layout.is_reserved(&path))
    }

    /// Whether tools leave a file or folder at this path. What is inside such a folder does not match.
    pub fn is_build_output(&self, path: &str) -> bool {
        // Any path is taken for a folder's, so that a link in the place of one matches too.
        self.build_outputs.matched(path, true).is_ignore()
    }

    pub fn import_line(&self, path: &str, names: &[&str]) -> Option<String> {
        if names.is_empty() || self.languages.is_existing {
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
        let is_existing = self.languages.is_existing;
        FileTree { paths, read, is_existing, package: &package.name, dependencies: &package.dependencies }
    }

    /// The shared files of a repository that holds `paths`. `installed` is empty until the tools are ready.
    pub fn scaffold(
        &self,
        paths: &BTreeSet<&str>,
        read: &(dyn Fn(&str) -> String + Sync),
        installed: &[InstalledPackage],
    ) -> Vec<Source> {
        let mut files = Vec::new();
        if self.languages.is_existing || self.list.is_empty() {
            return files;
        }
        for (index, package) in self.iter().enumerate() {
            let (tree, tools) = (self.tree(package, paths, read), installed.get(index).map(|(_, tools)| tools));
            files.extend(package.toolchain.layout.scaffold(&tree, &self.description, tools));
        }
        let ignored = ignore_patterns(&self.list).filter(|line| line.ends_with('/') || line.starts_with('*'));
        files.push((".gitignore".into(), ignored.map(|line| format!("{line}\n")).collect()));
        files
    }
}

fn at_the_top(toolchain: &'static Toolchain, slug: &str, dependencies: BTreeSet<String>) -> Package {
    let name = toolchain.layout.package_name(slug);
    Package { root: PathBuf::new(), name, dependencies: Vec::from_iter(dependencies), toolchain }
}

fn ignore_patterns(packages: &[Package]) -> impl Iterator<Item = &'static str> {
    packages.iter().flat_map(|package| package.toolchain.layout.ignore_patterns()).copied()
}

/// Tests or lints each package with its own toolchain.
pub struct EachPackage;
