//! A conversation with a model, which goes on through cut replies, outages and refused histories.

mod backoff;
mod budget;
mod meter;
mod opening;
mod output_cap;
mod pool;
mod repetition;
mod witness;

use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::watch;

pub use budget::Halt;
pub use opening::Opening;
pub use output_cap::OutputCap;
pub use pool::AgentPool;

use super::{AgentFault, Call, Cut, Message, Outage, Picture, Profile, TurnResult};
use crate::config::Role;
use crate::journal::{Doing, Event, LogKind, ModuleState, Posted, Speaker, now_ms};
use crate::util::ModuleId;
use crate::util::template;
use crate::util::text::{clip, thousands};
use backoff::Backoff;
use meter::{Clock, EndOfTurn, Meter};
use repetition::Repetition;
use witness::{Witness, report_silences};

/// Replies that give nothing usable, before the model is given up on.
const MAX_STRIKES: usize = 3;
/// Replies that are cut but give something, for one prompt.
const MAX_CONTINUATIONS: usize = 40;
/// New sessions after the service has refused a history.
const MAX_RESTARTS: usize = 2;
/// A model that sends nothing for so long, or for half of its turn's time, is said to.
const REPORTED_SILENCE: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(200);

/// Carries out a model's tool calls.
#[async_trait]
pub trait Toolbox: Send {
    /// An error goes to the model, unless it is the machine's fault.
    async fn call(&mut self, name: &str, input: &Value) -> Result<String>;

    /// All that was asked for is written, so the model could only say that it is done.
    fn has_finished(&self) -> bool {
        false
    }

    /// The pictures that go with the result of the call just made.
    fn take_pictures(&mut self) -> Vec<Picture> {
        Vec::new()
    }
}

/// The toolbox of a role that only answers.
pub struct NoTools;

#[async_trait]
impl Toolbox for NoTools {
    async fn call(&mut self, name: &str, _: &Value) -> Result<String> {
        anyhow::bail!("there is no tool {name}")
    }
}

/// What a writer's session knows when it is prompted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// Its earlier turns.
    Warm,
    /// Nothing.
    New,
    /// Nothing, and the service has refused a new session's prompt too, so this one should quote less.
    Bare,
}

/// One role's talk with a model, which outlasts cut replies, outages and refused sessions.
pub struct Conversation<'a> {
    pool: &'a AgentPool,
    role: Role,
    module: Option<&'a ModuleId>,
    profile: Profile,
    session: String,
    /// It writes only a module's tests.
    for_tests: bool,
    /// What follows `Assignment:` in its prompt, which says more than the role.
    assignment: String,
    start: Start,
    opening: Option<Opening>,
    has_its_opening: bool,
    /// While the opening is being copied.
    copied_answer: Option<String>,
    restarts: usize,
    /// A session that takes over needs them again.
    pictures: Vec<Picture>,
    /// How many of them this session has been sent.
    pictures_sent: usize,
    cap: OutputCap,
    /// A lower cap, tried after a refusal. It holds for the route only once a request has passed with it.
    limit_on_trial: Option<u64>,
    backoff: Backoff,
    repetition: Repetition,
    /// Replies with a malformed call since the last call that was made.
    bad_calls: usize,
    /// The journal has the present turn as one whose tokens are unknown.
    is_unmetered: bool,
    /// The model's latest text, even if it was cut off.
    pub last_text: String,
}

impl AgentPool {
    pub fn open<'a>(&'a self, role: Role, module: Option<&'a ModuleId>, profile: Profile) -> Result<Conversation<'a>> {
        let mut conversation = Conversation::new(self, role, module, profile, 0);
        conversation.open_session().map(|()| conversation)
    }

    /// In the session in which the module was last written, if the agent still has it.
    pub async fn writer<'a>(&'a self, state: &'a ModuleState, profile: Profile) -> Result<Conversation<'a>> {
        self.author(state, profile, false).await
    }

    /// The same for the author of its code, or that of its tests.
    pub async fn author<'a>(
        &'a self,
        state: &'a ModuleState,
        profile: Profile,
        for_tests: bool,
    ) -> Result<Conversation<'a>> {
        let mut conversation = Conversation::new(self, Role::Executor, Some(&state.node.id), profile, state.node.lines);
        conversation.for_tests = for_tests;
        // A warm session's prompt has no assignment.
        conversation.assignment = if state.writer.specialist.is_some() { "specialist" } else { "executor" }.into();
        self.servers.equip(Role::Executor, &mut conversation.profile).await;
        match if for_tests { &state.writer.tests_session } else { &state.writer.session } {
            Some(session)
                if state.writer.session_steps > 0 && self.agent.resume(&conversation.profile, session).await =>
            {
                (conversation.session, conversation.start) = (session.clone(), Start::Warm);
            }
            _ => conversation.open_session()?,
        }
        Ok(conversation)
    }
}

