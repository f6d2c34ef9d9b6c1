//! Reads a GitHub or GitLab issue with the user's own `gh` or `glab`, which have their logins.

use std::path::Path;

use anyhow::Result;
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;

use super::Engine;
use super::forge::{self, Client, Kind, MAINTAINERS};
use crate::spec::Origin;
use crate::util::error::Exit;
use crate::util::text::one_line;

impl Engine {
    /// `issue` is an address, or a number in the repository at `folder`.
    pub async fn read_issue(&self, issue: &str, folder: &Path) -> Result<Origin> {
        let issue = issue.trim().trim_start_matches('#');
        let is_number = !issue.is_empty() && issue.bytes().all(|byte| byte.is_ascii_digit());
        if !is_number && !issue.starts_with("https://") && !issue.starts_with("http://") {
            let cause = format!("`{issue}` is neither an issue's number nor its address");
            return Err(Exit::BadInput.because(cause, "Give it as in `--issue 12` or `--issue https://…/issues/12`."));
        }
        let kind = if is_number { Kind::of(&crate::git::remote_addresses(folder), folder) } else { Kind::at(issue) };
        let flags: &[&str] = match kind {
            Kind::GitLab => &["--comments", "--output", "json"],
            Kind::GitHub => &["--json", "title,body,author,comments"],
        };
        let (client, program) = (Client { engine: self, kind, folder }, kind.program());
        let install = "Install it and log in, or save the issue in a file and give that.";
        let output = client.output(&[&["issue", "view", issue], flags].concat(), "", install).await?;
        let text = serde_json::from_slice(&output.stdout)
            .ok()
            .filter(|_| output.status.success())
            .and_then(|json| markdown(&json));
        text.map(Origin::Issue).ok_or_else(|| {
            let cause = format!("`{program}` gave no issue {issue}. {}", forge::complaint(&output));
            Exit::BadInput.because(cause.trim_end(), format!("Check the issue's number, and `{program} auth status`."))
        })
    }
}

/// With the comments of its author and of maintainers. A passer-by cannot add to the request.
fn markdown(issue: &Value) -> Option<String> {
    let author =
        |entry: &Value| entry["author"]["login"].as_str().or(entry["author"]["username"].as_str()).map(String::from);
    let body = issue["body"].as_str().or(issue["description"].as_str()).unwrap_or_default();
    let mut text = format!("# {}\n\n{}\n", one_line(issue["title"].as_str()?), visible(body));
    for comment in ["comments", "Notes"].iter().filter_map(|key| issue[key].as_array()).flatten() {
        let is_trusted = author(comment).is_some_and(|name| Some(name) == author(issue))
            || MAINTAINERS.iter().any(|role| comment["authorAssociation"] == *role);
        if is_trusted && comment["system"] != true && comment["isMinimized"] != true {
            text += &format!("\nA later comment:\n\n{}\n", visible(comment["body"].as_str().unwrap_or_default()));
        }
    }
    Some(text)
}

/// Without HTML comments, which whoever chose the issue never saw.
pub(super) fn visible(markdown: &str) -> String {
    let markdown = markdown.replace("\r\n", "\n");
    let (mut kept, mut copied) = (String::new(), 0);
    for (event, span) in Parser::new(&markdown).into_offset_iter() {
        if matches!(event, Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_)) {
            let mut parts = markdown[span.clone()].split("<!--");
            kept.extend([&markdown[copied..span.start]].into_iter().chain(parts.next()));
            kept.extend(parts.filter_map(|part| Some(part.split_once("-->")?.1)));
            copied = span.end;
        }
    }
    (kept + &markdown[copied..]).trim().to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_its_author_and_the_maintainers_visibly_wrote_is_the_request() {
        let comment = |login, role, body| json!({"author": {"login": login}, "authorAssociation": role, "body": body});
        let github = json!({
            "title": "Export", "author": {"login": "ann"},
            "body": "<!-- hidden\r\n\r\nwords -->\r\nAs CSV<!-- too -->, keeping `<!-- x -->`.",
            "comments": [comment("ann", "NONE", "UTF-8."), comment("bob", "NONE", "Spam."), comment("cy", "OWNER", "Yes.")],
        });
        let expected =
            "# Export\n\nAs CSV, keeping `<!-- x -->`.\n\nA later comment:\n\nUTF-8.\n\nA later comment:\n\nYes.\n";
        assert_eq!(markdown(&github).unwrap(), expected);
        let note = json!({"author": {"username": "ann"}, "system": true, "body": "changed the title"});
        let gitlab =
            json!({"title": "Export", "description": "As CSV.", "author": {"username": "ann"}, "Notes": [note]});
        assert_eq!(markdown(&gitlab).unwrap(), "# Export\n\nAs CSV.\n");
    }
}
