//! Ties a task to the files that it was made from, and keeps copies, so that it stands alone when they are gone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::mentions::{self, Mention};
use super::reader::Reader;
use super::{MAX_FILE_BYTES, Origin, SourceFile, kind};
use crate::spec::{Attachment, Prd, TaskHeader};
use crate::util::error::Exit;
use crate::util::fs::{read_bytes, read_text, refuse_links_in, write_atomic, write_json};
use crate::util::task_dir::TaskDir;
use crate::util::text::{file_name, fingerprint, fingerprint_of_bytes, one_line, slug};

const VERSION: u32 = 1;
/// Where the copy goes when the task directory has a PRD of the user's own.
const SPARE_COPY: &str = ".autoknit/PRD.md";

/// .autoknit/sources.json: how a task's PRD is read, and what it was last read from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceRecord {
    v: u32,
    /// The task is from a release that read one file as it was. Reading more would have it reworked.
    is_plain: bool,
    /// Anyone may have written it.
    #[serde(default)]
    pub is_an_issue: bool,
    /// It is read for a new plan, which no earlier copy of a file binds.
    #[serde(skip)]
    is_for_a_new_plan: bool,
    /// None where the PRD is read from where the user keeps it.
    copy: Option<PrdCopy>,
    pub files: Vec<SourceFile>,
    /// Each attachment's fingerprint, which names its copy.
    attachments: BTreeMap<String, String>,
    /// The same for those that came with a `change`.
    added: BTreeMap<String, String>,
    /// The same for files that the task both reads and rewrites. They stay as they first were, or merging the result
    /// would count as an edit of the PRD.
    pinned: BTreeMap<PathBuf, String>,
    #[serde(skip)]
    pub(super) drawn_in: Vec<(PathBuf, String)>,
    /// Every file that this reading has opened.
    #[serde(skip)]
    pub paths: Vec<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct PrdCopy {
    /// From the task directory.
    path: String,
    /// None for standard input and an issue.
    originals: Vec<PathBuf>,
    /// Of the text that they gave.
    fingerprint: String,
}

impl SourceRecord {
    fn load(dir: &TaskDir) -> Result<Self> {
        let path = dir.internal("sources.json");
        let Ok(json) = std::fs::read(&path) else {
            return Ok(Self { is_plain: dir.internal("planned-prd.md").exists(), ..Self::default() });
        };
        serde_json::from_slice(&json).ok().filter(|record: &Self| record.v <= VERSION).ok_or_else(|| {
            let cause = format!("{} is damaged, or a newer autoknit wrote it", path.display());
            Exit::BadInput.because(cause, "Upgrade autoknit, or delete it to go on from PRD.md alone.")
        })
    }

    /// The files and folders that the task follows, if it has a copy of them.
    pub fn originals(&self) -> &[PathBuf] {
        self.copy.as_ref().map_or(&[], |copy| &copy.originals)
    }

    /// Whether the file is as autoknit wrote it.
    fn wrote(&self, dir: &TaskDir, path: &Path) -> bool {
        let is_same =
            |copy: &PrdCopy| read_text(path, MAX_FILE_BYTES).is_ok_and(|text| fingerprint(&text) == copy.fingerprint);
        self.copy.as_ref().is_some_and(|copy| dir.root().join(&copy.path) == path && is_same(copy))
    }
}

impl Prd {
    /// The file or folder that the plan names, or else the task directory's own. It may not exist.
    pub fn path(dir: &TaskDir, task: &TaskHeader) -> PathBuf {
        let named = task.source_prd.as_ref().map(|name| dir.root().join(name));
        let copy = || {
            Some(SourceRecord::load(dir).ok()?.copy?.path)
                .filter(|path| path == "PRD.md")
                .map(|path| dir.root().join(path))
        };
        named.or_else(copy).or_else(|| Self::find(dir)).unwrap_or_else(|| dir.root().join("PRD.md"))
    }

