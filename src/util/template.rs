//! Renders prompts and reports. Values are inserted as text and never read as template code.

use anyhow::Result;
use minijinja::{Environment, UndefinedBehavior, syntax::SyntaxConfig, value::Serde};

use super::{secret, text};

pub fn render(template: &str, values: serde_json::Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.add_filter("bullets", |entries: Vec<String>| text::bullets(&entries));
    environment.add_filter("fenced", text::fenced);
    // JSON strings and lists of them are TOML too.
    environment.add_filter("quoted", |value: minijinja::Value| serde_json::to_string(&value).unwrap_or_default());
    environment.add_filter("cell", |value: &str| text::one_line(value).replace('|', "\\|").replace('<', "&lt;"));
    let rendered = environment.render_str(template, Serde(&values))?;
    Ok(secret::redact(rendered.trim()).into_owned() + "\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn values_stay_text() {
        let rendered = super::render("{{ a | fenced }} {{ b | cell }}", json!({"a": "```{{ b }}", "b": "x|\n<y>"}));
        assert_eq!(rendered.unwrap(), "````\n```{{ b }}\n```` x\\| &lt;y>\n");
    }
}
