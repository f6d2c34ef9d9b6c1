//! Keeps API keys out of prompts, logs and the journal.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{PoisonError, RwLock};

static KEYS: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());

pub fn protect(key: &str) {
    // Local servers take words such as "placeholder" for a key. Blanking those would damage prose and code.
    if key.len() >= 16 || key.len() >= 8 && key.contains(|c: char| c.is_ascii_digit()) {
        KEYS.write().unwrap_or_else(PoisonError::into_inner).insert(key.to_owned());
    }
}

pub fn redact(text: &str) -> Cow<'_, str> {
    let keys = KEYS.read().unwrap_or_else(PoisonError::into_inner);
    keys.iter()
        .rfold(text.into(), |text, key| if text.contains(key) { text.replace(key, "[redacted]").into() } else { text })
}
