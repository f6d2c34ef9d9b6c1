//! Turns a document of any known format into Markdown and its pictures.

use std::io::Cursor;
use std::path::Path;

use anyhow::Result;

use super::kind::{extension, is_page, is_unreadable_document};
use super::{bold_headings, html, inline_data};
use crate::spec::Attachment;
use crate::util::error::Exit;
use crate::util::fs::{MEGABYTE, decode_text};
use crate::util::text::{clip, slug};

const MAX_UNPACKED_BYTES: u64 = 64 * MEGABYTE;

/// A document's text, and what was embedded in it.
pub type Converted = (String, Vec<Attachment>);

pub fn to_markdown(path: &Path, bytes: &[u8]) -> Result<Converted> {
    let refuse = |cause: String, next_step| Exit::BadInput.because(format!("{} {cause}", path.display()), next_step);
    let damaged = |error: anyhow::Error| {
        refuse(format!("cannot be read: {}", clip(&error.to_string(), 300)), "Export it again, or as Markdown.")
    };
    let prefix = format!("{}-", slug(&path.file_stem().unwrap_or_default().to_string_lossy()));
    let (text, mut embedded) = match extension(path).as_str() {
        "docx" => word(bytes, prefix).map_err(damaged)?,
        "pdf" => pdf(bytes, prefix).map_err(damaged)?.ok_or_else(|| {
            refuse("has no text, as with a scan".into(), "Give the document that it was made from, or run OCR on it.")
        })?,
        "zip" => return Err(refuse("is an archive".into(), "Unpack it, and give the folder.")),
        _ if is_unreadable_document(path) => {
            return Err(refuse("is in a format that is not read".into(), "Export it as .docx, HTML, PDF or Markdown."));
        }
        _ if is_page(path) => {
            let page = decode_text(path, bytes)?;
            (html::to_markdown(&page).map_err(|error| damaged(error.into()))?, Vec::new())
        }
        _ => (decode_text(path, bytes)?, Vec::new()),
    };
    let (text, inline) = tidied(&text);
    embedded.extend(inline);
    Ok((text, embedded))
}

pub fn tidied(markdown: &str) -> Converted {
    let (text, inline) = inline_data::extract(markdown);
    (bold_headings::promoted(text), inline)
}

fn word(bytes: &[u8], prefix: String) -> Result<Converted> {
    let unpacked = zip::ZipArchive::new(Cursor::new(bytes))?.decompressed_size();
    let limit = MAX_UNPACKED_BYTES / MEGABYTE;
    anyhow::ensure!(unpacked <= Some(MAX_UNPACKED_BYTES.into()), "it unpacks to over the limit of {limit} MB");
    let document = undoc::parse_bytes(bytes)?;
    let options = undoc::render::RenderOptions {
        image_path_prefix: prefix.clone(),
        max_heading_level: 6,
        preserve_line_breaks: true,
        ..Default::default()
    };
    let text = undoc::render::to_markdown(&document, &options)?;
    let files =
        document.resources.into_iter().map(|(id, file)| (prefix.clone() + &file.suggested_filename(&id), file.data));
    Ok(with_those_shown(text, files))
}

fn pdf(bytes: &[u8], prefix: String) -> Result<Option<Converted>> {
    let parsing = unpdf::ParseOptions { extract_resources: true, ..Default::default() };
    let document = unpdf::parse_bytes_with_options(bytes, parsing)?;
    if !document.plain_text().contains(char::is_alphanumeric) {
        return Ok(None);
    }
    let options = unpdf::RenderOptions { image_path_prefix: prefix.clone(), ..Default::default() };
    let text = unpdf::render::to_markdown(&document, &options)?;
    Ok(Some(with_those_shown(text, document.resources().map(|(id, file)| (prefix.clone() + id, file.data.clone())))))
}

/// A logo in the page's header is stored too, but not shown in the text.
fn with_those_shown(text: String, files: impl Iterator<Item = (String, Vec<u8>)>) -> Converted {
    let shown = files.filter(|(name, _)| text.contains(name) && !name.contains('/'));
    let mut pictures: Vec<Attachment> = shown.map(|(name, bytes)| Attachment::new(name, bytes)).collect();
    pictures.sort_by(|a, b| a.name.cmp(&b.name));
    (text, pictures)
}
