//! Takes base64 out of text. A model can make nothing of it, and one screenshot is 76,000 tokens.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use crate::spec::Attachment;

/// Anything shorter is cheap, and may be an example that the text is about.
const MIN_IN_A_DATA_URL: usize = 200;
const MIN_ALONE: usize = 1000;
/// Wrapped base64 has 64 or 76 letters to a line.
const MIN_WRAPPED_LINE: usize = 60;

/// The text with each piece of data replaced by the name of an attachment that holds it.
pub fn extract(text: &str) -> (String, Vec<Attachment>) {
    let (mut kept, mut attachments, mut copied, mut at) = (String::new(), Vec::new(), 0, 0);
    while let Some(run) = next_run(text, at) {
        at = run.end;
        let Some(before) =
            text[copied..run.start].strip_suffix(";base64,").or(is_data(&text[run.clone()]).then_some(""))
        else {
            continue;
        };
        if run.len() < MIN_IN_A_DATA_URL {
            continue;
        }
        let url = before.rfind("data:").filter(|start| !before[*start..].contains(char::is_whitespace));
        let attachment = decoded(&text[run.clone()], url.map_or("", |start| &before[start..]));
        kept += &text[copied..url.map_or(run.start, |start| copied + start)];
        kept += &attachment.name;
        copied = run.end;
        attachments.push(attachment);
    }
    kept += &text[copied..];
    (attachments.iter().fold(kept, |text, attachment| named_where_used(text, &attachment.name)), attachments)
}

fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(byte)
}

/// The next stretch of base64's letters, over line ends where it is wrapped.
fn next_run(text: &str, from: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let length_at = |start: usize| bytes[start..].iter().take_while(|byte| is_letter(byte)).count();
    let start = from + bytes[from..].iter().position(is_letter)?;
    let (mut line, mut is_wrapped) = (length_at(start), false);
    let mut end = start + line;
    let is_after_its_type = text[..start].ends_with(";base64,");
    while (line >= MIN_WRAPPED_LINE || is_after_its_type && !is_wrapped)
        && bytes[end - 1] != b'='
        && bytes.get(end) == Some(&b'\n')
    {
        let next = end + 1 + bytes[end + 1..].iter().take_while(|byte| b" \t".contains(byte)).count();
        line = length_at(next);
        let is_last_line =
            is_wrapped && line > 0 && bytes.get(next + line).is_none_or(|byte| b"\n)>\"'".contains(byte));
        if line < MIN_WRAPPED_LINE && !is_last_line {
            break;
        }
        (end, is_wrapped) = (next + line, true);
    }
    Some(start..end)
}

fn is_data(run: &str) -> bool {
    let kinds = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit];
    run.len() >= MIN_ALONE && kinds.iter().all(|is_of_kind| run.as_bytes().iter().any(is_of_kind))
}

/// It is named after its content, so that adding a picture renames no other. What does not decode is kept as it is.
fn decoded(run: &str, media_type: &str) -> Attachment {
    let letters: Vec<u8> = run.bytes().filter(|byte| is_letter(byte) && *byte != b'=').collect();
    let bytes = BASE64_STANDARD_NO_PAD.decode(&letters).unwrap_or(letters);
    let unnamed = Attachment::new(String::new(), bytes);
    let subtype = unnamed.picture_type().unwrap_or(media_type).split('/').nth(1).unwrap_or_default();
    let extension =
        subtype.split(|letter: char| !letter.is_ascii_alphanumeric()).next().filter(|word| !word.is_empty());
    Attachment { name: format!("inline-{}.{}", &unnamed.fingerprint[..8], extension.unwrap_or("bin")), ..unnamed }
}

/// Google Docs writes `![][image1]`, and defines it at the end. The picture belongs to the section that shows it.
fn named_where_used(text: String, name: &str) -> String {
    let definition = text.lines().find_map(|line| {
        let (label, target) = line.strip_prefix('[')?.split_once("]:")?;
        (target.trim().trim_matches(['<', '>']) == name).then(|| (line, format!("][{label}]")))
    });
    match definition {
        Some((line, usage)) if text.contains(&usage) => {
            text.replacen(line, "", 1).replace(&usage, &format!("]({name})"))
        }
        _ => text,
    }
}
