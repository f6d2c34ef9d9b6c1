//! Compiles a manifest's patterns and primitives to steps, which the scheduler runs as it runs modules.

use super::manifest::{Manifest, Member, Primitive, Topology};
use crate::config::{Role, Route, Settings};
use crate::journal::Node;
use crate::project::{Dimension, Specialist, Team};
use crate::spec::Pattern;
use crate::util::ModuleId;

/// What a specialist is asked to do in a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Duty {
    Work,
    /// Says what it would do, and changes nothing.
    Advise,
    /// Does the task on that advice.
    Act,
    /// Hands out work to those who report to it.
    Lead,
    /// Cuts its own work into items.
    FanOut,
    /// Joins what was done in parallel.
    Gather,
}

/// One specialist's turn in a team's run.
#[derive(Clone, Debug)]
pub struct Step {
    pub id: ModuleId,
    pub member: usize,
    pub duty: Duty,
    pub dependencies: Vec<ModuleId>,
    /// Empty where its role says it all.
    pub assignment: String,
    /// What it may write. Empty for anything.
    pub paths: Vec<Pattern>,
}

/// Who is asked about a step's work before it goes on.
#[derive(Clone, Copy, PartialEq)]
pub enum Judge {
    /// Says whether a goal that has no command is reached.
    OfTheGoal,
    /// A member, or else an outsider.
    Reviewer(Option<usize>),
    /// Looks for this kind of fault. Its refusal counts only if it is confident.
    Sceptic(&'static str),
}

const DOUBTS: [&str; 2] = ["something in this work is wrong", "something that this step had to do is missing"];

impl Judge {
    /// As its prompt's last line names it.
    pub fn kind(self) -> &'static str {
        if matches!(self, Self::Sceptic(_)) { "sceptic" } else { "reviewer" }
    }

    pub fn specialist(self, team: &Team) -> Option<&Specialist> {
        if let Self::Reviewer(Some(member)) = self { team.specialists.get(member) } else { None }
    }

    pub fn route(self, team: &Team, settings: &Settings) -> Route {
        self.specialist(team).map_or_else(|| settings.models.route(Role::Auditor), |own| own.route.clone())
    }
}

impl Manifest {
    /// Under Producer-Reviewer, a role such as `code-reviewer` judges the others and has no step.
    pub fn only_reviews(&self, member: usize) -> bool {
        let by_role = |member: &Member| {
            ["reviewer", "auditor", "critic", "evaluator"].iter().any(|word| member.role.to_lowercase().contains(word))
        };
        self.has(Topology::ProducerReviewer) && by_role(&self.members[member]) && !self.members.iter().all(by_role)
    }

    fn workers(&self) -> impl Iterator<Item = usize> {
        (0..self.members.len()).filter(|&member| !self.only_reviews(member))
    }

    /// Who judges a member's work: the reviewers, or else the next colleague. None is an outsider.
    pub fn reviewers(&self, member: usize) -> Vec<Option<usize>> {
        let count = self.members.len();
        let dedicated: Vec<_> = (0..count).filter(|&other| self.only_reviews(other)).map(Some).collect();
        match self.has(Topology::ProducerReviewer) {
            false => Vec::new(),
            true if dedicated.is_empty() => vec![(count > 1).then_some((member + 1) % count)],
            true => dedicated,
        }
    }

    pub fn lead_of(&self, member: usize) -> Option<usize> {
        let earlier = || self.workers().filter(|&other| other < member);
        let first = if self.has(Topology::Supervisor) { earlier().next() } else { None };
        match self.has(Topology::Hierarchy) {
            false => first,
            true if self.members.iter().all(|member| member.reports_to.is_none()) => earlier().last(),
            true => self.members[member].reports_to.filter(|&lead| !self.only_reviews(lead)).or(first),
        }
    }

    pub fn reports(&self, lead: usize) -> Vec<usize> {
        self.workers().filter(|&member| self.lead_of(member) == Some(lead)).collect()
    }
}

/// Turns a team's topology into steps and their order.
pub struct Flow {
    pub manifest: Manifest,
    /// By member.
    writers: Vec<bool>,
    pub is_discovery: bool,
}

impl Flow {
    pub fn new(manifest: &Manifest, team: &Team, is_discovery: bool) -> Self {
        let writers = team.specialists.iter().map(|specialist| specialist.writes && !is_discovery).collect();
        Self { manifest: manifest.clone(), writers, is_discovery }
    }

    /// For a team that has no agent files yet.
    pub fn of_manifest(manifest: &Manifest) -> Self {
        let writes = |member: usize| !manifest.members[member].is_read_only && !manifest.only_reviews(member);
        let writers = (0..manifest.members.len()).map(writes).collect();
        Self { manifest: manifest.clone(), writers, is_discovery: false }
    }

