//! A row for each module that is kept up to date, on a terminal.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::output::harmless;
use crate::journal::{Event, State};
use crate::util::ModuleId;
use crate::util::text::one_line;

const MAX_ROWS: usize = 20;

/// They are taken down when this is dropped.
pub struct LiveRows {
    rows: MultiProgress,
    total: ProgressBar,
    by_module: HashMap<ModuleId, ProgressBar>,
}

impl LiveRows {
    /// None unless stdout is a terminal that can redraw.
    pub fn open() -> Option<Self> {
        if !std::io::stdout().is_terminal() || crate::config::variable("TERM").is_none_or(|term| term == "dumb") {
            return None;
        }
        let rows = MultiProgress::with_draw_target(ProgressDrawTarget::stdout());
        let total = rows.add(ProgressBar::new_spinner().with_style(style("{spinner} {wide_msg} {elapsed}")));
        total.enable_steady_tick(Duration::from_millis(120));
        Some(Self { rows, total, by_module: HashMap::new() })
    }

    /// The event's line is printed above the rows, unless they say the same.
    pub fn show(&mut self, event: &Event, line: Option<String>, state: &State) {
        let is_routine = match event {
            Event::Checked { findings, .. } => findings.is_empty(),
            event => matches!(event, Event::JobStarted { .. } | Event::Landed),
        };
        if let (Some(line), false) = (line, is_routine) {
            let _ = self.rows.println(harmless(&line));
        }
        // A large plan shows only the modules that are being worked on.
        let fits = state.modules.len() <= MAX_ROWS;
        for (id, module) in &state.modules {
            if fits || module.job.is_some() && (self.by_module.contains_key(id) || self.by_module.len() < MAX_ROWS) {
                let new_row = || {
                    self.rows.insert_before(&self.total, ProgressBar::new_spinner().with_style(style("  {wide_msg}")))
                };
                let name = console::pad_str(&one_line(&module.node.name), 20, console::Alignment::Left, Some("…"))
                    .into_owned();
                let text = format!("{id:<6} {name} {:<11} {:>26}", module.label(), state.tokens.of(id));
                self.by_module.entry(id.clone()).or_insert_with(new_row).set_message(harmless(&text));
            } else if let Some(row) = self.by_module.remove(id) {
                self.rows.remove(&row);
            }
        }
        let done = state.modules.values().filter(|module| module.is_done()).count();
        let merging = if state.all_done() { ", merging" } else { "" };
        self.total.set_message(format!("{done} of {} done, {}{merging}", state.modules.len(), state.tokens.total));
    }
}

impl Drop for LiveRows {
    fn drop(&mut self) {
        self.by_module.values().chain([&self.total]).for_each(ProgressBar::finish_and_clear);
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are fixed")
}
