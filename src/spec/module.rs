//! One module of a plan.

use crate::util::ModuleId;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Pattern, TaskHeader};

const USUAL_BLOCK_LINES: u64 = 1000;
const UNESTIMATED_LINES: u64 = 300;

/// A part of the project that one agent writes: its paths, contract and acceptance items.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Module {
    pub id: ModuleId,
    pub name: String,
    pub objective: String,
    /// Behaviours that an offline test can show, in words, as ids of the PRD's statements in brackets, or both.
    /// They are numbered A1, A2…
    pub acceptance: Vec<Item>,
    /// Ids of modules.
    #[serde(default)]
    pub dependencies: Vec<ModuleId>,
    /// The paths that it may write, tests included. No path may have two owners.
    #[serde(default)]
    pub owns: Vec<Pattern>,
    /// Headings of the PRD.
    #[serde(default)]
    pub covers: Vec<String>,
    /// File → its public declarations.
    #[serde(default)]
    pub contract: IndexMap<String, String>,
    /// Existing files whose declarations its executor is shown.
    #[serde(default)]
    pub uses: Vec<Pattern>,
    /// Existing tests that it may change or remove, by name or file.
    #[serde(default)]
    pub may_break: Vec<String>,
    #[serde(default)]
    pub language: String,
    #[serde(default)]
    pub boundaries: Vec<String>,
    #[serde(default)]
    pub interfaces: Vec<Value>,
    #[serde(default)]
    pub environment: ModuleEnvironment,
    pub estimate_lines: Option<u64>,
    pub first_block: Option<Block>,
    pub remaining_estimate: Option<Block>,
    pub max_rounds_override: Option<usize>,
    /// In an existing repository, the first line of its commit's message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The role, in the project's active team, of the specialist that writes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub specialist: Option<String>,
    /// The files that its executor has claimed, which are also in `owns`. It may change them, but not delete them.
    #[serde(skip)]
    pub claimed: Vec<String>,
}

/// What a module needs to have installed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(transform = with_older_name)]
pub struct ModuleEnvironment {
    /// From the registry of the module's language. The other name is the Python AutoKnit's.
    #[serde(alias = "python_packages")]
    pub packages: Vec<String>,
    /// Like `packages`, but not needed at run time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dev_packages: Vec<String>,
    pub system_tools: Vec<String>,
}

impl ModuleEnvironment {
    pub fn all_packages(&self) -> impl Iterator<Item = &String> {
        self.packages.iter().chain(&self.dev_packages)
    }
}

fn with_older_name(schema: &mut schemars::Schema) {
    if let Some(properties) = schema.get_mut("properties") {
        properties["python_packages"] = properties["packages"].clone();
    }
}

/// A part of a module's work, with its own acceptance items.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Block {
    pub scope: String,
    pub estimate_lines: u64,
    pub acceptance: Vec<Item>,
}

/// An acceptance item: one statement that must hold when its module is done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Item {
    /// A1, A2… The children of a split module keep their parent's, so that its tests keep their names.
    pub id: String,
    pub text: String,
    pub check: Check,
    /// What was written, if it was only citations. `text` then has the words that they stand for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cites: Option<String>,
}

/// Who checks an acceptance item: a test, or a person.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    #[default]
    Auto,
    Manual,
    /// It holds already, or is no behaviour, so it needs no test. The auditor judges it from the diff.
    Unchanged,
}

impl Item {
    pub fn automatic(id: String, text: String) -> Self {
        Self { id, text, check: Check::Auto, cites: None }
    }

    pub fn as_written(&self) -> &str {
        self.cites.as_ref().unwrap_or(&self.text)
    }

    /// It has no words of its own.
    pub fn only_cites(&self) -> bool {
        let inside = self.as_written().trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        inside.is_some_and(|list| !list.contains('['))
    }

    pub fn is_manual(&self) -> bool {
        self.check == Check::Manual
    }

    pub fn is_unchanged(&self) -> bool {
        self.check == Check::Unchanged
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ItemTable {
    #[serde(default)]
    id: String,
    text: String,
    #[serde(default)]
    check: Check,
    #[schemars(skip)]
    cites: Option<String>,
}

impl JsonSchema for Item {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Item".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}, generator.subschema_for::<ItemTable>()]})
    }
}

impl TryFrom<Value> for Item {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::String(text) => Ok(Self::automatic(String::new(), text)),
            // Without quotes, YAML reads `[R1, R2]` as a list.
            Value::Array(ids) if ids.iter().all(Value::is_string) && !ids.is_empty() => {
                let ids = Vec::from_iter(ids.iter().filter_map(Value::as_str));
                Ok(Self::automatic(String::new(), format!("[{}]", ids.join(", "))))
            }
            Value::Object(mut table) if table.contains_key("text") => {
                table["text"] = Self::try_from(table["text"].take())?.text.into();
                let value = Value::Object(table);
                let ItemTable { id, text, check, cites } =
                    serde_json::from_value(value).map_err(|error| error.to_string())?;
                Ok(Self { id, text, check, cites })
            }
            _ => Err("an acceptance item is a sentence (in quotes if it holds \": \") or {text, check}".into()),
        }
    }
}

impl Module {
    pub(super) fn normalise(&mut self, task: &TaskHeader) {
        if self.language.is_empty() {
            self.language = task.language.clone().unwrap_or_else(|| super::DEFAULT_LANGUAGE.into());
        }
        self.language.make_ascii_lowercase();
        for block in [&self.first_block, &self.remaining_estimate].into_iter().flatten() {
            for item in &block.acceptance {
                if self.acceptance.iter().all(|listed| listed.text != item.text) {
                    self.acceptance.push(item.clone());
                }
            }
        }
        for (index, item) in self.acceptance.iter_mut().enumerate() {
            item.id = format!("A{}", index + 1);
        }
    }

    pub fn owns_path(&self, path: &str) -> bool {
        self.owns.iter().any(|pattern| pattern.matches(path)) && !crate::config::steers_autoknit(path)
    }

    pub fn automatic_items(&self) -> impl Iterator<Item = &Item> {
        self.acceptance.iter().filter(|item| !item.is_manual())
    }

    pub fn lines(&self) -> u64 {
        let blocks = [&self.first_block, &self.remaining_estimate].into_iter().flatten();
        let by_block = blocks.map(|block| block.estimate_lines).reduce(u64::saturating_add);
        self.estimate_lines.or(by_block).unwrap_or(UNESTIMATED_LINES)
    }

    /// The part that is written in a second turn, when the plan sets one apart.
    pub fn remainder(&self) -> Option<&Block> {
        self.first_block.as_ref().and(self.remaining_estimate.as_ref()).filter(|block| block.estimate_lines > 0)
    }

    /// The lines left after the first block.
    pub fn remaining_lines(&self) -> u64 {
        let first = self.first_block.as_ref().map_or(USUAL_BLOCK_LINES, |block| block.estimate_lines);
        self.remaining_estimate.as_ref().map_or(self.lines().saturating_sub(first), |block| block.estimate_lines)
    }
}

impl AsRef<Module> for Module {
    fn as_ref(&self) -> &Self {
        self
    }
}
