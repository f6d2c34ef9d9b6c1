//! Which answers a person may give. The command line and the dashboard both ask here.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Choice, Event, ManualItem, ModuleView, Snapshot, Status};
use crate::util::ModuleId;
use crate::util::error::Exit;

pub const CHOICES: &str =
    "A abandon, B change approach (a fresh executor), C pause, D custom (an instruction to the same executor)";

/// A person's decision, as the event that records it.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub module: Option<ModuleId>,
    #[serde(flatten)]
    pub event: Event,
}

impl Choice {
    /// `continue`, `retry` and `revise` are the Python AutoKnit's words.
    pub fn parse(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "a" | "abandon" => Ok(Self::Abandon),
            "b" | "change" | "change_approach" | "continue" | "retry" | "revise" => Ok(Self::ChangeApproach),
            "c" | "pause" => Ok(Self::Pause),
            "d" | "custom" => Ok(Self::Custom),
            _ => Err(refuse(format!("choose {CHOICES}"))),
        }
    }
}

impl Answer {
    /// With no `id`, it is for the only module that waits.
    pub fn decision(snapshot: &Snapshot, id: Option<&str>, choice: Choice, text: Option<&str>) -> Result<Self> {
        // One that was abandoned is meant only if no other can be.
        let has_pending = snapshot.pending().next().is_some();
        let waits = |module: &ModuleView| module.problem.is_some() && !(has_pending && module.state == "abandoned");
        let module = find(snapshot, id, waits)?;
        let reworks = matches!(choice, Choice::ChangeApproach | Choice::Custom);
        let text = text.map(str::trim).filter(|text| !text.is_empty());
        if !module.children.is_empty() {
            return Err(refuse(format!("{} was split; answer for one of {}", module.id, module.children.join(", "))));
        }
        if module.problem.is_none() && !(reworks && module.state == "done") {
            return Err(refuse(format!("{} is not waiting for a decision: it is {}", module.id, module.state)));
        }
        if text.is_none() && choice == Choice::Custom {
            return Err(refuse("D needs an instruction"));
        }
        let usual = if reworks { "The approach so far has failed. Take a different one." } else { "" };
        Ok(Self {
            module: Some(module.id.clone()),
            event: Event::Decided { choice, text: text.unwrap_or(usual).to_owned() },
        })
    }

    pub fn tick(snapshot: &Snapshot, id: Option<&str>, item: &str) -> Result<Self> {
        let module = find(snapshot, id, |module| module.manual_items.iter().any(|item| !item.ticked))?;
        let item = manual_item(module, item)?;
        if module.rounds == 0 {
            return Err(refuse(format!("{} is not written yet, so there is nothing to check", module.id)));
        }
        Ok(Self { module: Some(module.id.clone()), event: Event::Ticked { item } })
    }

    /// With no `id`, it is for the only module that has this item ticked.
    pub fn untick(snapshot: &Snapshot, id: Option<&str>, item: &str) -> Result<Self> {
        let is_it = |manual: &ManualItem| manual.ticked && manual.id.eq_ignore_ascii_case(item);
        let has_it = |module: &ModuleView| module.manual_items.iter().any(is_it);
        match (id, snapshot.modules.iter().filter(|module| has_it(module)).count()) {
            _ if item.is_empty() => return Err(refuse("name the item to untick, such as A3")),
            (None, 0) => return Err(refuse(format!("no module has {item} ticked"))),
            (None, 2..) => {
                return Err(refuse(format!("several modules have {item} ticked; name the one that you mean")));
            }
            _ => {}
        }
        let module = find(snapshot, id, has_it)?;
        Ok(Self { module: Some(module.id.clone()), event: Event::Unticked { item: manual_item(module, item)? } })
    }

    pub fn approval(snapshot: &Snapshot) -> Result<Self> {
        match snapshot.status {
            Status::NeedsConfirmation => Ok(Self { module: None, event: Event::Approved }),
            _ => Err(refuse("no result is waiting for approval")),
        }
    }

    /// Only a run can carry it out.
    pub fn needs_a_run(&self) -> bool {
        matches!(self.event, Event::Decided { choice, .. } if choice != Choice::Pause)
    }
}

fn refuse(cause: impl Into<String>) -> anyhow::Error {
    Exit::BadInput
        .because(cause, "`autoknit decide` lists what is waiting, and `autoknit decide --help` how to answer.")
}

/// Its id, as the plan spells it.
fn manual_item(module: &ModuleView, item: &str) -> Result<String> {
    let found = module.manual_items.iter().find(|manual| manual.id.eq_ignore_ascii_case(item));
    found.map(|found| found.id.clone()).ok_or_else(|| refuse(format!("{} has no manual item {item}", module.id)))
}

fn find<'a>(snapshot: &'a Snapshot, id: Option<&str>, waits: impl Fn(&ModuleView) -> bool) -> Result<&'a ModuleView> {
    let is_meant = |module: &&ModuleView| id.map_or_else(|| waits(module), |id| module.id.eq_ignore_ascii_case(id));
    match (&snapshot.modules.iter().filter(is_meant).collect::<Vec<_>>()[..], id) {
        ([only], _) => Ok(only),
        (_, Some(id)) => Err(refuse(format!("there is no module {id}"))),
        ([], None) => Err(refuse("no module is waiting for that answer")),
        (_, None) => Err(refuse("several modules are waiting; name the one that you mean")),
    }
}
