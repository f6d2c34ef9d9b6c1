//! Divides a module that is too large, or that no executor could finish. Nothing of it may be dropped.

use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::json;

use crate::agent::{AgentPool, NoTools, Profile};
use crate::config::{Role, Settings};
use crate::journal::{Child, Event};
use crate::project::{Project, Spec, validate};
use crate::spec::{Item, Module, Pattern};
use crate::util::ModuleId;
use crate::util::text::{bullets, fenced_block};
use crate::util::{template, yaml};

const MAX_CHILDREN: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Division {
    children: Vec<ProposedPart>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProposedPart {
    name: String,
    objective: String,
    estimate_lines: u64,
    owns: Vec<Pattern>,
    #[serde(default)]
    dependencies: Vec<String>,
    #[serde(default)]
    items: Vec<String>,
    #[serde(default)]
    new_items: Vec<String>,
    #[serde(default)]
    contract: IndexMap<String, String>,
}

pub fn profile(settings: &Settings) -> Profile {
    Profile {
        route: settings.models.route(Role::Splitter),
        system_prompt: include_str!("splitter_system.md"),
        tools: &[],
    }
}

pub async fn split(project: &Project, pool: &AgentPool, id: &ModuleId) -> Result<Event> {
    let (parent, state) = (project.module(id), project.state(id));
    let (others, parts_so_far) = project.journal.view(|state| {
        let others = state.modules.values().map(|module| match project.spec.module(module) {
            // A module that is or was split holds no paths: its children do.
            whole if whole.id == *id || !module.children.is_empty() => {
                Arc::new(Module { owns: Vec::new(), ..Module::clone(&whole) })
            }
            leaf => leaf,
        });
        (others.collect::<Vec<_>>(), state.modules.len() - state.planned().count())
    });
    let most = project.settings.runtime.split_max_total.saturating_sub(parts_so_far).min(MAX_CHILDREN);
    if most < 2 {
        return Ok(Event::SplitFailed { reason: "split_max_total leaves no room for more parts".into() });
    }
    let written = project.sources(&project.files_of(state.work().cloned().as_slice())?, |_| true)?;
    let files: Vec<String> =
        written.iter().map(|(path, text)| format!("{path} ({} lines)", text.lines().count())).collect();
    let blocks: Vec<_> = parent.first_block.iter().chain(&parent.remaining_estimate).collect();
    let prompt = template::render(
        include_str!("splitter_prompt.md"),
        json!({
            "rules": crate::toolchain::named(&parent.language).map_or(parent.language.as_str(), |toolchain| toolchain.prompts.planning.trim()),
            "module": *parent,
            "lines": parent.lines(),
            "blocks": blocks,
            "upstream": parent.dependencies.iter().flat_map(|id| project.module(id).contract.clone()).collect::<Vec<_>>(),
            "most": most,
            "requirements": (project.spec.prd.quote(&parent.covers) + &project.spec.plan.decisions()).trim(),
            "files": files,
            "reasons": state.review.refusal.map(|refusal| refusal.reasons),
        }),
    )?;
    let paths: Vec<&str> = written.iter().map(|(path, _)| path.as_str()).collect();
    let read = |answer: &str| {
        let Division { children: parts } = yaml::parse(fenced_block(answer, "children").trim().trim_matches('`'))?;
        if parts.len() == 1 || parts.len() > most {
            return Err(format!("Give 2 to {most} children, or none."));
        }
        let children = children(&parent, &parts, &others);
        let all: Vec<&Module> = others.iter().map(Arc::as_ref).chain(&children).collect();
        let problems =
            [dropped(&parent, &paths, &parts), validate::modules(&all, others.len(), &project.spec.packages)].concat();
        let names: Vec<String> = children.iter().map(|child| format!("{} is {}", child.id, child.name)).collect();
        let complaint = format!("The division is not valid ({}):\n{}", names.join(", "), bullets(&problems));
        if parts.is_empty() || problems.is_empty() { Ok(children) } else { Err(complaint) }
    };
    let mut conversation = pool.open(Role::Splitter, Some(id), profile(&project.settings))?;
    Ok(
        match conversation.ask_until(&prompt, &mut NoTools, "Answer with the whole corrected YAML block.", read).await?
        {
            Ok(children) if children.is_empty() => {
                Event::SplitFailed { reason: "the splitter saw no useful division".into() }
            }
            Ok(children) => {
                let child = |definition: Module| Child { node: Spec::node(&definition, &project.settings), definition };
                Event::Split { children: children.into_iter().map(child).collect() }
            }
            Err(complaint) => Event::SplitFailed { reason: format!("the splitter gave no valid answer. {complaint}") },
        },
    )
}

fn children(parent: &Module, parts: &[ProposedPart], others: &[Arc<Module>]) -> Vec<Module> {
    let endings = ('a'..='z').map(String::from).chain((1..).map(|number| format!("-{number}")));
    let free = endings
        .map(|ending| format!("{}{ending}", parent.id))
        .filter(|id| others.iter().all(|other| !other.id.eq_ignore_ascii_case(id)));
    let ids: Vec<ModuleId> = free.take(parts.len()).map(ModuleId::from).collect();
    let id_of = |name: &String| {
        parts
            .iter()
            .position(|part| part.name == *name)
            .map_or_else(|| name.as_str().into(), |index| ids[index].clone())
    };
    let mut last_item =
        parent.acceptance.iter().filter_map(|item| item.id[1..].parse::<usize>().ok()).max().unwrap_or(0);

    let child = |(part, id): (&ProposedPart, &ModuleId)| {
        let mut acceptance: Vec<Item> =
            parent.acceptance.iter().filter(|item| part.items.contains(&item.id)).cloned().collect();
        for text in &part.new_items {
            last_item += 1;
            acceptance.push(Item::automatic(format!("A{last_item}"), text.clone()));
        }
        // The parent's declarations come last, so that they outrank any that the splitter restates.
        let mut contract = part.contract.clone();
        for (file, declarations) in
            parent.contract.iter().filter(|(file, _)| part.owns.iter().any(|path| path.matches(file)))
        {
            let added = contract.get(file).map(|added| format!("{}\n\n", added.trim_end())).unwrap_or_default();
            contract.insert(file.clone(), added + declarations);
        }
        Module {
            id: id.clone(),
            name: part.name.clone(),
            objective: part.objective.clone(),
            dependencies: parent.dependencies.iter().cloned().chain(part.dependencies.iter().map(id_of)).collect(),
            owns: part.owns.clone(),
            estimate_lines: Some(part.estimate_lines),
            first_block: None,
            remaining_estimate: None,
            acceptance,
            contract,
            ..parent.clone()
        }
    };
    parts.iter().zip(&ids).map(child).collect()
}

/// What the parent has and no child takes, and what a child takes that is not its to take.
fn dropped(parent: &Module, written: &[&str], parts: &[ProposedPart]) -> Vec<String> {
    let owned = || parts.iter().flat_map(|part| &part.owns);
    let mut problems = Vec::new();
    for item in &parent.acceptance {
        let takers = parts.iter().filter(|part| part.items.contains(&item.id)).count();
        if takers != 1 {
            problems.push(format!("{} must go to one child, not {takers}", item.id));
        }
    }
    let unknown =
        parts.iter().flat_map(|part| &part.items).filter(|id| parent.acceptance.iter().all(|item| item.id != **id));
    problems.extend(unknown.map(|id| format!("{id} is not an item of the module")));
    let strangers =
        parts.iter().flat_map(|part| &part.dependencies).filter(|name| parts.iter().all(|part| part.name != **name));
    problems.extend(strangers.map(|name| format!("`{name}` is not the name of a sibling")));
    let files = written
        .iter()
        .copied()
        .chain(parent.contract.keys().map(String::as_str))
        .filter(|file| !owned().any(|path| path.matches(file)));
    let paths = parent.owns.iter().filter(|theirs| !owned().any(|path| path.meets(theirs))).map(Pattern::as_str);
    problems.extend(
        files
            .chain(paths)
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .map(|path| format!("no child owns {path}")),
    );
    problems
}
