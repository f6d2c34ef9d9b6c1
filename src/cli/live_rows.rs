//! The live view on a terminal: a row for each module, what its agents and gates are doing, and what the run waits for.

use std::fmt::Write;
use std::io::IsTerminal;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use console::measure_text_width;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};

use super::logs::label;
use super::output::Output;
use crate::engine::Wording;
use crate::journal::{Activity, ModuleState, Speaker, State, now_ms, span};
use crate::util::ModuleId;
use crate::util::terminal_text::{fit, harmless, wrap};
use crate::util::text::one_line;

const SPINNER: [char; 4] = ['|', '/', '-', '\\'];
const TICK_MS: u64 = 150;
const MAX_WAIT_LINES: usize = 3;

/// They are taken down when this is dropped.
pub struct LiveRows {
    bar: ProgressBar,
    modules: Arc<Mutex<Modules>>,
}

/// What the journal last said. It is empty while the planner works.
#[derive(Default)]
struct Modules {
    rows: Vec<Row>,
    total: String,
}

struct Row {
    id: ModuleId,
    text: String,
    is_at_work: bool,
}

impl LiveRows {
    /// None unless a person reads stdout on a terminal that can redraw.
    pub fn open(output: Output, activities: impl Fn() -> Vec<Activity> + Send + Sync + 'static) -> Option<Self> {
        let can_redraw = crate::config::variable("TERM").is_some_and(|term| term != "dumb");
        if output.json || !std::io::stdout().is_terminal() || !can_redraw {
            return None;
        }
        let (modules, activities) = (Arc::new(Mutex::new(Modules::default())), Arc::new(activities));
        let shared = Arc::clone(&modules);
        let draw = move |bar: &ProgressState, screen: &mut dyn Write| {
            let (height, width) = console::Term::stdout().size();
            let (size, elapsed) = ([width.into(), height.into()], bar.elapsed().as_millis() as u64);
            let modules = shared.lock().unwrap_or_else(PoisonError::into_inner);
            let _ = screen.write_str(&frame(&modules, &activities(), [now_ms(), elapsed], size));
        };
        let style = ProgressStyle::with_template("{frame}").expect("the template is fixed").with_key("frame", draw);
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout()).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(TICK_MS));
        Some(Self { bar, modules })
    }

    /// What is printed meanwhile stays above the rows.
    pub fn above<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    pub fn show(&self, state: &State, wording: Wording) {
        let row = |(id, module): (&ModuleId, &ModuleState)| {
            let name = fit(&one_line(&module.node.name), 20);
            let name = console::pad_str(&name, 20, console::Alignment::Left, None);
            let (stage, tokens) = (wording.state(module.label()), state.tokens.of(id));
            let text = format!("  {id:<6} {name} {stage:<11} {tokens:>24}{}", awaited(module, state));
            Row { id: id.clone(), text, is_at_work: module.job.is_some() }
        };
        let done = state.modules.values().filter(|module| module.is_done()).count();
        let merging = if state.all_done() { wording.either(", merging", ", scoring") } else { "" };
        let total = format!("{done} of {} done, {}{merging}", state.modules.len(), state.tokens.total);
        let rows = state.modules.iter().map(row).collect();
        *self.modules.lock().unwrap_or_else(PoisonError::into_inner) = Modules { rows, total };
    }
}

impl Drop for LiveRows {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// What keeps a module that is idle from going on.
fn awaited(module: &ModuleState, state: &State) -> String {
    let is_unfinished = |id: &&ModuleId| state.modules.get(*id).is_some_and(|other| !other.is_done());
    let others: Vec<&str> = module.node.dependencies.iter().filter(is_unfinished).map(ModuleId::as_str).collect();
    match module.label() {
        "waiting" | "pending" if !others.is_empty() => format!("  needs {}", others.join(", ")),
        _ => String::new(),
    }
}

/// It never fills the screen, which could then not be redrawn. Modules at rest are the first to go.
fn frame(modules: &Modules, activities: &[Activity], [now, elapsed]: [u64; 2], [width, height]: [usize; 2]) -> String {
    let width = width.saturating_sub(1).max(10);
    let has_row =
        |activity: &Activity| modules.rows.iter().any(|row| activity.speaker.module.as_ref() == Some(&row.id));
    let lines = |shows_all: bool| {
        let own = activities.iter().filter(|activity| !has_row(activity));
        let mut lines = Vec::from_iter(own.map(|it| format!("  {}{}", label(&it.speaker), it.in_words(now))));
        for row in modules.rows.iter().filter(|row| shows_all || row.is_at_work) {
            lines.push(row.text.clone());
            for activity in activities.iter().filter(|activity| activity.speaker.module.as_ref() == Some(&row.id)) {
                let agent = label(&Speaker { module: None, ..activity.speaker.clone() });
                lines.push(format!("    {agent}{}", activity.in_words(now)));
            }
        }
        lines
    };

    let spinner = SPINNER[(elapsed / TICK_MS) as usize % SPINNER.len()];
    let mut footer = vec![[format!("{spinner} {}", span(elapsed)), modules.total.clone()].join("  ")];
    let all = lines(true);
    // Its own row may be cut short or left out, and the cause comes last in it.
    let is_plain = |words: &String| {
        all.len() + 3 <= height && all.iter().any(|line| line.ends_with(words) && measure_text_width(line) <= width)
    };
    let wait = activities.iter().filter(|it| it.is_held_up(now)).max_by_key(|it| (it.until, it.silence(now)));
    if let Some(words) = wait.map(|wait| wait.in_words(now)).filter(|words| !is_plain(words)) {
        footer.extend(wrap(&format!("  {words}"), width).lines().take(MAX_WAIT_LINES).map(String::from));
    }
    let room = height.saturating_sub(footer.len() + 2).max(1);
    let mut body = if all.len() <= room { all } else { lines(false) };
    if body.len() > room {
        let more = body.split_off(room - 1).len();
        body.push(format!("  … and {more} more lines"));
    }
    Vec::from_iter(body.iter().chain(&footer).map(|line| fit(harmless(line).trim_end(), width))).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::Doing;

    #[test]
    fn the_view_fits_any_screen_and_always_says_what_the_run_waits_for() {
        let mut random = fastrand::Rng::with_seed(22);
        for _ in 0..200 {
            let ids = (0..random.usize(1..60)).map(|number| ModuleId::from(format!("m{number}")));
            let rows = ids.map(|id| Row { text: format!("  {id} drafting"), id, is_at_work: random.bool() }).collect();
            let modules = Modules { rows, total: "0 of 9 done".into() };
            let activity = |row: &Row, doing, detail: &str| {
                let speaker = Speaker { agent: Some("executor".into()), ..Speaker::program(Some(&row.id)) };
                Activity { speaker, doing, detail: detail.into(), since: 0, heard: 0, until: None, tokens: 0 }
            };
            let at_work = modules.rows.iter().filter(|row| row.is_at_work);
            let mut activities =
                Vec::from_iter(at_work.map(|row| activity(row, Doing::Running, &"pytest ".repeat(30))));
            activities.push(activity(modules.rows.last().unwrap(), Doing::WaitingForService, "it is busy (HTTP 503)"));
            let [width, height] = [random.usize(40..120), random.usize(8..50)];
            let shown = frame(&modules, &activities, [1000, 1000], [width, height]);
            assert!(shown.lines().count() < height && shown.contains("503)"), "{shown}");
            assert!(shown.lines().all(|line| measure_text_width(line) < width), "{shown}");
            assert!(shown.split_whitespace().all(|word| !word.starts_with("py") || word == "pytest"), "{shown}");
        }
    }
}
