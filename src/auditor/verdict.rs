//! Reads a verdict. Anything short of an explicit pass for an item is not a pass.

use serde::Deserialize;
use serde_json::Value;

use crate::journal::{Cause, FindingKind, Problem};
use crate::util::text::{clip, json_answer, says_nothing};

const MAX_FINDINGS: usize = 20;

#[derive(Deserialize)]
struct Verdict {
    items: Vec<Judgement>,
    findings: Option<Vec<Value>>,
}

#[derive(Deserialize)]
struct Judgement {
    id: String,
    pass: bool,
    reason: Option<String>,
    cause: Option<String>,
}

/// The refusals, or what is wrong with the answer.
pub fn read(answer: &str, items: &[&str]) -> Result<Vec<Problem>, String> {
    let verdict: Verdict = json_answer(answer, "items")?;
    let mut refusals = Vec::new();
    for item in items {
        let mut judgements =
            verdict.items.iter().filter(|judgement| judgement.id.trim().eq_ignore_ascii_case(item)).peekable();
        judgements.peek().ok_or_else(|| format!("The answer leaves out {item}."))?;
        refusals.extend(judgements.find(|judgement| !judgement.pass).map(|refusal| {
            let reason = refusal.reason.as_deref().unwrap_or("no reason was given");
            Problem {
                item: Some((*item).to_owned()),
                ..problem(&format!("{item}: {reason}"), refusal.cause.as_deref())
            }
        }));
    }
    let findings = verdict.findings.unwrap_or_default();
    let findings = findings.iter().map(|finding| problem(&words_of(finding), finding["cause"].as_str()));
    refusals.extend(findings.filter(|finding| !says_nothing(&finding.reason)).take(MAX_FINDINGS));
    Ok(refusals)
}

fn problem(reason: &str, cause: Option<&str>) -> Problem {
    let reason = clip(reason, 1500);
    match cause {
        Some("contract") => Cause::Contract.because(reason),
        Some("upstream") => Cause::Upstream.because(reason),
        Some("tests") => Problem { kind: Some(FindingKind::WeakTests), ..Cause::Delivery.because(reason) },
        _ => Cause::Delivery.because(reason),
    }
}

/// A finding counts whatever its shape.
fn words_of(finding: &Value) -> String {
    let Some(fields) = finding.as_object() else { return finding.as_str().unwrap_or_default().into() };
    let said = fields.iter().filter(|(key, _)| *key != "cause").map(|(key, value)| match value.as_str() {
        Some(text) if key == "reason" => text.to_owned(),
        text => format!("{key}: {}", text.map_or_else(|| value.to_string(), String::from)),
    });
    Vec::from_iter(said).join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASS: &str = r#"{"items":[{"id":"A1","pass":true},{"id":"A2","pass":true}]}"#;

    #[test]
    fn a_pass_is_read_through_fences_and_loose_json() {
        for answer in [
            PASS,
            &format!("Sure:\n```json\n{PASS}\n```\nBye {{}}"),
            "{items:[{id:'a1',pass:true},{id:'A2',pass:true},]}",
        ] {
            assert_eq!(read(answer, &["A1", "A2"]), Ok(vec![]), "{answer}");
        }
    }

    #[test]
    fn no_cut_off_or_partial_answer_passes() {
        for end in 0..PASS.len() {
            assert!(read(&PASS[..end], &["A1", "A2"]).is_err(), "{}", &PASS[..end]);
        }
        for answer in
            ["All items pass.", r#"{"items":[]}"#, &PASS.replace("A2", "A1"), &PASS.replace("true", "\"yes\"")]
        {
            assert!(read(answer, &["A1", "A2"]).is_err(), "{answer}");
        }
    }

    #[test]
    fn a_finding_of_any_shape_refuses_although_every_item_passes() {
        let findings = r#"[{"reason":"VAT is 15","cause":"tests"},"no export",{"requirement":"R2","got":1},"none"]"#;
        let refusals = read(&PASS.replace("]}", &format!(r#"],"findings":{findings}}}"#)), &["A1"]).unwrap();
        assert_eq!(
            Vec::from_iter(refusals.iter().map(|it| &*it.reason)),
            ["VAT is 15", "no export", "requirement: R2; got: 1"]
        );
        assert_eq!(refusals[0].kind, Some(FindingKind::WeakTests));
    }

    #[test]
    fn a_refusal_outranks_a_pass_for_the_same_item() {
        let answer = r#"{"items":[{"id":"A1","pass":true},{"id":"A1","pass":false,"reason":"r","cause":"upstream"}]}"#;
        assert_eq!(
            read(answer, &["A1"]),
            Ok(vec![Problem { item: Some("A1".into()), ..Cause::Upstream.because("A1: r") }])
        );
    }
}
