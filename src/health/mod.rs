//! The shape of a plan and the state of what was delivered, for no tokens.

mod delivery;
mod impact;
mod topology;

use anyhow::Result;
use serde::Serialize;

pub use delivery::DeliveryHealth;
pub use impact::Impact;
pub use topology::PlanShape;

use crate::config::Settings;
use crate::git::Store;
use crate::journal::State;
use crate::merge::{self, MergedModule};
use crate::project::{Base, Destination, Index, Spec};

/// The report of `autoknit health`.
#[derive(Serialize)]
pub struct Health {
    pub plan: PlanShape,
    /// None until a module has landed, and while an edit of the plan is not built.
    pub delivery: Option<DeliveryHealth>,
}

impl Health {
    /// Also says which edit of the plan keeps the delivery from being shown.
    pub fn of(spec: &Spec, state: &State, settings: &Settings) -> Result<(Self, Option<String>)> {
        let has_landed = state.has_landed();
        let edit = has_landed.then(|| spec.require_as_built(state, settings).err()).flatten();
        let delivery =
            (has_landed && edit.is_none()).then(|| with_built(spec, state, |built| Ok(DeliveryHealth::of(built))));
        Ok((Self { plan: PlanShape::of(spec), delivery: delivery.transpose()? }, edit.map(|error| error.to_string())))
    }
}

/// What has landed, read.
pub struct Built<'a> {
    spec: &'a Spec,
    state: &'a State,
    modules: &'a [MergedModule],
    index: Index<'a>,
}

pub fn with_built<T>(spec: &Spec, state: &State, look: impl FnOnce(&Built) -> Result<T>) -> Result<T> {
    let has_landed = state.has_landed();
    if !has_landed && spec.destination == Destination::Folder {
        return Err(merge::nothing_to_merge());
    }
    let store = Store::open_bare(&spec.dir.store())?;
    let base = Base::of(spec, &store)?;
    let modules = if has_landed { merge::survey(spec, state, &store, &base)?.modules } else { Vec::new() };
    let files = merge::assembled(spec, &store, &base, &modules)?;
    look(&Built {
        spec,
        state,
        modules: &modules,
        index: Index::new(&spec.dir, &spec.packages, &store, &files, false)?,
    })
}

impl Built<'_> {
    fn owner(&self, path: &str) -> Option<&MergedModule> {
        self.modules.iter().find(|module| module.content.contains_key(path))
    }
}