impl Drop for Conversation<'_> {
    fn drop(&mut self) {
        self.pool.open_sessions.fetch_sub(1, Ordering::Relaxed);
        self.pool.agent.release(&self.session, self.role == Role::Executor);
    }
}

impl<'a> Conversation<'a> {
    fn new(pool: &'a AgentPool, role: Role, module: Option<&'a ModuleId>, profile: Profile, lines: u64) -> Self {
        pool.open_sessions.fetch_add(1, Ordering::Relaxed);
        Self {
            pool,
            role,
            module,
            cap: OutputCap::new(&profile.route, lines),
            profile,
            session: String::new(),
            for_tests: false,
            assignment: role.name().to_owned(),
            start: Start::New,
            opening: None,
            has_its_opening: false,
            copied_answer: None,
            restarts: 0,
            pictures: Vec::new(),
            pictures_sent: 0,
            backoff: Backoff::default(),
            repetition: Repetition::default(),
            bad_calls: 0,
            limit_on_trial: None,
            is_unmetered: false,
            last_text: String::new(),
        }
    }

    /// They go with the next prompt.
    pub fn attach(&mut self, pictures: impl IntoIterator<Item = Picture>) {
        self.pictures.extend(pictures);
    }

    /// They go with a writer's task book. A warm session has had them, and is sent them only if they may have changed.
    pub fn attach_to_its_task(&mut self, pictures: Vec<Picture>, may_have_changed: bool) {
        self.attach(pictures);
        if self.start == Start::Warm && !may_have_changed {
            self.pictures_sent = self.pictures.len();
        }
    }

    /// A service that has refused two sessions may have done so for their pictures.
    fn message(&self, text: String, pictures: Vec<Picture>) -> Message {
        let message = Message { text, pictures };
        if self.profile.route.can_see() && self.start != Start::Bare { message } else { message.without_pictures() }
    }

    /// Has the model work with its tools. `prompt` is asked again whenever a new session has to take over.
    pub async fn work<F>(&mut self, prompt: impl Fn(Start) -> F, toolbox: &mut dyn Toolbox) -> Result<TurnResult>
    where
        F: Future<Output = Result<String>>,
    {
        loop {
            self.opening.take_if(|_| self.start == Start::Bare);
            match self.ask(&prompt(self.start).await?, toolbox, false).await {
                Err(error) => self.start_over(error).await?,
                answer => return answer,
            }
        }
    }

    /// Asks until `read` accepts the answer, sending its complaint back twice at most. Returns the last complaint.
    pub async fn ask_until<T>(
        &mut self,
        text: &str,
        toolbox: &mut dyn Toolbox,
        again: &str,
        mut read: impl FnMut(&str) -> Result<T, String> + Send,
    ) -> Result<Result<T, String>> {
        let (mut prompt, mut strikes) = (text.to_owned(), 0);
        loop {
            let complaint = match self.ask(&prompt, toolbox, true).await {
                Err(error) => {
                    self.start_over(error).await?;
                    text.clone_into(&mut prompt);
                    continue;
                }
                Ok(TurnResult { cut: Some(Cut::Repetition), .. }) => "The same calls were made again and again.".into(),
                Ok(TurnResult { cut: Some(cut), .. }) => return Ok(Err(self.explain(cut))),
                Ok(TurnResult { text, .. }) => match read(&text) {
                    Ok(value) => return Ok(Ok(value)),
                    Err(complaint) => complaint,
                },
            };
            strikes += 1;
            if strikes == MAX_STRIKES {
                return Ok(Err(complaint));
            }
            prompt = format!("{complaint}\n\n{again}");
        }
    }

    /// Set if the turn ended at the output cap, which further rounds would meet too, at the same price.
    pub fn explain_cap(&self, answer: &TurnResult) -> Option<String> {
        answer.cut.filter(|cut| matches!(cut, Cut::OutputCap | Cut::Reasoning)).map(|cut| self.explain(cut))
    }

