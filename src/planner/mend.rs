//! Mends the faults in a planner's plan that have only one cure. Each function returns what it did, for the user.

use std::path::Path;

use serde_json::{Value, json};

use super::accept::entries;
use crate::project::Spec;
use crate::spec::{Module, Pattern, is_data_file};
use crate::toolchain::ecosystems::is_setting;

const LISTS: [&str; 7] = ["dependencies", "owns", "covers", "acceptance", "uses", "may_break", "boundaries"];
/// In a new project, for an attachment that the plan gives no place.
const ATTACHMENTS_FOLDER: &str = "docs/spec";

/// Values of the wrong type, which keep the plan from being parsed.
pub fn shapes(document: &mut Value) -> Vec<String> {
    let mut mended = Vec::new();
    let misplaced =
        ["", "/task"].map(|place| document.pointer_mut(place)?.as_object_mut()?.shift_remove("will_not_have"));
    if let Some(list) = misplaced.into_iter().flatten().next() {
        document["task"]["prediction_baseline"] = json!({"will_not_have": list});
        mended.push("moved `will_not_have` to its place".into());
    }
    for module in entries(document, "modules").filter(|module| module.is_object()) {
        let id = module["id"].as_str().unwrap_or_default().to_owned();
        for key in LISTS {
            if let Some(one) = module.get_mut(key).filter(|value| value.is_string()) {
                *one = json!([*one]);
                mended.push(format!("{id}: made a list of `{key}`"));
            }
        }
        let estimate = module["estimate_lines"].as_str().map(|text| text.replace(['~', ',', ' '], ""));
        if let Some(lines) = estimate.and_then(|text| text.trim_end_matches("lines").parse::<u64>().ok()) {
            module["estimate_lines"] = lines.into();
            mended.push(format!("{id}: made a number of `estimate_lines`"));
        }
        // YAML reads a sentence that holds ": " as a key and its value.
        for item in entries(module, "acceptance") {
            let pair = item
                .as_object()
                .filter(|table| table.len() == 1 && !["text", "check", "id"].iter().any(|key| table.contains_key(*key)))
                .and_then(|table| table.iter().next());
            if let Some(sentence) = pair.and_then(|(start, end)| Some(format!("{start}: {}", end.as_str()?))) {
                *item = sentence.into();
                mended.push(format!("{id}: put an acceptance item in quotes"));
            }
        }
    }
    mended
}

/// Names and paths that cannot be as they are. `spec` is the document, parsed and not checked.
pub fn references(document: &mut Value, spec: &Spec) -> Vec<String> {
    let mut mended = Vec::new();
    for entry in entries(document, "modules") {
        let Some(module) = spec.plan.modules.iter().find(|module| entry["id"] == module.id.as_str()) else { continue };
        let notes = [paths(entry, module, spec), dependencies(entry, module, spec), covers(entry, spec)];
        mended.extend(notes.concat().into_iter().map(|note| format!("{}: {note}", module.id)));
    }
    let unplaced = spec.prd.attachments.iter().filter(|file| !spec.plan.attachments.contains_key(&file.name));
    for file in unplaced.filter(|file| spec.plan.task.repo.is_none() && is_data_file(Path::new(&file.name))) {
        let path = format!("{ATTACHMENTS_FOLDER}/{}", file.name);
        if is_plain(&path)
            && !is_setting(&path)
            && !is_the_programs(&path, spec)
            && !path.split('/').any(|name| spec.packages.is_build_output(name))
        {
            document["attachments"][&file.name] = path.into();
        }
    }
    mended
}

fn is_plain(path: &str) -> bool {
    let pattern = Pattern::from(path);
    pattern.fault().is_none() && pattern.as_str() == path && !path.contains(['*', '?'])
}

fn is_the_programs(path: &str, spec: &Spec) -> bool {
    spec.packages.is_reserved(path)
        || spec.packages.is_build_output(path.trim_end_matches('/'))
        || spec.is_attachment(path)
}

/// Replaces or drops entries of a list of texts, and keeps each only once.
fn edit_list(entry: &mut Value, key: &str, mut edit: impl FnMut(&str) -> Option<String>) {
    let mut kept = Vec::new();
    for value in entries(entry, key) {
        let edited = value.as_str().map_or(Some(value.clone()), |text| edit(text).map(Value::from));
        kept.extend(edited.filter(|edited| !kept.contains(edited)));
    }
    if entry[key].is_array() {
        entry[key] = kept.into();
    }
}

fn paths(entry: &mut Value, module: &Module, spec: &Spec) -> Vec<String> {
    let (mut notes, is_dropped) = (Vec::new(), |path: &str| is_the_programs(Pattern::from(path).as_str(), spec));
    // With nothing left it would be given the usual paths, which is no mending.
    if entries(entry, "owns").all(|path| path.as_str().is_some_and(is_dropped)) {
        return notes;
    }
    edit_list(entry, "owns", |path| {
        notes.extend(is_dropped(path).then(|| format!("took {path} out of `owns`, since the program writes it")));
        (!is_dropped(path)).then(|| path.to_owned())
    });
    let has_no_owner =
        |file: &str| !spec.plan.modules.iter().flat_map(|other| &other.owns).any(|owned| owned.meets(&file.into()));
    for file in module.contract.keys().filter(|file| is_plain(file) && !is_dropped(file) && has_no_owner(file)) {
        entry["owns"].as_array_mut().into_iter().for_each(|owns| owns.push(file.as_str().into()));
        notes.push(format!("added {file}, which its contract is for, to `owns`"));
    }
    notes
}

fn dependencies(entry: &mut Value, module: &Module, spec: &Spec) -> Vec<String> {
    let mut notes = Vec::new();
    edit_list(entry, "dependencies", |name| {
        let is_meant =
            |other: &&Module| [other.id.as_str(), &other.name].iter().any(|its| its.eq_ignore_ascii_case(name));
        let id = match Vec::from_iter(spec.plan.modules.iter().filter(is_meant))[..] {
            [only] => only.id.as_str(),
            _ => name,
        };
        if id == module.id.as_str() {
            notes.push("took away its dependency on itself".into());
            return None;
        }
        notes.extend((id != name).then(|| format!("took the dependency `{name}` to mean {id}")));
        Some(id.to_owned())
    });
    notes
}

fn covers(entry: &mut Value, spec: &Spec) -> Vec<String> {
    let (mut notes, prd) = (Vec::new(), &spec.prd);
    let all: Vec<String> = entries(entry, "covers").filter_map(|title| Some(title.as_str()?.to_owned())).collect();
    edit_list(entry, "covers", |title| {
        if prd.titles().next().is_none() {
            notes.push(format!("took \"{title}\" out of `covers`, since the PRD has no headings"));
            return None;
        }
        // Beside "Billing", a repeated "Errors" means Billing's own, which comes with it.
        let is_under = |other: &String| other != title && prd.has_section(&format!("{other} > {title}"));
        if prd.titles_named(title).count() > 1 && all.iter().any(is_under) {
            notes.push(format!("took \"{title}\" in `covers` to mean the one under its other headings"));
            return None;
        }
        let letters = |text: &str| text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
        let starts_so = |known: &&str| !letters(title).is_empty() && letters(known).starts_with(&letters(title));
        let is_unknown = !prd.has_section(title);
        match Vec::from_iter(prd.titles().filter(|known| is_unknown && starts_so(known)))[..] {
            [only] => {
                notes.push(format!("took \"{title}\" in `covers` to mean \"{only}\""));
                Some(only.to_owned())
            }
            _ => Some(title.to_owned()),
        }
    });
    notes
}
