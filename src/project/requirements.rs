//! What each session is told of the PRD: its sections, the user's decisions, and the attachments that concern it.

use anyhow::Result;
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::Spec;
use crate::agent::Picture;
use crate::config::steers_autoknit;
use crate::git::{Files, Store};
use crate::spec::{Attachment, Module, Pattern, Plan, Prd, Statement};
use crate::toolchain::Packages;
use crate::util::text::file_name;

/// The most that a model service takes in one request.
pub const MAX_PICTURES: usize = 20;

/// What every executor gets. A task without decisions or attachments has only the PRD's uncovered text.
pub(super) fn common(plan: &Plan, prd: &Prd) -> String {
    let text = prd.quote_rest(&plan.covered_titles()) + &describe(plan, for_all(plan, prd)) + &plan.decisions();
    text.trim().to_owned()
}

/// Those that the uncovered text names, and those that nothing names.
fn for_all<'a>(plan: &Plan, prd: &'a Prd) -> Vec<&'a Attachment> {
    if prd.attachments.is_empty() {
        return Vec::new();
    }
    let rest = searchable(&(prd.quote_rest(&plan.covered_titles()) + &plan.decisions()));
    let everything = searchable(&plan.modules.iter().map(entry).fold(prd.text.clone(), |text, entry| text + &entry));
    let is_for_all = |attachment: &&Attachment| {
        is_named(plan, attachment, &rest)
            || !is_named(plan, attachment, &everything) && !prd.came_with_a_change(attachment)
    };
    prd.attachments.iter().filter(is_for_all).collect()
}

fn entry(module: &Module) -> String {
    json!([module.objective, module.acceptance, module.contract, module.boundaries]).to_string()
}

fn searchable(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().to_lowercase().replace("\\_", "_")
}

fn is_named(plan: &Plan, attachment: &Attachment, searchable: &str) -> bool {
    let mut paths = [&attachment.name].into_iter().chain(plan.attachments.get(&attachment.name));
    paths.any(|path| searchable.contains(&file_name(path).to_lowercase()))
}

fn describe(plan: &Plan, attachments: Vec<&Attachment>) -> String {
    Attachment::describe_all(
        attachments.into_iter().map(|attachment| (attachment, plan.attachments.get(&attachment.name))),
    )
}

pub fn pictures_among<'a>(attachments: impl IntoIterator<Item = &'a Attachment>) -> Vec<Picture> {
    let seen = attachments.into_iter().filter(|attachment| attachment.can_be_seen());
    seen.filter_map(|attachment| Picture::new(&attachment.bytes).ok()).take(MAX_PICTURES).collect()
}

impl Spec {
    /// The sections that the module covers, with the attachments that they or its entry name.
    pub fn requirements(&self, module: &Module) -> String {
        (self.own_text(module) + &describe(&self.plan, self.own_attachments(module))).trim().to_owned()
    }

    /// The common requirements and the module's own, as a session is shown them: with the ids that items cite.
    pub fn requirements_with_ids(&self, module: &Module) -> [String; 2] {
        let mark = || self.prd.with_text(self.statements.mark(&self.prd.text));
        let Some(marked) = self.marked_prd.get_or_init(|| self.cites_statements().then(mark)) else {
            return [self.common_requirements.clone(), self.requirements(module)];
        };
        let cited =
            self.cited_elsewhere(module).map(|it| format!("\n\nFrom \"{}\": [{}] {}", it.section, it.id, it.text));
        let own = marked.quote(&module.covers) + &String::from_iter(cited);
        [common(&self.plan, marked), (own + &describe(&self.plan, self.own_attachments(module))).trim().to_owned()]
    }

    /// Its sections, and what its items cite from other modules' sections.
    fn own_text(&self, module: &Module) -> String {
        let cited = self.cited_elsewhere(module).map(|it| format!("\n\nFrom \"{}\": {}", it.section, it.text));
        self.prd.quote(&module.covers) + &String::from_iter(cited)
    }

    fn cited_elsewhere<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = &'a Statement> {
        let mut told = self.prd.quote(&module.covers) + &self.common_requirements;
        // Adding to the text of an older task would have it reworked.
        let items = module.acceptance.iter().filter(|_| !self.plan.predates_skeletons);
        items.flat_map(|item| self.statements.cited_by(item)).filter(move |statement| {
            let is_new = !told.contains(&statement.text);
            told.extend(is_new.then_some(statement.text.as_str()));
            is_new
        })
    }

    fn own_attachments(&self, module: &Module) -> Vec<&Attachment> {
        if self.prd.attachments.is_empty() {
            return Vec::new();
        }
        let (told, shared) = (searchable(&(self.own_text(module) + &entry(module))), for_all(&self.plan, &self.prd));
        let is_its_own = |attachment: &&Attachment| {
            is_named(&self.plan, attachment, &told) && shared.iter().all(|other| other.name != attachment.name)
        };
        self.prd.attachments.iter().filter(is_its_own).collect()
    }

    /// In the order that its task book has them.
    fn attachments_of(&self, module: &Module) -> Vec<&Attachment> {
        [for_all(&self.plan, &self.prd), self.own_attachments(module)].concat()
    }

    pub fn pictures_for(&self, module: &Module) -> Vec<Picture> {
        pictures_among(self.attachments_of(module))
    }

    /// The attachments that the plan puts in the repository.
    pub fn attached_files(&self, store: &Store) -> Result<Files> {
        let placed =
            self.prd.attachments.iter().filter_map(|file| Some((self.plan.attachments.get(&file.name)?, file)));
        placed.map(|(path, file)| Ok((path.clone(), store.add(&file.bytes)?))).collect()
    }

    pub fn is_attachment(&self, path: &str) -> bool {
        self.plan.attachments.values().any(|place| place.eq_ignore_ascii_case(path))
    }
}

/// What is wrong with the plan's `attachments`.
pub(super) fn faults(plan: &Plan, prd: &Prd, packages: &Packages) -> Vec<String> {
    let fault = |(name, path): (&String, &String)| {
        let (pattern, lower) = (Pattern::from(path.as_str()), path.to_lowercase());
        let is_in_the_way = |other: &str| {
            let other = other.to_lowercase();
            other == lower
                || other.starts_with(&format!("{lower}/"))
                || lower.starts_with(&format!("{other}/")) && other.contains('.')
        };
        let mut way = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path.as_str()]);
        let mut others = plan.attachments.iter().filter(|(other, _)| *other != name).map(|(_, path)| path.as_str());
        let owner = plan.modules.iter().find(|module| module.owns.iter().any(|owned| is_in_the_way(owned.as_str())));
        let fault = match pattern.fault() {
            _ if prd.attachments.iter().all(|known| known.name != *name) => {
                let known = Vec::from_iter(prd.attachments.iter().map(|known| known.name.as_str()));
                return Some(format!(
                    "`attachments` names {name}, and the PRD's attachments are [{}]",
                    known.join(", ")
                ));
            }
            Some(fault) => fault.to_owned(),
            None if pattern.as_str() != path || path.contains(['*', '?']) || path.split('/').any(str::is_empty) => {
                "is not the plain path of a file".into()
            }
            None if packages.is_reserved(path)
                || steers_autoknit(path)
                || way.any(|part| packages.is_build_output(part)) =>
            {
                "is reserved for the program".into()
            }
            None if others.any(is_in_the_way) => "is taken by another attachment".into(),
            None => format!("is also in the `owns` of {}, but only the program writes it", owner?.id),
        };
        Some(format!("`{path}` in `attachments` {fault}"))
    };
    plan.attachments.iter().filter_map(fault).collect()
}
