//! Prints the engine's progress: plain lines in a pipe, and live rows for the modules on a terminal.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use indexmap::IndexSet;

use super::live_rows::LiveRows;
use super::output::{Output, indented, lists, title};
use super::{forecast, specification, summary};
use crate::agent::dsh::install::PINNED_VERSION;
use crate::engine::{Listener, Progress, Wording, event_in_words};
use crate::harness::analysis::ProjectAnalysis;
use crate::journal::{ActivityBoard, Entry, Event, State, Status, name};
use crate::project::Team;
use crate::util::text::{count, one_line, thousands};

/// The command line's listener.
pub struct Printer {
    output: Output,
    view: Mutex<View>,
}

#[derive(Default)]
struct View {
    activities: ActivityBoard,
    /// When the planner or the build began. Events at other times are not shown.
    start: Option<Instant>,
    rows: Option<LiveRows>,
    wording: Wording,
}

impl Printer {
    pub fn new(output: Output) -> Self {
        Self { output, view: Mutex::default() }
    }
}

impl Listener for Printer {
    fn hear(&self, progress: &Progress) {
        let (output, view) = (self.output, &mut *self.view.lock().unwrap_or_else(PoisonError::into_inner));
        let mut note = describe(progress);
        match (progress, view.start) {
            (Progress::Opened(activities), _) => view.activities = ActivityBoard::clone(activities),
            (Progress::Planning(_) | Progress::BuildStarted, _) => {
                let activities = view.activities.clone();
                (view.start, view.rows) = (Some(Instant::now()), LiveRows::open(output, move || activities.now()));
            }
            (Progress::TeamRunPlaced(_), _) => view.wording = Wording::Team,
            (Progress::PlanningEnded, _) => view.rows = None,
            (Progress::BuildEnded, _) => (view.start, view.rows) = (None, None),
            (Progress::Notice(_), _) => output.ring(),
            (Progress::Recorded(entry, state), Some(start)) => {
                output.event(entry);
                let rows = view.rows.iter().filter(|_| state.status == Status::Running);
                rows.for_each(|rows| rows.show(state, view.wording));
                note = line(entry, state, start, view.wording)
                    .filter(|_| view.rows.is_none() || !is_in_the_rows(&entry.event));
            }
            _ => {}
        }
        match (note, &view.rows) {
            (Some(note), Some(rows)) => rows.above(|| output.note(&note)),
            (Some(note), None) => output.note(&note),
            (None, _) => {}
        }
    }
}

fn line(entry: &Entry, state: &State, start: Instant, wording: Wording) -> Option<String> {
    let text = event_in_words(entry, state, wording)?.replace('\n', "\n            ");
    let module = entry.module.as_ref().and_then(|id| state.modules.get(id));
    let subject = module.map(|module| format!("{}: ", title(&module.node.id, &module.node.name))).unwrap_or_default();
    Some(format!("[{:6.1}s] {subject}{text}", start.elapsed().as_secs_f64()))
}

fn is_in_the_rows(event: &Event) -> bool {
    match event {
        Event::Checked { findings, .. } => findings.is_empty(),
        event => matches!(event, Event::JobStarted { .. } | Event::Landed),
    }
}

fn describe(progress: &Progress) -> Option<String> {
    Some(match progress {
        Progress::Recorded(..) | Progress::BuildStarted | Progress::BuildEnded => return None,
        Progress::Opened(_) | Progress::PlanningEnded | Progress::Notice(_) => return None,
        Progress::NotifyFailed(why) => format!("note: your notify command failed: {why}"),
        Progress::TaskPlaced(path) => {
            format!("The task directory is {}, so that your checkout stays clean.", path.display())
        }
        Progress::UncommittedFiles(files) => {
            format!("note: the work starts from HEAD, without the uncommitted changes in {}", count(*files, "file"))
        }
        Progress::FlagsRemembered(flags) => {
            format!("This task keeps {flags} from earlier. Give a flag again to change it.")
        }
        Progress::InertSetting(name) => {
            format!("note: {name} belongs to the Python AutoKnit and has no effect here")
        }
        Progress::Caveat(text) => format!("note: {text}"),
        Progress::CaughtUp(news) => super::change::caught_up(news),
        Progress::ReviewRead(comments) => format!("The request is {}.", count(*comments, "review comment")),
        Progress::InstallingDsh => {
            format!("Installing dsh {PINNED_VERSION} under {}…", crate::config::home().display())
        }
        Progress::Planning(route) => format!("Planning with {}…", route.label()),
        Progress::SourcesRead(files) => specification::describe(files, &Default::default()).trim_start().to_owned(),
        Progress::PicturesUnseen(number, role, route) => {
            let (pictures, role) = (count(*number, "picture"), name(role));
            match route.can_see() {
                true => format!("note: the {role} is not shown the last {pictures}, since one request takes no more"),
                false => format!(
                    "note: the {role}, {}, cannot see, so it works without {pictures}. Describe them in the PRD, or choose a model that can",
                    route.label()
                ),
            }
        }
        Progress::Mended(note) => format!("Mended in the plan: {note}."),
        Progress::Planned(planned) => summary::describe(planned, None),
        Progress::AnswersChanged => "An answer differs from what the plan assumed.".into(),
        Progress::PrdChanged => "The PRD has changed.".into(),
        Progress::Amended("") => "task.yaml needs no edit.\n".into(),
        Progress::Amended(lines) => {
            format!("task.yaml changes like this. The old one is kept in .autoknit/.\n{}", indented(lines))
        }
        Progress::Forecast(change) => forecast::describe(change),
        Progress::PlanningForTeam(team) => describe_team(team),
        Progress::TeamJoined(team) => {
            format!("Working with the team {} of {}.", team.name, team.project_dir.root.display())
        }
        Progress::Analysed(project, analysis) => describe_project(project, analysis),
        Progress::TeamRunPlaced(path) => format!("The run's records are in {}.", path.display()),
    })
}

/// Whoever costs tokens is named before any are spent.
fn describe_team(team: &Team) -> String {
    let authors = team.specialists.iter().filter(|specialist| specialist.writes).map(Some).chain([None]);
    let reviewers =
        IndexSet::<&str>::from_iter(authors.flat_map(|author| team.reviewers_of(author)).map(|own| &*own.role));
    let advisers = Vec::from_iter(team.advisers().map(|own| &*own.role));
    let parts = [("Advisers", advisers), ("Reviewers", Vec::from_iter(reviewers))];
    let named = parts.iter().filter(|(_, roles)| !roles.is_empty());
    named.fold(format!("The plan is for the team {}.", team.name), |text, (part, roles)| {
        format!("{text} {part}: {}.", one_line(&roles.join(", ")))
    })
}

fn describe_project(root: &Path, analysis: &ProjectAnalysis) -> String {
    let languages: Vec<String> =
        analysis.languages.iter().map(|(name, lines)| format!("{name} {}", thousands(*lines as u64))).collect();
    let [frameworks, agents, skills] =
        [&analysis.frameworks, &analysis.agents, &analysis.skills].map(|set| Vec::from_iter(set.clone()));
    let folders = Vec::from_iter(analysis.folders.keys().cloned());
    let facts = lists(&[
        ("lines", &languages),
        ("frameworks", &frameworks),
        ("folders", &folders),
        ("tests", &analysis.test_commands),
        ("agents", &agents),
        ("skills", &skills),
    ]);
    format!("{}: {}\n{}", root.display(), count(analysis.files, "file"), facts)
}
