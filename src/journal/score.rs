//! How a score came about. What a command has shown counts for more than what a model thinks, so each score says which.

use serde::{Deserialize, Serialize};

use super::Score;

/// Where a score comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    /// The program ran a command.
    Run,
    /// A model read the work.
    Judged,
    /// There was nothing to run or judge. It is neither met nor failed.
    NotApplicable,
}

impl std::fmt::Display for How {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&super::name(self).replace('_', " "))
    }
}

impl Score {
    pub fn applies(&self) -> bool {
        self.how != How::NotApplicable
    }

    pub fn is_unreadable(&self) -> bool {
        self.applies() && self.score.is_none()
    }

    pub fn falls_short(&self) -> bool {
        self.applies() && !self.is_met()
    }

    /// What it comes to, in a few words.
    pub fn result(&self) -> &'static str {
        match () {
            () if !self.applies() => "not checked",
            () if self.is_met() && self.failed_before => "no worse",
            () if self.is_met() => "met",
            () if self.refuses() => "FAILED",
            () => "below",
        }
    }

    /// For a list that a person reads.
    pub fn with_how(&self) -> String {
        format!("({}) {self}", self.how)
    }
}

/// A score as any release has written it. Before `how`, there was only `by_command`.
#[derive(Deserialize)]
pub(super) struct StoredScore {
    dimension: String,
    how: Option<How>,
    #[serde(default)]
    failed_before: bool,
    score: Option<f64>,
    threshold: f64,
    must_pass: bool,
    by_command: bool,
    reason: String,
    step: Option<String>,
}

impl From<StoredScore> for Score {
    fn from(stored: StoredScore) -> Self {
        let StoredScore { dimension, how, failed_before, score, threshold, must_pass, by_command, reason, step } =
            stored;
        let how = how.unwrap_or(if by_command { How::Run } else { How::Judged });
        Self { dimension, how, failed_before, score, threshold, must_pass, by_command, reason, step }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_score_of_an_earlier_release_says_how_it_came_about() {
        for (by_command, how) in [(true, How::Run), (false, How::Judged)] {
            let old = json!({"dimension": "d", "score": 1, "threshold": 1, "must_pass": true, "by_command": by_command, "reason": ""});
            let score: Score = serde_json::from_value(old).unwrap();
            assert_eq!((score.how, score.result()), (how, "met"));
            assert_eq!(serde_json::from_value::<Score>(json!(score)).unwrap(), score);
        }
    }
}
