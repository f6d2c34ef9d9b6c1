//! Reads the files of the Python AutoKnit. They have keys that mean nothing here, and no other code knows of them.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::util::yaml;

/// Each table, by its place in a file and its type's name in the schema, with its keys that have no effect.
const INERT_KEYS: [(&str, &str, &[&str]); 5] = [
    ("", "Plan", &["integration"]),
    ("/task", "TaskHeader", &["created", "grade", "execution_order"]),
    ("/task/prediction_baseline", "Scope", &["will_have"]),
    ("/modules", "Module", &["layer", "round_estimate"]),
    ("/runtime", "Runtime", &["checkpoint_every", "retry_remaining_threshold"]),
];

/// Parses task.yaml or a settings file, with or without such keys.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    yaml::parse(text).or_else(|error| {
        let Ok(mut document) = yaml::parse::<Value>(text) else { return Err(error) };
        if remove_inert_keys(&mut document).is_empty() {
            return Err(error);
        }
        let imported = yaml::render(&document).map_err(|error| error.to_string())?;
        yaml::parse(&imported)
            .map_err(|error| format!("{error}\nThe lines are counted without the Python AutoKnit's keys."))
    })
}

/// Returns the names of those that it had, such as `runtime.checkpoint_every`.
pub fn remove_inert_keys(document: &mut Value) -> Vec<String> {
    let mut removed = Vec::new();
    for (place, _, keys) in INERT_KEYS {
        let tables = match document.pointer_mut(place) {
            Some(Value::Array(tables)) => tables.iter_mut().collect(),
            table => Vec::from_iter(table),
        };
        for table in tables.into_iter().filter_map(Value::as_object_mut) {
            let had = keys.iter().filter(|key| table.shift_remove(**key).is_some());
            removed.extend(had.map(|key| format!("{place}/{key}")[1..].replace('/', ".")));
        }
    }
    removed
}

/// So that an editor accepts what the program does.
pub fn allow_in_schema(schema: &mut Value) {
    for (_, name, keys) in INERT_KEYS {
        let place =
            if schema["title"] == name { "/properties".into() } else { format!("/definitions/{name}/properties") };
        if let Some(Value::Object(properties)) = schema.pointer_mut(&place) {
            let inert = json!({"description": "The Python AutoKnit's. It has no effect."});
            properties.extend(keys.iter().map(|key| ((*key).to_owned(), inert.clone())));
        }
    }
}
