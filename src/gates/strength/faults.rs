//! Plants small faults in a module's new lines, one at a time, and sees whether its tests notice.

use std::time::{Duration, Instant};

use anyhow::Result;
use async_trait::async_trait;

use super::{TestFiles, sample};
use crate::gates::test_copy::{Scope, TestCopy};
use crate::gates::{Evidence, FaultScore, Finding, Gate, ModuleWork};
use crate::journal::FindingKind;
use crate::project::Project;
use crate::syntax::{Fault, Source};
use crate::toolchain::{Purpose, TestRun, Verdict, try_in_forks};
use crate::util::text::{bullets, count};

/// For one sample. No fault is begun after it.
const TIME: Duration = Duration::from_secs(20);
/// What a test may take with a fault, besides twice as long as a whole run without.
const GRACE: Duration = Duration::from_secs(2);
/// So many plain faults are not all missed by chance.
const PLAIN_FAULTS_TO_BE_SURE: usize = 3;
const NAMED_SURVIVORS: usize = 5;

/// Refuses tests that notice none of the faults. The others' survivors go to the auditor.
pub struct TestsNoticeFaults;

#[async_trait]
impl Gate<ModuleWork<'_>> for TestsNoticeFaults {
    fn name(&self) -> &'static str {
        "faults"
    }

    /// A test that fails by chance would seem to notice.
    fn needs_a_clean_slate(&self) -> bool {
        true
    }

    async fn check(&self, work: &ModuleWork, evidence: &mut Evidence) -> Result<Vec<Finding>> {
        let (project, size) = (work.project(), work.project().settings.runtime.planted_faults);
        if size == 0 {
            return Ok(Vec::new());
        }
        let copy = work.copy().await?;
        let mut bed = Bed { project, copy, files: TestFiles::of(work, &evidence.suite)?, sound: None };
        let mut faults = sample::candidates(work, &copy.files)?;
        let mut tried = bed.try_some(&mut faults, size).await?;
        let is_noticed = |tried: &[(Fault, Verdict)]| tried.iter().any(|(_, verdict)| *verdict == Verdict::Noticed);
        // The sample may have been unlucky, so the tests get the faults that are easiest to notice.
        if !is_noticed(&tried) {
            faults.sort_by_key(|fault| !fault.is_plain);
            tried.extend(bed.try_some(&mut faults, size).await?);
        }
        evidence.planted_faults = score(&tried);
        let is_weak = !is_noticed(&tried) && is_telling(&tried) && !work.items_that_need_tests().is_empty();
        Ok(Vec::from_iter(is_weak.then(|| refusal(&evidence.planted_faults))))
    }
}

/// Where faults are planted.
struct Bed<'a> {
    project: &'a Project,
    copy: &'a TestCopy<'a>,
    files: TestFiles,
    /// A run without a fault and its time, once faults have to be tried in runs of their own.
    sound: Option<(TestRun, Duration)>,
}

