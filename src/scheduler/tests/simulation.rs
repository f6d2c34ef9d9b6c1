//! Random graphs, outcomes, orders of completion, faults and crash points.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;

use super::*;
use crate::config::Mode;
use crate::journal::{Cause, Child, Choice, Rung};
use crate::util::{CommitId, ModuleId};

type Log = Vec<(Option<ModuleId>, Event)>;

/// A module's outcomes depend only on the seed and on its own history, so every schedule should end the same way.
struct World {
    seed: u64,
    policy: Policy,
    state: State,
    log: Log,
    /// Kept apart from the fold that is under test: what each module was last checked with, and what was audited.
    basis: HashMap<ModuleId, Vec<(ModuleId, Option<CommitId>)>>,
    green: HashSet<ModuleId>,
    audited: HashMap<(ModuleId, Option<CommitId>), bool>,
    turns: BTreeMap<ModuleId, usize>,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let ids: Vec<String> = (0..random.usize(1..10)).map(|index| format!("m{index}")).collect();
        let nodes = ids.iter().enumerate().map(|(index, id)| {
            let upstream: Vec<&str> = ids[..index].iter().filter(|_| random.u8(..3) == 0).map(String::as_str).collect();
            Node {
                has_contract: random.u8(..5) > 0,
                oversized: random.u8(..10) == 0,
                has_remainder: random.u8(..6) == 0,
                ..node(id, &upstream)
            }
        });
        let log = vec![(None, adopted(nodes.collect()))];
        let policy = policy(|runtime| {
            runtime.max_parallel = random.usize(1..6).try_into().unwrap();
            runtime.mode = if random.u8(..4) == 0 { Mode::CostFirst } else { Mode::SpeedFirst };
            runtime.split_max_total = 1000;
        });
        Self::resume(seed, policy, log)
    }

    fn resume(seed: u64, policy: Policy, log: Log) -> Self {
        let (basis, green, audited, turns) = Default::default();
        let mut world = Self { seed, policy, state: State::default(), log: Vec::new(), basis, green, audited, turns };
        log.into_iter().chain([(None, started())]).for_each(|(id, event)| world.record(id, event));
        world
    }

    fn dice(&self, about: impl Hash) -> Rng {
        let mut hasher = DefaultHasher::new();
        (self.seed, about).hash(&mut hasher);
        Rng::with_seed(hasher.finish())
    }

    fn commits_under(&self, id: &ModuleId) -> Vec<(ModuleId, Option<CommitId>)> {
        let leaves =
            self.state.upstream(id).chain([&self.state.modules[id]]).filter(|module| module.children.is_empty());
        leaves.map(|module| (module.node.id.clone(), module.commit.clone())).collect()
    }

    fn record(&mut self, id: Option<ModuleId>, event: Event) {
        if let Some(id) = &id {
            self.observe(id, &event);
        }
        self.state.apply(id.as_ref(), &event);
        assert!(self.state.running(Job::needs_agent) <= self.policy.runtime.max_parallel.get());
        assert!(self.state.modules.values().all(|module| module.lineage.depth <= self.policy.runtime.split_max_depth));
        self.log.push((id, event));
        assert!(self.log.len() < 20_000, "seed {} does not end", self.seed);
    }

    fn observe(&mut self, id: &ModuleId, event: &Event) {
        let (module, seed) = (&self.state.modules[id], self.seed);
        let commit = (id.to_owned(), module.commit.clone());
        match event {
            Event::JobStarted { job } => {
                assert_eq!(module.job, None, "seed {seed}: two jobs at once");
                if *job == Job::Check {
                    self.basis.insert(id.clone(), self.commits_under(id));
                    self.green.remove(id);
                }
                assert!(
                    *job != Job::Audit || self.green.contains(id),
                    "seed {seed}: an auditor was paid for red checks"
                );
            }
            Event::Written { .. } => *self.turns.entry(id.clone()).or_default() += 1,
            Event::Checked { findings, .. } if findings.is_empty() => _ = self.green.insert(id.clone()),
            Event::Audited { refusals } => _ = self.audited.insert(commit, refusals.is_empty()),
            Event::Landed => {
                assert!(
                    self.state.upstream(id).all(|up| up.is_done() && up.hold.is_none()),
                    "seed {seed}: {id} landed early"
                );
                let is_verified =
                    self.green.contains(id) && self.basis[id] == self.commits_under(id) && self.audited[&commit];
                assert!(is_verified || !module.children.is_empty(), "seed {seed}: {id} landed unverified");
            }
            _ => {}
        }
    }

    fn outcome(&self, id: &ModuleId, job: Job) -> Event {
        let module = &self.state.modules[id];
        let turn = self.turns.get(id).copied().unwrap_or(0);
        let mut dice = self.dice((id, job as u8, &module.commit, if job == Job::Write { turn } else { 0 }));
        let is_hopeless = self.dice(id).u8(..12) == 0;
        match job {
            Job::Restore => Event::Restored { commit: "restored".into() },
            Job::Write => {
                let commit = module.commit.clone().filter(|_| dice.u8(..6) == 0).unwrap_or(format!("c{turn}").into());
                let fault = (dice.u8(..60) == 0).then(|| Cause::Contract.because("impossible"));
                Event::Written { authors: Default::default(), commit, dropped: vec![], foreign_reads: vec![], fault }
            }
            Job::Check
                if is_hopeless
                    || self.dice(self.basis[id].iter().collect::<std::collections::BTreeSet<_>>()).u8(..3) == 0 =>
            {
                checked(&[&dice.u8(..3).to_string()], dice.usize(..2))
            }
            Job::Check => checked(&[], 2),
            Job::Audit => Event::Audited {
                refusals: (dice.u8(..4) == 0).then(|| Cause::Delivery.because("weak")).into_iter().collect(),
            },
            Job::Split if dice.u8(..3) == 0 => Event::SplitFailed { reason: String::new() },
            Job::Split => {
                let child = |letter: &str, sibling: Option<String>| {
                    let dependencies =
                        module.node.dependencies.iter().cloned().chain(sibling.map(ModuleId::from)).collect();
                    Child {
                        node: Node { dependencies, ..node(&format!("{id}{letter}"), &[]) },
                        definition: Default::default(),
                    }
                };
                Event::Split { children: vec![child("a", None), child("b", dice.bool().then(|| format!("{id}a")))] }
            }
        }
    }

    /// Runs until nothing moves. `meddles` is how many times a person steps in.
    fn finish(mut self, random: &mut Rng, mut meddles: usize) -> Self {
        loop {
            while let steps @ [_, ..] = &next(&self.state, &self.policy)[..] {
                steps.iter().for_each(|(id, event)| self.record(Some(id.clone()), event.clone()));
            }
            let modules = || self.state.modules.values().filter(|module| module.children.is_empty());
            let answerable = random.choice(
                modules()
                    .filter(|module| module.job.is_none() && (module.hold.is_some() || module.is_done()))
                    .collect::<Vec<_>>(),
            );
            if let Some(module) = answerable.filter(|_| meddles > 0 && random.u8(..8) == 0) {
                let choice =
                    random.choice([Choice::Abandon, Choice::ChangeApproach, Choice::Pause, Choice::Custom]).unwrap();
                self.record(Some(module.node.id.clone()), Event::Decided { choice, text: String::new() });
                meddles -= 1;
                continue;
            }
            let Some(module) = random.choice(modules().filter(|module| module.job.is_some()).collect::<Vec<_>>())
            else {
                return self;
            };
            let (id, job) = (module.node.id.clone(), module.job.unwrap());
            let event = match random.u8(..20) {
                0 if job.needs_agent() => Event::BackedOff { delay_ms: 1, until: 0, reason: String::new() },
                1 if job.needs_agent() && module.crashes < 2 => Event::Crashed { reason: String::new() },
                _ => self.outcome(&id, job),
            };
            self.record(Some(id), event);
        }
    }

    fn crash(self, random: &mut Rng) -> Self {
        let kept = self.log[..random.usize(1..=self.log.len())].iter();
        Self::resume(self.seed, self.policy.clone(), kept.cloned().collect())
    }

    /// What landed, with its commit and the executor turns that it took.
    fn result(&self) -> BTreeMap<&ModuleId, (&Option<CommitId>, Option<&usize>)> {
        for (id, module) in &self.state.modules {
            let is_held = module.hold.is_some() || self.state.upstream(id).any(|up| up.hold.is_some());
            assert_eq!(module.is_done(), !is_held, "seed {}: {id} is {}", self.seed, module.label());
        }
        let done = self.state.modules.iter().filter(|(_, module)| module.is_done());
        done.map(|(id, module)| (id, (&module.landed, self.turns.get(id)))).collect()
    }
}

