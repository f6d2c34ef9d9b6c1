//! Which files of a folder make up its specification, and in what order. It knows where spec-kit, Kiro, OpenSpec, BMAD,
//! task-master and ralph keep theirs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::MAX_FILES;
use super::kind::lower_name;
use super::scope::Scope;

/// A folder that has the first path is a project or a tool's folder, whose specification is only at the others.
const PLACES: [(&str, &[&str]); 11] = [
    (".specify", &["specs"]),
    (".kiro/specs", &[".kiro/specs"]),
    ("openspec/changes", &["openspec/specs", "openspec/changes"]),
    ("_bmad-output", &["_bmad-output"]),
    (".bmad-core", &["docs"]),
    (".taskmaster", &[".taskmaster/docs", ".taskmaster/tasks/tasks.json"]),
    ("tasks/tasks.json", &["docs", "tasks/tasks.json"]),
    ("scripts/ralph/prd.json", &["scripts/ralph/prd.json"]),
    ("ralph.sh", &["prd.json"]),
    ("steering", &["specs"]),
    ("changes/archive", &["specs", "changes"]),
];

/// A tool's rules for all the features in a folder: that folder, and the way from it to the rules.
const STANDING_RULES: [(&str, &str); 3] = [
    ("specs", "../.specify/memory/constitution.md"),
    (".kiro/specs", "../steering"),
    ("openspec/changes", "../project.md"),
];

/// Why comes before how, and how before the list of tasks. Other names go at the gap.
const READING_ORDER: [&str; 14] = [
    "index",
    "readme",
    "brief",
    "prd",
    "proposal",
    "requirements",
    "spec",
    "plan",
    "design",
    "architecture",
    "",
    "epics",
    "stories",
    "tasks",
];

/// One more than the limit at most.
pub fn files_of(folder: &Path, scope: &Scope) -> Vec<PathBuf> {
    let known = PLACES.iter().filter(|(sign, _)| folder.join(sign).exists() && is_telling(sign, folder));
    let mut places =
        known.map(|(_, places)| Vec::from_iter(places.iter().filter_map(|place| real(folder.join(place)))));
    let places = places.find(|places| !places.is_empty()).unwrap_or_else(|| vec![folder.to_owned()]);
    let list = |place: &PathBuf| {
        let mut files = scope.files_in(place, MAX_FILES + 1, |path| !is_bookkeeping(path));
        files.sort_by_cached_key(|path| Vec::from_iter(path.iter().map(|name| rank(Path::new(name)))));
        files
    };
    let rules = places.iter().flat_map(|place| standing_rules(place)).filter(|path| path.starts_with(&scope.root));
    let rules: Vec<PathBuf> = rules.collect();
    places.iter().chain(&rules).flat_map(list).take(MAX_FILES + 1).collect()
}

/// Two signs are too common to count outside their tool's own folder.
fn is_telling(sign: &str, folder: &Path) -> bool {
    match sign {
        "tasks/tasks.json" => lower_name(folder).contains("taskmaster"),
        "steering" => lower_name(folder).contains("kiro"),
        _ => true,
    }
}

/// The Markdown files that `files` lacks, at the top of the folder or beside one of those.
pub fn documents_beside(folder: &Path, files: &[PathBuf], scope: &Scope) -> Vec<PathBuf> {
    let places: BTreeSet<&Path> = files.iter().filter_map(|file| file.parent()).chain([folder]).collect();
    let in_place =
        |place: &Path| scope.files_in(place, MAX_FILES, |path| path.is_file() && lower_name(path).ends_with(".md"));
    let is_left = |file: &PathBuf| !files.contains(file) && file.starts_with(folder) && lower_name(file) != "readme.md";
    places.into_iter().flat_map(in_place).filter(is_left).collect()
}

/// A tool's own paths may be hidden, so a link there is not followed.
fn real(path: PathBuf) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|real| *real == path)
}

fn standing_rules(place: &Path) -> impl Iterator<Item = PathBuf> {
    STANDING_RULES.iter().filter_map(|(features, way)| {
        let features = place.ancestors().take(2).find(|folder| folder.ends_with(features))?;
        real(features.parent()?.join(way.strip_prefix("../")?))
    })
}

/// What the tools keep for themselves, or twice.
fn is_bookkeeping(path: &Path) -> bool {
    let (name, has_beside) = (lower_name(path), |other: &str| path.with_file_name(other).exists());
    let is_split_up = name.ends_with(".md") && path.with_extension("").join("index.md").exists();
    match name.as_str() {
        "checklists" => has_beside("spec.md"),
        "spec.json" => has_beside("requirements.md"),
        "archive" => path.ends_with("changes/archive"),
        "styles" => has_beside("index.html"),
        "qa" => has_beside("stories"),
        "agents.md" | "claude.md" => true,
        _ => is_split_up || name.starts_with("task_") && has_beside("tasks.json"),
    }
}

/// `2.md` comes before `10.md`.
fn rank(name: &Path) -> (usize, Vec<u64>, String) {
    let (name, place) = (lower_name(name), |stem: &str| READING_ORDER.iter().position(|known| *known == stem));
    let stem = name.split('.').next().unwrap_or_default();
    let numbers = name.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    (place(stem).or(place("")).unwrap_or_default(), numbers.collect(), name)
}