impl Bed<'_> {
    /// Takes up to `size` faults from the front, as time allows.
    async fn try_some(&mut self, faults: &mut Vec<Fault>, size: usize) -> Result<Vec<(Fault, Verdict)>> {
        let sample = &faults[..size.min(faults.len())];
        let verdicts = match self.in_forks(sample).await? {
            Some(verdicts) => verdicts,
            None => self.one_by_one(sample).await?,
        };
        Ok(faults.drain(..verdicts.len().min(sample.len())).zip(verdicts).collect())
    }

    async fn in_forks(&self, faults: &[Fault]) -> Result<Option<Vec<Verdict>>> {
        let (Self { project, copy, files, .. }, paths) = (self, self.files.paths());
        let mut all = faults.iter().map(|fault| fault.path.as_str()).chain(paths.iter().copied());
        if faults.is_empty() || self.sound.is_some() || !all.all(|path| path.ends_with(".py")) {
            return Ok(None);
        }
        let request = files.request(&copy.paths, &paths, project.test_time_limit() / 5, Purpose::Fault);
        let (runner, context) = (&*project.spec.packages.test_runner, copy.context_for(&request).await?);
        copy.with_changes(&self.touched(faults), try_in_forks(runner, context, &request, faults, TIME)).await
    }

    async fn one_by_one(&mut self, faults: &[Fault]) -> Result<Vec<Verdict>> {
        if self.sound.is_none() && !faults.is_empty() {
            let (start, run) = (Instant::now(), self.run(self.project.test_time_limit() / 5));
            let run = self.copy.with_changes(&self.touched(faults), run).await?;
            self.sound = Some((run, start.elapsed()));
        }
        let Some((sound, usual)) = self.sound.as_ref().filter(|(run, _)| run.counts().passed > 0) else {
            return Ok(Vec::new());
        };
        // A fault may loop for ever, and not every runner can limit a test.
        let (start, limit, mut verdicts) = (Instant::now(), GRACE + *usual * 2, Vec::new());
        for fault in faults.iter().take_while(|_| start.elapsed() < TIME) {
            let planted = [(fault.path.clone(), fault.planted_in(&self.text_of(fault)))];
            let run = async { tokio::time::timeout(limit * 2, self.run(limit)).await.ok().transpose() };
            let run = self.copy.with_changes(&planted, run).await?;
            verdicts.push(run.map_or(Verdict::Crashed, |run| Verdict::of(&run, sound)));
        }
        Ok(verdicts)
    }

    /// The faults' files as they are. Writing them anew has them compiled anew, as they will be with a fault.
    fn touched(&self, faults: &[Fault]) -> Vec<Source> {
        faults.iter().map(|fault| (fault.path.clone(), self.text_of(fault))).collect()
    }

    async fn run(&self, limit_per_test: Duration) -> Result<TestRun> {
        let paths = self.files.paths();
        self.copy
            .run(&self.files.request(&self.copy.paths, &paths, limit_per_test, Purpose::Fault), &Scope::default())
            .await
    }

    fn text_of(&self, fault: &Fault) -> String {
        self.project.store.text_at(&self.copy.files, &fault.path)
    }
}

/// A fault that only crashed is left out, since it says nothing either way.
fn score(tried: &[(Fault, Verdict)]) -> FaultScore {
    let mut missed: Vec<_> = tried.iter().filter(|(_, verdict)| *verdict < Verdict::Crashed).collect();
    missed.sort_by_key(|(fault, _)| (!fault.is_plain, &fault.path, fault.line));
    let in_words = |(Fault { path, line, change, .. }, verdict): &(Fault, Verdict)| {
        format!(
            "{path}:{line}: {change}{}",
            if *verdict == Verdict::Unreached { " (no test runs this line)" } else { "" }
        )
    };
    let noticed = tried.iter().filter(|(_, verdict)| *verdict == Verdict::Noticed).count();
    FaultScore { planted: noticed + missed.len(), noticed, survivors: missed.into_iter().map(in_words).collect() }
}

/// Whether the survivors show weak tests. A changed constant may be of no consequence. And where most faults crash,
/// the tests may be sound and just never get as far as their assertions.
fn is_telling(tried: &[(Fault, Verdict)]) -> bool {
    let missed = || tried.iter().filter(|(_, verdict)| *verdict < Verdict::Crashed);
    let plain = missed().filter(|(fault, _)| fault.is_plain).count();
    plain >= PLAIN_FAULTS_TO_BE_SURE || plain > 0 && missed().count() * 2 > tried.len()
}

fn refusal(score: &FaultScore) -> Finding {
    let text = format!(
        "the tests would pass on wrong code: autoknit planted {} in it, one at a time, and they noticed none. Assert the \
         exact values that the requirements give, for each branch and at each boundary, and not only a type, a length or that \
         there is a result. They missed:\n{}",
        count(score.planted, "small fault"),
        bullets(&score.survivors[..score.survivors.len().min(NAMED_SURVIVORS)])
    );
    Finding::new(FindingKind::WeakTests, text)
}
