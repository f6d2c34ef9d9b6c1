//! Lists of tasks: task-master's tasks.json, ralph's prd.json, the tasks.md of spec-kit, Kiro and OpenSpec, and BMAD's
//! stories. Ids and dependencies are kept. An entry that is marked done is left out, or else loses its mark.

use std::path::Path;

use serde_json::Value;

use super::kind::lower_name;
use crate::util::text::{bullets, one_line};
use crate::util::yaml;

/// It stands where a finished entry stood, so that others can still depend on its id.
const DONE: &str = "(done already: do not plan or build it)";
const MAX_LABEL_CHARS: usize = 80;
/// They tell how the work went, and not what it is.
const BOOKKEEPING: [&str; 9] =
    ["id", "title", "status", "passes", "subtasks", "updatedAt", "parentTaskId", "parentId", "branchName"];

/// Decides which entries are left out, and notes them.
pub struct Tally<'a> {
    may_skip: &'a dyn Fn(&str) -> bool,
    pub done: Vec<String>,
    pub open: usize,
}

impl<'a> Tally<'a> {
    pub fn new(may_skip: &'a dyn Fn(&str) -> bool) -> Self {
        Self { may_skip, done: Vec::new(), open: 0 }
    }

    fn skips(&mut self, entry: &str, is_done: bool) -> bool {
        let label = label(entry);
        let skips = is_done && (self.may_skip)(&label);
        if skips {
            self.done.push(label)
        } else {
            self.open += 1
        }
        skips
    }
}

fn label(entry: &str) -> String {
    one_line(entry).chars().take(MAX_LABEL_CHARS).collect()
}

fn is_done(status: &str) -> bool {
    let word = status.split(|letter: char| !letter.is_alphabetic()).find(|word| !word.is_empty());
    word.is_some_and(|word| ["done", "complete", "completed"].contains(&word.to_lowercase().as_str()))
}

/// A list in JSON or YAML as Markdown, with a note on what else the file holds. None if it is no list of tasks.
pub fn from_data(path: &Path, text: &str, tally: &mut Tally) -> Option<(String, Option<String>)> {
    if lower_name(path) == "sprint-status.yaml" {
        let stories = yaml::parse::<Value>(text).ok()?.get("development_status")?.as_object()?.clone();
        let done = stories
            .iter()
            .filter(|(id, status)| !id.ends_with("retrospective") && tally.skips(id, is_done(&plain(status))));
        return Some((done.map(|(id, _)| format!("- {id} {DONE}\n")).collect(), None));
    }
    let whole: Value = serde_json::from_str(text).ok()?;
    let tags = Vec::from_iter(whole.as_object().into_iter().flatten().filter(|(_, tag)| tag["tasks"].is_array()));
    let current = current_tag(path);
    let tag = tags.iter().min_by_key(|(name, _)| (Some(name.as_str()) != current.as_deref(), *name != "master"));
    let list = tag.map_or(&whole, |(_, list)| list);
    let key = ["tasks", "userStories", "stories", "features"].into_iter().find(|key| list[key].is_array());
    let entries = key.map_or(list, |key| &list[key]).as_array()?;
    let is_task =
        |entry: &Value| entry["passes"].is_boolean() || entry["title"].is_string() && entry["dependencies"].is_array();
    if !entries.iter().any(is_task) {
        return None;
    }
    let mut markdown = fields(list, &[key.unwrap_or_default(), "metadata"]);
    for (index, entry) in entries.iter().enumerate() {
        markdown += &section(entry, &entry.get("id").map_or((index + 1).to_string(), plain), 2, tally);
    }
    let note = tag.filter(|_| tags.len() > 1).map(|(name, _)| format!("only the tag {name} of its {}", tags.len()));
    Some((markdown.trim_start().to_owned(), note))
}

/// The one that task-master itself would work on.
fn current_tag(list: &Path) -> Option<String> {
    let state = Some(list.parent()?.with_file_name("state.json")).filter(|path| path.is_file())?;
    Some(serde_json::from_slice::<Value>(&std::fs::read(state).ok()?).ok()?["currentTag"].as_str()?.to_owned())
}

