//! Reads what was given, and then whatever that links to or names.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::mentions::{self, Mention};
use super::scope::{NOT_FOUND, Scope};
use super::task_lists::{self, Tally};
use super::{
    MAX_FILE_BYTES, MAX_FILES, MAX_TEXT_BYTES, MAX_TOTAL_BYTES, Origin, ReadAs, SourceFile, convert, kind, layouts,
};
use crate::spec::{Attachment, Prd};
use crate::util::error::{Exit, explain};
use crate::util::fs::{MEGABYTE, decode_text, read_bytes};
use crate::util::text::one_line;

/// A folder that is only mentioned is read if it is as small as one of samples would be.
const MAX_IN_A_MENTIONED_FOLDER: usize = 50;
const MAX_MENTIONS: usize = 5000;

/// How a file came to be wanted.
#[derive(Clone, Copy, PartialEq)]
enum Reason {
    Given,
    InAGivenFolder,
    Linked,
    Named,
}

/// One reading of a specification.
#[derive(Default)]
pub struct Reader<'a> {
    /// The existing repository that the work is for.
    repository: Option<&'a Path>,
    /// An earlier reading's files. What has been ticked off since is the task's own work, and stays in the PRD.
    earlier: &'a [SourceFile],
    /// A file → the copy to read in its place.
    pub stand_ins: HashMap<PathBuf, PathBuf>,
    /// The repository's own files that a document has drawn in, each with its path there.
    drawn_in: Vec<(PathBuf, String)>,
    /// Files are named from here.
    top: PathBuf,
    queue: VecDeque<(PathBuf, Reason, Scope)>,
    seen: HashSet<PathBuf>,
    documents: Vec<(String, String)>,
    attachments: Vec<Attachment>,
    files: Vec<SourceFile>,
    bytes: u64,
    mentions: usize,
    open_tasks: usize,
}

impl<'a> Reader<'a> {
    pub fn new(repository: Option<&'a Path>, earlier: &'a [SourceFile]) -> Self {
        Self { repository, earlier, ..Self::default() }
    }

    pub fn read(mut self, origin: &Origin) -> Result<Prd> {
        let mut passed_over = Vec::new();
        match origin {
            Origin::Paths(paths) => passed_over = self.start_from(paths)?,
            Origin::Text { text, folder } => self.start_with(text, folder.as_deref())?,
            Origin::Issue(text) => self.start_with(text, None)?,
        }
        while let Some((path, reason, scope)) = self.queue.pop_front() {
            self.read_file(&path, reason, &scope)?;
        }
        for (path, scope) in passed_over.iter().filter(|(path, _)| !self.seen.contains(path)).collect::<Vec<_>>() {
            self.leave(SourceFile::not_read(
                self.name_of(path, scope),
                "no part of the folder's specification; give it too, to have it read",
            ));
        }
        self.documents.retain(|(_, text)| !text.trim().is_empty());
        if self.documents.is_empty() {
            let cause = match origin {
                Origin::Paths(paths) if paths[0].is_dir() => format!("{} holds no document", paths[0].display()),
                Origin::Paths(paths) => format!("{} is empty", paths[0].display()),
                _ => "the specification is empty".into(),
            };
            return Err(Exit::BadInput.because(cause, "Describe what to build in it."));
        }
        let done: usize = self.files.iter().flat_map(|file| &file.done).map(Vec::len).sum();
        if done > 0 && self.open_tasks == 0 && self.earlier.is_empty() {
            let cause = "the specification marks every one of its tasks done";
            return Err(Exit::BadInput.because(cause, "Clear the marks of those that are still to be built."));
        }
        // "Claims sample.csv" also reads as a mention of sample.csv.
        let names = Vec::from_iter(
            self.files.iter().filter(|file| file.read_as != ReadAs::NotRead).map(|file| file.name.to_lowercase()),
        );
        self.files.retain(|file| {
            file.note.as_deref() != Some(NOT_FOUND)
                || !names.iter().any(|name| is_end_of(name, &file.name.to_lowercase()))
        });
        let mut prd = Prd::of_documents(self.documents);
        (prd.attachments, prd.sources.files, prd.sources.drawn_in) = (self.attachments, self.files, self.drawn_in);
        prd.sources.paths = self.seen.into_iter().collect();
        prd.sources.is_an_issue = matches!(origin, Origin::Issue(_));
        Ok(prd)
    }