    /// Why the model was given up on, for a person.
    fn explain(&self, cut: Cut) -> String {
        let cap = thousands(self.cap.highest.max(self.cap.given));
        match cut {
            Cut::OutputCap => format!("Its replies were cut off at the output cap, {cap} tokens. Raise the role's `max_output_tokens` if the model allows it."),
            Cut::Reasoning => format!("It reasoned until the output cap, {cap} tokens, and gave no answer. Raise the role's `max_output_tokens`, or choose another model."),
            Cut::BadCall => "Its tool calls were not valid JSON.".into(),
            Cut::BrokenStream => "Its replies kept breaking off.".into(),
            Cut::TurnLimit => "Its turn was cut off twice, at runtime.max_steps_per_turn, runtime.turn_timeout_s or a limit of the agent's own.".into(),
            Cut::Repetition => "It made the same calls again and again.".into(),
        }
    }

    /// A turn that is cut is followed by one that says what was kept. `needs_answer`: its text is to be read.
    async fn ask(&mut self, text: &str, toolbox: &mut dyn Toolbox, needs_answer: bool) -> Result<TurnResult> {
        (self.repetition, self.bad_calls) = (Repetition::default(), 0);
        let (mut answer, mut strikes) = (self.turn(text, toolbox).await?, 0);
        for _ in 0..MAX_CONTINUATIONS {
            let Some(cut) = answer.cut else { break };
            let (made, lost): (Vec<&Call>, Vec<&Call>) = answer.calls.iter().partition(|call| call.fault.is_none());
            self.record(Event::ReplyCut { cause: cut, max_tokens: self.cap.given })?;
            match cut {
                Cut::Repetition => strikes += MAX_STRIKES,
                Cut::TurnLimit => strikes += MAX_STRIKES - 1,
                _ if !made.is_empty() => {}
                Cut::BadCall => self.bad_calls += 1,
                Cut::OutputCap if self.cap.is_raised() => strikes += MAX_STRIKES - 1,
                _ => strikes += 1,
            }
            if strikes.max(self.bad_calls) >= MAX_STRIKES {
                break;
            }
            let describe = |call: &&Call| {
                let fault = match &call.fault {
                    Some(fault) if cut == Cut::BadCall => format!(": {}", clip(fault, 200)),
                    _ => String::new(),
                };
                format!("{} {}", call.name, call.path.as_deref().unwrap_or_default()).trim().to_owned() + &fault
            };
            let [made, lost] = [made, lost].map(|calls| calls.iter().map(describe).collect::<Vec<_>>());
            let values = json!({"cut": cut, "cap": thousands(self.cap.given), "made": made, "lost": lost, "needs_answer": needs_answer});
            self.cap.after(cut);
            answer = self.turn(&template::render(include_str!("after_a_cut.md"), values)?, toolbox).await?;
        }
        Ok(answer)
    }

    async fn turn(&mut self, text: &str, toolbox: &mut dyn Toolbox) -> Result<TurnResult> {
        match self.start {
            Start::Bare => self.pool.servers.unequip(&mut self.profile),
            _ => self.pool.servers.equip(self.role, &mut self.profile).await,
        }
        if let Some(assignment) = text.trim_end().lines().next_back().and_then(|it| it.strip_prefix("Assignment: ")) {
            assignment.clone_into(&mut self.assignment);
        }
        let waiting = self.post(Doing::WaitingForTurn, "");
        let _slot = self.pool.turns.acquire().await?;
        drop(waiting);
        self.copy_the_opening().await?;
        self.pool.journal.transcribe(&self.speaker(), LogKind::Prompt, "is told", text);
        let prompt = self.message(text.to_owned(), self.pictures[self.pictures_sent..].to_vec());
        self.pictures_sent = self.pictures.len();
        self.exchange(prompt, toolbox).await
    }

