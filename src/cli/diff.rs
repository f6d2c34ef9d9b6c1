use std::io::{IsTerminal, Write, stdout};

use anyhow::Result;
use console::style;
use serde_json::json;

use super::options::{TaskArg, aside};
use super::output::{Output, table};
use crate::engine::{self, TaskDiff};
use crate::git::PatchedFile;
use crate::util::error::Exit;
use crate::util::terminal_text::harmless;
use crate::util::text::count;

/// Show a task's result as a patch, against what it started from
///
/// In a pipe or a file, `git apply` takes it. Before a merge, it shows the work of the modules that are done.
#[derive(clap::Args)]
pub struct DiffArgs {
    #[command(flatten)]
    task: TaskArg,
    /// Show only the files, and how many lines each gains and loses
    #[arg(long)]
    stat: bool,
    /// Show only what the latest `autoknit change` did
    #[arg(long)]
    last_change: bool,
}

pub fn run(args: &DiffArgs, output: Output) -> Result<Exit> {
    let (dir, _) = args.task.find()?;
    let TaskDiff { patch, files, is_delivered } = engine::diff(&dir, args.last_change)?;
    if !is_delivered {
        aside("There is no merged result, so this is the work of the modules that are done.");
    } else if files.is_empty() {
        aside("No file has changed.");
    }
    if output.json || args.stat {
        let patch = (!args.stat).then(|| String::from_utf8_lossy(&patch));
        let result = json!({"task_dir": dir.root(), "delivered": is_delivered, "files": files, "patch": patch});
        output.result(&result, || statistics(&files))?;
    } else if stdout().is_terminal() {
        let _ = stdout().write_all(for_a_person(&String::from_utf8_lossy(&patch)).as_bytes());
    } else {
        let _ = stdout().write_all(&patch);
    }
    Ok(Exit::Done)
}

/// In colour, with no binary data, and with nothing that steers the terminal.
fn for_a_person(patch: &str) -> String {
    let (mut text, mut is_binary, mut is_in_a_hunk) = (String::new(), false, false);
    for line in patch.lines() {
        if line.starts_with("diff --git ") {
            (is_binary, is_in_a_hunk) = (false, false);
        }
        // An escape code that is dropped takes text with it, which whoever reviews must see.
        let shown = style(harmless(&line.replace('\x1b', "\u{fffd}")));
        let shown = match line.chars().next() {
            _ if is_binary => continue,
            Some('@') => shown.cyan(),
            _ if !is_in_a_hunk => shown.bold(),
            Some('+') => shown.green(),
            Some('-') => shown.red(),
            _ => shown,
        };
        (is_binary, is_in_a_hunk) = (line == "GIT binary patch", is_in_a_hunk || line.starts_with('@'));
        text += &format!("{shown}\n");
    }
    text
}

fn statistics(files: &[PatchedFile]) -> String {
    let row = |file: &PatchedFile| {
        let [added, removed] = [file.added, file.removed].map(|lines| lines.map_or("binary".into(), |n| n.to_string()));
        [added, removed, file.path.clone()]
    };
    let added: u64 = files.iter().filter_map(|file| file.added).sum();
    let removed: u64 = files.iter().filter_map(|file| file.removed).sum();
    let total = [added.to_string(), removed.to_string(), format!("in {}", count(files.len(), "file"))];
    table([">added", ">removed", "file"], files.iter().map(row).chain([total]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_gets_no_binary_data_and_no_escape() {
        let patch =
            "diff --git a/p b/p\nGIT binary patch\nliteral 3\nKcmZ\n\ndiff --git a/t b/t\n@@ -0,0 +1 @@\n+\x1b]0;x\r\n";
        let shown = console::strip_ansi_codes(&for_a_person(patch)).into_owned();
        assert_eq!(shown, "diff --git a/p b/p\nGIT binary patch\ndiff --git a/t b/t\n@@ -0,0 +1 @@\n+\u{fffd}]0;x\n");
    }
}
