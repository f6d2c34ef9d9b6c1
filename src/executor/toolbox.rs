//! An executor's tools, bound to its worktree.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;

use super::authors::Author;
use crate::agent::{Picture, Toolbox, tools};
use crate::browser::BrowserTool;
use crate::git::{Files, Folder};
use crate::project::{Audience, Project};
use crate::spec::Pattern;
use crate::toolchain::CommandContext;
use crate::util::ModuleId;
use crate::util::text::file_name;

/// `write`, `edit`, `read` and `bash`, in a folder that an agent works in.
pub struct WritingTools<'a> {
    pub project: &'a Project,
    pub folder: &'a Folder,
    pub scratch: &'a Path,
    /// What the folder held when the turn began. Its manifests say what is installed.
    pub files: &'a Files,
}

impl WritingTools<'_> {
    async fn command_context(&self) -> Result<CommandContext<'_>> {
        let files = self.project.complete(self.files.clone()).await?;
        self.project.command_context([self.folder.path(), self.scratch], &files, Audience::Agent).await
    }
}

#[async_trait]
impl Toolbox for WritingTools<'_> {
    async fn call(&mut self, name: &str, input: &Value) -> Result<String> {
        let Self { project, folder, .. } = *self;
        match name {
            "write" => tools::write(folder, input),
            "edit" => tools::edit(folder, input),
            "read" => tools::read(folder, input),
            "bash" => tools::bash(&project.sandbox, self.command_context().await?.command()?, input).await,
            _ => anyhow::bail!("there is no tool {name}"),
        }
    }
}

/// The same for a module, with a note of what it reads and writes of others'.
pub struct ExecutorTools<'a> {
    pub tools: WritingTools<'a>,
    pub id: &'a ModuleId,
    pub author: Author,
    /// What a draft is asked for and has not written. None once it has done anything but write those.
    pub unwritten: Option<Vec<String>>,
    pub upstream: &'a Files,
    /// Other modules' files that a call has named.
    pub foreign_reads: BTreeSet<String>,
    pub browser: BrowserTool<'a>,
}

#[async_trait]
impl Toolbox for ExecutorTools<'_> {
    async fn call(&mut self, name: &str, input: &Value) -> Result<String> {
        let (project, module) = (self.tools.project, self.tools.project.module(self.id));
        let mut unwritten = self.unwritten.take();
        match name {
            "claim" => {
                return super::claims::claim(project, self.id, tools::path_argument(self.tools.folder, input)?)
                    .map(|()| "ok\n".into());
            }
            "add_package" => {
                let added = project
                    .add_package(&module, self.tools.files, tools::text_argument(input, "name")?, input["dev"] == true)
                    .await?;
                return added.map(|()| "added to the manifest\n".into()).map_err(anyhow::Error::msg);
            }
            "browser" => return self.browser.call(self.tools.command_context(), input).await,
            "read" => self.note_reads(tools::text_argument(input, "file_path")?),
            "bash" => self.note_reads(tools::text_argument(input, "command")?),
            _ => {}
        }
        let written =
            matches!(name, "write" | "edit").then(|| tools::path_argument(self.tools.folder, input)).transpose()?;
        if let Some(path) = written.filter(|path| !self.author.may_write(&project.spec, &module, path)) {
            let rule = match self.author {
                Author::Tests => "you write only tests",
                _ => "another agent writes the tests; if one is wrong, end with a line `DISPUTE <test>: <why>`",
            };
            anyhow::bail!("{path} is not changed: {rule}");
        }
        let result = self.tools.call(name, input).await?;
        unwritten.iter_mut().for_each(|paths| paths.retain(|path| Some(path.as_str()) != written));
        self.unwritten = unwritten.filter(|_| name == "write" && written.is_some_and(|path| module.owns_path(path)));
        let stray = written.filter(|path| !project.spec.may_deliver(&module, path) && input["content"] != "");
        let remedy = if project.spec.is_a_change() { " unless you `claim` it" } else { "" };
        Ok(stray
            .map_or(result, |path| format!("{path} is not yours to write, so this change will be dropped{remedy}\n")))
    }

    fn has_finished(&self) -> bool {
        self.unwritten.as_ref().is_some_and(Vec::is_empty)
    }

    fn take_pictures(&mut self) -> Vec<Picture> {
        self.browser.take_pictures()
    }
}

impl ExecutorTools<'_> {
    /// Evidence, not a guard: it sees the paths and globs that a call spells out.
    fn note_reads(&mut self, call: &str) {
        let inside = format!("{}/", self.tools.folder.path().display());
        let words = call.split(|c: char| c.is_whitespace() || "'\"`;|&<>()=".contains(c));
        for word in words
            .map(|word| word.strip_prefix(&inside).unwrap_or(word))
            .filter(|word| word.contains(['/', '.']) && word.len() < 400)
        {
            let pattern = Pattern::from(word);
            let is_folder = !file_name(word).contains(['.', '*']);
            self.foreign_reads.extend(self.upstream.keys().filter(|path| !is_folder && pattern.matches(path)).cloned());
            let elsewhere = word.split_once("modules/").map(|(_, rest)| rest).or(word.strip_prefix("../"));
            let owner = elsewhere.and_then(|rest| rest.split('/').next()).filter(|id| *id != self.id.as_str());
            if owner.is_some_and(|id| self.tools.project.journal.view(|state| state.modules.contains_key(id))) {
                self.foreign_reads.insert(word.to_owned());
            }
        }
    }
}