    /// A planned task's PRD as it is now. Its text is empty if there is none.
    pub fn of_task(dir: &TaskDir, task: &TaskHeader) -> Result<Self> {
        Self::as_recorded(dir, task, SourceRecord::load(dir)?)
    }

    /// The PRD for a new plan, with the path that the plan is to name. Without an `origin`, it is the task's own.
    pub fn for_planning(dir: &TaskDir, task: &TaskHeader, origin: Option<&Origin>) -> Result<(Self, PathBuf)> {
        let record = SourceRecord {
            is_plain: false,
            is_for_a_new_plan: true,
            pinned: BTreeMap::new(),
            ..SourceRecord::load(dir)?
        };
        let origin = origin.map(|origin| origin.seen_from(dir));
        let originals = origin.as_ref().map(Origin::paths).unwrap_or_default();
        let Some(origin) = origin.filter(|_| originals.is_empty() || originals != record.originals()) else {
            let named = task.source_prd.clone().filter(|name| dir.root().join(name).exists() && originals.is_empty());
            let source_prd = named.or(record.copy.as_ref().map(|copy| copy.path.clone()));
            let task = TaskHeader { source_prd, ..task.clone() };
            let prd = Some(Self::as_recorded(dir, &task, record)?).filter(|prd| !prd.text.is_empty());
            return Ok((prd.ok_or_else(|| Self::missing(dir))?, Self::path(dir, &task)));
        };
        let prd = origin.read(task.repository(dir).as_deref())?;
        let has_room = Self::find(dir).is_none_or(|path| record.wrote(dir, &path));
        match &originals[..] {
            [only] if only.starts_with(dir.root()) || !has_room => Ok((prd, only.clone())),
            _ => Ok(prd.copied_to(dir, if has_room { "PRD.md" } else { SPARE_COPY }, originals)),
        }
    }

    fn copied_to(mut self, dir: &TaskDir, path: &str, originals: Vec<PathBuf>) -> (Self, PathBuf) {
        self.sources.copy = Some(PrdCopy { path: path.into(), originals, fingerprint: fingerprint(&self.text) });
        (self, dir.root().join(path))
    }

    /// The same for a task directory that is made for this PRD.
    pub fn for_a_new_task(self, dir: &TaskDir, origin: &Origin) -> (Self, PathBuf) {
        self.copied_to(dir, "PRD.md", origin.seen_from(dir).paths())
    }

    /// Makes a task directory of autoknit's own follow a specification, unless it does already.
    pub fn follow(dir: &TaskDir, origin: &Origin) -> Result<()> {
        let record = SourceRecord::load(dir)?;
        match origin {
            // An earlier release copied its one file at each command.
            Origin::Paths(paths) if record.is_plain => {
                write_atomic(&dir.root().join("PRD.md"), Self::read(&paths[0])?.text)
            }
            _ if record.copy.is_some() => Ok(()),
            _ => origin
                .read(TaskHeader::default().repository(dir).as_deref())?
                .for_a_new_task(dir, origin)
                .0
                .keep(dir, |_| false),
        }
    }

