//! The dependency graph. A module is its position in the list that the graph was made from.

use crate::util::ModuleId;
use std::collections::HashMap;

use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};

/// The dependencies among a plan's modules.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Edges run from a module to what it depends on.
    graph: DiGraph<(), ()>,
    components: Vec<Vec<NodeIndex>>,
}

impl Graph {
    /// Unknown ids make no edge.
    pub fn new<'a>(modules: impl Iterator<Item = (&'a ModuleId, &'a [ModuleId])> + Clone) -> Self {
        let mut graph = DiGraph::new();
        let nodes: HashMap<&ModuleId, NodeIndex> = modules.clone().map(|(id, _)| (id, graph.add_node(()))).collect();
        for (index, (_, dependencies)) in modules.enumerate() {
            for &upstream in dependencies.iter().filter_map(|id| nodes.get(id)) {
                graph.update_edge(NodeIndex::new(index), upstream, ());
            }
        }
        Self { components: kosaraju_scc(&graph), graph }
    }

    /// One whole loop, ending where it starts, for each knot of modules that depend on each other.
    pub fn cycles(&self) -> Vec<Vec<usize>> {
        let cycle = |component: &Vec<NodeIndex>| {
            let start = *component.iter().min()?;
            let next = self.graph.neighbors(start).find(|node| component.contains(node))?;
            let (_, way_back) = astar(&self.graph, next, |node| node == start, |_| 1, |_| 0)?;
            Some([start].into_iter().chain(way_back).map(NodeIndex::index).collect())
        };
        self.components.iter().filter_map(cycle).collect()
    }

    /// Every module, each after its dependencies.
    pub fn order(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.components.iter().flatten().map(|node| node.index())
    }

    /// `order`, by layer and then by position: the order in which people read a plan.
    pub fn reading_order(&self) -> Vec<usize> {
        let layers = self.layers();
        let mut order: Vec<usize> = (0..layers.len()).collect();
        order.sort_by_key(|&module| layers[module]);
        order
    }

    pub fn dependencies(&self, module: usize) -> impl Iterator<Item = usize> {
        self.graph.neighbors(NodeIndex::new(module)).map(NodeIndex::index)
    }

    pub fn upstream(&self, module: usize) -> Vec<usize> {
        self.reachable(module, Outgoing)
    }

    pub fn downstream(&self, module: usize) -> Vec<usize> {
        self.reachable(module, Incoming)
    }

    /// 1 for a module with no dependencies.
    pub fn layers(&self) -> Vec<u64> {
        self.longest_paths(self.order(), Outgoing, |_| 1)
    }

    /// The weight of the heaviest chain that starts at each module and runs through its dependants.
    pub fn work_ahead(&self, weight: impl Fn(usize) -> u64) -> Vec<u64> {
        self.longest_paths(self.order().rev(), Incoming, weight)
    }

    fn longest_paths(
        &self,
        order: impl Iterator<Item = usize>,
        way: Direction,
        weight: impl Fn(usize) -> u64,
    ) -> Vec<u64> {
        let mut lengths = vec![0u64; self.graph.node_count()];
        for module in order {
            let beyond = self.graph.neighbors_directed(NodeIndex::new(module), way).map(|node| lengths[node.index()]);
            lengths[module] = weight(module).saturating_add(beyond.max().unwrap_or(0));
        }
        lengths
    }

    fn reachable(&self, module: usize, way: Direction) -> Vec<usize> {
        let mut seen = std::collections::BTreeSet::new();
        let mut open = vec![NodeIndex::new(module)];
        while let Some(node) = open.pop() {
            open.extend(self.graph.neighbors_directed(node, way).filter(|next| seen.insert(next.index())));
        }
        seen.into_iter().collect()
    }
}