    async fn exchange(&mut self, prompt: Message, toolbox: &mut dyn Toolbox) -> Result<TurnResult> {
        let (pool, profile, session) = (self.pool, self.profile.clone(), self.session.clone());
        let limit = Duration::from_secs(pool.settings.runtime.turn_timeout_s.get());
        let clock = watch::Sender::new(Clock::default());
        // Ticks are counted and no clock is read, so a suspended machine uses up no time.
        let time_is_up = async {
            while clock.borrow().used < limit {
                tokio::time::sleep(TICK).await;
                clock.send_modify(|clock| clock.used += if clock.is_stopped { Duration::ZERO } else { TICK });
            }
        };
        let (module, speaker, activity) = (self.module, self.speaker(), self.post(Doing::Starting, ""));
        let mut meter = Meter::new(self, toolbox, clock.clone(), &prompt);
        let mut host = Witness::new(&mut meter, &pool.journal, &speaker, &activity);
        let outcome = tokio::select! {
            biased;
            outcome = pool.agent.prompt(&profile, &session, &prompt, &mut host) => outcome,
            () = time_is_up => Err(EndOfTurn(Cut::TurnLimit).into()),
            error = report_silences(&pool.journal, module, &activity, REPORTED_SILENCE.min(limit / 2)) => Err(error),
        };
        drop(host);
        drop(meter);
        let answer = outcome.or_else(|error| error.downcast().map(|EndOfTurn(cut)| TurnResult::cut_short(cut)))?;
        if !answer.text.trim().is_empty() {
            self.last_text.clone_from(&answer.text);
        }
        (self.is_unmetered, self.backoff) = (false, Backoff::default());
        Ok(answer)
    }

    /// Opens a new session if that may cure the error, and otherwise returns it.
    async fn start_over(&mut self, error: anyhow::Error) -> Result<()> {
        match error.downcast()? {
            // Nobody knows what such an agent has kept of the prompt that failed.
            AgentFault::Unavailable(outage) => self.wait_out(&outage).await?,
            AgentFault::Refused(reason) if self.restarts < MAX_RESTARTS => {
                self.record(Event::HistoryRefused { reason })?;
                self.restarts += 1;
            }
            fault => return Err(fault.into()),
        }
        self.pool.agent.release(&self.session, false);
        (self.limit_on_trial, self.pictures_sent, self.has_its_opening) = (None, 0, false);
        self.start = if self.restarts == MAX_RESTARTS { Start::Bare } else { Start::New };
        self.open_session()
    }

    fn open_session(&mut self) -> Result<()> {
        let role = self.role;
        self.session = format!(
            "{}-{}-{:012x}",
            role.name(),
            self.module.map_or("task", ModuleId::as_str),
            fastrand::u64(..1 << 48)
        );
        self.record(Event::SessionOpened { role, session: self.session.clone(), for_tests: self.for_tests })
    }

    async fn wait_out(&mut self, outage: &Outage) -> Result<()> {
        let pool = self.pool;
        let has_answered = pool.journal.view(|state| state.has_answered);
        let delay =
            self.backoff.next_delay(outage, &pool.settings.runtime, has_answered).map_err(AgentFault::Service)?;
        let delay_ms = delay.as_millis() as u64;
        let until = now_ms() + delay_ms;
        if outage.retry_after.is_some() {
            pool.facts(&self.profile.route, |facts| facts.closed_until = facts.closed_until.max(until));
        }
        pool.note_wait(delay);
        self.record(Event::BackedOff { delay_ms, until, reason: outage.reason.clone() })?;
        Ok(self.wait_until(until).await?)
    }

    /// By the time of day, which goes on while the machine sleeps.
    async fn wait_until(&self, time_ms: u64) -> Result<(), Halt> {
        let _waiting = (time_ms > now_ms()).then(|| {
            let reason = self.pool.journal.view(|state| state.wait.as_ref().map(|wait| wait.reason.clone()));
            let waiting = self.post(Doing::WaitingForService, &reason.unwrap_or_default());
            waiting.update(|activity| activity.until = Some(time_ms));
            waiting
        });
        loop {
            if self.module.is_some() && self.pool.journal.view(|state| state.stop.is_some()) {
                return Err(Halt::Stopping);
            }
            match time_ms.saturating_sub(now_ms()) {
                0 => return Ok(()),
                left => tokio::time::sleep(Duration::from_millis(left).min(TICK)).await,
            }
        }
    }

    fn speaker(&self) -> Speaker {
        let (job, subject) = self.assignment.split_once(' ').unzip();
        Speaker {
            // A planner's session may be about a module that the journal does not have yet.
            module: self.module.cloned().or(subject.map(Into::into)),
            role: Some(self.role),
            agent: Some(if self.for_tests { "test author" } else { job.unwrap_or(&self.assignment) }.to_owned()),
            session: Some(self.session.clone()),
        }
    }

    fn post(&self, doing: Doing, detail: &str) -> Posted {
        self.pool.journal.activities.post(self.speaker(), doing, detail)
    }

    fn record(&self, event: Event) -> Result<()> {
        self.pool.journal.record(self.module, event)
    }
}