    fn as_recorded(dir: &TaskDir, task: &TaskHeader, record: SourceRecord) -> Result<Self> {
        let (path, repository) = (Self::path(dir, task), task.repository(dir));
        let read = |paths: &[PathBuf]| {
            let mut reader = Reader::new(repository.as_deref(), &record.files);
            reader.stand_ins =
                record.pinned.iter().map(|(path, fingerprint)| (path.clone(), copy_of(dir, fingerprint))).collect();
            reader.read(&Origin::Paths(paths.to_vec()))
        };
        let mut prd = match record.copy.as_ref().filter(|copy| dir.root().join(&copy.path) == path) {
            Some(copy) => {
                let is_there = copy.originals.iter().any(|path| path.exists());
                if let Some(gone) = copy.originals.iter().find(|path| is_there && !path.exists()) {
                    let cause = format!("{}, one of the files that this task is made from, is gone", gone.display());
                    return Err(Exit::BadInput.because(
                        cause,
                        "Put it back, or name the files anew with `autoknit plan-only --force --prd FILE`.",
                    ));
                }
                Self::beside_its_copy(dir, &record, copy, is_there.then(|| read(&copy.originals)).transpose()?)?
            }
            None if !path.exists() => Self::default(),
            None if record.is_plain => Self::read(&path)?,
            None => read(&[path])?,
        };
        (prd.sources.is_plain, prd.sources.is_for_a_new_plan) = (record.is_plain, record.is_for_a_new_plan);
        Ok(prd.with_added(kept(dir, &record.added)?))
    }

    /// An edit of either the originals or the copy counts.
    fn beside_its_copy(dir: &TaskDir, record: &SourceRecord, copy: &PrdCopy, original: Option<Self>) -> Result<Self> {
        let path = dir.root().join(&copy.path);
        let text = path.exists().then(|| read_text(&path, MAX_FILE_BYTES)).transpose()?;
        let mut prd = match original {
            Some(prd) => prd.copied_to(dir, &copy.path, copy.originals.clone()).0,
            None => {
                let mut prd = Self::parse(text.clone().unwrap_or_default());
                (prd.attachments, prd.sources) = (kept(dir, &record.attachments)?, record.clone());
                for path in copy.originals.iter().filter(|path| !path.exists()) {
                    let gone = SourceFile::not_read(path.to_string_lossy(), "gone, so the task goes on from its copy");
                    prd.sources.files.retain(|file| *file != gone);
                    prd.sources.files.push(gone);
                }
                prd
            }
        };
        let Some(edited) = text.filter(|text| fingerprint(text) != copy.fingerprint) else { return Ok(prd) };
        if fingerprint(&prd.text) != copy.fingerprint && one_line(&prd.text) != one_line(&edited) {
            return Err(Exit::BadInput.because(
                format!("both {} and its copy, {}, have been edited", copy.originals[0].display(), path.display()),
                "Make all your edits in the first, then delete the copy.",
            ));
        }
        let mut own = Origin::from(edited.as_str()).read(None)?;
        prd.attachments.retain(|known| own.attachments.iter().all(|pasted| pasted.name != known.name));
        own.attachments.extend(prd.attachments);
        own.sources = prd.sources;
        let known = Vec::from_iter(own.sources.files.iter().map(|file| file_name(&file.name).to_lowercase()));
        let is_new = |mention: &Mention| {
            let is_material = mention.is_link || kind::is_data_file(Path::new(&mention.target));
            is_material
                && !known.contains(&file_name(&mention.target).to_lowercase())
                && (copy.originals.is_empty() || !prd.text.contains(&mention.target))
        };
        let new = mentions::in_document(&own.text, &[]).into_iter().filter(is_new);
        own.sources.files.extend(
            new.map(|mention| SourceFile::not_read(mention.target, "only the task's copy of the PRD names it")),
        );
        Ok(own)
    }

    /// With the attachments of a `change`. One that has the name of an older one takes its place.
    pub fn with_added(mut self, added: Vec<Attachment>) -> Self {
        for attachment in added {
            self.attachments.retain(|known| known.name != attachment.name);
            self.sources.added.insert(attachment.name.clone(), attachment.fingerprint.clone());
            self.attachments.push(attachment);
        }
        self
    }

    pub fn came_with_a_change(&self, attachment: &Attachment) -> bool {
        self.sources.added.contains_key(&attachment.name)
    }

    /// The attachments' names and fingerprints, as JSON.
    pub fn attachment_list(&self) -> String {
        let row = |file: &Attachment| serde_json::json!([file.name, file.fingerprint, self.came_with_a_change(file)]);
        self.attachments.iter().map(row).collect::<serde_json::Value>().to_string()
    }

