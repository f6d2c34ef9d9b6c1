//! The trace from each statement of the PRD to the items that cite it, their tests, and how those fared.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use crate::gates::{Evidence, FaultScore, Level};
use crate::journal::{ModuleState, State, UseFinding, name};
use crate::project::Spec;
use crate::spec::{Item, Statement};
use crate::util::ModuleId;
use crate::util::text::{clip, one_line};

/// An acceptance item, its tests and their result.
#[derive(Clone, Debug, Serialize)]
pub struct TracedItem {
    pub module: ModuleId,
    pub id: String,
    pub text: String,
    pub tests: Vec<String>,
    /// An evidence level, `manual`, `ticked`, `not_built`, or `not_done` while its module is unfinished.
    pub result: String,
}

/// A statement of the PRD, and what shows that it holds.
#[derive(Debug, Serialize)]
pub struct TracedRequirement {
    pub id: String,
    pub text: String,
    pub section: String,
    /// The worst of its items' results, or else `failing`, `uncited`, `out_of_scope` or `background`.
    pub result: String,
    /// Tests show it, or a person has ticked it, or it asks for nothing.
    pub is_shown: bool,
    pub items: Vec<TracedItem>,
}

/// How a module's tests fared against planted faults.
#[derive(Debug, Serialize)]
pub struct TestStrength {
    pub module: ModuleId,
    #[serde(flatten)]
    pub score: FaultScore,
}

/// All that a result rests on.
#[derive(Debug, Default, Serialize)]
pub struct Trace {
    /// Those that are not shown come first.
    pub requirements: Vec<TracedRequirement>,
    /// The items that cite no statement, as those of a later change.
    pub other_items: Vec<TracedItem>,
    pub test_strength: Vec<TestStrength>,
    /// What the authors settled where the PRD is silent.
    pub assumptions: Vec<String>,
    /// `passed`, `failing`, `due`, or `not_held`.
    pub last_audit: &'static str,
    pub found_in_use: Vec<UseFinding>,
    pub remarks_from_use: Vec<String>,
}

/// From the worst to the best.
const RESULTS: [&str; 8] = ["not_built", "unproven", "not_done", "manual", "unchecked", "ticked", "tested", "proven"];

impl TracedItem {
    pub fn of(state: &ModuleState, evidence: &Evidence, item: &Item) -> Self {
        let tests = evidence.suite.cases.iter().filter(|case| case.items.contains(&item.id));
        Self {
            module: state.node.id.clone(),
            id: item.id.clone(),
            text: item.text.clone(),
            tests: tests.map(|case| case.id()).collect(),
            result: match evidence.levels.get(&item.id) {
                _ if state.is_ticked(&item.id) => "ticked".into(),
                _ if item.is_manual() => "manual".into(),
                Some(level) if state.is_done() || *level == Level::Unproven => name(level),
                Some(_) => "not_done".into(),
                None => "not_built".into(),
            },
        }
    }
}

impl Trace {
    pub fn of(spec: &Spec, state: &State) -> Self {
        let mut citing = HashMap::<&str, Vec<TracedItem>>::new();
        let (mut other_items, mut test_strength) = (Vec::new(), Vec::new());
        for module in state.modules.values().filter(|module| module.children.is_empty()) {
            let evidence = Evidence::of_delivery(&spec.dir, module);
            for item in &spec.module(module).acceptance {
                let (traced, cited) = (TracedItem::of(module, &evidence, item), spec.statements.cited_by(item));
                cited.iter().for_each(|statement| citing.entry(&statement.id).or_default().push(traced.clone()));
                other_items.extend(cited.is_empty().then_some(traced));
            }
            let score = evidence.planted_faults;
            test_strength.extend((score.planted > 0).then(|| TestStrength { module: module.node.id.clone(), score }));
        }
        let audit = &state.last_audit;
        let mut marks = HashMap::new();
        for (mark, names) in spec.plan.marks() {
            marks.extend(spec.statements.among(names.iter().map(String::as_str)).into_iter().map(|it| (&it.id, mark)));
        }
        let failing =
            spec.statements.among(audit.standing().flat_map(|it| it.requirement.split([' ', ',', ':', '[', ']'])));
        let trace = |statement: &Statement| {
            let items = citing.remove(statement.id.as_str()).unwrap_or_default();
            let worst = RESULTS.into_iter().find(|result| items.iter().any(|item| item.result == *result));
            let result = match failing.iter().any(|it| it.id == statement.id) {
                true => "failing",
                false => worst.or(marks.get(&statement.id).copied()).unwrap_or("uncited"),
            };
            TracedRequirement {
                id: statement.id.clone(),
                text: clip(&one_line(&statement.text), 300),
                section: statement.section.clone(),
                result: result.into(),
                is_shown: ["proven", "tested", "ticked", "background"].contains(&result),
                items,
            }
        };
        let mut requirements = Vec::from_iter(spec.statements.all.iter().map(trace));
        requirements.sort_by_key(|requirement| requirement.is_shown);
        Self {
            requirements,
            other_items,
            test_strength,
            assumptions: state.assumptions(),
            last_audit: match () {
                () if audit.standing().next().is_some() => "failing",
                () if audit.is_due || audit.was_held && !state.all_done() => "due",
                () if audit.was_held => "passed",
                () => "not_held",
            },
            found_in_use: audit.findings.clone(),
            remarks_from_use: audit.remarks.clone(),
        }
    }

    /// Whether any item cites a statement. If none does, the trace says nothing.
    pub fn has_citations(&self) -> bool {
        self.requirements.iter().any(|requirement| !requirement.items.is_empty())
    }

    /// Each once, however many statements it cites.
    pub fn items(&self) -> impl Iterator<Item = &TracedItem> {
        let (citing, mut seen) = (self.requirements.iter().flat_map(|it| &it.items), HashSet::new());
        citing.chain(&self.other_items).filter(move |item| seen.insert((&item.module, &item.id)))
    }

    pub fn not_shown(&self) -> impl Iterator<Item = &TracedRequirement> {
        self.requirements.iter().take_while(|requirement| !requirement.is_shown)
    }
}
