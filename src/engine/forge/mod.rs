//! GitHub and GitLab, through the user's own `gh` and `glab`, which have their logins.

mod address;
mod github;
mod gitlab;

use std::io::{Seek, Write};
use std::path::Path;
use std::process::Output;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;

use super::Engine;
use crate::git::UserRepository;
use crate::journal::PullRequestEnds;
use crate::util::error::Exit;
use crate::util::text::{clip, one_line};
use address::Address;

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// GitHub's words for those who belong to a repository.
pub const MAINTAINERS: [&str; 3] = ["OWNER", "MEMBER", "COLLABORATOR"];

/// The pull or merge requests between two branches.
#[async_trait]
pub trait Forge: Send + Sync {
    /// The one that is open from the branch, whoever opened it.
    async fn find(&self) -> Result<Option<Found>>;
    async fn view(&self, url: &str) -> Result<Found>;
    /// Returns its address.
    async fn create(&self, title: &str, body: &str, is_draft: bool) -> Result<String>;
    async fn edit(&self, url: &str, title: Option<&str>, body: &str) -> Result<()>;
    /// Those that are not resolved.
    async fn threads(&self, url: &str) -> Result<Vec<Thread>>;
}

/// A pull request as the forge has it.
pub struct Found {
    pub url: String,
    pub stage: Stage,
    pub base: String,
    pub body: String,
}

/// How far a pull request has come.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Open,
    Merged,
    Closed,
}

/// A comment with its replies.
#[derive(Default)]
pub struct Thread {
    pub file: Option<String>,
    /// The first and the last that it is on.
    pub lines: Option<[u64; 2]>,
    /// The end of the diff that it is about.
    pub diff: String,
    pub comments: Vec<Comment>,
}

/// A comment on one line has no first.
fn range(first: &Value, last: &Value) -> Option<[u64; 2]> {
    last.as_u64().map(|last| [first.as_u64().unwrap_or(last), last])
}

/// What one person has said in a review.
pub struct Comment {
    pub id: String,
    pub text: String,
    /// It is by the pull request's author, or by someone who belongs to the repository.
    pub is_trusted: bool,
}

/// Which of the two it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    GitHub,
    GitLab,
}

impl Kind {
    /// By the remotes' hosts, or else by the repository's CI, since a company's GitLab can have any name.
    pub fn of(remotes: &[String], folder: &Path) -> Self {
        let has = |name: &str| remotes.iter().filter_map(|it| Address::parse(it)).any(|it| it.host.contains(name));
        let has_its_ci = || folder.ancestors().any(|above| above.join(".gitlab-ci.yml").exists());
        if !has("github") && (has("gitlab") || has_its_ci()) { Self::GitLab } else { Self::GitHub }
    }

    /// By the address of an issue or a pull request.
    pub fn at(url: &str) -> Self {
        let is_gitlab = url.contains("/-/") || Address::parse(url).is_some_and(|it| it.host.contains("gitlab"));
        if is_gitlab { Self::GitLab } else { Self::GitHub }
    }

    pub fn program(self) -> &'static str {
        if self == Self::GitLab { "glab" } else { "gh" }
    }
}

/// `url` is that of the pull request, if it is known.
pub fn between<'a>(
    engine: &'a Engine,
    repository: &'a UserRepository,
    ends: &PullRequestEnds,
    url: Option<&str>,
) -> Box<dyn Forge + 'a> {
    let folder = &repository.root;
    let kind = url.map_or_else(|| Kind::of(&repository.addresses_of(&ends.base_remote), folder), Kind::at);
    let address = |remote: &str| repository.addresses_of(remote).iter().find_map(|it| Address::parse(it));
    // With one remote the program finds it itself. With more it might choose another than the base's.
    let target = address(&ends.base_remote).filter(|_| repository.remotes().len() > 1).map(Address::without_alias);
    let fork = address(&ends.remote).filter(|own| target.as_ref().is_some_and(|it| it.path != own.path));
    let project = Project { client: Client { engine, kind, folder }, target, fork, ends: ends.clone() };
    match kind {
        Kind::GitHub => Box::new(github::GitHub(project)),
        Kind::GitLab => Box::new(gitlab::GitLab(project)),
    }
}

/// The repository that a pull request is for.
struct Project<'a> {
    client: Client<'a>,
    target: Option<Address>,
    /// Where the branch is, if that is another repository.
    fork: Option<Address>,
    ends: PullRequestEnds,
}

