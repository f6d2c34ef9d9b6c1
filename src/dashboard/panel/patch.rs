//! The panel's row in a patch file that dsh and the user write too. Edits are made to the text, so that comments and
//! layout stay, and one is accepted only if the result parses to the same list but for that row.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::util::yaml;

pub const ID: &str = "autoknit-panel";
const BOM: char = '\u{feff}';
/// The places to try for the end of the list, counted from the end of the text.
const MOST_BRACKETS: usize = 8;
/// More than the row takes in any layout.
const MOST_LINES: usize = 8;

/// What was put into dsh's patch file, kept so that it can be taken out again.
#[derive(Serialize, Deserialize)]
pub struct Splice {
    added: String,
    replaced: String,
}

/// The new text and what was done to it, or None if the row is there.
pub fn add(text: &str) -> Result<Option<(String, Splice)>, String> {
    let mut wanted = entries(text)?;
    if without_row(&wanted) != wanted {
        return Ok(None);
    }
    let name = format!("./{ID}/index.js");
    let entry = json!({"insert": [{"id": ID, "name": name}]});
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut lines = text.trim_start_matches(BOM).lines();
    let indent = lines.find_map(|line| line.split_once('-').filter(|(start, _)| start.trim().is_empty()));
    let next_line = format!("{newline}{}", indent.map_or("", |(start, _)| start));
    let block = format!("- insert:{next_line}    - id: {ID}{next_line}      name: {name}");

    let appended = match text.ends_with('\n') {
        true => format!("{}{block}{newline}", &next_line[newline.len()..]),
        false => format!("{next_line}{block}"),
    };
    let for_empty = text.rmatch_indices("[]").take(MOST_BRACKETS).map(|(at, empty)| (at, empty, block.clone()));
    let closing = text.rmatch_indices(']').take(MOST_BRACKETS);
    let in_brackets = closing.flat_map(|(at, _)| [format!(", {entry}"), entry.to_string()].map(|new| (at, "", new)));
    let mut edits = [(text.len(), "", appended)].into_iter().chain(for_empty).chain(in_brackets).map(|edit| {
        let (at, replaced, added) = edit;
        ([&text[..at], &added, &text[at + replaced.len()..]].concat(), Splice { added, replaced: replaced.into() })
    });
    wanted.push(entry.clone());
    let edit = edits.find(|(edited, _)| entries(edited).is_ok_and(|found| found == wanted));
    edit.map(Some).ok_or_else(|| "an entry cannot be added at its end; make it end with its last entry".into())
}

/// The text without the row, or None if the row is not there.
pub fn take_out(text: &str, splice: Option<&Splice>) -> Result<Option<String>, String> {
    let present = entries(text)?;
    let wanted = without_row(&present);
    if wanted == present {
        return Ok(None);
    }
    let undone = splice.map(|splice| text.replacen(&splice.added, &splice.replaced, 1));
    // Someone has laid the row out anew, or it has company: try the shortest runs of lines around its name.
    let lines: &[&str] = &text.split_inclusive('\n').collect::<Vec<_>>();
    let named: &[usize] = &(0..lines.len()).filter(|&at| lines[at].contains(ID)).take(MOST_LINES).collect::<Vec<_>>();
    let runs = (1..=MOST_LINES).flat_map(|length| {
        named.iter().flat_map(move |&at| ((at + 1).saturating_sub(length)..=at).map(move |from| from..from + length))
    });
    let cut = runs.filter(|run| run.end <= lines.len()).map(|run| {
        let comments = lines[run.clone()].iter().filter(|line| line.trim_start().starts_with('#'));
        let filler = wanted.is_empty().then_some(&"[]\n");
        lines[..run.start].iter().chain(comments).chain(filler).chain(&lines[run.end..]).copied().collect()
    });
    let edited = undone.into_iter().chain(cut).find(|edited| entries(edited).is_ok_and(|found| found == wanted));
    edited.map(Some).ok_or_else(|| format!("the row {ID} cannot be taken out alone; delete it by hand"))
}

fn entries(text: &str) -> Result<Vec<Value>, String> {
    match yaml::parse(text.trim_start_matches(BOM))? {
        Value::Array(entries) if entries.iter().all(Value::is_object) => Ok(entries),
        _ => Err("dsh expects a list of patch entries there, or []".into()),
    }
}

fn without_row(entries: &[Value]) -> Vec<Value> {
    let keep = |entry: &Value| {
        let mut kept = entry.clone();
        if let Some(Value::Array(rows)) = kept.get_mut("insert") {
            rows.retain(|row| row["id"] != ID);
        }
        (kept == *entry || kept != json!({"insert": []})).then_some(kept)
    };
    entries.iter().filter_map(keep).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OTHER: &str = "- id: other\n  config: {list: [], key: !!js process.env.KEY}\n";

    #[test]
    fn every_layout_is_restored_to_the_byte() {
        let lists =
            ["[]", "[ ]", "[] # none []", "[{id: a}]", "[\n  {id: a},\n]", "  - id: a", "---\n- id: a", OTHER.trim()];
        for list in lists {
            for (start, end) in
                ["", "\u{feff}", "# - []\n"].into_iter().flat_map(|s| ["", "\n", "\n\n# z"].map(|e| (s, e)))
            {
                for text in ["\n", "\r\n"].map(|newline| format!("{start}{list}{end}").replace('\n', newline)) {
                    let (edited, splice) = add(&text).unwrap_or_else(|error| panic!("{text:?}: {error}")).unwrap();
                    assert!(add(&edited).unwrap().is_none());
                    assert_eq!(take_out(&edited, Some(&splice)).unwrap(), Some(text));
                }
            }
        }
    }

    #[test]
    fn later_edits_stay() {
        let (text, splice) = add("# mine\n[]\n").unwrap().unwrap();
        let folded = "- insert:\n    [\n      { id: autoknit-panel, name: ./x.js }\n    ]\n";
        for (edited, left) in [
            (format!("{text}{OTHER}"), format!("# mine\n{OTHER}")),
            (format!("{text}    - {{id: b}}\n"), "# mine\n- insert:\n    - {id: b}\n".into()),
            (text.replace("      name", "# why\n      disabled: true\n      name"), "# mine\n# why\n[]\n".into()),
            (format!("{OTHER}{folded}# end\n"), format!("{OTHER}# end\n")),
        ] {
            assert_eq!(take_out(&edited, Some(&splice)).unwrap(), Some(left));
        }
    }

    #[test]
    fn what_dsh_would_not_load_is_refused() {
        for text in ["", "# only\n", "id: a\n", "- a\n", "- {id: a\n", "[]\n---\n[]\n"] {
            assert!(add(text).is_err() && take_out(text, None).is_err(), "{text:?}");
        }
    }
}
