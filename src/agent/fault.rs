//! How a turn can fail, sorted by what cures it.

use std::time::Duration;

/// Faults that concern one turn. Those that would stop every turn, such as a bad key, are a `Failure`.
#[derive(Debug, thiserror::Error)]
pub enum AgentFault {
    /// Waiting cures it.
    #[error("the model service is unavailable: {}", .0.reason)]
    Unavailable(Outage),
    /// The request itself is at fault, as when its history is too long or holds what the service will not take.
    #[error("the model service refused the request: {0}")]
    Refused(String),
    /// Nothing that autoknit can do cures it.
    #[error("the model service failed: {0}")]
    Service(String),
    #[error("the agent exited in the middle of a turn: {0}")]
    Crashed(String),
}

/// A rate limit, an overloaded server or a lost connection.
#[derive(Debug, Default)]
pub struct Outage {
    pub reason: String,
    /// When the service says to come back.
    pub retry_after: Option<Duration>,
    /// No response came at all, as with a mistyped address.
    pub is_unreachable: bool,
}

impl AgentFault {
    pub fn from_status(status: u16, outage: Outage) -> Self {
        match status {
            400 | 413 | 422 => Self::Refused(outage.reason),
            408 | 409 | 425 | 429 | 500.. => Self::Unavailable(outage),
            _ => Self::Service(outage.reason),
        }
    }

    /// For agents that pass on only the words of an error.
    pub fn from_words(outage: Outage) -> Self {
        const REFUSALS: [&str; 5] =
            ["too long", "context length", "context window", "invalid_request", "content exists"];
        const LIMITS: [&str; 7] =
            ["rate limit", "rate_limit", "usage limit", "your limit", "overloaded", "resource_exhausted", "timed out"];
        const NO_CONNECTION: [&str; 7] =
            ["connection", "econn", "enotfound", "disconnected", "fetch failed", "transport failed", "stream ended"];
        let words = outage.reason.to_lowercase();
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
        // A word of its own, so that no part of an address or an id is taken for one.
        let numbers = words.split([' ', '(', ')', ',', '{', '}']).map(|word| word.trim_end_matches([':', '.']));
        let status = numbers.filter_map(|word| word.parse().ok()).find(|status| (400..600).contains(status));
        if mentions(&REFUSALS) {
            Self::Refused(outage.reason)
        } else if outage.retry_after.is_some() || mentions(&LIMITS) {
            Self::Unavailable(outage)
        } else if let Some(status) = status {
            Self::from_status(status, outage)
        } else if mentions(&NO_CONNECTION) {
            Self::Unavailable(Outage { is_unreachable: true, ..outage })
        } else {
            Self::Service(outage.reason)
        }
    }

    pub fn into_reason(self) -> String {
        match self {
            Self::Unavailable(Outage { reason, .. })
            | Self::Refused(reason)
            | Self::Service(reason)
            | Self::Crashed(reason) => reason,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agents_words_say_whether_to_wait() {
        let kind = |words: &str| match AgentFault::from_words(Outage { reason: words.into(), ..Outage::default() }) {
            AgentFault::Unavailable(_) => "wait",
            AgentFault::Refused(_) => "new session",
            _ => "stop",
        };
        assert_eq!(kind("Internal error: API Error: 529 {\"type\":\"error\"}"), "wait");
        assert_eq!(kind("exceeded retry limit, last status: 429 Too Many Requests"), "wait");
        assert_eq!(kind("stream disconnected before completion"), "wait");
        assert_eq!(kind("Internal error: Prompt is too long"), "new session");
        assert_eq!(kind("unexpected status 400 Bad Request: no"), "new session");
        assert_eq!(kind("unexpected status 404 Not Found, url: http://localhost:503/v1"), "stop");
        assert_eq!(kind("there is no model gpt-500"), "stop");
    }
}