    /// The steps that are known beforehand. Leads and fan-outs add theirs as they run.
    pub fn steps(&self) -> Vec<Step> {
        let (manifest, has) = (&self.manifest, |pattern| self.manifest.has(pattern));
        let id = |member: usize| manifest.members[member].id(member);
        let ids = |steps: &[Step]| steps.iter().map(|step| step.id.clone()).collect::<Vec<_>>();
        let step = |id, member, duty, dependencies| Step {
            id,
            member,
            duty,
            dependencies,
            assignment: String::new(),
            paths: Vec::new(),
        };
        let joiner = manifest.workers().find(|&member| self.writers[member]).or(manifest.workers().next()).unwrap_or(0);

        let mut steps: Vec<Step> = Vec::new();
        if has(Topology::ExpertPool) {
            steps.extend(
                manifest
                    .workers()
                    .map(|member| step((id(member) + "_advice").into(), member, Duty::Advise, Vec::new())),
            );
        }
        let advice = ids(&steps);
        let orders = [Topology::Pipeline, Topology::FanOut, Topology::Supervisor, Topology::Hierarchy];
        if has(Topology::ExpertPool) && !orders.into_iter().any(has) {
            if !self.is_discovery {
                steps.push(step("on_advice".into(), joiner, Duty::Act, advice));
            }
            return steps;
        }
        let mut tops: Vec<Step> = Vec::new();
        for member in manifest.workers().filter(|&member| manifest.lead_of(member).is_none()) {
            let before = match has(Topology::FanOut) {
                true if has(Topology::Pipeline) => tops.first(),
                true => None,
                false => tops.last(),
            };
            let dependencies = advice.iter().cloned().chain(before.map(|before| before.id.clone())).collect();
            tops.push(step(id(member).into(), member, self.duty(member, true), dependencies));
        }
        let parallel = &tops[usize::from(has(Topology::Pipeline) && tops.len() > 1)..];
        let is_spread = parallel.len() > 1 || parallel.iter().any(|step| step.duty != Duty::Work);
        let gather = (has(Topology::FanOut) && is_spread && !self.is_discovery)
            .then(|| step("fan_in".into(), joiner, Duty::Gather, ids(parallel)));
        steps.into_iter().chain(tops).chain(gather).collect()
    }

    fn duty(&self, member: usize, may_lead: bool) -> Duty {
        match self.manifest.members[member].primitive {
            _ if may_lead && !self.manifest.reports(member).is_empty() => Duty::Lead,
            Primitive::DynamicWorkflow | Primitive::Adversarial => Duty::FanOut,
            _ => Duty::Work,
        }
    }

    /// What a step has handed out. Only the manifest adds levels, so agents cannot recurse.
    pub fn child(&self, parent: &Step, id: ModuleId, member: usize, assignment: String, paths: Vec<Pattern>) -> Step {
        let duty = if parent.duty == Duty::Lead { self.duty(member, member != parent.member) } else { Duty::Work };
        Step { id, member, duty, dependencies: parent.dependencies.clone(), assignment, paths }
    }

    pub fn member(&self, step: &Step) -> &Member {
        &self.manifest.members[step.member]
    }

    pub fn writes(&self, step: &Step) -> bool {
        self.writers[step.member] && matches!(step.duty, Duty::Work | Duty::Act | Duty::Gather)
    }

    pub fn is_gathered(&self, step: &Step) -> bool {
        self.steps().iter().any(|later| later.duty == Duty::Gather && later.dependencies.contains(&step.id))
    }

    pub fn is(&self, step: &Step, primitive: Primitive) -> bool {
        matches!(step.duty, Duty::Work | Duty::Act) && self.member(step).primitive == primitive
    }

    /// The commands that a `/moai goal` step works towards: its own, or else the contract's.
    pub fn goals(&self, step: &Step) -> Vec<Dimension> {
        if !self.is(step, Primitive::Goal) || !self.writes(step) {
            return Vec::new();
        }
        let of_contract = || self.manifest.contract.iter().filter(|own| own.command.is_some()).cloned().collect();
        self.own_goal(step.member).map_or_else(of_contract, |goal| vec![goal])
    }

    /// Those of all members, whichever steps they turn out to get.
    pub fn own_goals(&self) -> Vec<Dimension> {
        (0..self.writers.len()).filter_map(|member| self.own_goal(member)).collect()
    }

    fn own_goal(&self, member: usize) -> Option<Dimension> {
        let Member { role, primitive, goal, .. } = &self.manifest.members[member];
        let goal = goal.clone().filter(|_| *primitive == Primitive::Goal && self.writers[member])?;
        Some(Dimension::gate(&format!("goal of {role}"), None, Some(goal)))
    }

    /// A step that only reads changes nothing. Its report is reviewed only where reports are all that a run makes.
    pub fn reviewers(&self, step: &Step) -> Vec<Option<usize>> {
        let is_the_work = self.writers[step.member] || step.duty == Duty::Lead || !self.writers.contains(&true);
        if is_the_work && step.duty != Duty::Advise { self.manifest.reviewers(step.member) } else { Vec::new() }
    }

    pub fn judges(&self, step: &Step) -> Vec<Judge> {
        let mut judges = Vec::new();
        if self.is(step, Primitive::Goal) && self.goals(step).is_empty() {
            judges.push(Judge::OfTheGoal);
        }
        judges.extend(self.reviewers(step).into_iter().map(Judge::Reviewer));
        if self.is(step, Primitive::Adversarial) {
            judges.extend(DOUBTS.map(Judge::Sceptic));
        }
        judges
    }

    pub fn node(&self, step: &Step, usual_rounds: usize) -> Node {
        let member = self.member(step);
        let reach = if step.paths.is_empty() { vec![Pattern::from("**")] } else { step.paths.clone() };
        Node {
            drafts_after: Vec::new(),
            id: step.id.clone(),
            name: member.role.clone(),
            dependencies: step.dependencies.clone(),
            fingerprint: format!("{:?}", step.duty),
            // Only the room for an answer depends on it.
            lines: 500,
            oversized: matches!(step.duty, Duty::Lead | Duty::FanOut),
            max_rounds: self.is(step, Primitive::Goal).then_some(usual_rounds * 2),
            claims: if self.writes(step) && !member.is_isolated { reach } else { Vec::new() },
            ..Node::default()
        }
    }
}
