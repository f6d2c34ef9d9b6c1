//! Something that no mechanical merge can settle.

use crate::util::ModuleId;
use serde::Serialize;

/// The first four have the names that the Python AutoKnit gives them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ConflictKind {
    SameName,
    NamingConflict,
    SignatureMismatch,
    SemanticMerge,
    UndeclaredDependency,
    UnresolvedImport,
    SyntaxError,
}

/// One of the two places that conflict.
#[derive(Clone, Debug, Serialize)]
pub struct Side {
    /// None for a file that no module owns.
    pub module: Option<ModuleId>,
    pub file: String,
    pub line: usize,
    pub text: String,
}

/// Two places in the merged code that disagree.
#[derive(Clone, Debug, Serialize)]
pub struct Conflict {
    pub kind: ConflictKind,
    /// With `line`, the place that most likely has to change.
    pub file: String,
    pub line: usize,
    pub description: String,
    pub sides: [Side; 2],
    pub module_refs: Vec<ModuleId>,
    pub suggestion: String,
    /// The program is wrong while this stands, so the task is not done.
    pub blocks: bool,
    pub needs_human: bool,
    pub status: &'static str,
}

impl Conflict {
    pub fn new(kind: ConflictKind, description: String, sides: [Side; 2], suggestion: impl Into<String>) -> Self {
        let mut module_refs: Vec<ModuleId> = sides.iter().filter_map(|side| side.module.clone()).collect();
        module_refs.dedup();
        Self {
            file: sides[0].file.clone(),
            line: sides[0].line,
            suggestion: suggestion.into(),
            blocks: true,
            needs_human: true,
            status: "needs human decision",
            kind,
            description,
            sides,
            module_refs,
        }
    }

    pub fn blocking(self, blocks: bool) -> Self {
        Self { blocks, ..self }
    }
}

impl std::fmt::Display for Conflict {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}:{}: {}", self.file, self.line, self.description)
    }
}