fn section(entry: &Value, id: &str, level: usize, tally: &mut Tally) -> String {
    let status = plain(&entry["status"]).to_lowercase();
    let name = entry.get("title").map_or_else(|| label(&plain(&entry["description"])), |title| one_line(&plain(title)));
    let title = format!("{id}{} {name}", if id.starts_with(char::is_numeric) { "." } else { ":" });
    let heading = format!("\n{} {title}\n", "#".repeat(level.min(6)));
    if ["cancelled", "deferred"].contains(&status.as_str()) {
        return format!("{heading}({status}: do not plan or build it)\n");
    }
    if tally.skips(&title, is_done(&status) || entry["passes"] == true) {
        return format!("{heading}{DONE}\n");
    }
    let parts = entry["subtasks"].as_array().into_iter().flatten();
    let parts: String =
        parts.map(|part| section(part, &format!("{id}.{}", plain(&part["id"])), level + 1, tally)).collect();
    heading + &fields(entry, &[]) + &parts
}

/// As a list, so that a heading inside a field does not end the task's section.
fn fields(entry: &Value, also_left_out: &[&str]) -> String {
    let is_wanted = |key: &str| !BOOKKEEPING.contains(&key) && !also_left_out.contains(&key);
    let line = |(key, value): (&String, &Value)| match value {
        Value::Array(items) if key == "dependencies" => {
            format!("depends on: {}", Vec::from_iter(items.iter().map(plain)).join(", "))
        }
        Value::Array(items) => format!("{key}:\n{}", bullets(&Vec::from_iter(items.iter().map(plain)))),
        value => format!("{key}: {}", plain(value).replace("\n#", "\n\\#")),
    };
    let is_empty = |value: &Value| ["", "[]", "{}"].contains(&plain(value).as_str());
    let wanted = entry.as_object().into_iter().flatten().filter(|(key, value)| is_wanted(key) && !is_empty(value));
    bullets(&Vec::from_iter(wanted.map(line))) + "\n"
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// None for any other document, whose ticks may mean something else.
pub fn from_markdown(path: &Path, text: &str, tally: &mut Tally) -> Option<String> {
    let title = text.lines().find_map(|line| line.strip_prefix("# ")).unwrap_or_default();
    if title.starts_with("Story ")
        && let Some((status, rest)) = without_status(text)
    {
        let skips = tally.skips(title, is_done(&status));
        return Some(if skips { format!("# {title}\n{DONE}\n") } else { checklist(&rest, tally) });
    }
    (lower_name(path) == "tasks.md").then(|| checklist(text, tally))
}

/// `Status: Done`, or a heading `Status` with the word under it.
fn without_status(story: &str) -> Option<(String, String)> {
    let mut lines: Vec<&str> = story.lines().collect();
    let bare = |line: &str| line.replace(['#', '*', ':'], " ").trim().to_lowercase();
    let first = lines.iter().take(20).position(|line| bare(line).split(' ').next() == Some("status"))?;
    let last = (first..lines.len()).find(|index| !["", "status"].contains(&bare(lines[*index]).as_str()))?;
    let status = bare(lines[last]).replace("status", "");
    lines.drain(first..=last);
    Some((status, lines.join("\n")))
}

fn checklist(text: &str, tally: &mut Tally) -> String {
    let (mut kept, mut skipped_depth) = (String::new(), None);
    for line in text.lines() {
        let depth = line.len() - line.trim_start().len();
        if let Some((bullet, is_ticked, entry)) = checkbox(line) {
            skipped_depth = tally.skips(entry, is_ticked).then_some(depth);
            kept += &match skipped_depth {
                Some(_) => format!("{bullet}[x] {} {DONE}\n", label(entry)),
                None => format!("{bullet}[ ]{entry}\n"),
            };
        } else if line.trim().is_empty() {
            kept.push('\n');
        } else if skipped_depth.is_none_or(|skipped| depth <= skipped) {
            (kept, skipped_depth) = (kept + line + "\n", None);
        }
    }
    kept
}

/// Kiro marks a task that is under way with `-`.
fn checkbox(line: &str) -> Option<(&str, bool, &str)> {
    let (bullet, rest) = line.split_once('[')?;
    let (mark, entry) = rest.split_once(']')?;
    let is_bullet = ["-", "*", "+"].contains(&bullet.trim().trim_start_matches(char::is_numeric))
        || bullet.trim().trim_start_matches(char::is_numeric) == ".";
    (is_bullet && [" ", "x", "X", "-", "~"].contains(&mark) && !entry.starts_with('(')).then_some((
        bullet,
        mark.eq_ignore_ascii_case("x"),
        entry,
    ))
}
