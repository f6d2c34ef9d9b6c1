//! Prints the engine's progress: plain lines in a pipe, and live rows for the modules on a terminal.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use super::live_rows::LiveRows;
use super::output::{Output, indented, lists};
use super::{forecast, journal_lines, specification, summary};
use crate::agent::dsh::install::PINNED_VERSION;
use crate::engine::{Listener, Progress};
use crate::harness::analysis::ProjectAnalysis;
use crate::journal::name;
use crate::util::text::{count, thousands};

/// The command line's listener.
pub struct Printer {
    output: Output,
    /// None while neither a planner nor a build is at work.
    stage: Mutex<Option<Phase>>,
}

struct Phase {
    start: Instant,
    rows: Option<LiveRows>,
}

impl Printer {
    pub fn new(output: Output) -> Self {
        Self { output, stage: Mutex::new(None) }
    }
}

impl Listener for Printer {
    fn hear(&self, progress: &Progress) {
        let (output, mut stage) = (self.output, self.stage.lock().unwrap_or_else(PoisonError::into_inner));
        match (progress, &mut *stage) {
            (Progress::Planning(_), _) => *stage = Some(Phase { start: Instant::now(), rows: None }),
            (Progress::BuildStarted, _) => {
                *stage = Some(Phase { start: Instant::now(), rows: if output.json { None } else { LiveRows::open() } });
            }
            (Progress::BuildEnded, _) => *stage = None,
            (Progress::Recorded(entry, state), Some(Phase { start, rows })) => {
                output.event(entry);
                let line = journal_lines::line(entry, state, *start);
                match rows {
                    Some(rows) => rows.show(&entry.event, line, state),
                    None => line.iter().for_each(|line| output.note(line)),
                }
            }
            _ => {}
        }
        if let Some(text) = describe(progress) {
            output.note(&text);
        }
    }
}

fn describe(progress: &Progress) -> Option<String> {
    Some(match progress {
        Progress::Recorded(..) | Progress::BuildStarted | Progress::BuildEnded => return None,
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
        Progress::TeamJoined(team) => {
            format!("Working with the team {} of {}.", team.name, team.project_dir.root.display())
        }
        Progress::Analysed(project, analysis) => describe_project(project, analysis),
        Progress::TeamRunPlaced(path) => format!("The run's records are in {}.", path.display()),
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
