//! A project, and the teams that it holds at MoAI's paths.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::manifest::{Field, Manifest, is_plain_name};
use crate::git::{Checkout, Folder};
use crate::toolchain::Packages;
use crate::util::error::Exit;
use crate::util::fs::{MEGABYTE, read_text};
use crate::util::text::{bullets, file_name};

const COMMANDS: &str = ".claude/commands/harness";
pub(super) const AGENTS: &str = ".claude/agents/harness";
/// Where a manifest may lie without a folder of its own: as MoAI describes it, and as it has written one.
const LONE_MANIFESTS: [&str; 2] = [".moai/harness/manifest.json", ".claude/commands/harness/manifest.json"];
const UNNAMED: &str = "unnamed";
const MAKE_ONE: &str = "Make one with `autoknit harness new \"a team for …\"`.";

/// The root of a project that has teams, or is to get one.
#[derive(Clone)]
pub struct ProjectDir {
    pub root: PathBuf,
}

/// A specialist team, as it is stored in a project.
#[derive(Clone)]
pub struct Harness {
    pub project_dir: ProjectDir,
    /// That of its command. A manifest may call itself otherwise.
    pub name: String,
    pub manifest: Manifest,
}

pub(super) fn command_path(name: &str) -> String {
    format!("{COMMANDS}/{name}.md")
}

pub(super) fn usual_manifest_path(name: &str) -> String {
    format!("{COMMANDS}/{name}/manifest.json")
}

pub(super) fn skill_path(skill: &str) -> String {
    format!(".claude/skills/{skill}/SKILL.md")
}

impl ProjectDir {
    pub fn at(path: &Path) -> Result<Self> {
        path.canonicalize().ok().filter(|root| root.is_dir()).map(|root| Self { root }).ok_or_else(|| {
            Exit::BadInput.because(format!("{} is not a folder", path.display()), "Give the project's folder.")
        })
    }

    /// The nearest folder at or above `path` that holds teams, a repository or a PRD, or else `path`.
    pub fn around(path: &Path) -> Result<Self> {
        let start = Self::at(path)?.root;
        let is_top = |folder: &&Path| {
            [COMMANDS, ".git", "task.yaml", "PRD.md"]
                .iter()
                .chain(&LONE_MANIFESTS)
                .any(|name| folder.join(name).exists())
        };
        let mut below_home = start.ancestors().take_while(|folder| Some(*folder) != std::env::home_dir().as_deref());
        Ok(Self { root: below_home.find(is_top).unwrap_or(&start).to_owned() })
    }

    pub fn checkout(&self) -> Result<Checkout> {
        let packages = Packages::of_any_repository();
        Checkout::open(&self.root, move |path| packages.is_build_output(path))
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }

    /// A project may come from anyone, and its files go into prompts, so no link is followed out of it, or to a secret in it.
    pub fn read(&self, path: &str) -> Result<String> {
        let file = self.root.join(path);
        let is_alike =
            |real: &Path| real.starts_with(&self.root) && real.is_file() && real.extension() == file.extension();
        if file.canonicalize().is_ok_and(|real| !is_alike(&real)) {
            return Err(Exit::BadInput
                .because(format!("{path} is not a file of that kind inside the project"), "Put a copy there."));
        }
        read_text(&file, MEGABYTE)
    }

