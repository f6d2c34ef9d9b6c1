//! The only user of the YAML library.

use serde::{Serialize, de::DeserializeOwned};

/// The error shows the line at fault.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let options = serde_saphyr::options! { strict_booleans: true };
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| super::secret::redact(error.to_string().trim_start_matches("error: ").trim_end()).into_owned())
}

pub fn render(value: &impl Serialize) -> anyhow::Result<String> {
    Ok(serde_saphyr::to_string(value)?)
}
