//! The last audit: someone uses the finished product. What they find counts only when the program has seen it too.

mod claim;
mod prompt;
mod toolbox;

use anyhow::Result;
use indexmap::IndexMap;

use crate::agent::{AgentPool, Opening, Profile, Tool};
use crate::browser;
use crate::config::Role;
use crate::executor::briefing;
use crate::gates::{Finding, Product, finding};
use crate::git::Files;
use crate::journal::{Event, FindingKind, FindingState, LastAudit, UseFinding};
use crate::project::Project;
use crate::project::requirements::pictures_among;
use crate::util::ModuleId;
use crate::util::error::Exit;
use claim::{Claim, Report, Shown};
use prompt::Errand;
use toolbox::UsersTools;

/// Faults hide others behind them, so a try that found any is followed by one more.
const MAX_TRIES: usize = 2;

/// For a module that is about to land.
pub fn make_due(project: &Project) -> Result<()> {
    let is_news = project.settings.runtime.last_audit && !is_due(project) && !project.spec.prd.text.trim().is_empty();
    if is_news { project.journal.record(None, Event::LastAuditDue) } else { Ok(()) }
}

pub fn is_due(project: &Project) -> bool {
    project.settings.runtime.last_audit && project.journal.view(|state| state.last_audit.is_due)
}

/// Returns the modules that go back. `files` is the whole repository, which has passed every gate.
pub async fn audit(project: &Project, pool: &AgentPool, files: &Files) -> Result<Vec<(ModuleId, Event)>> {
    let LastAudit { mut findings, mut remarks, tries, is_in_doubt, .. } =
        project.journal.view(|state| state.last_audit.clone());
    project.journal.record(None, Event::LastAuditStarted)?;
    let auditor = LastAuditor { project, pool, files };

    let is_open = |finding: &&mut UseFinding| finding.state != FindingState::Withdrawn;
    let earlier = findings.iter_mut().filter(is_open).map(|finding| Claim::from(&*finding)).collect();
    let Weighed { standing, unfounded } = auditor.weigh(earlier, is_in_doubt).await?;
    for finding in findings.iter_mut().filter(is_open) {
        finding.state =
            if unfounded.contains(&finding.command) { FindingState::Mended } else { FindingState::Withdrawn };
    }
    note(&mut findings, standing);

    let has_tried_all =
        findings.iter().all(|it| !it.stands()) && (tries == 0 || tries < MAX_TRIES && !findings.is_empty());
    if has_tried_all {
        let report = auditor.ask(Errand::TryAll { mended: &findings }).await?;
        // Nobody has acted on those of this work's first try.
        remarks.retain(|earlier| tries > 0 && !report.remarks.contains(earlier));
        remarks.extend(report.remarks);
        note(&mut findings, auditor.weigh(report.findings, false).await?.standing);
    }

    let mut by_module: IndexMap<ModuleId, Vec<Finding>> = IndexMap::new();
    for standing in findings.iter().filter(|finding| finding.stands()) {
        let text = format!("in use, the installed program fails {standing}");
        by_module.entry(standing.module.clone()).or_default().push(Finding::new(FindingKind::FailsInUse, text));
    }
    project.journal.record(None, Event::LastAudited { findings, remarks, has_tried_all })?;
    let all = project.journal.view(|state| state.leaves());
    Ok(by_module.into_iter().map(|(id, findings)| (id, finding::sent_back(&findings, all.clone()))).collect())
}

/// A finding is known by its command.
fn note(findings: &mut Vec<UseFinding>, standing: Vec<UseFinding>) {
    findings.retain(|old| standing.iter().all(|new| new.command != old.command));
    findings.extend(standing);
}

struct Weighed {
    standing: Vec<UseFinding>,
    /// The commands that print what was expected.
    unfounded: Vec<String>,
}

struct LastAuditor<'a> {
    project: &'a Project,
    pool: &'a AgentPool,
    files: &'a Files,
}

impl LastAuditor<'_> {
    /// Where the output is neither the right nor the wrong one, the auditor is asked once more.
    async fn weigh(&self, claims: Vec<Claim>, is_in_doubt: bool) -> Result<Weighed> {
        let (mut standing, mut unfounded, mut unclear) = (Vec::new(), Vec::new(), Vec::new());
        for (claim, output) in self.run(claims).await? {
            match claim.shown_by(&output) {
                Shown::Expected => unfounded.push(claim.command),
                Shown::Fault if !is_in_doubt => standing.push(claim.finding(self.project, &output)),
                _ => unclear.push(Claim { got: output, ..claim }),
            }
        }
        if !unclear.is_empty() {
            let upheld = self.run(self.ask(Errand::Weigh { claims: &unclear }).await?.findings).await?;
            let upheld = upheld.into_iter().filter(|(claim, output)| claim.shown_by(output) != Shown::Expected);
            standing.extend(upheld.map(|(claim, output)| claim.finding(self.project, &output)));
        }
        Ok(Weighed { standing, unfounded })
    }

    /// On a product that no auditor has touched.
    async fn run(&self, claims: Vec<Claim>) -> Result<Vec<(Claim, String)>> {
        if claims.is_empty() {
            return Ok(Vec::new());
        }
        let (product, mut outputs) = (Product::new(self.project, self.files).await?, Vec::new());
        for claim in &claims {
            outputs.push(toolbox::run(self.project, &product, &claim.command).await?);
        }
        Ok(claims.into_iter().zip(outputs).collect())
    }

    async fn ask(&self, errand: Errand<'_>) -> Result<Report> {
        let Self { project, pool, files } = *self;
        let has_pages = !project.commands_for(files).start.is_empty() && browser::program().is_some();
        let alone = Profile {
            route: project.settings.models.route(Role::Auditor),
            system_prompt: prompt::RULES,
            tools: if has_pages { &[Tool::Bash, Tool::Browser] } else { &[Tool::Bash] },
        };
        let brief = async {
            pool.agent.warm_up(&alone).await;
            let briefed = match prompt::reworked(project).is_empty() {
                true => briefing::of_the_prd(project, pool, Role::Auditor, &alone.route).await?,
                false => None,
            };
            Ok(briefed.filter(|(shared, _)| alone.tools.iter().all(|tool| shared.tools.contains(tool))))
        };
        let (product, briefed) = tokio::try_join!(Product::new(project, files), brief)?;
        let mut tools = UsersTools::new(project, &product);
        let prompt = prompt::write(project, files, &product, errand, briefed.is_some().then_some(alone.tools))?;
        let pictures = if briefed.is_some() { Vec::new() } else { pictures_among(&project.spec.prd.attachments) };
        let (profile, opening) = briefed.unwrap_or((alone, Opening::default()));
        let mut conversation = pool.open(Role::Auditor, None, profile)?;
        conversation.continue_from(opening);
        conversation.attach(pictures);
        let report = conversation.ask_until(&prompt, &mut tools, "Answer with only the JSON.", Report::read).await;
        tools.close().await.and(report)?.map_err(|complaint| {
            let cause = format!("the last auditor gave no usable verdict in three answers. {complaint}");
            Exit::NotReady.because(cause, "Run the command again, perhaps with another --auditor-model.")
        })
    }
}
