//! A project whose plan and code are known in advance, played by a model that is right first time.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, anyhow};
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};

use super::{Reply, Request};
use crate::spec::{Module, Plan};
use crate::util::text::fenced;
use crate::util::{ModuleId, yaml};

static EXAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/examples");

/// A PRD, its plan and its files, from which every role's answer follows.
#[derive(Clone)]
pub struct Recording {
    pub prd: String,
    pub plan: String,
    pub files: BTreeMap<String, String>,
    modules: HashMap<ModuleId, Module>,
}

impl Recording {
    pub fn new(prd: String, plan: String, files: BTreeMap<String, String>) -> Result<Self> {
        let modules = Plan::parse(&plan).map_err(|error| anyhow!(error))?.modules;
        Ok(Self { prd, plan, files, modules: modules.into_iter().map(|module| (module.id.clone(), module)).collect() })
    }

    /// The usual example.
    pub fn example() -> Result<Self> {
        Self::bundled("ledger")
    }

    /// One of those in examples/, which are built into the binary.
    pub fn bundled(name: &str) -> Result<Self> {
        let text = |path: &str| {
            let text = EXAMPLES.get_file(format!("{name}/{path}")).and_then(|file| file.contents_utf8());
            text.map(String::from).with_context(|| format!("the example has no {path}"))
        };
        let mut example = Self::new(text("PRD.md")?, text("task.yaml")?, BTreeMap::new())?;
        for path in example.modules.values().flat_map(|module| &module.owns) {
            example.files.insert(path.as_str().to_owned(), text(&format!("files/{}", path.as_str()))?);
        }
        Ok(example)
    }

    /// One module's details, or else the outline.
    fn part_of_the_plan(&self, id: Option<&ModuleId>) -> String {
        let mut plan: Value = yaml::parse(&self.plan).unwrap_or_default();
        let mut details = None;
        for module in plan["modules"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            let own: Value =
                ["acceptance", "contract"].into_iter().filter_map(|key| module.shift_remove_entry(key)).collect();
            details = details.or(id.filter(|id| module["id"] == id.as_str()).map(|_| own));
        }
        fenced(&yaml::render(&details.unwrap_or(plan)).unwrap_or_default())
    }

    pub fn reply(&self, request: &Request) -> Reply {
        let offers = |name: &str| request.tools.iter().any(|tool| tool == name);
        match (request.role.as_str(), self.modules.get(request.module.as_str())) {
            // It amends a plan.
            ("planner", _) if offers("edit") && !offers("write") => Reply::text("files: []"),
            ("planner", Some(module)) => Reply::text(self.part_of_the_plan(Some(&module.id))),
            ("planner", _) if request.latest.contains("\nStep: outline\n") => Reply::text(self.part_of_the_plan(None)),
            ("briefing", _) => Reply::text("Ready."),
            ("planner", _) => Reply::text(format!("```yaml\n{}```", self.plan)),
            ("executor", Some(_)) if request.answers_tools => Reply::text("Done."),
            ("executor", Some(module)) => {
                Reply::write(self.files.iter().filter(|(path, _)| module.owns_path(path) && request.is_to_write(path)))
            }
            ("auditor", Some(module)) => {
                let items: Vec<_> = module.automatic_items().map(|item| json!({"id": item.id, "pass": true})).collect();
                Reply::text(json!({"items": items}).to_string())
            }
            ("auditor", None) if request.module.is_empty() => Reply::text(r#"{"findings": []}"#),
            ("setup", _) => Reply::text("CANNOT: no set-up was recorded."),
            ("splitter", _) => Reply::text("children: []"),
            _ => Reply::text("This request was not recorded."),
        }
    }
}
