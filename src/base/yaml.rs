//! The only user of the YAML library.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use serde_saphyr::UserMessageFormatter;

/// A key with nothing after it counts as absent. The error shows the line at fault.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let options = || serde_saphyr::options! { strict_booleans: true };
    serde_saphyr::from_str_with_options(text, options()).or_else(|error| {
        let untyped = serde_saphyr::from_str_with_options(text, options()).ok();
        untyped.and_then(|value| serde_json::from_value(without_empty_keys(value)).ok()).ok_or_else(|| {
            let message = error.render_with_formatter(&UserMessageFormatter);
            super::secret::redact(message.trim_start_matches("error: ").trim_end()).into_owned()
        })
    })
}

fn without_empty_keys(value: Value) -> Value {
    match value {
        Value::Object(entries) => entries.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key, without_empty_keys(value))).collect(),
        Value::Array(items) => items.into_iter().map(without_empty_keys).collect(),
        other => other,
    }
}

pub fn render(value: &impl Serialize) -> anyhow::Result<String> {
    Ok(serde_saphyr::to_string(value)?)
}
