//! Whether the closing report, MERGE.md, still describes the task.

use super::{Event, State};
use crate::util::ModuleId;

/// What the latest report was written from.
#[derive(Clone, Debug, Default)]
pub(super) struct Reported {
    ticks: Vec<(ModuleId, String)>,
    is_overtaken: bool,
}

impl State {
    /// Why the report is out of date, if there is one and it is.
    pub fn why_report_is_stale(&self) -> Option<&'static str> {
        match &self.reported {
            Reported { is_overtaken: true, .. } => Some("The task has moved on since this report was written."),
            Reported { ticks, .. } if *ticks != self.ticks() => {
                Some("Manual items have been ticked or unticked since this report was written.")
            }
            _ => None,
        }
    }

    pub(super) fn follow_the_report(&mut self, event: &Event) {
        let is_written = match event {
            Event::Merged(_) => true,
            // A team's run has no merge, and writes its report however it ends.
            Event::RunEnded { .. } => self.merge.is_none(),
            _ => false,
        };
        if is_written {
            self.reported = Reported { ticks: self.ticks(), is_overtaken: false };
        }
        self.reported.is_overtaken |= matches!(
            event,
            Event::PlanAdopted { .. }
                | Event::ChangeBegun(_)
                | Event::CaughtUp(_)
                | Event::Decided { .. }
                | Event::Written { .. }
                | Event::SentBack { .. }
                | Event::Scored { .. }
                | Event::LastAudited { .. }
                | Event::Blocked(_)
                | Event::Landed
        );
    }

    fn ticks(&self) -> Vec<(ModuleId, String)> {
        let all = self.modules.values().flat_map(|module| module.review.ticks.keys().map(move |item| (module, item)));
        let standing = all.filter(|(module, item)| module.is_ticked(item));
        standing.map(|(module, item)| (module.node.id.clone(), item.clone())).collect()
    }
}