    /// Returns the documents in given folders that their layout leaves out.
    fn start_from(&mut self, paths: &[PathBuf]) -> Result<Vec<(PathBuf, Scope)>> {
        let mut passed_over = Vec::new();
        for (index, given) in paths.iter().enumerate() {
            let path = given.canonicalize().map_err(|error| {
                Exit::BadInput.because(format!("{} cannot be read: {error}", given.display()), "Check the path.")
            })?;
            let scope = Scope::of(if path.is_dir() { &path } else { path.parent().unwrap_or(&path) });
            let shared = scope.folder.ancestors().find(|above| index == 0 || self.top.starts_with(above));
            self.top = shared.unwrap_or(&scope.folder).to_owned();
            if !path.is_dir() {
                self.want(path, Reason::Given, &scope)?;
                continue;
            }
            let files = layouts::files_of(&path, &scope);
            passed_over
                .extend(layouts::documents_beside(&path, &files, &scope).into_iter().map(|file| (file, scope.clone())));
            files.into_iter().try_for_each(|file| self.want(file, Reason::InAGivenFolder, &scope))?;
        }
        // With nothing better, plain text or a schema is the specification.
        if !self.queue.iter().any(|(path, reason, scope)| self.is_document(path, *reason, scope)) {
            self.queue
                .iter_mut()
                .filter(|(path, ..)| kind::is_document_name(path))
                .for_each(|file| file.1 = Reason::Given);
        }
        Ok(passed_over)
    }

    fn start_with(&mut self, text: &str, folder: Option<&Path>) -> Result<()> {
        let (text, inline) = convert::tidied(text);
        inline.into_iter().try_for_each(|attachment| self.attach(attachment, None))?;
        if let Some(folder) = folder {
            self.top = folder.canonicalize()?;
            let scope = Scope::of(&self.top);
            // A request that is typed in a task's folder may speak of its PRD, which the planner has already.
            self.seen.extend(Some(self.top.join("PRD.md")).filter(|_| self.top.join("task.yaml").exists()));
            self.follow(&text, None, &scope)?;
        }
        self.add_document("request".into(), text)
    }

    fn want(&mut self, path: PathBuf, reason: Reason, scope: &Scope) -> Result<()> {
        if self.seen.insert(path.clone()) {
            self.bytes += path.metadata()?.len().min(MAX_FILE_BYTES);
            self.queue.push_back((path, reason, scope.clone()));
        }
        self.require_room(self.seen.len())
    }

    fn require_room(&self, files: usize) -> Result<()> {
        match () {
            () if files > MAX_FILES => Err(over_the_limit(&format!("{MAX_FILES} files"))),
            () if self.bytes > MAX_TOTAL_BYTES => Err(over_the_limit(&format!("{} MB", MAX_TOTAL_BYTES / MEGABYTE))),
            () => Ok(()),
        }
    }

    fn name_of(&self, path: &Path, scope: &Scope) -> String {
        let inside = path.strip_prefix(&self.top).or_else(|_| path.strip_prefix(&scope.root)).unwrap_or(path);
        let mut name = one_line(&inside.to_string_lossy());
        while self.files.iter().any(|file| file.name == name && file.read_as != ReadAs::NotRead) {
            name.insert_str(0, "other/");
        }
        name
    }

    fn is_document(&self, path: &Path, reason: Reason, scope: &Scope) -> bool {
        match reason {
            Reason::Given => !kind::is_data_file(path),
            _ => kind::is_prose(&self.name_of(path, scope), reason != Reason::Named),
        }
    }

