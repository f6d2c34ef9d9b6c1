//! What an executor is told: a task book in a new session, and only what is new in a warm one.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexSet;
use serde::Serialize;
use serde_json::json;

use super::authors::Author;
use super::quoted;
use super::rules::Rules;
use super::turn::Desk;
use crate::git::Files;
use crate::journal::{Authors, FindingKind};
use crate::project::digest::Digest;
use crate::project::{Index, Project, skeleton};
use crate::spec::{Check, Item, Module};
use crate::syntax::Symbol;
use crate::util::fs::write_atomic;
use crate::util::text::{clip, fingerprint, words};
use crate::util::{template, yaml};

const MAX_DIGEST_BYTES: usize = 24_000;

/// `message` is from the module's other author. What a `briefing` holds is left out.
pub(super) fn task_book(
    desk: &Desk,
    (rules, written): (&Rules, &Files),
    [message, briefing]: [Option<&str>; 2],
    room: usize,
) -> Result<String> {
    let Desk { project, state, author, .. } = *desk;
    let (spec, module) = (&project.spec, &*project.module(&state.node.id));
    let (files, [common, own]) = (quoted::files(desk, written, room)?, spec.requirements_with_ids(module));
    let first_block = if state.node.has_remainder && !state.first_block_done && author != Author::Tests {
        module.first_block.as_ref()
    } else {
        None
    };
    let book = template::render(
        include_str!("task_book.md"),
        json!({
            "rules": rules,
            "is_briefed": briefing.is_some(),
            "knows_the_rules": briefing.is_some_and(|text| text.contains(rules.shared.trim())),
            "care": include_str!("care.md").trim(),
            "is_a_share": desk.share.is_some(),
            // Those of an existing repository are for its owner to act on.
            "risks": if !spec.is_a_change() { project.journal.view(|state| state.risks.clone()) } else { Vec::new() },
            "task": spec.plan.task,
            "data": spec.plan.task.data_contract.as_ref().map(yaml::render).transpose()?,
            "common_requirements": common,
            "specialist": project.specialist_for(module).map(|specialist| [&specialist.role, &specialist.briefing]),
            "dimensions": project.team.as_ref().map(|team| &team.contract),
            "module": module,
            "requirements": own,
            "items": items(module),
            "interfaces": (!module.interfaces.is_empty()).then(|| yaml::render(&module.interfaces)).transpose()?,
            "contracts": contracts(project, module),
            "upstream": upstream_news(desk, true)?,
            "upstream_is_absent": module.dependencies.iter().any(|id| !project.state(id).is_green()),
            "first_block": first_block.map(|block| &block.scope),
            "files": files,
            "news": project.news_for(&module.id)?,
            "is_untouched": written.iter().all(|(path, blob)| project.base.files.get(path) == Some(blob)),
            "instructions": project.base.instructions(&project.store, &Vec::from_iter(module.owns.iter().map(|path| path.as_str()))),
            "is_a_change": spec.is_a_change(),
            "existing": existing_code(project, module, written)?,
            "pinned": pinned(desk)?,
            "author": author,
            "role": role_of(project, author)?,
            "paths": desk.paths(),
            "message": message,
            "assumptions": state.assumptions,
            "is_part": state.lineage.depth > 0 && state.commit.is_none(),
            "reasons": message.is_none().then(|| desk.reasons()),
            "repair": repair(desk)?,
            "guidance": state.guidance.texts,
        }),
    )?;
    write_atomic(&record(desk, "TASK_BOOK.md"), &book)?;
    Ok(book)
}

/// As the plan has them, since the PRD that they cite comes with them.
pub(super) fn items(module: &Module) -> Vec<String> {
    let line = |item: &Item| {
        let note = match item.check {
            Check::Manual => " (a person checks this; no test)",
            Check::Unchanged => " (needs no test)",
            Check::Auto => "",
        };
        format!("{}. {}{note}", item.id, item.as_written())
    };
    module.acceptance.iter().map(line).collect()
}

/// One of the module's records, of which each author has its own.
fn record(desk: &Desk, name: &str) -> PathBuf {
    let prefix = if desk.author == Author::Tests { "tests-" } else { "" };
    desk.project.spec.dir.record(&desk.state.node.id, &format!("{prefix}{name}"))
}

/// What it writes, where it has a second author beside it.
pub(super) fn role_of(project: &Project, author: Author) -> Result<String> {
    let values = json!({"author": author, "is_a_change": project.spec.is_a_change()});
    Ok(template::render(include_str!("role.md"), values)?.trim().into())
}

