//! The only user of the YAML library.

use std::collections::HashSet;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use serde_saphyr::UserMessageFormatter;

/// The library's words for a usual slip, and its cure.
const HINTS: [(&str, &str); 6] = [
    ("sequence", "Write a list, even of one: [a, b]."),
    ("mapping values", "Put text that holds \": \" in quotes."),
    ("mapping", "Keys and values are expected here, as `key: value`."),
    ("unexpected character", "Put text that starts with a symbol in quotes, and leave out any ``` fence."),
    ("invalid u", "Write a whole number in plain digits, such as 1000."),
    ("tabs", "Indent with spaces."),
];

/// A key with nothing after it counts as absent. The error shows the line at fault.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let options = || serde_saphyr::options! { strict_booleans: true };
    serde_saphyr::from_str_with_options(text, options()).or_else(|error| {
        let untyped = serde_saphyr::from_str_with_options(text, options()).ok();
        untyped.and_then(|value| serde_json::from_value(without_empty_keys(value)).ok()).ok_or_else(|| {
            let message = error.render_with_formatter(&UserMessageFormatter);
            let first_line = message.lines().next().unwrap_or_default();
            let hint = HINTS.iter().find(|(words, _)| first_line.contains(words)).map(|(_, hint)| format!("\n{hint}"));
            // The list of known keys is long, and is given again under the line at fault.
            let repeated = first_line.find(", expected one of").map_or("", |start| &first_line[start..]);
            let message = first_line.to_owned() + &message[first_line.len()..].replacen(repeated, "", 1);
            super::secret::redact(message.trim_start_matches("error: ").trim_end()).into_owned()
                + &hint.unwrap_or_default()
        })
    })
}

/// YAML ends unquoted text at " #". In the middle of a sentence that may be meant as a comment, or may not.
pub fn refuse_cut_sentences(text: &str, sentences: HashSet<&str>) -> Result<(), String> {
    let is_cut = |(_, line): &(usize, &str)| {
        let kept = line.split_once(" #").map_or("", |(kept, _)| kept.trim_start().trim_start_matches("- "));
        let value = kept.split_once(": ").map_or(kept, |(_, value)| value);
        !value.is_empty() && !value.ends_with(['.', '。']) && sentences.contains(value)
    };
    text.lines().enumerate().find(is_cut).map_or(Ok(()), |(index, line)| {
        Err(format!("line {}: YAML drops the text from \" #\" on: {}\nPut the sentence in quotes, or two spaces before a comment.", index + 1, line.trim()))
    })
}

fn without_empty_keys(value: Value) -> Value {
    match value {
        Value::Object(entries) => entries
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key, without_empty_keys(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_empty_keys).collect(),
        other => other,
    }
}

/// A long sentence stays on its line, where a person can search for it and a model's `edit` can match it.
pub fn render(value: &impl Serialize) -> anyhow::Result<String> {
    Ok(serde_saphyr::to_string_with_options(value, serde_saphyr::ser_options! { folded_wrap_chars: 1 << 20 })?)
}
