//! The rules are tested with no process running: events go in and events come out.

mod ladder;
mod ordering;
mod simulation;

use super::{Policy, next};
use crate::config::Runtime;
use crate::journal::{Event, Job, Node, State};
use crate::util::ModuleId;

fn node(id: &str, dependencies: &[&str]) -> Node {
    let dependencies = dependencies.iter().map(|id| (*id).into()).collect();
    Node { id: id.into(), dependencies, lines: 100, has_contract: true, automatic_items: 2, ..Node::default() }
}

fn policy(change: impl FnOnce(&mut Runtime)) -> Policy {
    let mut runtime = Runtime::default();
    change(&mut runtime);
    Policy { runtime, check_slots: 2, has_stronger_model: true }
}

fn adopted(modules: Vec<Node>) -> Event {
    Event::PlanAdopted { task: "t".into(), modules, source: None }
}

fn started() -> Event {
    Event::RunStarted { run_id: "r".into(), sandbox: String::new(), max_tokens: None, max_cost_usd: None }
}

fn written(commit: &str) -> Event {
    Event::Written {
        authors: Default::default(),
        commit: commit.into(),
        dropped: vec![],
        foreign_reads: vec![],
        fault: None,
    }
}

fn checked(findings: &[&str], proven: usize) -> Event {
    Event::Checked { findings: findings.iter().map(|finding| finding.to_string()).collect(), kinds: Vec::new(), proven }
}

struct Run {
    state: State,
    policy: Policy,
    log: Vec<(ModuleId, Event)>,
}

impl Run {
    fn new(modules: Vec<Node>, policy: Policy) -> Self {
        let mut state = State::default();
        state.apply(None, &adopted(modules));
        state.apply(None, &started());
        let mut run = Self { state, policy, log: Vec::new() };
        run.advance();
        run
    }

    fn advance(&mut self) {
        while let steps @ [_, ..] = &next(&self.state, &self.policy)[..] {
            steps.iter().for_each(|(id, event)| self.state.apply(Some(id), event));
            self.log.extend_from_slice(steps);
        }
    }

    fn tell(&mut self, id: &str, event: Event) {
        self.state.apply(Some(&id.into()), &event);
        self.advance();
    }

    fn make_green(&mut self, id: &str, commit: &str) {
        self.tell(id, written(commit));
        self.tell(id, checked(&[], 2));
    }

    fn job(&self, id: &str) -> Option<Job> {
        self.state.modules[id].job
    }

    fn labels(&self) -> Vec<&str> {
        self.state.modules.values().map(|module| module.label()).collect()
    }
}