/// How to go about a refusal.
fn repair(desk: &Desk) -> Result<String> {
    let Desk { project, state, author, .. } = *desk;
    let kinds = state.review.refusal.as_ref().map_or(&[][..], |refusal| &refusal.kinds);
    let values = json!({
        "author": author,
        "has_failed_tests": kinds.contains(&FindingKind::TestFailed),
        "fails_in_use": kinds.contains(&FindingKind::FailsInUse),
        "may_report_settings": may_report_settings(project, &project.module(&state.node.id)),
    });
    Ok(template::render(include_str!("repair.md"), values)?.trim().into())
}

fn may_report_settings(project: &Project, module: &Module) -> bool {
    project.spec.has_a_skeleton() && !skeleton::owners_around(&project.spec.plan, module).is_empty()
}

/// The earlier tests that it may change, if all others must stay.
fn pinned(&Desk { project, state, author, .. }: &Desk) -> Result<Option<Vec<String>>> {
    if author == Author::Code {
        return Ok(None);
    }
    let earlier =
        state.pinned.as_ref().map_or(Ok(project.base.share(&project.spec, &project.spec.module(state))), |commit| {
            project.store.files(commit)
        })?;
    let tests = project.sources(&earlier, |path| project.spec.languages.is_test(path))?;
    let is_its_own = |name: &String| {
        let last = name.rsplit("::").next().unwrap_or(name);
        tests.iter().any(|(path, text)| name.starts_with(path) || !name.contains('/') && text.contains(last))
    };
    let named = project.tests_that_may_break().into_iter().filter(is_its_own);
    Ok((state.pinned.is_some() || project.spec.is_a_change()).then(|| Vec::from_iter(named.collect::<IndexSet<_>>())))
}

/// A digest of the existing files that the plan names for it, and then of those that its own files import.
fn existing_code(project: &Project, module: &Module, own: &Files) -> Result<String> {
    if !project.spec.is_a_change() {
        return Ok(String::new());
    }
    let index = Index::new(&project.spec.dir, &project.spec.packages, &project.store, &project.base.files, false)?;
    let imported: Vec<_> = index.links.iter().filter(|link| own.contains_key(link.file)).collect();
    let is_named = |path: &str| module.uses.iter().any(|pattern| pattern.matches(path));
    let others = project
        .base
        .files
        .iter()
        .filter(|(path, _)| !own.contains_key(*path))
        .map(|(path, blob)| (path.clone(), *blob));
    let (named, rest): (Files, Files) = others.partition(|(path, _)| is_named(path));
    let mut used = Digest::of_files(
        project,
        &rest.into_iter().filter(|(path, _)| imported.iter().any(|link| link.origin == path)).collect(),
    )?;
    used.retain(|path, name| {
        imported.iter().any(|link| link.origin == path && link.name.as_deref() == name.split('.').next())
    });
    let digests = [Digest::of_files(project, &named)?, used].map(|digest| digest.render(project));
    Ok(clip(digests.join("\n").trim(), MAX_DIGEST_BYTES))
}

pub(super) fn follow_up(desk: &Desk) -> Result<String> {
    let Desk { project, state, author, .. } = *desk;
    let (module, interrupted) = (&*project.module(&state.node.id), state.writer.turn_steps > 0);
    // Of two authors, only one may have begun.
    let refusal = state.review.refusal.as_ref().filter(|_| !interrupted || author != Author::Sole);
    let has_new_role = state.commit.is_some() && (author == Author::Sole) != (state.writer.authors == Authors::One);
    let has_other_news = refusal.is_some() || !state.guidance.untold().is_empty() || state.plan_changed;
    let remainder = if has_other_news || author == Author::Tests { None } else { module.remainder() };
    let prompt = template::render(
        include_str!("follow_up.md"),
        json!({
            "interrupted": interrupted,
            "has_upstream": !module.dependencies.is_empty(),
            "is_rewritten": project.spec.languages.has_own_layout || !project.commands().format.is_empty(),
            "remainder": remainder.map(|block| &block.scope),
            "undone": refusal.map(|_| &state.review.undone),
            "reasons": refusal.map(|_| desk.reasons()),
            "repair": repair(desk)?,
            "author": author,
            "role": has_new_role.then(|| role_of(project, author)).transpose()?,
            "test_paths": (has_new_role && author == Author::Sole).then(|| Author::Tests.paths(&project.spec, module)),
            "by_auditor": refusal.is_some_and(|refusal| refusal.verdict.is_some()),
            "upstream": (refusal.is_some() || !state.plan_changed).then(|| upstream_news(desk, false)).transpose()?,
            "guidance": state.guidance.untold(),
            "news": project.news_for(&module.id)?,
            "pinned": if state.plan_changed { pinned(desk)? } else { None },
        }),
    )?;
    Ok(if prompt.trim().is_empty() { "Finish the module.\n".into() } else { prompt })
}

