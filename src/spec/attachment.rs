//! A file that comes with a PRD: data, a schema, a sample or a picture.

use std::path::Path;
use std::sync::Arc;

use indicatif::HumanBytes;

use super::sources::inline_data;
use crate::util::text::{clip, fenced, fingerprint_of_bytes, thousands};

/// A schema is of use only whole.
const MAX_SHOWN_BYTES: usize = 100_000;
/// Of rows that are all alike, the first ones say as much as the rest.
const MAX_SHOWN_BYTES_OF_ROWS: usize = 6_000;
const ROWS: [&str; 7] = ["csv", "tsv", "jsonl", "ndjson", "log", "dat", "svg"];
const HEAD_LINES: usize = 30;
const HEAD_BYTES: usize = 3_000;
/// What one prompt shows of all attachments, before it shows only heads.
const MAX_BYTES_IN_A_PROMPT: usize = 200_000;
const MAX_PICTURE_BYTES: usize = 3_000_000;
const MAX_PICTURE_SIDE: usize = 8000;

/// A file that is never converted. Models are shown what they need of it, and the repository gets it byte for byte.
#[derive(Clone, Debug)]
pub struct Attachment {
    /// Its path from the specification's folder.
    pub name: String,
    pub bytes: Arc<[u8]>,
    pub fingerprint: String,
}

impl Attachment {
    pub fn new(name: String, bytes: Vec<u8>) -> Self {
        Self { name, fingerprint: fingerprint_of_bytes(&bytes), bytes: bytes.into() }
    }

    /// The media type, if it is a picture of a kind that models take.
    pub fn picture_type(&self) -> Option<&'static str> {
        match &self.bytes[..] {
            [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
            [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
            [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
            _ => None,
        }
    }

    /// A model service refuses the whole request over one picture that is damaged or too large.
    pub fn can_be_seen(&self) -> bool {
        let fits = |size: imagesize::ImageSize| size.width.max(size.height) <= MAX_PICTURE_SIDE;
        self.picture_type().is_some()
            && self.bytes.len() <= MAX_PICTURE_BYTES
            && imagesize::blob_size(&self.bytes).is_ok_and(fits)
    }

    /// For a prompt, each with the path that it has in the repository, if any.
    pub fn describe_all<'a>(attachments: impl IntoIterator<Item = (&'a Self, Option<&'a String>)>) -> String {
        let mut text = String::new();
        for (attachment, place) in attachments {
            let (facts, content) = attachment.preview(MAX_BYTES_IN_A_PROMPT.saturating_sub(text.len()));
            let place = place.map(|path| format!(" The program puts it at {path} in the repository; do not write it."));
            // With the fingerprint, an edit beyond the part that is shown is an edit too.
            text += &format!(
                "\n\nAttachment {} ({}, version {}): {facts}.{}",
                attachment.name,
                HumanBytes(attachment.bytes.len() as u64),
                &attachment.fingerprint[..6],
                place.unwrap_or_default()
            );
            text.extend(content.map(|content| format!("\n{}", fenced(&content))));
        }
        text
    }

    /// What a program that reads it must know, and its text or the start of that.
    fn preview(&self, room: usize) -> (String, Option<String>) {
        let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&self.bytes);
        if self.can_be_seen() {
            return ("a picture; pictures follow this text in the order that it lists them".into(), None);
        }
        if text.contains('\0')
            || self.bytes.starts_with(b"%PDF")
            || text.chars().take(1000).filter(|c| c.is_control() && !c.is_whitespace()).count() > 20
        {
            return ("binary".into(), None);
        }
        let mut facts = vec![if is_malformed { "text that is not UTF-8" } else { encoding.name() }.to_owned()];
        facts.extend(encoding_rs::Encoding::for_bom(&self.bytes).map(|_| "with a byte order mark".into()));
        facts.extend(text.contains("\r\n").then(|| "CRLF".into()));
        let extension = Path::new(&self.name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let (lines, is_rows) = (text.lines().count(), ROWS.contains(&extension.as_str()));
        let is_list = extension == "txt" && lines > 1000 || extension == "json" && text.trim_start().starts_with('[');
        let limit = if is_rows || is_list { MAX_SHOWN_BYTES_OF_ROWS } else { MAX_SHOWN_BYTES };
        let start = &text[..text.floor_char_boundary(4 * MAX_SHOWN_BYTES)];
        let (shown, _) = inline_data::extract(&start.replace("\r\n", "\n"));
        if start.len() == text.len() && shown.len() <= limit.min(room).max(HEAD_BYTES) {
            return (facts.join(", "), Some(shown));
        }
        facts.push(format!("{} lines, of which only the start is shown", thousands(lines as u64)));
        let head = match is_rows || is_list {
            true => Vec::from_iter(shown.lines().take(HEAD_LINES).map(|line| clip(line, HEAD_BYTES / 3))).join("\n"),
            false => shown,
        };
        let end = head.floor_char_boundary((limit / 2).min(room).max(HEAD_BYTES));
        (facts.join(", "), Some(head[..head[..end].rfind('\n').filter(|_| end < head.len()).unwrap_or(end)].to_owned()))
    }
}
