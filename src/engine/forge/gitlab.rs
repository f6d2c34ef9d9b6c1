//! Merge requests, through `glab`.

use std::collections::HashSet;

use anyhow::Result;
use async_trait::async_trait;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::{Comment, Forge, Found, Project, Thread, entries, range, text};

const KEYS: [&str; 4] = ["web_url", "state", "target_branch", "description"];
/// The least access level that can push.
const DEVELOPER: u64 = 30;

pub struct GitLab<'a>(pub(super) Project<'a>);

#[async_trait]
impl Forge for GitLab<'_> {
    async fn find(&self) -> Result<Option<Found>> {
        let Self(project) = self;
        let open = project.ask(&["mr", "list", "--source-branch", &project.ends.branch, "--output", "json"]).await?;
        // Anyone's fork can have a branch of this name.
        let fork_id = match project.fork.as_ref().filter(|_| !open.is_empty()) {
            Some(fork) => {
                let path = format!("projects/{}", utf8_percent_encode(&fork.path, NON_ALPHANUMERIC));
                project.client.api(&[&path]).await?.pop().map(|fork| fork["id"].clone())
            }
            None => None,
        };
        let is_ours =
            |entry: &&Value| entry["source_project_id"] == *fork_id.as_ref().unwrap_or(&entry["target_project_id"]);
        open.iter().find(is_ours).map(|entry| project.found(Some(entry), KEYS)).transpose()
    }

    async fn view(&self, url: &str) -> Result<Found> {
        self.0.found(Some(&self.whole(url).await?), KEYS)
    }

    async fn create(&self, title: &str, body: &str, is_draft: bool) -> Result<String> {
        let Self(project @ Project { ends, fork, target, .. }) = self;
        let mut arguments = vec!["mr", "create", "--source-branch", &ends.branch, "--target-branch", &ends.base];
        arguments.extend(["--title", title, "--description", body, "--yes"]);
        arguments.extend(fork.as_ref().or(target.as_ref()).into_iter().flat_map(|head| ["--head", &head.path]));
        arguments.extend(is_draft.then_some("--draft"));
        project.create(&arguments, "").await
    }

    async fn edit(&self, url: &str, title: Option<&str>, body: &str) -> Result<()> {
        let mut arguments = vec!["mr", "update", number(url), "--description", body];
        arguments.extend(title.into_iter().flat_map(|title| ["--title", title]));
        self.0.run(&arguments, "").await.map(drop)
    }

    async fn threads(&self, url: &str) -> Result<Vec<Thread>> {
        let (whole, client) = (self.whole(url).await?, &self.0.client);
        let project = format!("projects/{}", text(&whole["project_id"]));
        let discussions =
            client.api(&[&format!("{project}/merge_requests/{}/discussions?per_page=100", number(url))]).await?;
        // The request is quoted in the merge request's text, where an internal note must not appear.
        let stands =
            |note: &&Value| ["system", "resolved", "internal", "confidential"].iter().all(|key| note[key] != true);
        let notes = Vec::from_iter(discussions.iter().map(|it| Vec::from_iter(entries(&it["notes"]).filter(stands))));

        let author = |entry: &Value| entry["author"]["id"].as_u64();
        let mut trusted = HashSet::<u64>::from_iter(author(&whole));
        let others = HashSet::<u64>::from_iter(notes.iter().flatten().filter_map(|note| author(note)));
        let filter: String = others.difference(&trusted).map(|id| format!("&user_ids[]={id}")).collect();
        if !filter.is_empty() {
            let members = client.api(&[&format!("{project}/members/all?per_page=100{filter}")]).await?;
            let developers = members.iter().filter(|member| member["access_level"].as_u64() >= Some(DEVELOPER));
            trusted.extend(developers.filter_map(|member| member["id"].as_u64()));
        }

        let comment = |note: &&Value| Comment {
            id: text(&note["id"]),
            text: text(&note["body"]),
            is_trusted: author(note).is_some_and(|id| trusted.contains(&id)),
        };
        let thread = |notes: &Vec<&Value>| {
            let position = &notes.first()?["position"];
            Some(Thread {
                file: position["new_path"].as_str().map(String::from),
                lines: range(&position["line_range"]["start"]["new_line"], &position["new_line"]),
                diff: String::new(),
                comments: notes.iter().map(comment).collect(),
            })
        };
        Ok(notes.iter().filter_map(thread).collect())
    }
}

impl GitLab<'_> {
    async fn whole(&self, url: &str) -> Result<Value> {
        Ok(self.0.ask(&["mr", "view", number(url), "--output", "json"]).await?.pop().unwrap_or_default())
    }
}

fn number(url: &str) -> &str {
    url.rsplit('/').next().unwrap_or(url)
}
