//! Reads the fields of a document and keeps every error, each with the way to its field.

use std::cell::RefCell;

use serde_json::Value;

/// A value in a manifest, which collects errors under its path as it is read.
#[derive(Clone)]
pub struct Field<'a> {
    pub value: &'a Value,
    way: String,
    errors: &'a RefCell<Vec<String>>,
}

impl<'a> Field<'a> {
    pub fn top(value: &'a Value, errors: &'a RefCell<Vec<String>>) -> Self {
        Self { value, way: String::new(), errors }
    }

    pub fn at(&self, key: &str) -> Self {
        let way = if self.way.is_empty() { key.to_owned() } else { format!("{}.{key}", self.way) };
        let same_but_for_case = || self.value.as_object()?.iter().find(|(own, _)| own.eq_ignore_ascii_case(key));
        let value = self.value.get(key).or_else(|| Some(same_but_for_case()?.1));
        Self { value: value.unwrap_or(&Value::Null), way, errors: self.errors }
    }

    /// None if it is absent.
    pub fn given(&self) -> Option<&Self> {
        (!self.value.is_null()).then_some(self)
    }

    pub fn refuse(&self, problem: impl std::fmt::Display) {
        self.errors.borrow_mut().push(format!("{}: {problem}", self.way));
    }

    pub fn expect<T>(&self, found: Option<T>, wanted: &str) -> Option<T> {
        if found.is_none() {
            let is = self.given().map_or("missing".into(), |_| crate::util::text::clip(&self.value.to_string(), 80));
            self.refuse(format!("is {is}, but must be {wanted}"));
        }
        found
    }

    /// Empty after an error.
    pub fn text(&self) -> String {
        let text = self.value.as_str().map(str::trim).filter(|text| !text.is_empty() && !text.contains('\0'));
        self.expect(text, "text that is not blank").unwrap_or_default().to_owned()
    }

    /// Blank counts as absent.
    pub fn optional_text(&self) -> Option<String> {
        let is_blank = self.value.as_str().is_some_and(|text| text.trim().is_empty());
        if is_blank { None } else { self.given().map(Self::text) }
    }

    pub fn flag(&self, usual: bool) -> bool {
        self.given().and_then(|_| self.expect(self.value.as_bool(), "true or false")).unwrap_or(usual)
    }

    /// Letter case and punctuation do not count. Gives the first choice after an error.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> T {
        let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
        let chosen = choices.iter().find(|(name, _)| self.value.as_str().map(letters) == Some(letters(name)));
        let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
        self.expect(chosen, &format!("one of: {}", names.join(", "))).unwrap_or(&choices[0]).1
    }

    /// A list that may be absent only if it may be empty.
    pub fn list(&self, least: usize, most: usize) -> Vec<Self> {
        let items = self.value.as_array().filter(|items| (least..=most).contains(&items.len()));
        if least == 0 && self.value.is_null() {
            return Vec::new();
        }
        let item = |(index, value)| Self { value, way: format!("{}[{index}]", self.way), errors: self.errors };
        self.expect(items, &format!("a list of {least} to {most}"))
            .into_iter()
            .flatten()
            .enumerate()
            .map(item)
            .collect()
    }

    /// Whether its keys can be asked for.
    pub fn is_table(&self) -> bool {
        self.expect(self.value.as_object(), "an object with keys").is_some()
    }

    /// Of a table that may be absent.
    pub fn keys(&self) -> Vec<&'a str> {
        let table = self.given().filter(|field| field.is_table()).and(self.value.as_object());
        table.into_iter().flat_map(|table| table.keys().map(String::as_str)).collect()
    }
}
