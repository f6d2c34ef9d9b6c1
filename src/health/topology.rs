//! The shape of a plan.

use serde::Serialize;

use crate::project::Spec;
use crate::util::ModuleId;

/// Half as much again as the planner aims at.
const TOO_LARGE_LINES: u64 = 1500;
/// Below this, a module's prompts cost more than its code.
const TOO_SMALL_LINES: u64 = 50;
const LEAST_DEPENDANTS_OF_A_HUB: usize = 3;

/// How a plan's modules are sized and connected.
#[derive(Serialize)]
pub struct PlanShape {
    pub modules: usize,
    /// The longest chain of dependencies, and the most modules in one layer.
    pub depth: u64,
    pub width: usize,
    pub hubs: Vec<Hub>,
    pub too_large: Vec<ModuleId>,
    pub too_small: Vec<ModuleId>,
    /// They have dependants, which cannot be drafted until they are written.
    pub without_contract: Vec<ModuleId>,
    pub uncovered_sections: Vec<String>,
}

/// A module that a third or more of the others depend on directly.
#[derive(Serialize)]
pub struct Hub {
    pub id: ModuleId,
    pub dependants: usize,
}

impl PlanShape {
    pub fn of(spec: &Spec) -> Self {
        let (modules, graph) = (&spec.plan.modules, spec.plan.graph());
        let mut dependants = vec![0; modules.len()];
        (0..modules.len()).flat_map(|index| graph.dependencies(index)).for_each(|upstream| dependants[upstream] += 1);
        let mut layers = graph.layers();
        layers.sort_unstable();
        let ids = |is_wanted: &dyn Fn(usize) -> bool| -> Vec<ModuleId> {
            (0..modules.len()).filter(|index| is_wanted(*index)).map(|index| modules[index].id.clone()).collect()
        };
        let is_hub =
            |index: &usize| dependants[*index] >= LEAST_DEPENDANTS_OF_A_HUB.max((modules.len() - 1).div_ceil(3));
        Self {
            modules: modules.len(),
            depth: layers.last().copied().unwrap_or(0),
            width: layers.chunk_by(|a, b| a == b).map(<[u64]>::len).max().unwrap_or(0),
            hubs: (0..modules.len())
                .filter(is_hub)
                .map(|index| Hub { id: modules[index].id.clone(), dependants: dependants[index] })
                .collect(),
            too_large: ids(&|index| modules[index].lines() > TOO_LARGE_LINES),
            too_small: ids(&|index| modules.len() > 1 && (1..TOO_SMALL_LINES).contains(&modules[index].lines())),
            without_contract: ids(&|index| dependants[index] > 0 && modules[index].contract.is_empty()),
            uncovered_sections: spec.prd.uncovered_titles(&spec.plan.covered_titles()),
        }
    }
}
