//! Shows what a team would do and spend, and how the contract's commands fare now.

use crate::cli::output::{indented, section, table};
use crate::cli::status::scores;
use crate::cli::summary::estimate;
use crate::engine::{PlannedStep, TeamPreview};
use crate::harness::run::{Call, TeamForecast};
use crate::journal::name;
use crate::util::text::{bullets, count, one_line, thousands};

pub fn describe(preview: &TeamPreview) -> String {
    let TeamPreview { steps, forecast, commands, judged, notes, obstacles, .. } = preview;
    let row = |step: &PlannedStep| {
        [step.id.to_string(), name(step.duty).replace('_', " "), step.works.into(), step.after.join(", ")]
    };
    let list = |title, entries: &[String]| section(title, &indented(&bullets(entries)));
    [
        table(["step", "duty", "where", "after"], steps.iter().map(row)),
        calls(forecast),
        estimate(forecast.estimated_tokens, forecast.estimated_usd, &forecast.priced_by),
        list("The project's own commands, which a run tries before its first call", commands),
        list("To be judged by a model", judged),
        scores(&preview.scores).replace("\n\n", "\n"),
        list("As the project is", notes),
        list("A run would stop at once. Install what is missing, or correct the manifest", obstacles),
    ]
    .concat()
}

fn calls(forecast: &TeamForecast) -> String {
    let TeamForecast { calls, fewest_calls, expected_calls, most_calls, estimated_requests, .. } = forecast;
    let row = |call: &Call| {
        [
            if call.step.is_empty() { "(at the end)".into() } else { call.step.clone() },
            call.kind.to_owned(),
            call.role.as_deref().map(one_line).unwrap_or_default(),
            call.model.clone(),
            name(call.effort),
            call.times.to_string(),
            thousands(call.tokens),
            call.cost_usd.map_or("unknown".into(), |cost| cost.in_detail()),
        ]
    };
    let range = (fewest_calls != most_calls).then(|| {
        format!(
            " The steps marked * are handed out during the run, so there may be {fewest_calls} to {most_calls} calls."
        )
    });
    format!(
        "\n{}\n{}, of about {estimated_requests} requests in all.{}",
        table(["step", "call", "as", "model", "effort", ">times", ">tokens", ">cost"], calls.iter().map(row)),
        count(*expected_calls, "call"),
        range.unwrap_or_default()
    )
}
