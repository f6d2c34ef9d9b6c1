//! Writes a new team's manifest, with the keys that MoAI needs.

use serde_json::{Value, json};

use super::{EFFORTS, FORMAT, ISOLATIONS, MODELS, Manifest, PATTERNS, PRIMITIVES, spelling};
use crate::harness::project_dir::AGENTS;
use crate::project::Dimension;
use crate::util::text::one_line;

impl Manifest {
    pub fn document(&self) -> Value {
        let members = self.members.iter().enumerate().map(|(index, member)| {
            without_blanks(json!({
                "role": member.role,
                "description": one_line(&member.description),
                "agent_file": format!("{AGENTS}/{}.md", member.agent_name(&self.name, index)),
                "primitive": spelling(&PRIMITIVES, member.primitive),
                "isolation": spelling(&ISOLATIONS, member.is_isolated),
                "effort": spelling(&EFFORTS, member.effort),
                "model": spelling(&MODELS, member.model),
                "paths": (!member.paths.is_empty()).then_some(&member.paths),
                "read_only": member.is_read_only.then_some(true),
                "reports_to": member.reports_to.map(|lead| &self.members[lead].role),
                "goal": member.goal,
            }))
        });
        let table = |value: fn(&Dimension) -> Value| {
            without_blanks(self.contract.iter().map(|own| (&own.name, value(own))).collect())
        };
        let names = |only_gates: bool| {
            self.contract.iter().filter(|own| own.must_pass || !only_gates).map(|own| &own.name).collect::<Vec<_>>()
        };
        let schedule = self.schedule.as_ref().map(|schedule| {
        json!({"interval": schedule.interval, "mechanism": if schedule.persists { "cron" } else { "loop" }, "mode": "discovery-only"})
    });
        without_blanks(json!({
            "name": self.name,
            "domain": self.domain,
            "source_request": self.request,
            "patterns": self.patterns.iter().map(|pattern| spelling(&PATTERNS, *pattern)).collect::<Vec<_>>(),
            "specialists": members.collect::<Vec<_>>(),
            "sprint_contract": {
                "dimensions": names(false),
                "commands": table(|own| json!(own.command)),
                "criteria": table(|own| json!(own.criterion)),
                "thresholds": table(|own| json!(own.threshold)),
                "must_pass": names(true),
            },
            "companion_skills": self.companion_skills,
            "entry_command": format!("/harness:{}", self.name),
            "runner_workflow": "autoknit",
            "schedule": schedule,
            "autoknit_format": FORMAT,
        }))
    }
}

fn without_blanks(mut table: Value) -> Value {
    table.as_object_mut().iter_mut().for_each(|table| table.retain(|_, value| !value.is_null()));
    table
}
