//! Pull requests, through `gh`.

use std::collections::HashSet;

use anyhow::Result;
use async_trait::async_trait;
use indexmap::IndexMap;
use serde_json::Value;

use super::{Address, Comment, Forge, Found, MAINTAINERS, Project, Thread, entries, range, text};
use crate::engine::Progress;

const KEYS: [&str; 4] = ["url", "state", "baseRefName", "body"];
/// Only GraphQL says whether a thread is resolved.
const RESOLVED: &str = "query=query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $endCursor) {
      nodes { isResolved comments(first: 1) { nodes { id } } }
      pageInfo { hasNextPage endCursor }
    }
  } }
}";

pub struct GitHub<'a>(pub(super) Project<'a>);

#[async_trait]
impl Forge for GitHub<'_> {
    async fn find(&self) -> Result<Option<Found>> {
        let Self(project) = self;
        let keys = KEYS.join(",") + ",isCrossRepository,headRepositoryOwner";
        let open =
            project.ask(&["pr", "list", "--head", &project.ends.branch, "--state", "open", "--json", &keys]).await?;
        // Anyone's fork can have a branch of this name.
        let is_ours = |entry: &&Value| match &project.fork {
            Some(fork) => text(&entry["headRepositoryOwner"]["login"]).eq_ignore_ascii_case(fork.owner()),
            None => entry["isCrossRepository"] != true,
        };
        open.iter().find(is_ours).map(|entry| project.found(Some(entry), KEYS)).transpose()
    }

    async fn view(&self, url: &str) -> Result<Found> {
        self.0.found(self.0.ask(&["pr", "view", url, "--json", &KEYS.join(",")]).await?.first(), KEYS)
    }

    async fn create(&self, title: &str, body: &str, is_draft: bool) -> Result<String> {
        let Self(project @ Project { ends, fork, .. }) = self;
        let head = fork.as_ref().map_or(ends.branch.clone(), |fork| format!("{}:{}", fork.owner(), ends.branch));
        let mut arguments = vec!["pr", "create", "--head", &head, "--base", &ends.base];
        arguments.extend(["--title", title, "--body-file", "-"].into_iter().chain(is_draft.then_some("--draft")));
        project.create(&arguments, body).await
    }

    async fn edit(&self, url: &str, title: Option<&str>, body: &str) -> Result<()> {
        let mut arguments = vec!["pr", "edit", url, "--body-file", "-"];
        arguments.extend(title.into_iter().flat_map(|title| ["--title", title]));
        self.0.run(&arguments, body).await.map(drop)
    }

    async fn threads(&self, url: &str) -> Result<Vec<Thread>> {
        let Self(project @ Project { client, .. }) = self;
        let Address { host, path, .. } = Address::parse(url).ok_or_else(|| client.not_understood(url))?;
        let [owner, name, _, number] = path.split('/').collect::<Vec<_>>()[..] else {
            return Err(client.not_understood(url));
        };
        let whole =
            project.ask(&["pr", "view", url, "--json", "author,reviews,comments"]).await?.pop().unwrap_or_default();
        let comment = |entry: &Value, login: &Value, role: &Value| Comment {
            id: text(&entry["id"]),
            text: text(&entry["body"]),
            is_trusted: login.is_string() && *login == whole["author"]["login"]
                || MAINTAINERS.iter().any(|it| role == it),
        };

        let mut on_lines =
            client.api(&[&format!("repos/{owner}/{name}/pulls/{number}/comments"), "--hostname", &host]).await?;
        if !on_lines.is_empty() {
            let resolved = self.resolved(&host, [owner, name, number]).await;
            let is_resolved = |entry: &&Value| resolved.contains(&text(&entry["node_id"]));
            let ids = HashSet::<_>::from_iter(on_lines.iter().filter(is_resolved).map(thread_of));
            on_lines.retain(|entry| !ids.contains(&thread_of(entry)));
        }
        let mut threads = IndexMap::new();
        for entry in &on_lines {
            let thread = threads.entry(thread_of(entry)).or_insert_with(|| Thread {
                file: Some(text(&entry["path"])),
                lines: range(&entry["start_line"], &entry["line"])
                    .or(range(&entry["original_start_line"], &entry["original_line"])),
                diff: text(&entry["diff_hunk"]),
                comments: Vec::new(),
            });
            thread.comments.push(comment(entry, &entry["user"]["login"], &entry["author_association"]));
        }

        let stands = |entry: &&Value| {
            entry["isMinimized"] != true && entry["state"] != "PENDING" && entry["state"] != "DISMISSED"
        };
        let general =
            entries(&whole["reviews"]).chain(entries(&whole["comments"])).filter(stands).map(|entry| Thread {
                comments: vec![comment(entry, &entry["author"]["login"], &entry["authorAssociation"])],
                ..Thread::default()
            });
        Ok(general.chain(threads.into_values()).collect())
    }
}

impl GitHub<'_> {
    /// The `node_id` of the first comment of each resolved thread.
    async fn resolved(&self, host: &str, [owner, name, number]: [&str; 3]) -> HashSet<String> {
        let (client, [owner, name, number]) =
            (&self.0.client, [format!("owner={owner}"), format!("name={name}"), format!("number={number}")]);
        let query = ["graphql", "--hostname", host, "-f", &owner, "-f", &name, "-F", &number, "-f", RESOLVED];
        let pages = client.api(&query).await.unwrap_or_else(|error| {
            client.engine.publish(Progress::Caveat(&format!("resolved threads are taken too, as {error}")));
            Vec::new()
        });
        let all =
            pages.iter().flat_map(|page| entries(&page["data"]["repository"]["pullRequest"]["reviewThreads"]["nodes"]));
        all.filter(|thread| thread["isResolved"] == true)
            .map(|thread| text(&thread["comments"]["nodes"][0]["id"]))
            .collect()
    }
}

/// A reply names the first comment of its thread.
fn thread_of(comment: &Value) -> Option<u64> {
    comment["in_reply_to_id"].as_u64().or(comment["id"].as_u64())
}
