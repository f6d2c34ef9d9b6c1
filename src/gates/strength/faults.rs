//! Plants small faults in a module's new lines, one at a time, and sees whether its tests notice.

use std::time::{Duration, Instant};

use anyhow::Result;
use async_trait::async_trait;

use super::{Bench, sample};
use crate::gates::{Evidence, FaultScore, Finding, Gate};
use crate::journal::FindingKind;
use crate::syntax::{Fault, Source};
use crate::toolchain::{Purpose, TestRun, Verdict};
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
impl Gate<Bench<'_>> for TestsNoticeFaults {
    fn name(&self) -> &'static str {
        "faults"
    }

    /// A test that fails by chance would seem to notice.
    fn needs_a_clean_slate(&self) -> bool {
        true
    }

    async fn check(&self, bench: &Bench, evidence: &mut Evidence) -> Result<Vec<Finding>> {
        let size = bench.project().settings.runtime.planted_faults;
        if size == 0 {
            return Ok(Vec::new());
        }
        let (mut faults, mut bed) = (sample::candidates(bench)?, Bed { bench, sound: None });
        let mut tried = bed.try_some(&mut faults, size).await?;
        let is_noticed = |tried: &[(Fault, Verdict)]| tried.iter().any(|(_, verdict)| *verdict == Verdict::Noticed);
        // The sample may have been unlucky, so the tests get the faults that are easiest to notice.
        if !is_noticed(&tried) {
            faults.sort_by_key(|fault| !fault.is_plain);
            tried.extend(bed.try_some(&mut faults, size).await?);
        }
        evidence.planted_faults = score(&tried);
        let needs_tests = bench.module.automatic_items().any(|item| !item.is_unchanged());
        let is_weak = needs_tests && !is_noticed(&tried) && is_telling(&tried);
        Ok(Vec::from_iter(is_weak.then(|| refusal(&evidence.planted_faults))))
    }
}

/// Where faults are planted.
struct Bed<'a> {
    bench: &'a Bench<'a>,
    /// A run without a fault and its time, once faults have to be tried in runs of their own.
    sound: Option<(TestRun, Duration)>,
}

impl Bed<'_> {
    /// Takes up to `size` faults from the front, as time allows.
    async fn try_some(&mut self, faults: &mut Vec<Fault>, size: usize) -> Result<Vec<(Fault, Verdict)>> {
        let sample = &faults[..size.min(faults.len())];
        let mut verdicts = sample.is_empty().then(Vec::new);
        if verdicts.is_none() && self.sound.is_none() {
            verdicts =
                self.bench.copy.with_changes(&self.touched(sample), self.bench.run_in_forks(sample, TIME)).await?;
        }
        let verdicts = match verdicts {
            Some(verdicts) => verdicts,
            None => self.one_by_one(sample).await?,
        };
        Ok(faults.drain(..verdicts.len().min(sample.len())).zip(verdicts).collect())
    }

    async fn one_by_one(&mut self, faults: &[Fault]) -> Result<Vec<Verdict>> {
        let bench = self.bench;
        if self.sound.is_none() {
            let (start, run) = (Instant::now(), bench.run(Purpose::Fault, bench.usual_limit(), false));
            let run = bench.copy.with_changes(&self.touched(faults), run).await?;
            self.sound = Some((run, start.elapsed()));
        }
        let Some((sound, usual)) = self.sound.as_ref().filter(|(run, _)| run.counts().passed > 0) else {
            return Ok(Vec::new());
        };
        // A fault may loop for ever, and not every runner can limit a test.
        let (start, limit, mut verdicts) = (Instant::now(), GRACE + *usual * 2, Vec::new());
        for fault in faults.iter().take_while(|_| start.elapsed() < TIME) {
            let planted = [(fault.path.clone(), fault.planted_in(&self.text_of(fault)))];
            let run = async {
                tokio::time::timeout(limit * 2, bench.run(Purpose::Fault, limit, false)).await.ok().transpose()
            };
            let run = bench.copy.with_changes(&planted, run).await?;
            verdicts.push(run.map_or(Verdict::Crashed, |run| Verdict::of(&run, sound)));
        }
        Ok(verdicts)
    }

    /// The faults' files as they are. Writing them anew has them compiled anew, as they will be with a fault.
    fn touched(&self, faults: &[Fault]) -> Vec<Source> {
        faults.iter().map(|fault| (fault.path.clone(), self.text_of(fault))).collect()
    }

    fn text_of(&self, fault: &Fault) -> String {
        self.bench.project().store.text_at(&self.bench.copy.files, &fault.path)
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
