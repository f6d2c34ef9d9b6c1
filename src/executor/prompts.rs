//! What an executor is told: a task book in a new session, and only what is new in a warm one.

use std::collections::HashSet;

use anyhow::Result;
use serde_json::json;

use crate::base::fs::write_atomic;
use crate::base::text::{count, fingerprint, words};
use crate::base::{template, yaml};
use crate::journal::ModuleState;
use crate::plan::Module;
use crate::project::Project;
use crate::project::digest::Digest;
use crate::repo::Files;

pub async fn task_book(project: &Project, module: &Module, state: &ModuleState, written: &Files) -> Result<String> {
    let spec = &project.spec;
    // Waiting for the environment is worth it only when the task book must say what it holds.
    let has_needs = spec.plan.modules.iter().any(|module| module.environment != Default::default());
    let toolchain = if has_needs { Some(project.toolchain().await?) } else { None };
    let files = project.sources(written, |_| true)?.into_iter();
    let files: Vec<String> =
        files.map(|(path, text)| format!("{path} ({})", count(text.lines().count(), "line"))).collect();
    let first_block = module.first_block.as_ref().filter(|_| state.node.has_remainder && !state.first_block_done);
    let upstream = [upstream_contracts(project, module), upstream_news(project, module, true)?];
    let book = template::render(
        include_str!("task_book.md"),
        json!({
            "rules": spec.language.coding_rules().trim(),
            "packages": toolchain.map(|toolchain| &toolchain.packages),
            "risks": toolchain.map_or(&[][..], |toolchain| &toolchain.risks),
            "task": spec.plan.task,
            "data": spec.plan.task.data_contract.as_ref().map(yaml::render).transpose()?,
            "common_requirements": spec.common_requirements,
            "module": module,
            "requirements": spec.prd.quote(&module.covers),
            "interfaces": (!module.interfaces.is_empty()).then(|| yaml::render(&module.interfaces)).transpose()?,
            "upstream": upstream.join("\n\n").trim(),
            "upstream_is_absent": module.dependencies.iter().any(|id| !project.state(id).is_green()),
            "first_block": first_block.map(|block| &block.scope),
            "files": files,
            "plan_changed": state.plan_changed,
            "is_part": state.depth > 0 && state.commit.is_none(),
            "reasons": state.refusal.as_ref().map(|refusal| &refusal.reasons),
            "guidance": state.guidance,
        }),
    )?;
    write_atomic(&spec.dir.record(&module.id, "TASK_BOOK.md"), &book)?;
    Ok(book)
}

pub fn follow_up(project: &Project, module: &Module, state: &ModuleState) -> Result<String> {
    let interrupted = state.turn_steps > 0;
    let refusal = state.refusal.as_ref().filter(|_| !interrupted);
    let remainder = module.remainder().filter(|_| refusal.is_none() && !state.guidance_is_new);
    let prompt = template::render(
        include_str!("follow_up.md"),
        json!({
            "interrupted": interrupted,
            "remainder": remainder.map(|block| &block.scope),
            "undone": refusal.map(|_| &state.undone),
            "reasons": refusal.map(|refusal| &refusal.reasons),
            "by_auditor": refusal.is_some_and(|refusal| refusal.by_auditor),
            "upstream": upstream_news(project, module, false)?,
            "guidance": state.guidance.last().filter(|_| state.guidance_is_new),
        }),
    )?;
    Ok(if prompt.trim().is_empty() { "Finish the module.\n".into() } else { prompt })
}

/// The contracts of the module's dependencies, and the declarations from further up that those name.
fn upstream_contracts(project: &Project, module: &Module) -> String {
    let language = project.spec.language;
    let upstream: Vec<_> = project.journal.view(|state| {
        // A split module's contract stands for those of its parts, except among the parts themselves.
        let family = &state.modules[&module.id].family;
        let visible = state.upstream(&module.id).filter(|up| up.depth == 0 || up.family == *family);
        visible.map(|up| project.spec.module(up)).collect()
    });
    let (direct, further): (Vec<_>, Vec<_>) = upstream.iter().partition(|up| module.dependencies.contains(&up.id));
    let symbols = |file: &str, contract: &str| {
        let all = language.contract_symbols(contract).ok().filter(|_| language.is_code(file)).unwrap_or_default();
        all.into_iter().filter(|symbol| !symbol.is_member()).collect::<Vec<_>>()
    };
    let section = |file: &str, names: Vec<&str>, text: &str| match names.is_empty() {
        true => format!("{file}:\n{}", text.trim_end()),
        false => format!("{}\n{}", language.import_line(file, &names), text.trim_end()),
    };
    let mut sections = Vec::new();
    for (file, contract) in direct.iter().flat_map(|up| &up.contract) {
        sections.push(section(
            file,
            symbols(file, contract).iter().map(|symbol| symbol.name.as_str()).collect(),
            contract,
        ));
    }
    let mut unshown: Vec<_> =
        further.iter().flat_map(|up| &up.contract).map(|(file, contract)| (file, symbols(file, contract))).collect();
    let mut newest = module.contract.values().cloned().chain(sections.clone()).collect::<Vec<_>>().join("\n");
    while !newest.is_empty() {
        let named: HashSet<&str> = words(&newest).collect();
        let first_new = sections.len();
        for (file, symbols) in &mut unshown {
            let wanted: Vec<_> =
                symbols.extract_if(.., |symbol| symbol.is_type && named.contains(symbol.name.as_str())).collect();
            let text = wanted.iter().map(|symbol| symbol.source.as_str()).collect::<Vec<_>>().join("\n");
            sections.extend(
                (!wanted.is_empty())
                    .then(|| section(file, wanted.iter().map(|symbol| symbol.name.as_str()).collect(), &text)),
            );
        }
        newest = sections[first_new..].join("\n");
    }
    sections.join("\n\n")
}

/// What the green dependencies offer beyond their contracts, unless this session has been told already.
fn upstream_news(project: &Project, module: &Module, is_new_session: bool) -> Result<String> {
    let record = project.spec.dir.record(&module.id, "upstream-told.txt");
    let told = if is_new_session { String::new() } else { std::fs::read_to_string(&record).unwrap_or_default() };
    let green = module.dependencies.iter().filter(|id| project.state(id).is_green());
    let mut digests = green.map(|id| Ok(Digest::of(project, id, true)?.render(project))).collect::<Result<Vec<_>>>()?;
    digests.retain(|digest| !digest.is_empty());
    write_atomic(&record, digests.iter().map(|digest| fingerprint(digest) + "\n").collect::<String>())?;
    digests.retain(|digest| !told.contains(&fingerprint(digest)));
    Ok(digests.join("\n"))
}