impl Project<'_> {
    /// Runs a `pr` or `mr` command on it.
    async fn run(&self, arguments: &[&str], input: &str) -> Result<String> {
        let target = self.target.as_ref().map(Address::url);
        let choice = target.iter().flat_map(|url| ["--repo", url]);
        self.client.run(&Vec::from_iter(arguments.iter().copied().chain(choice)), input).await
    }

    async fn ask(&self, arguments: &[&str]) -> Result<Vec<Value>> {
        self.client.values(&self.run(arguments, "").await?)
    }

    /// Both programs print the address of what they have made last.
    async fn create(&self, arguments: &[&str], input: &str) -> Result<String> {
        let said = self.run(arguments, input).await?;
        let url = said.split_whitespace().rfind(|word| word.starts_with("https://") || word.starts_with("http://"));
        url.map(String::from).ok_or_else(|| self.client.not_understood(&said))
    }

    /// `keys` name the address, the state, the base branch and the text.
    fn found(&self, entry: Option<&Value>, keys: [&str; 4]) -> Result<Found> {
        let entry = entry.unwrap_or(&Value::Null);
        let [url, state, base, body] = keys.map(|key| text(&entry[key]));
        let stage = match state.to_lowercase().as_str() {
            _ if !url.starts_with("http") => return Err(self.client.not_understood(&entry.to_string())),
            "merged" => Stage::Merged,
            "closed" => Stage::Closed,
            _ => Stage::Open,
        };
        Ok(Found { url, stage, base, body })
    }
}

/// `gh` or `glab`, started in the user's repository.
pub struct Client<'a> {
    pub engine: &'a Engine,
    pub kind: Kind,
    pub folder: &'a Path,
}

impl Client<'_> {
    /// `if_absent` is the next step for one who lacks the program.
    pub async fn output(&self, arguments: &[&str], input: &str, if_absent: &str) -> Result<Output> {
        let (program, mut stdin) = (self.kind.program(), tempfile::tempfile()?);
        stdin.write_all(input.as_bytes()).and_then(|()| stdin.rewind())?;
        let mut command = tokio::process::Command::new(program);
        command.args(arguments).current_dir(self.folder).stdin(stdin).kill_on_drop(true);
        // These would colour its JSON.
        command.env_remove("GH_FORCE_TTY").env_remove("CLICOLOR_FORCE");
        let in_time = async { Ok(tokio::time::timeout(TIME_LIMIT, command.output()).await) };
        let ended = self
            .engine
            .unless_interrupted(in_time)
            .await?
            .map_err(|_| self.failure(format!("`{program}` gave no answer in {} seconds", TIME_LIMIT.as_secs())))?;
        ended.map_err(|error| Exit::NotReady.because(format!("`{program}` does not run: {error}"), if_absent))
    }

    async fn run(&self, arguments: &[&str], input: &str) -> Result<String> {
        let output = self.output(arguments, input, "Install it and log in, then run the command again.").await?;
        if !output.status.success() {
            let command = [self.kind.program(), arguments[0], arguments[1]].join(" ");
            return Err(self.failure(format!("`{command}` failed: {}", complaint(&output))));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// All pages of a request to the forge's API.
    async fn api(&self, arguments: &[&str]) -> Result<Vec<Value>> {
        self.values(&self.run(&[&["api"], arguments, &["--paginate"]].concat(), "").await?)
    }

    /// The objects in JSON that may be one, a list, or several of either in a row.
    fn values(&self, json: &str) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for page in serde_json::Deserializer::from_str(json).into_iter() {
            match page.map_err(|_| self.not_understood(json))? {
                Value::Array(entries) => all.extend(entries),
                Value::Null => {}
                entry => all.push(entry),
            }
        }
        Ok(all)
    }

    fn not_understood(&self, said: &str) -> anyhow::Error {
        let program = self.kind.program();
        let cause = format!("the answer of `{program}` is not as expected: {}", clip(&one_line(said), 300));
        Exit::NotReady.because(cause, format!("Upgrade {program}, then run the command again."))
    }

    fn failure(&self, cause: String) -> anyhow::Error {
        let program = self.kind.program();
        Exit::NotReady
            .because(cause, format!("Check the network and `{program} auth status`, then run the command again."))
    }
}

pub fn complaint(output: &Output) -> String {
    clip(&one_line(&String::from_utf8_lossy(&output.stderr)), 500)
}

/// Empty for null.
fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