    pub(super) fn entries(&self, folder: &str) -> BTreeSet<String> {
        let entries = self.root.join(folder).read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    /// Every team with a command or a manifest.
    pub fn names(&self) -> BTreeSet<String> {
        let entries = self.entries(COMMANDS).into_iter().filter_map(|entry| match entry.strip_suffix(".md") {
            Some(name) => Some(name.to_owned()),
            None => self.has(&usual_manifest_path(&entry)).then_some(entry),
        });
        entries
            .chain(LONE_MANIFESTS.iter().filter_map(|path| self.name_in(path)))
            .filter(|name| is_plain_name(name))
            .collect()
    }

    /// What a lone manifest calls its team.
    fn name_in(&self, path: &str) -> Option<String> {
        let text = self.has(path).then(|| self.read(path).unwrap_or_default())?;
        let manifest: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        Some(manifest["name"].as_str().map(str::trim).filter(|name| is_plain_name(name)).unwrap_or(UNNAMED).to_owned())
    }

    pub fn manifest_path(&self, name: &str) -> Option<String> {
        let lone =
            || LONE_MANIFESTS.into_iter().find(|path| self.name_in(path).as_deref() == Some(name)).map(String::from);
        Some(usual_manifest_path(name)).filter(|path| self.has(path)).or_else(lone)
    }

    /// The team that a user means. A name is only ever looked up, so it cannot be a path.
    pub fn find(&self, typed: &str) -> Result<String> {
        let (names, typed) = (self.names(), typed.trim().trim_start_matches("/harness:"));
        let found = names.get(typed).or_else(|| names.iter().find(|name| name.eq_ignore_ascii_case(typed)));
        // A manifest too broken to have a name may be the one that is meant, so its errors are the answer.
        if found.is_none_or(|name| self.manifest_path(name).is_none())
            && self.manifest_path(UNNAMED).is_some()
            && is_plain_name(typed)
        {
            self.load(UNNAMED)?;
        }
        found.cloned().ok_or_else(|| {
            let next_step = match Vec::from_iter(names).join(", ") {
                none if none.is_empty() => MAKE_ONE.into(),
                names => format!("It has: {names}."),
            };
            Exit::BadInput.because(format!("{} has no team named {typed}", self.root.display()), next_step)
        })
    }

    /// The team that a user means by naming none: the active one, or else the only one.
    pub fn usual_team(&self) -> Result<String> {
        let runnable = Vec::from_iter(self.names().into_iter().filter(|name| self.manifest_path(name).is_some()));
        match (self.records()?.active, &runnable[..]) {
            (Some(active), _) => Ok(active),
            (None, [only]) => Ok(only.clone()),
            (None, []) => Err(Exit::BadInput.because(format!("{} has no team", self.root.display()), MAKE_ONE)),
            (None, several) => Err(Exit::BadInput.because(
                format!("none of these teams is active: {}", several.join(", ")),
                "Name one before the task, or choose it with `autoknit harness activate NAME`.",
            )),
        }
    }

    /// The inner error is all that is wrong with it.
    pub(super) fn manifest(&self, name: &str) -> Option<Result<Manifest, Vec<String>>> {
        let text = self.read(&self.manifest_path(name)?).map_err(|error| vec![error.to_string()]);
        Some(text.and_then(|text| Manifest::parse(&text)))
    }

    pub fn load(&self, typed: &str) -> Result<Harness> {
        let name = self.find(typed)?;
        let path = self.manifest_path(&name).unwrap_or(usual_manifest_path(&name));
        let manifest = self.manifest(&name).unwrap_or(Err(vec!["it is missing".into()])).map_err(|errors| {
            let cause = format!("{path} is not a valid manifest:\n{}", bullets(&errors));
            Exit::BadInput.because(cause, "Correct it. docs/manifest.md describes every field.")
        })?;
        Ok(Harness { project_dir: self.clone(), name, manifest })
    }

    /// With as much of its manifest as can be read, so that a broken team can be removed.
    pub fn load_leniently(&self, typed: &str) -> Result<Harness> {
        let name = self.find(typed)?;
        let text = self.manifest_path(&name).map(|path| self.read(&path)).transpose()?;
        let Ok(value) = serde_json::from_str(text.as_deref().unwrap_or("{}")) else { return self.load(typed) };
        Ok(Harness {
            project_dir: self.clone(),
            name,
            manifest: Manifest::read(&Field::top(&value, &Default::default())),
        })
    }
}

impl Harness {
    pub fn manifest_path(&self) -> String {
        self.project_dir.manifest_path(&self.name).unwrap_or_default()
    }

    pub fn agent_file(&self, member: usize) -> String {
        let own = &self.manifest.members[member];
        own.agent_file.clone().unwrap_or(format!("{AGENTS}/{}.md", own.agent_name(&self.name, member)))
    }

    pub fn skill_files(&self) -> Vec<String> {
        self.manifest.companion_skills.iter().map(|skill| skill_path(skill)).collect()
    }

    pub(super) fn runner_path(&self) -> Option<String> {
        let file = self.manifest.runner.as_ref().filter(|file| file.strip_suffix(".js").is_some_and(is_plain_name))?;
        Some(format!(".claude/workflows/{file}"))
    }

    /// The files that are there, and are this team's alone: what it names at MoAI's paths, and no other team uses.
    pub fn own_files(&self) -> Result<BTreeSet<String>> {
        let project_dir = &self.project_dir;
        let others: Vec<String> = project_dir.names().into_iter().filter(|name| *name != self.name).collect();
        let has_prefix = |file: &str, team: &str| {
            ["hns", "harness"].iter().any(|start| file.starts_with(&format!("{start}-{team}-")))
        };
        // `release` leaves the files of `release-update` alone.
        let is_anothers_by_name =
            |file: &str| others.iter().any(|other| other.len() > self.name.len() && has_prefix(file, other));
        let mut mentions: String =
            others.iter().filter_map(|other| project_dir.read(&project_dir.manifest_path(other)?).ok()).collect();
        for other in others.iter().filter_map(|other| project_dir.load(other).ok()) {
            let agents = (0..other.manifest.members.len()).map(|member| other.agent_file(member));
            mentions.extend(agents.map(|path| format!(" {path} {} ", project_dir.read(&path).unwrap_or_default())));
        }
        let mentioned: BTreeSet<&str> = mentions.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).collect();
        let is_alone = |file: &str| !mentioned.contains(file);

        let agents = (0..self.manifest.members.len()).map(|member| self.agent_file(member));
        let agents = agents.filter(|path| path.strip_suffix(file_name(path)) == Some(&format!("{AGENTS}/")));
        let runner = self.runner_path().filter(|path| has_prefix(file_name(path), &self.name));
        let mut files: BTreeSet<String> = agents.chain(runner).filter(|path| is_alone(file_name(path))).collect();
        let skills = self.manifest.companion_skills.iter();
        let skills =
            skills.filter(|skill| has_prefix(skill, &self.name) && !is_anothers_by_name(skill) && is_alone(skill));
        for folder in skills.map(|skill| format!(".claude/skills/{skill}")).chain([format!("{COMMANDS}/{}", self.name)])
        {
            if project_dir.root.join(&folder).symlink_metadata().is_ok_and(|entry| entry.is_dir()) {
                let inside = Folder::create(&project_dir.root.join(&folder))?.find(&|_| true)?;
                files.extend(inside.iter().map(|path| format!("{folder}/{path}")));
            }
        }
        files.extend([command_path(&self.name), self.manifest_path()]);
        files.retain(|path| project_dir.root.join(path).symlink_metadata().is_ok_and(|entry| entry.is_file()));
        Ok(files)
    }
}
