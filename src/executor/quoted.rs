//! The files that come with a task book, since their next author would read them first of all.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::excerpt::{excerpt, names_in};
use super::turn::Desk;
use crate::git::Files;
use crate::journal::Change;
use crate::util::text::count;

#[derive(Serialize)]
pub struct QuotedFile {
    path: String,
    size: String,
    /// None if it is only named.
    text: Option<String>,
}

/// Up to `room` bytes. Of work that was finished before, only what the change seems to concern.
pub(super) fn files(desk: &Desk, written: &Files, mut room: usize) -> Result<Vec<QuotedFile>> {
    let Desk { project, state, .. } = *desk;
    let (spec, module) = (&project.spec, project.module(&state.node.id));
    // A change's first round, for a module that it was forecast to touch.
    let change = project.journal.view(|all| all.change.clone()).filter(|change| {
        state.plan_changed
            && state.commit.is_some()
            && state.commit == state.landed
            && change.actual.is_none()
            && change.forecast.files.iter().any(|path| module.owns_path(path))
    });
    let about = match &change {
        Some(Change { request, forecast, .. }) => {
            let names = Vec::from_iter(forecast.symbols.iter().cloned()).join(" ");
            json!([format!("`{names}`"), request, project.tests_that_may_break(), project.news_for(&module.id)?])
        }
        None => json!([
            module.objective,
            module.acceptance,
            module.contract,
            module.may_break,
            spec.common_requirements,
            spec.prd.quote(&module.covers)
        ]),
    };
    let about = about.to_string().replace("\\n", " ");
    let names = names_in(&about);
    let quote = |file: (String, String)| {
        let (path, text) = &file;
        let is_text =
            spec.languages.is_code(path) || spec.packages.test_runner.finds_its_own_tests() && !text.contains('\0');
        let is_wanted = is_text && change.as_ref().is_none_or(|change| change.forecast.files.contains(path));
        let is_old = change.is_some() || project.base.files.contains_key(path);
        let shown = is_wanted.then(|| if is_old { excerpt(&spec.languages, &file, &names) } else { text.clone() });
        let shown = shown.filter(|shown| shown.len() <= room);
        room -= shown.as_ref().map_or(0, String::len);
        QuotedFile { path: path.clone(), size: count(text.lines().count(), "line"), text: shown }
    };
    Ok(project.sources(written, |_| true)?.into_iter().map(quote).collect())
}
