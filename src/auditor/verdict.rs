//! Reads a verdict. Anything short of an explicit pass for an item is not a pass.

use serde::Deserialize;

use crate::journal::{Cause, Problem};
use crate::util::text::{clip, json_answer};

#[derive(Deserialize)]
struct Verdict {
    items: Vec<Judgement>,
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
            let cause = match refusal.cause.as_deref() {
                Some("contract") => Cause::Contract,
                Some("upstream") => Cause::Upstream,
                _ => Cause::Delivery,
            };
            let reason = clip(refusal.reason.as_deref().unwrap_or("no reason was given"), 1500);
            Problem { item: Some((*item).to_owned()), ..cause.because(format!("{item}: {reason}")) }
        }));
    }
    Ok(refusals)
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
    fn a_refusal_outranks_a_pass_for_the_same_item() {
        let answer = r#"{"items":[{"id":"A1","pass":true},{"id":"A1","pass":false,"reason":"r","cause":"upstream"}]}"#;
        assert_eq!(
            read(answer, &["A1"]),
            Ok(vec![Problem { item: Some("A1".into()), ..Cause::Upstream.because("A1: r") }])
        );
    }
}
