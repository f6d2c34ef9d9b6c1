//! The one confined command that holds a server and its browser, which have a loopback to themselves.
//!
//! It is `scripts/driver.py`, and answers each line of JSON with another.

use std::time::Duration;

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use super::{Server, playwright};
use crate::sandbox::venv::Python;
use crate::sandbox::{Command, Sandbox, chromium};
use crate::util::clock::within;
use crate::util::error::Exit;
use crate::util::secret::redact;
use crate::util::text::clip;

static SCRIPTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/browser/scripts");
/// The scripts have shorter limits of their own, but Playwright waits for ever on a page that is in a loop.
const ANSWER_LIMIT: Duration = Duration::from_secs(150);
/// The exit codes when a service, the scripts or the sandbox have failed.
const MACHINES_FAULTS: [Option<i32>; 2] = [Some(125), Some(127)];

/// As in `scripts/answer.py`.
#[derive(Default, Deserialize)]
pub struct Answer {
    pub faults: Vec<String>,
    pub unchecked: Vec<String>,
    /// The URLs that gave HTML.
    pub pages: Vec<String>,
    /// Where the server answered, or where the browser is.
    pub url: Option<String>,
    pub text: String,
    pub screenshots: Vec<Screenshot>,
}

#[derive(Deserialize)]
pub struct Screenshot {
    pub name: String,
    base64: String,
}

impl Screenshot {
    pub fn png(&self) -> Result<Vec<u8>> {
        Ok(BASE64_STANDARD.decode(&self.base64)?)
    }
}

/// Dropping it ends the server and the browser.
pub struct Driver {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
    python: Python,
    _scripts: TempDir,
}

impl Driver {
    /// Starts the server, and waits until it answers.
    pub async fn start(sandbox: &Sandbox, shell: Command, server: &Server<'_>) -> Result<(Self, Answer)> {
        let (python, scripts) = (Python::find().await?, tempfile::tempdir()?);
        SCRIPTS.extract(&scripts)?;
        std::fs::create_dir_all(playwright::folder())?;
        // The flags keep the project's own Python settings and packages out.
        let mut command = shell.with_chromium().args([&python.executable]).args(["-EsSB"]);
        command.argv.push(scripts.path().join("driver.py").into());
        command.readable.extend([scripts.path().to_owned(), playwright::folder()]);
        command.installations.push(python.prefix().to_owned());

        let mut child = sandbox.converse(&command)?;
        let answers = BufReader::new(child.stdout.take().context("the command has no output pipe")?).lines();
        let mut driver = Self { child, answers, python, _scripts: scripts };
        let seconds = command.timeout.as_secs_f64();
        let request = json!({"do": "start", "commands": server.start, "ready": server.ready, "seconds": seconds});
        let answer = driver.ask_within(command.timeout + ANSWER_LIMIT, request).await?;
        Ok((driver, answer))
    }

    /// Fails if this machine cannot run a browser.
    pub async fn launch_browser(&mut self, sandbox: &Sandbox) -> Result<()> {
        let (program, environment) = (chromium::locate()?, playwright::install(sandbox, &self.python).await?);
        let answer = self.ask(json!({"do": "launch", "program": program, "environment": environment})).await?;
        answer.faults.first().map_or(Ok(()), |said| {
            let cause = format!("{} did not start in the sandbox ({}): {said}", program.display(), sandbox.describe());
            Err(Exit::NotReady.because(cause, "Install bubblewrap, or set CHROMIUM to another browser."))
        })
    }

    pub async fn ask(&mut self, request: Value) -> Result<Answer> {
        self.ask_within(ANSWER_LIMIT, request).await
    }

    /// Returns when nothing that it started is left.
    pub async fn stop(&mut self) -> Result<Option<i32>> {
        self.child.stdin = None;
        Ok(self.child.wait().await?.code())
    }

    /// The project's code can hang the driver, or take it over a limit, so that is a fault like any other.
    async fn ask_within(&mut self, limit: Duration, request: Value) -> Result<Answer> {
        let fault = match within(limit, self.exchange(request)).await {
            Some(Ok(answer)) => return Ok(answer),
            Some(Err(mut said)) => {
                let (stderr, code) = (self.child.stderr.take(), self.stop().await?);
                stderr.context("the driver has ended")?.read_to_string(&mut said).await?;
                let said = clip(redact(&said).trim(), 2000);
                if MACHINES_FAULTS.contains(&code) {
                    return Err(Exit::NotReady.because(said, "Run `autoknit doctor`."));
                }
                format!("The server was stopped.\n{said}")
            }
            None => {
                self.stop().await?;
                format!("The page did not respond for {} s. Look for an endless loop in its scripts.", limit.as_secs())
            }
        };
        Ok(Answer { faults: vec![fault], ..Answer::default() })
    }

    /// The error is what was printed in place of an answer.
    async fn exchange(&mut self, request: Value) -> Result<Answer, String> {
        if let Some(requests) = &mut self.child.stdin {
            // If the driver has gone, its output says why.
            let _ = requests.write_all(format!("{request}\n").as_bytes()).await;
        }
        let mut said = String::new();
        while let Ok(Some(line)) = self.answers.next_line().await {
            match serde_json::from_str(&redact(&line)) {
                Ok(answer) => return Ok(answer),
                Err(_) => said += &(line + "\n"),
            }
        }
        Err(said)
    }
}