    fn read_file(&mut self, path: &Path, reason: Reason, scope: &Scope) -> Result<()> {
        let (name, bytes) = (
            self.name_of(path, scope),
            read_bytes(self.stand_ins.get(path).map_or(path, PathBuf::as_path), MAX_FILE_BYTES)?,
        );
        let earlier = self.earlier.iter().find(|file| file.name == name).and_then(|file| file.done.as_ref());
        let is_existing = self.repository.is_some();
        let may_skip = |entry: &str| is_existing && earlier.is_none_or(|done| done.iter().any(|known| known == entry));
        let (mut tally, mut note) = (Tally::new(&may_skip), None);
        // A tasks.json that a PRD names is a sample of its data.
        let may_be_a_list = reason == Reason::Given && kind::extension(path) == "json"
            || reason == Reason::InAGivenFolder
                && ["tasks.json", "prd.json", "sprint-status.yaml"].contains(&kind::lower_name(path).as_str());
        let list =
            may_be_a_list.then(|| task_lists::from_data(path, &decode_text(path, &bytes).ok()?, &mut tally)).flatten();
        let is_all_there_is = reason == Reason::Given && self.seen.len() == 1;
        let (text, embedded) = if let Some((markdown, remark)) = list {
            note = remark;
            convert::tidied(&markdown)
        } else if self.is_document(path, reason, scope) || is_all_there_is {
            match convert::to_markdown(path, &bytes) {
                Ok((text, embedded)) => (task_lists::from_markdown(path, &text, &mut tally).unwrap_or(text), embedded),
                Err(error) if reason == Reason::Given => return Err(error),
                Err(error) => {
                    let why = explain(&error).cause.replacen(&path.display().to_string(), "it", 1);
                    self.leave(SourceFile::not_read(name, &why));
                    return Ok(());
                }
            }
        } else {
            let note = kind::is_unreadable_document(path).then(|| "no model can read this format".to_owned());
            return self.attach(Attachment::new(name, bytes), note);
        };
        self.open_tasks += tally.open;
        let done = Some(tally.done).filter(|done| done.len() + tally.open > 0);
        self.files.push(SourceFile { note, done, ..SourceFile::new(&name, ReadAs::Document) });
        embedded.into_iter().try_for_each(|attachment| self.attach(attachment, None))?;
        self.add_document(name, text.clone())?;
        // A manual that is only named would otherwise bring in all that it refers to.
        if reason == Reason::Named && !path.starts_with(&scope.folder) {
            for link in
                mentions::in_document(&text, &[]).into_iter().filter(|mention| mention.is_link && !mention.is_address())
            {
                if kind::is_data_file(Path::new(&link.target)) {
                    self.leave(SourceFile::not_read(link.target, "only a document that is named links to it"));
                }
            }
            return Ok(());
        }
        self.follow(&text, Some(path), scope)
    }

    fn add_document(&mut self, name: String, text: String) -> Result<()> {
        self.documents.push((name, text));
        if self.documents.iter().map(|(_, text)| text.len() as u64).sum::<u64>() > MAX_TEXT_BYTES {
            return Err(over_the_limit(&format!("{} MB of text", MAX_TEXT_BYTES / MEGABYTE)));
        }
        Ok(())
    }

    fn attach(&mut self, attachment: Attachment, note: Option<String>) -> Result<()> {
        if self.attachments.iter().all(|known| known.name != attachment.name) {
            let is_unfit = kind::is_picture(Path::new(&attachment.name))
                && !attachment.can_be_seen()
                && kind::extension(Path::new(&attachment.name)) != "svg";
            let note = note.or(is_unfit.then(|| {
                "no model is shown it: that takes a PNG, JPEG, GIF or WebP of up to 3 MB and 8,000 pixels a side".into()
            }));
            self.files.push(SourceFile { note, ..SourceFile::new(&attachment.name, ReadAs::Attachment) });
            self.attachments.push(attachment);
        }
        self.require_room(self.attachments.len() + self.documents.len())
    }

    fn leave(&mut self, file: SourceFile) {
        if self.files.iter().all(|known| known.name != file.name) {
            self.files.push(file);
        }
    }

