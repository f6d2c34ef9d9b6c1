//! A change's forecast, and how it compares with what the change really touched.

use super::output::{lists, table};
use crate::journal::{BlastRadius, Change};
use crate::util::money::{Usd, tokens_and_cost};
use crate::util::text::thousands;

pub fn describe(Change { forecast, .. }: &Change) -> String {
    let BlastRadius { modules, retested, files, symbols, tests, tokens, cost_usd } = forecast;
    let reach = lists(&[
        ("modules", modules),
        ("re-tested", retested),
        ("files", files),
        ("symbols", symbols),
        ("tests", tests),
    ]);
    format!(
        "Blast radius (what the change is expected to touch)\n{reach}Estimate: up to about {}, plus the model's reasoning and any repairs.\n",
        tokens_and_cost(tokens.unwrap_or_default(), *cost_usd)
    )
}

fn shown(count: Option<u64>) -> String {
    count.map_or("unknown".into(), thousands)
}

pub fn beside_actual(change: &Change) -> String {
    let (forecast, Some(actual)) = (&change.forecast, &change.actual) else { return String::new() };
    let counts = |radius: &BlastRadius| {
        [radius.modules.len(), radius.retested.len(), radius.files.len(), radius.symbols.len(), radius.tests.len()]
            .map(|count| Some(count as u64))
            .into_iter()
            .chain([radius.tokens])
    };
    let rows = ["modules", "re-tested", "files", "symbols", "tests", "tokens"]
        .into_iter()
        .zip(counts(forecast).zip(counts(actual)));
    let rows = rows.map(|(label, (expected, real))| [label.to_owned(), shown(expected), shown(real)]);
    let [expected, real] = [forecast, actual].map(|radius| radius.cost_usd.map_or("unknown".into(), Usd::in_detail));
    let rows = rows.chain([["cost".to_owned(), expected, real]]);
    let surprises = lists(&[
        ("not forecast", &(&actual.files - &forecast.files)),
        ("not touched", &(&forecast.files - &actual.files)),
    ]);
    format!("\n{}{surprises}", table(["the change", ">forecast", ">actual"], rows))
}