#[test]
fn every_run_ends_lands_nothing_unverified_and_resumes_to_the_same_result() {
    let (mut complete, mut seen) = (0, HashSet::new());
    for seed in 0..3000 {
        let mut random = Rng::with_seed(seed);
        let whole = World::new(seed).finish(&mut random, 0);
        let mut crashed = World::new(seed).finish(&mut random, 0);
        for _ in 0..random.usize(1..3) {
            crashed = crashed.crash(&mut random).finish(&mut random, 0);
        }
        assert_eq!(whole.result(), crashed.result(), "seed {seed}");
        complete += usize::from(whole.state.all_done());
        seen.extend(
            whole
                .log
                .iter()
                .map(|(_, event)| (std::mem::discriminant(event), *event == Event::Escalated { rung: Rung::Upgrade })),
        );
    }
    assert!(
        (1000..2900).contains(&complete) && seen.len() >= 18,
        "the dice miss cases: {complete} complete, {} kinds",
        seen.len()
    );
}

#[test]
fn people_may_answer_at_any_moment() {
    for seed in 0..2000 {
        let mut random = Rng::with_seed(seed);
        let world = World::new(seed).finish(&mut random, 4).crash(&mut random).finish(&mut random, 2);
        let abandoned = world.state.modules.iter().filter(|(_, module)| module.is_abandoned());
        let landed = world.result();
        assert!(abandoned.into_iter().all(|(id, _)| !landed.contains_key(id)), "seed {seed}");
    }
}
