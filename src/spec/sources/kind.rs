//! What a file is, going by its name.

use std::path::Path;

use crate::util::text::terms;

const PROSE: &str = "md markdown mdx rst adoc org docx pdf";
const PAGES: &str = "html htm xhtml";
const PICTURES: &str = "png jpg jpeg gif webp svg bmp tif tiff ico";
const DATA: &str = "csv tsv json jsonl ndjson geojson yaml yml xml xsd wsdl sql proto graphql gql avsc ics log dat \
                    xlsx xls ods parquet sqlite mmd puml feature";
const UNREADABLE: &str = "doc odt rtf pages pptx ppt zip";
const KEYS: &str = "pem key p12 pfx keystore env";
/// A PRD that names one of these asks for it to be written or changed.
const PROJECT_FILES: &str = "readme.md changelog.md contributing.md license.md agents.md claude.md package.json \
                             package-lock.json tsconfig.json requirements.txt pyproject.toml cargo.toml go.mod pom.xml";
const SAMPLE_WORDS: &str = "sample example fixture template mock mockup testdata expected";
const SPECIFICATION_WORDS: &str = "prd spec specification requirement note brief";
const PART_WORDS: &str = "design plan proposal task story epic architecture";

pub fn lower_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn is_page(path: &Path) -> bool {
    is_in(PAGES, &extension(path))
}

pub fn is_picture(path: &Path) -> bool {
    is_in(PICTURES, &extension(path))
}

/// Data, a schema or a picture.
pub fn is_data_file(path: &Path) -> bool {
    is_in(DATA, &extension(path)) || is_picture(path)
}

/// Whether a specification could have this name.
pub fn is_document_name(path: &Path) -> bool {
    is_in(PROSE, &extension(path)) || is_page(path) || extension(path) == "txt"
}

pub fn is_unreadable_document(path: &Path) -> bool {
    is_in(UNREADABLE, &extension(path))
}

/// What comes with a specification, as against code.
pub fn is_material(path: &Path) -> bool {
    is_data_file(path) || is_document_name(path) || is_unreadable_document(path)
}

pub fn is_project_file(path: &Path) -> bool {
    is_in(PROJECT_FILES, &lower_name(path))
}

pub fn may_hold_a_key(path: &Path) -> bool {
    is_in(KEYS, &extension(path))
}

/// Whether a file that the user has not given by name is more of the specification, and no sample of input or output.
/// `is_linked` also holds for one that lies in a given folder.
pub fn is_prose(name: &str, is_linked: bool) -> bool {
    let (path, has) = (Path::new(name), |list| terms(name).any(|term| is_in(list, &term)));
    let is_text = extension(path) == "txt" && has(SPECIFICATION_WORDS);
    let is_named_as_a_part =
        terms(&lower_name(path)).any(|term| is_in(SPECIFICATION_WORDS, &term) || is_in(PART_WORDS, &term));
    let is_sample = has(SAMPLE_WORDS) && !is_named_as_a_part;
    (is_in(PROSE, &extension(path)) || is_page(path) && is_linked || is_text) && !is_sample
}
