//! Keeps the API key out of prompts, logs and the journal.

use std::borrow::Cow;
use std::sync::OnceLock;

static KEY: OnceLock<String> = OnceLock::new();

pub fn protect(key: &str) {
    // Local servers take words such as "placeholder" for a key. Blanking those would damage prose and code.
    if key.len() >= 16 || key.len() >= 8 && key.contains(|c: char| c.is_ascii_digit()) {
        KEY.get_or_init(|| key.to_owned());
    }
}

pub fn redact(text: &str) -> Cow<'_, str> {
    match KEY.get() {
        Some(key) if text.contains(key) => text.replace(key, "[redacted]").into(),
        _ => text.into(),
    }
}