    /// With the attachments of such a list, which `read` finds by their fingerprints.
    pub fn with_listed(mut self, list: &str, read: impl Fn(&str) -> Result<Vec<u8>>) -> Result<Self> {
        let rows: Vec<(String, String, bool)> = serde_json::from_str(list).unwrap_or_default();
        for (name, fingerprint, was_added) in rows {
            self.attachments.push(Attachment::new(name.clone(), read(&fingerprint)?));
            self.sources.added.extend(was_added.then_some((name, fingerprint)));
        }
        Ok(self)
    }

    /// Writes the record, the attachments, and the copy unless the user has edited it. `is_rewritten` tells the
    /// repository's files that a module owns.
    pub fn keep(&self, dir: &TaskDir, is_rewritten: impl Fn(&str) -> bool) -> Result<()> {
        let (earlier, folder) = (SourceRecord::load(dir).unwrap_or_default(), dir.internal("attachments"));
        dir.refuse_links().and_then(|()| refuse_links_in(&folder))?;
        for attachment in self.attachments.iter().filter(|attachment| !folder.join(&attachment.fingerprint).exists()) {
            write_atomic(&folder.join(&attachment.fingerprint), &attachment.bytes)?;
        }
        if let Some(copy) = self.sources.copy.as_ref().filter(|copy| copy.fingerprint == fingerprint(&self.text)) {
            let path = dir.root().join(if copy.path == SPARE_COPY { SPARE_COPY } else { "PRD.md" });
            let is_outdated = earlier.copy.as_ref().is_none_or(|old| old.fingerprint != copy.fingerprint);
            if !path.exists() || is_outdated && (copy.path == SPARE_COPY || earlier.wrote(dir, &path)) {
                write_atomic(&path, &self.text)?;
            }
        }
        let known = if self.sources.is_for_a_new_plan { BTreeMap::new() } else { earlier.pinned };
        let mut pinned = known.clone();
        for (path, _) in
            self.sources.drawn_in.iter().filter(|(path, name)| is_rewritten(name) && !known.contains_key(path))
        {
            let bytes = read_bytes(path, MAX_FILE_BYTES)?;
            write_atomic(&folder.join(pinned.entry(path.clone()).or_insert(fingerprint_of_bytes(&bytes))), bytes)?;
        }
        let attachments = self.attachments.iter().map(|file| (file.name.clone(), file.fingerprint.clone())).collect();
        write_json(
            &dir.internal("sources.json"),
            &SourceRecord { v: VERSION, attachments, pinned, ..self.sources.clone() },
        )
    }
}

impl Origin {
    /// With real paths. One that the user has typed is from the current folder, or else from the task directory.
    pub fn seen_from(&self, dir: &TaskDir) -> Self {
        let locate = |path: &PathBuf| {
            let path = if path.exists() { path.clone() } else { dir.root().join(path) };
            path.canonicalize().unwrap_or(path)
        };
        if let Self::Paths(paths) = self { Self::Paths(paths.iter().map(locate).collect()) } else { self.clone() }
    }

    fn paths(&self) -> Vec<PathBuf> {
        if let Self::Paths(paths) = self { paths.clone() } else { Vec::new() }
    }
}

fn copy_of(dir: &TaskDir, fingerprint: &str) -> PathBuf {
    dir.internal("attachments").join(slug(fingerprint))
}

fn kept(dir: &TaskDir, fingerprints: &BTreeMap<String, String>) -> Result<Vec<Attachment>> {
    let read = |(name, fingerprint): (&String, &String)| {
        let bytes = read_bytes(&copy_of(dir, fingerprint), MAX_FILE_BYTES)
            .with_context(|| format!("the task's copy of {name} is lost"))?;
        Ok(Attachment::new(name.clone(), bytes))
    };
    fingerprints.iter().map(read).collect()
}