    /// `document` is None for text that is in no file.
    fn follow(&mut self, text: &str, document: Option<&Path>, scope: &Scope) -> Result<()> {
        let folder = document.and_then(Path::parent).unwrap_or(&scope.folder);
        let neighbours = folder.read_dir().into_iter().flatten().flatten();
        let neighbours: Vec<String> =
            neighbours.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        let tracked = self.tracked_files(scope);
        let is_outside = !folder.starts_with(&scope.folder);
        for mention in mentions::in_document(text, &neighbours) {
            self.mentions += 1;
            if self.mentions > MAX_MENTIONS {
                return Err(over_the_limit(&format!("{MAX_MENTIONS} links and names of files")));
            }
            let named = Path::new(&mention.target);
            let reason = if mention.is_link { Reason::Linked } else { Reason::Named };
            let path = match find(&mention, folder, scope) {
                Ok(path) if self.seen.contains(&path) => continue,
                Ok(path) => path,
                // Most such names are of files that are yet to be written.
                Err(_)
                    if !mention.is_link
                        && (!kind::is_material(named) || kind::is_project_file(named))
                        && !folder.join(named).is_file() =>
                {
                    continue;
                }
                Err(why) => {
                    self.leave(SourceFile::not_read(mention.target.trim_start_matches("./"), why));
                    continue;
                }
            };
            let is_beside = document.is_some() && path.parent() == Some(folder);
            let is_part = kind::is_material(&path)
                && (mention.is_link || is_beside && !kind::is_project_file(&path) || kind::is_picture(&path));
            let name = self.name_of(&path, scope);
            let from_the_top = path.strip_prefix(&scope.root).unwrap_or(&path).to_string_lossy().into_owned();
            if path.is_dir() {
                self.follow_folder(&path, &mention, scope, &tracked)?;
            } else if tracked(&path) && !is_part {
                self.leave(SourceFile::new(from_the_top, ReadAs::InRepository));
            } else if !mention.is_link && kind::is_project_file(&path) {
                self.leave(SourceFile::not_read(name, "taken for a file to write; link to it to have it read"));
            } else if is_outside && !(mention.is_link && path.starts_with(folder)) && !kind::is_data_file(&path) {
                self.leave(SourceFile::not_read(
                    name,
                    "only a document outside the specification's folder refers to it",
                ));
            } else {
                self.drawn_in.extend(tracked(&path).then(|| (path.clone(), from_the_top)));
                self.want(path, reason, scope)?;
            }
        }
        Ok(())
    }

    fn follow_folder(
        &mut self,
        folder: &Path,
        mention: &Mention,
        scope: &Scope,
        tracked: &dyn Fn(&Path) -> bool,
    ) -> Result<()> {
        if scope.folder.starts_with(folder) {
            return Ok(());
        }
        let mut files = scope.files_in(folder, MAX_IN_A_MENTIONED_FOLDER + 1, |_| true);
        // Outside git, only a walk from the top meets the .gitignore there.
        files.retain(|file| scope.find(file).is_ok());
        if files.iter().all(|file| self.seen.contains(file))
            || !mention.is_link && files.iter().any(|file| tracked(file))
        {
            return Ok(());
        }
        // A PRD names the folders of the code to be written, too.
        let belongs =
            |file: &PathBuf| kind::is_data_file(file) || kind::is_material(file) && file.starts_with(&scope.folder);
        if files.len() > MAX_IN_A_MENTIONED_FOLDER || !mention.is_link && !files.iter().all(belongs) {
            self.leave(SourceFile::not_read(&mention.target, "a folder; give it too, to have it read"));
            return Ok(());
        }
        files.into_iter().try_for_each(|file| self.want(file, Reason::Linked, scope))
    }

    /// Whether the repository that the work is for has a file already.
    fn tracked_files(&self, scope: &Scope) -> impl Fn(&Path) -> bool + use<> {
        let is_the_same =
            self.repository.and_then(|path| path.canonicalize().ok()).is_some_and(|path| path.starts_with(&scope.root));
        let index = is_the_same.then(|| git2::Repository::open(&scope.root).ok()?.index().ok()).flatten();
        let root = scope.root.clone();
        move |path| {
            index
                .as_ref()
                .zip(path.strip_prefix(&root).ok())
                .is_some_and(|(index, path)| index.get_path(path, 0).is_some())
        }
    }
}

/// From the document's folder, and else from the specification's or the top of the repository.
fn find(mention: &Mention, folder: &Path, scope: &Scope) -> Result<PathBuf, &'static str> {
    if mention.is_address() {
        return Err("a web address");
    }
    let from = |start: &Path| scope.find(&start.join(mention.target.trim_start_matches('/')));
    scope
        .find(&folder.join(&mention.target))
        .or_else(|why| from(&scope.folder).or_else(|_| from(&scope.root)).map_err(|_| why))
}

fn is_end_of(name: &str, end: &str) -> bool {
    name.strip_suffix(end)
        .is_some_and(|start| !start.ends_with(|letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter)))
}

fn over_the_limit(limit: &str) -> anyhow::Error {
    Exit::BadInput.because(
        format!("the specification, with the files that it names, is over the limit of {limit}"),
        "Give only the files of one job, or a part of a large sample.",
    )
}