#[derive(Serialize)]
pub(super) struct Contract {
    file: String,
    import: Option<String>,
    text: String,
}

impl Contract {
    /// With the line that imports `symbols` in `language`.
    fn new(project: &Project, language: &str, file: &str, symbols: &[Symbol], text: String) -> Self {
        let names =
            Vec::from_iter(symbols.iter().filter(|symbol| !symbol.is_member()).map(|symbol| symbol.name.as_str()));
        let can_import = project.spec.languages.of_file(file).is_some_and(|its| its.is_named(language));
        Self {
            file: file.into(),
            import: can_import.then(|| project.spec.packages.import_line(file, &names)).flatten(),
            text,
        }
    }
}

pub(super) fn contract_for(project: &Project, language: &str, file: &str, text: &str) -> Contract {
    Contract::new(project, language, file, &project.spec.languages.contract(file, text).symbols, text.into())
}

/// The contracts of the module's dependencies, its own, and the types from further up that those name.
/// They come in the plan's order and look alike, so modules with a common upstream share more of the provider's cache.
fn contracts(project: &Project, module: &Module) -> Vec<Contract> {
    let languages = &project.spec.languages;
    let upstream: Vec<_> = project.journal.view(|state| {
        // A split module's contract stands for those of its parts, except among the parts themselves.
        let family = &state.modules[&module.id].lineage.family;
        let visible = state.upstream(&module.id).filter(|up| up.lineage.depth == 0 || up.lineage.family == *family);
        visible.map(|up| project.spec.module(up)).collect()
    });
    let (direct, further): (Vec<_>, Vec<_>) =
        upstream.iter().map(Arc::as_ref).partition(|up| module.dependencies.contains(&up.id));
    let top_level = |file: &str, text: &str| {
        let all = languages.contract(file, text).symbols.into_iter();
        all.filter(|symbol| !symbol.is_member()).collect::<Vec<_>>()
    };
    let whole = direct.into_iter().chain([module]).flat_map(|module| &module.contract);
    let mut shown: Vec<Contract> =
        whole.map(|(file, text)| contract_for(project, &module.language, file, text)).collect();

    let mut unshown: Vec<_> =
        further.iter().flat_map(|up| &up.contract).map(|(file, text)| (file, top_level(file, text))).collect();
    let mut first_unread = 0;
    while first_unread < shown.len() {
        let named: HashSet<String> =
            shown[first_unread..].iter().flat_map(|shown| words(&shown.text)).map(String::from).collect();
        first_unread = shown.len();
        for (file, symbols) in &mut unshown {
            let wanted: Vec<_> =
                symbols.extract_if(.., |symbol| symbol.is_type && named.contains(&symbol.name)).collect();
            let text = wanted.iter().map(|symbol| symbol.source.as_str()).collect::<Vec<_>>().join("\n");
            if !wanted.is_empty() {
                shown.push(Contract::new(project, &module.language, file, &wanted, text));
            }
        }
    }
    shown
}

/// What the green dependencies offer beyond their contracts, unless this session has been told already.
fn upstream_news(desk: &Desk, is_new_session: bool) -> Result<String> {
    let (project, record) = (desk.project, record(desk, "upstream-told.txt"));
    let module = project.module(&desk.state.node.id);
    let told = if is_new_session { String::new() } else { std::fs::read_to_string(&record).unwrap_or_default() };
    let green = module.dependencies.iter().filter(|id| project.state(id).is_green());
    let mut digests = green.map(|id| Ok(Digest::of(project, id, true)?.render(project))).collect::<Result<Vec<_>>>()?;
    digests.retain(|digest| !digest.is_empty());
    write_atomic(&record, digests.iter().map(|digest| fingerprint(digest) + "\n").collect::<String>())?;
    digests.retain(|digest| !told.contains(&fingerprint(digest)));
    Ok(digests.join("\n"))
}
