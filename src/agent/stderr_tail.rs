//! What an agent has said on stderr, which is all that explains its death.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::ChildStderr;

use crate::util::failure_text::without_noise;
use crate::util::secret::redact;
use crate::util::text::clip;

/// The end of what a process has written to stderr, kept to explain a crash.
#[derive(Clone, Default)]
pub struct StderrTail(Arc<Mutex<String>>);

impl StderrTail {
    /// Returns when the agent has gone.
    pub async fn listen(&self, agent: &str, stderr: ChildStderr) {
        let mut lines = BufReader::new(stderr).split(b'\n');
        while let Ok(Some(line)) = lines.next_segment().await {
            let line = redact(&String::from_utf8_lossy(&line)).into_owned();
            tracing::debug!("{agent}: {line}");
            if let Ok(mut text) = self.0.lock() {
                *text = clip(&format!("{text}\n{line}"), 1500);
            }
        }
    }
}

impl std::fmt::Display for StderrTail {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let said = self.0.lock().map(|text| without_noise(text.trim())).unwrap_or_default();
        formatter.write_str(if said.is_empty() { "it said nothing" } else { &said })
    }
}
