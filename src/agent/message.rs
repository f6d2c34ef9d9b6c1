//! What a model is sent: text, and pictures for one that can see.

use anyhow::{Result, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;

use crate::util::fs::MEGABYTE;

/// Services refuse 5 MB of Base64.
const MAX_PICTURE_MB: u64 = 3;
/// DeepSeek counts a picture as 1,024 tokens at most, and Anthropic as about 1,600.
const PICTURE_AS_TEXT_BYTES: usize = 6400;

/// It serialises as the image block of dsh, ACP and MCP alike.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename = "image", rename_all = "camelCase")]
pub struct Picture {
    pub(super) mime_type: &'static str,
    /// In Base64.
    pub(super) data: String,
}

impl Picture {
    /// From the content of a PNG, JPEG, GIF or WebP file.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.len() as u64 <= MAX_PICTURE_MB * MEGABYTE, "it is larger than {MAX_PICTURE_MB} MB");
        let mime_type = match bytes {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xff, 0xd8, 0xff, ..] => "image/jpeg",
            [b'G', b'I', b'F', b'8', ..] => "image/gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
            _ => bail!("it is not a PNG, JPEG, GIF or WebP picture"),
        };
        Ok(Self { mime_type, data: BASE64_STANDARD.encode(bytes) })
    }
}

/// A prompt, or a tool's result.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub text: String,
    pub pictures: Vec<Picture>,
}

impl Message {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), pictures: Vec::new() }
    }

    /// The model is told of what it misses, so that it does not describe it.
    pub(super) fn without_pictures(self) -> Self {
        match self.pictures.len() {
            0 => self,
            count => Self::text(format!("[Pictures that could not be shown to you: {count}]\n{}", self.text)),
        }
    }

    /// The length of a text that would cost as much.
    pub(super) fn weight_in_bytes(&self) -> usize {
        self.text.len() + self.pictures.len() * PICTURE_AS_TEXT_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_picture_is_known_by_its_content_and_has_a_limit() {
        assert_eq!(Picture::new(b"RIFF....WEBPVP8").unwrap().mime_type, "image/webp");
        assert!(Picture::new(b"<svg/>").unwrap_err().to_string().contains("not a PNG"));
        assert!(Picture::new(&b"GIF8".repeat(1 << 20)).unwrap_err().to_string().contains("3 MB"));
    }
}
