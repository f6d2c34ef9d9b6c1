//! What the bridge reports of one request, and what that means.

use std::time::Duration;

use serde::Deserialize;

use crate::agent::{AgentFault, Bill, Call, Cut, Outage};
use crate::config::Route;
use crate::journal::Usage;
use crate::util::error::Exit;
use crate::util::failure_text::page_title;
use crate::util::text::{clip, estimate_tokens};

/// dsh's codes for a reply that went wrong without an error from the service.
const BROKEN: [&str; 5] = ["TRANSPORT", "TIMEOUT", "STREAM_CLOSED", "MALFORMED_RESPONSE", "EMPTY_RESPONSE"];
/// Stop reasons by which a service refuses a history, under a status of 200.
const REFUSALS: [&str; 3] = ["refusal", "content_filter", "context_window_exceeded"];
const NO_MONEY: [&str; 4] = ["insufficient", "balance", "credit", "top up"];

/// What the bridge saw of one reply: its calls, its cost and how it ended.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReplyReport {
    pub is_compaction: bool,
    pub calls: Vec<Call>,
    /// `stop`, `tool-calls`, `max-tokens` or `error`.
    kind: String,
    bytes: usize,
    /// Of text and tool calls, without reasoning.
    shown_bytes: usize,
    usage: Option<Counts>,
    failure: Option<ServiceError>,
    status: Option<u16>,
    retry_after_ms: Option<f64>,
    /// Why no response came.
    cause: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Counts {
    input_tokens: u64,
    cache_write_tokens: u64,
    cache_read_tokens: u64,
    output_tokens: u64,
}

#[derive(Deserialize)]
struct ServiceError {
    code: String,
    message: String,
}

impl ReplyReport {
    pub fn bill(&self) -> Bill {
        let counts = self.usage.unwrap_or_default();
        let input = counts.input_tokens + counts.cache_write_tokens;
        match (&self.failure, self.status) {
            (None, _) => {
                Bill::Reported(Usage { input, cached: counts.cache_read_tokens, output: counts.output_tokens })
            }
            // An error in place of the stream's first words, as an overloaded service sends it.
            (Some(failure), Some(200..300)) if self.bytes == 0 && !BROKEN.contains(&&*failure.code) => Bill::Free,
            (Some(_), Some(200..300)) => Bill::Lost,
            (Some(failure), None) if failure.code == "TIMEOUT" => Bill::Lost,
            (Some(_), _) => Bill::Free,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.code == "EMPTY_RESPONSE")
    }

    /// Set when the model has to be told what became of its reply. A plain failure is only sent again.
    pub fn cut(&self) -> Option<Cut> {
        let has_whole_call = self.calls.iter().any(|call| call.fault.is_none());
        let has_bad_call = self.calls.iter().any(|call| call.fault.is_some());
        if self.kind == "max-tokens" {
            let output = self.usage.unwrap_or_default().output_tokens;
            let only_reasoned = !has_whole_call && estimate_tokens(self.shown_bytes) < output / 4;
            return Some(if only_reasoned { Cut::Reasoning } else { Cut::OutputCap });
        }
        match &self.failure {
            Some(failure) if failure.code != "MALFORMED_RESPONSE" => has_whole_call.then_some(Cut::BrokenStream),
            _ if has_bad_call => Some(Cut::BadCall),
            Some(_) => has_whole_call.then_some(Cut::BrokenStream),
            None => None,
        }
    }

    /// The error is for what would stop every turn.
    pub fn fault(&self, route: &Route) -> anyhow::Result<Option<AgentFault>> {
        let Some(ServiceError { code, message }) = &self.failure else { return Ok(None) };
        let status = self.status.filter(|status| *status >= 300);
        let detail = match (status, &self.cause) {
            (Some(status), _) => format!("HTTP {status}"),
            (None, Some(cause)) => format!("{code}, {cause}"),
            (None, None) => code.clone(),
        };
        let reason = format!("{} ({detail})", clip(&plain_words(message), 400));
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| message.to_lowercase().contains(phrase));
        let retry_after = self.retry_after_ms.and_then(|ms| Duration::try_from_secs_f64(ms / 1000.0).ok());
        let stop =
            |next_step: String| Err(Exit::NotReady.because(format!("the model service refused: {reason}"), next_step));
        // Many quotas are by the minute or the day, and come back by themselves.
        let is_out_of_money = status == Some(402) || code == "QUOTA" && retry_after.is_none() && mentions(&NO_MONEY);
        let outage = Outage { reason: reason.clone(), retry_after, is_unreachable: self.status.is_none() };
        Ok(Some(match (code.as_str(), status) {
            ("MISSING_CREDENTIAL" | "INVALID_CREDENTIAL", _) | ("AUTH", None) | (_, Some(401 | 403)) => {
                return stop(format!("{}, then run the command again.", key_cure(route)));
            }
            _ if is_out_of_money => return stop("Top up the account's balance, then run the command again.".into()),
            ("CONTEXT_WINDOW_EXCEEDED", _) => AgentFault::Refused(format!(
                "{reason}. If the model's window is smaller than autoknit takes it to be, set the role's `context_tokens`"
            )),
            ("QUOTA", _) => AgentFault::Unavailable(outage),
            (_, None) if self.status.is_some() && mentions(&REFUSALS) => AgentFault::Refused(reason),
            (_, Some(status)) => AgentFault::from_status(status, outage),
            ("INVALID_REQUEST" | "UNSUPPORTED_CONTENT", None) => AgentFault::Refused(reason),
            ("TRANSPORT" | "TIMEOUT", None) => AgentFault::Unavailable(outage),
            (_, None) if self.status.is_some() => AgentFault::Unavailable(outage),
            (_, None) => AgentFault::Service(reason),
        }))
    }
}

/// One of dsh's adapters passes on an error as `429: {"message": …}`. A gateway may answer with a whole page.
fn plain_words(error: &str) -> String {
    let body = error.find('{').and_then(|start| serde_json::from_str::<serde_json::Value>(&error[start..]).ok());
    let body = body.unwrap_or_default();
    let words = body["message"].as_str().or(body["error"]["message"].as_str()).unwrap_or(error);
    page_title(words).unwrap_or(words.to_owned())
}

fn key_cure(route: &Route) -> String {
    match route.api_key_env.as_deref().or(route.is_deepseek().then_some("DEEPSEEK_API_KEY")) {
        Some(name) => format!("Set {name} to a valid API key"),
        None => "Name the variable that holds the key in the role's `api_key_env`".into(),
    }
}
