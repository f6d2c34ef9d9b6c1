//! Turns a trend into edits of a team's files: a line in a prompt, or another effort or model.

use anyhow::Result;
use serde::Serialize;

use super::observe::{Rank, Symptom, Trend};
use crate::config::{Intensity, Settings, Tier};
use crate::git::Folder;
use crate::harness::Harness;
use crate::harness::manifest::{EFFORTS, MODELS, Manifest, spelling};
use crate::harness::snapshot::Edits;
use crate::util::text::{diff, fingerprint};

const HEADING: &str = "## Lessons from earlier runs";

/// A suggested edit of a team's files, which a person may apply.
#[derive(Clone, Serialize)]
pub struct Proposal {
    pub id: String,
    pub team: String,
    pub specialist: String,
    pub summary: String,
    pub count: usize,
    pub tier: Rank,
    pub diff: String,
    #[serde(skip)]
    pub(super) key: String,
    #[serde(skip)]
    pub(super) edits: Edits,
}

/// A path, and its text before and after.
type Edit = (String, String, String);

/// None where nothing within the team's own files would help.
pub fn proposal(harness: &Harness, member: usize, trend: &Trend, settings: &Settings) -> Result<Option<Proposal>> {
    let (own_files, project) = (harness.own_files()?, Folder::create(&harness.project_dir.root)?);
    // Line ends and a byte order mark stay as they are.
    let text = |path: String| Some((String::from_utf8(project.read(own_files.get(&path)?).ok()?).ok()?, path));
    let (agent, manifest) = (text(harness.agent_file(member)), text(harness.manifest_path()));
    let change = match &trend.sign {
        Symptom::Refusal(lesson) => agent
            .and_then(|agent| with_lesson(agent, lesson))
            .map(|edit| ("add a line to its prompt".into(), vec![edit])),
        sign => other_route(&harness.manifest, member, sign, settings)
            .and_then(|route| with_route(&harness.manifest, member, route, manifest?, agent)),
    };
    Ok(change.map(|(summary, edits)| {
        let diff: String = edits
            .iter()
            .map(|(path, old, new)| format!("--- {path}\n{}", diff(old, new, 2).replace('\r', "")))
            .collect();
        Proposal {
            id: fingerprint(&diff)[..8].to_owned(),
            team: trend.team.clone(),
            specialist: trend.specialist.clone(),
            summary,
            count: trend.count,
            tier: trend.tier,
            diff,
            key: trend.sign.key().to_owned(),
            edits: edits.into_iter().map(|(path, _, new)| (path, Some(new.into_bytes()))).collect(),
        }
    }))
}

fn with_lesson((old, path): (String, String), lesson: &str) -> Option<Edit> {
    let is_under_heading = old.lines().rev().find(|line| line.starts_with('#')).map(str::trim_end) == Some(HEADING);
    let added = if is_under_heading { format!("\n- {lesson}\n") } else { format!("\n\n{HEADING}\n- {lesson}\n") };
    let new = old.trim_end().to_owned() + &added.replace('\n', if old.contains("\r\n") { "\r\n" } else { "\n" });
    (!old.contains(lesson)).then_some((path, old, new))
}

/// The nearest model or effort that makes a difference under the settings. Whoever reviews never gets less.
fn other_route(manifest: &Manifest, member: usize, sign: &Symptom, settings: &Settings) -> Option<(Tier, Intensity)> {
    let (model, effort) = (manifest.members[member].model, manifest.members[member].effort);
    let efforts = EFFORTS.iter().map(|(_, other)| (model, *other));
    let (more_effort, better_model) = (efforts.clone().filter(|(_, other)| *other > effort), [(Tier::Opus, effort)]);
    let reviews = (0..manifest.members.len()).any(|author| manifest.reviewers(author).contains(&Some(member)));
    let candidates: Vec<_> = match sign {
        Symptom::Stall => more_effort.chain(better_model).collect(),
        Symptom::Upgrade => better_model.into_iter().chain(more_effort).collect(),
        Symptom::Smooth if !reviews => {
            let cheaper_model = (model == Tier::Opus).then_some((Tier::Sonnet, effort));
            cheaper_model.into_iter().chain(efforts.rev().filter(|(_, other)| *other < effort)).collect()
        }
        _ => Vec::new(),
    };
    candidates
        .into_iter()
        .find(|other| settings.specialist_route(other.0, other.1) != settings.specialist_route(model, effort))
}

/// Changes one word. The result is read again, and must differ in nothing else, so no gate can be weakened.
fn with_route(
    manifest: &Manifest,
    member: usize,
    (model, effort): (Tier, Intensity),
    (text, path): (String, String),
    agent: Option<(String, String)>,
) -> Option<(String, Vec<Edit>)> {
    let (own, mut wanted) = (&manifest.members[member], manifest.clone());
    (wanted.members[member].model, wanted.members[member].effort) = (model, effort);
    let (key, old, new) = match model == own.model {
        true => ("effort", spelling(&EFFORTS, own.effort), spelling(&EFFORTS, effort)),
        false => ("model", spelling(&MODELS, own.model), spelling(&MODELS, model)),
    };
    let lower_case = text.to_ascii_lowercase();
    let mut tries =
        lower_case.match_indices(old).map(|(at, _)| format!("{}{new}{}", &text[..at], &text[at + old.len()..]));
    let edited = tries.find(|edited| Manifest::parse(edited.trim_start_matches('\u{feff}')).as_ref() == Ok(&wanted))?;
    let line = format!("\n{key}: {old}");
    let agent = agent.filter(|(text, _)| text.contains(&line));
    let agent = agent.map(|(text, path)| (path, text.clone(), text.replacen(&line, &format!("\n{key}: {new}"), 1)));
    Some((format!("change its {key} from {old} to {new}"), [(path, text, edited)].into_iter().chain(agent).collect()))
}
