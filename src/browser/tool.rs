//! The agents' `browser` tool: a project's app, started from the folder that an agent works in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use cap_std::fs::MetadataExt;
use serde_json::{Value, json};

use super::Server;
use super::driver::Driver;
use crate::agent::{Picture, tools};
use crate::git::Folder;
use crate::toolchain::CommandContext;
use crate::util::error::explain;
use crate::util::text::{clip, file_name};

const ACTIONS: [&str; 5] = ["open", "click", "type", "read", "look"];
const START_LIMIT: Duration = Duration::from_secs(180);
const MAX_RESULT_BYTES: usize = 12_000;
/// Like hidden folders, these are large, and a running server writes to them.
const CACHES: [&str; 4] = ["node_modules", "target", "venv", "__pycache__"];

/// Each file's size and time of change.
type Stamps = BTreeMap<PathBuf, (u64, i64, i64)>;

/// A part of a toolbox. It costs nothing until it is called, and is to be closed before the folder is read.
pub struct BrowserTool<'a> {
    folder: &'a Folder,
    driver: Option<Driver>,
    /// The page and the width, which outlast a restart.
    url: Option<String>,
    width: Option<u64>,
    /// As the last call left them, so that what the app itself writes does not restart it.
    files: Stamps,
    /// Such as its database.
    made_by_the_app: BTreeSet<PathBuf>,
    pictures: Vec<Picture>,
}

impl<'a> BrowserTool<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        let (files, made_by_the_app, pictures) = Default::default();
        Self { folder, driver: None, url: None, width: None, files, made_by_the_app, pictures }
    }

    /// `context` is for commands in the folder, and is awaited only when the app has to be started.
    pub async fn call(
        &mut self,
        context: impl Future<Output = Result<CommandContext<'_>>>,
        input: &Value,
    ) -> Result<String> {
        let action = tools::text_argument(input, "action")?;
        ensure!(ACTIONS.contains(&action), "`action` must be one of {}", ACTIONS.join(", "));
        let argument = |name: &str, is_needed: bool| {
            if is_needed { tools::text_argument(input, name) } else { Ok(input[name].as_str().unwrap_or_default()) }
        };
        let (target, text) =
            (argument("target", matches!(action, "click" | "type"))?, argument("text", action == "type")?);
        self.width = input["width"].as_u64().or(self.width);
        let request = json!({"do": "act", "action": action, "target": target, "text": text, "width": self.width, "last_url": self.url});

        let mut notice = "";
        if self.note_the_agents_changes()? && self.driver.is_some() {
            self.stop().await?;
            notice = "Files have changed, so the app was started again.\n";
        }
        let context = if self.driver.is_none() { Some(context.await?) } else { None };
        let before = stamps(self.folder)?;
        // A machine that cannot run a browser is no reason to end the run, so only the words of an error are kept.
        let result = self.perform(context, request).await.map_err(|error| anyhow!(explain(&error).cause));
        if result.is_err() {
            self.stop().await?;
        }
        self.files = stamps(self.folder)?;
        self.made_by_the_app.extend(self.files.keys().filter(|path| !before.contains_key(*path)).cloned());
        Ok(format!("{notice}{}\n", clip(&result?, MAX_RESULT_BYTES)))
    }

    /// For `Toolbox::take_pictures`.
    pub fn take_pictures(&mut self) -> Vec<Picture> {
        std::mem::take(&mut self.pictures)
    }

    /// Stops the app, and removes the files that it has made, which are not the agent's work.
    pub async fn close(&mut self) -> Result<()> {
        if !self.made_by_the_app.is_empty() {
            self.note_the_agents_changes()?;
        }
        self.stop().await?;
        std::mem::take(&mut self.made_by_the_app).iter().try_for_each(|path| self.folder.remove(path))
    }

    async fn perform(&mut self, context: Option<CommandContext<'_>>, request: Value) -> Result<String> {
        if let Some(context) = context {
            self.start(&context).await?;
        }
        let answer = self.driver.as_mut().expect("it was started").ask(request).await?;
        ensure!(answer.faults.is_empty(), "{}\nThe next call starts the app again.", answer.faults.join("\n"));
        self.url = answer.url.or(self.url.take());
        self.pictures = answer.screenshots.iter().map(|shot| Picture::new(&shot.png()?)).collect::<Result<_>>()?;
        Ok(answer.text)
    }

    async fn start(&mut self, context: &CommandContext<'_>) -> Result<()> {
        let commands = &context.commands;
        let server = Server { start: &[&commands.build[..], &commands.start[..]].concat(), ready: &commands.ready };
        let mut shell = context.command()?;
        shell.timeout = shell.timeout.min(START_LIMIT);
        let (driver, answer) = Driver::start(context.sandbox, shell, &server).await?;
        let driver = self.driver.insert(driver);
        if answer.url.is_some() {
            return driver.launch_browser(context.sandbox).await;
        }
        let why = [answer.faults, answer.unchecked].concat().join("\n");
        let why = if why.is_empty() { "Its command ended without listening on any port." } else { &why };
        bail!(
            "the app did not start. {why}\nIf it needs files of a module that is not here, go on without the browser."
        )
    }

    async fn stop(&mut self) -> Result<()> {
        match self.driver.take() {
            Some(mut driver) => driver.stop().await.map(drop),
            None => Ok(()),
        }
    }

    /// Whether there are any since the last call. A file that the agent has changed is its own.
    fn note_the_agents_changes(&mut self) -> Result<bool> {
        let now = stamps(self.folder)?;
        self.made_by_the_app.retain(|path| now.get(path) == self.files.get(path));
        Ok(now != self.files)
    }
}

fn stamps(folder: &Folder) -> Result<Stamps> {
    let is_cache =
        |path: &str| CACHES.contains(&file_name(path)) || file_name(path).starts_with('.') && folder.is_folder(path);
    let files = folder.walk(&is_cache)?.into_iter();
    Ok(files.map(|(path, file)| (path, (file.len(), file.mtime(), file.mtime_nsec()))).collect())
}
