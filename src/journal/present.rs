//! What the journal cannot say: whether its run is still live, or a change is being planned, or the service is failing.

use serde::{Deserialize, Serialize};

use super::{Activity, Doing, Live, Snapshot, Status, now_ms};
use crate::util::ModuleId;

const WORKING: [&str; 6] = ["drafting", "repairing", "checking", "auditing", "splitting", "restoring"];

/// An agent that cannot go on, as the model service fails or hangs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldUp {
    /// None for work on the whole task, such as planning.
    pub module: Option<ModuleId>,
    /// That module's state.
    pub state: Option<String>,
    /// What the service has answered. None while it sends nothing.
    pub reason: Option<String>,
    /// When it last failed, or last sent anything, in milliseconds since 1970.
    pub since: u64,
    /// When it is tried again.
    pub until: Option<u64>,
}

impl Snapshot {
    /// `live` is None if no process holds the journal.
    pub fn bring_up_to(&mut self, live: Option<&Live>) {
        self.planning = live.is_some_and(|live| live.planning_since(&self.run_id).is_some());
        if live.is_none() || self.planning {
            if self.status == Status::Running {
                self.status = Status::Interrupted;
            }
            let working = self.modules.iter_mut().filter(|module| WORKING.contains(&module.state.as_str()));
            working.for_each(|module| module.state = "interrupted".into());
        }
        if self.planning {
            (self.status, self.stop) = (Status::Running, None);
        }
        let Some(live) = live else { return self.waiting = None };
        let now = now_ms();
        let held_up = live.activities.iter().filter(|activity| activity.is_held_up(now));
        self.held_up = held_up.map(|activity| self.describe(activity)).collect();
    }

    pub fn is_held_up(&self, module: &ModuleId) -> bool {
        self.held_up.iter().any(|held| held.module.as_ref() == Some(module))
    }

    fn describe(&self, activity: &Activity) -> HeldUp {
        // A planner's session may be about a module that is not at work.
        let module = self.modules.iter().find(|module| activity.speaker.module.as_ref() == Some(&module.id));
        let module = module.filter(|module| WORKING.contains(&module.state.as_str()));
        let has_failed = activity.doing == Doing::WaitingForService;
        HeldUp {
            module: module.map(|module| module.id.clone()),
            state: module.map(|module| module.state.clone()),
            reason: has_failed.then(|| activity.detail.clone()),
            since: activity.heard,
            until: activity.until,
        }
    }
}
