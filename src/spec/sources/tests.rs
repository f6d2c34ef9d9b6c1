use std::io::{Cursor, Write};
use std::os::unix::fs::symlink;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::spec::Attachment;

/// A PNG's header, which is all that is looked at, and some bytes more.
fn picture(side: u32, seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let header = [&b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR"[..], &side.to_be_bytes(), &side.to_be_bytes()].concat();
    header.into_iter().chain((0..random.usize(900..2000)).map(|_| random.u8(..))).collect()
}

struct Files(TempDir);

fn files(files: &[(&str, &str)]) -> Files {
    let folder = Files(tempfile::Builder::new().prefix("spec").tempdir().unwrap());
    files.iter().for_each(|(path, text)| folder.put(path, text));
    folder
}

impl Files {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        crate::util::fs::write_atomic(&self.path(path), content).unwrap();
    }

    fn tracked(self) -> Self {
        let repository = git2::Repository::init(self.0.path()).unwrap();
        let mut index = repository.index().unwrap();
        index.add_all(["*"], git2::IndexAddOption::DEFAULT, None).and_then(|()| index.write()).unwrap();
        self
    }

    fn origin(&self, path: &str) -> Origin {
        Origin::Paths(vec![self.path(path)])
    }

    fn read(&self, path: &str) -> Prd {
        self.origin(path).read(None).unwrap()
    }

    fn read_for_a_change(&self, path: &str) -> Prd {
        self.origin(path).read(Some(self.0.path())).unwrap()
    }

    fn refusal(&self, path: &str) -> String {
        self.origin(path).read(None).unwrap_err().to_string()
    }
}

fn names(prd: &Prd, read_as: ReadAs) -> Vec<&str> {
    prd.sources.files.iter().filter(|file| file.read_as == read_as).map(|file| file.name.as_str()).collect()
}

#[test]
fn links_and_names_are_followed_however_they_are_written() {
    let index = "# Shop\n[a](./Parts/the%20cart.md#top), [b][r], [[Stock]], [gone](gone.md), <https://example.com/x.md>.\n\n\
                 见orders.csv文件, `API.yaml`, Price list.csv and samples/. Write out.csv with Node.js, in src/app.py.\n\n[r]: parts\\tax.md\n";
    let folder = files(&[
        ("index.md", index),
        ("parts/the cart.md", "# Cart\nSee ../index.md and cart.json."),
        ("parts/cart.json", "{}"),
        ("parts/tax.md", "# Tax"),
        ("stock.md", "# Stock"),
        ("orders.csv", "a"),
        ("api.yaml", "b"),
        ("Price list.csv", "c"),
        ("samples/one.md", "d"),
        ("unnamed.csv", "e"),
    ]);
    let prd = folder.read("index.md");
    assert_eq!(names(&prd, ReadAs::Document), ["index.md", "parts/the cart.md", "parts/tax.md", "stock.md"]);
    assert_eq!(
        names(&prd, ReadAs::Attachment),
        ["Price list.csv", "orders.csv", "api.yaml", "samples/one.md", "parts/cart.json"]
    );
    assert_eq!(names(&prd, ReadAs::NotRead), ["gone.md", "https://example.com/x.md", "out.csv"]);
}

#[test]
fn nothing_hidden_ignored_or_outside_is_read() {
    let links = [
        "../.env",
        "../ignored/a.csv",
        "../../outside.md",
        "to-env.md",
        "to-outside.md",
        "../dflow.yaml",
        "id.pem",
        "../.private/a.md",
    ];
    let text: String = links.iter().chain(&["../data/open.csv"]).map(|path| format!("[x]({path})\n")).collect();
    let folder = files(&[("repo/docs/PRD.md", &text), ("repo/.gitignore", "ignored/"), ("repo/data/open.csv", "open")]);
    links
        .iter()
        .filter(|path| !path.starts_with("to-"))
        .for_each(|path| folder.put(&format!("repo/docs/{path}"), "SECRET"));
    symlink("../.env", folder.path("repo/docs/to-env.md")).unwrap();
    symlink("../../outside.md", folder.path("repo/docs/to-outside.md")).unwrap();
    assert_eq!(names(&folder.read("repo/docs/PRD.md"), ReadAs::NotRead).len(), links.len() + 1);

    git2::Repository::init(folder.path("repo")).unwrap();
    for given in ["repo/docs/PRD.md", "repo/docs"] {
        let prd = folder.read(given);
        assert_eq!(
            (names(&prd, ReadAs::NotRead), names(&prd, ReadAs::Attachment)),
            (links.into(), vec!["data/open.csv"])
        );
        assert!(!prd.text.contains("SECRET"));
    }
    folder.put("repo/ignored/PRD.md", "See a.csv and ../data/open.csv.");
    assert_eq!(names(&folder.read("repo/ignored/PRD.md"), ReadAs::Attachment), ["a.csv"]);
    assert!(
        Origin::Issue(format!("See {}", folder.path("outside.md").display()))
            .read(None)
            .unwrap()
            .sources
            .files
            .is_empty()
    );
}

#[test]
fn an_existing_repositorys_own_files_stay_there() {
    let text = "Change src/app.py, README.md and docs/usage.md to follow `api.yaml` and [the rules](docs/rules.md), for new.csv.";
    let others = ["src/app.py", "README.md", "docs/usage.md", "api.yaml", "docs/rules.md"].map(|path| (path, "x"));
    let folder = files(&[&[("PRD.md", text)], &others[..]].concat()).tracked();
    folder.put("new.csv", "y");
    let prd = folder.read_for_a_change("PRD.md");
    assert_eq!(names(&prd, ReadAs::InRepository), ["src/app.py", "README.md", "docs/usage.md"]);
    assert_eq!(
        (names(&prd, ReadAs::Document), names(&prd, ReadAs::Attachment)),
        (vec!["PRD.md", "docs/rules.md"], vec!["api.yaml", "new.csv"])
    );
}

#[test]
fn each_tools_folders_are_read_in_order_and_without_its_bookkeeping() {
    let layouts: [(&str, &str, &str); 5] = [
        (
            "specs/001-a",
            "spec.md plan.md data-model.md tasks.md ../../.specify/memory/constitution.md",
            "checklists/requirements.md ../002-b/spec.md",
        ),
        (".kiro/specs/a", "requirements.md design.md tasks.md ../../steering/tech.md", "spec.json"),
        (
            "openspec/changes/a",
            "proposal.md design.md specs/auth/spec.md tasks.md ../../project.md",
            "../archive/b/proposal.md",
        ),
        (
            "docs",
            "prd/index.md prd/epic-2.md prd/epic-10.md architecture.md stories/1.1.story.md",
            "prd.md qa/gates/1.1.yml",
        ),
        (
            ".",
            "openspec/specs/a/spec.md openspec/changes/b/proposal.md openspec/project.md",
            "README.md openspec/changes/archive/c/tasks.md src/a.py",
        ),
    ];
    for (given, read, left) in layouts {
        let folder = files(&[]);
        read.split(' ').chain(left.split(' ')).for_each(|path| folder.put(&format!("{given}/{path}"), "# Part"));
        let prd = folder.tracked().read(given);
        let expected = Vec::from_iter(read.split(' ').map(crate::util::text::file_name));
        assert_eq!(
            Vec::from_iter(
                prd.sources
                    .files
                    .iter()
                    .filter(|file| !file.is_missed())
                    .map(|file| crate::util::text::file_name(&file.name))
            ),
            expected
        );
    }
}

#[test]
fn what_is_marked_done_is_left_out_only_in_an_existing_repository() {
    let task = |id, title: &str, status, after: &[u8]| json!({"id": id, "title": title, "details": title.to_uppercase(), "status": status, "dependencies": after});
    let mut open = task(2, "Open", "pending", &[1]);
    open["subtasks"] = json!([task(1, "Dropped", "cancelled", &[])]);
    let tags = json!({"other": {"tasks": [task(1, "Dropped", "pending", &[])]}, "master": {"tasks": [task(1, "Old", "done", &[]), open]}});
    let story = |id, title: &str, passes| json!({"id": id, "title": title, "acceptanceCriteria": [title.to_uppercase()], "passes": passes});
    let ralph = json!({"project": "Shop", "userStories": [story("US-1", "Old", true), story("US-2", "Open", false)]});
    let folder = files(&[
        (".taskmaster/tasks/tasks.json", &format!("\u{feff}{tags}")),
        ("ralph/prd.json", &ralph.to_string()),
        ("kiro/TASKS.md", "- [X] 1. Old\r\n  - OLD\r\n  - [ ] 1.1 Open\r\n    - OPEN\r\n"),
        ("bmad/stories/1.1.md", "# Story 1.1: Old\n\n## Status\n\nDone\n\n## Story\nOLD"),
        ("bmad/stories/1.2.md", "# Story 1.2: Open\nStatus: ready-for-dev\n## Story\nOPEN"),
    ]);
    for (given, done) in
        [(".taskmaster", "1. Old"), ("ralph", "US-1: Old"), ("kiro", "1. Old"), ("bmad", "Story 1.1: Old")]
    {
        let (new, existing) = (folder.read(given).text, folder.read_for_a_change(given));
        assert!(
            new.contains("OLD") && new.contains("OPEN") && !new.to_lowercase().contains("done") && !new.contains("[x]"),
            "{new}"
        );
        assert!(
            !existing.text.contains("OLD") && existing.text.contains("OPEN") && existing.text.contains(done),
            "{}",
            existing.text
        );
        assert_eq!(existing.sources.files[0].done, Some(vec![done.to_owned()]));
    }
    let prd = folder.read(".taskmaster/tasks/tasks.json");
    assert!(
        prd.quote(&["Open".into()]).contains("depends on: 1")
            && prd.has_section("2.1. Dropped")
            && !prd.text.contains("DROPPED")
    );

    // Ticking off what the task has built changes nothing for that task, and leaves nothing for a new one.
    let first = folder.read_for_a_change("kiro");
    folder.put("kiro/TASKS.md", "- [X] 1. Old\n  - OLD\n  - [x] 1.1 Open\n    - OPEN\n");
    assert_eq!(
        Reader::new(Some(folder.0.path()), &first.sources.files).read(&folder.origin("kiro")).unwrap().text,
        first.text
    );
    assert!(
        folder
            .origin("kiro")
            .read(Some(folder.0.path()))
            .unwrap_err()
            .to_string()
            .contains("every one of its tasks done")
    );
}

#[test]
fn bold_lines_are_headings_only_where_there_are_none() {
    let titles = |text: &str| Vec::from_iter(Origin::from(text).read(None).unwrap().titles().map(String::from));
    let text = "**Booking:**\nOne a day.\n\n2\\. __Billing__\n\n**Never twice.**\n\n**A** and **B**\n\n- **Item**\n\n```\n**Code**\n```\n";
    assert_eq!(titles(text), ["Booking", "2. Billing"]);
    assert_eq!(titles(&format!("# Hotel\n\n{text}")), ["Hotel", "Booking", "2. Billing"]);
    assert_eq!(titles(&format!("# Hotel\n## Rooms\n{text}")), ["Hotel", "Rooms"]);
}

#[test]
fn base64_never_stays_in_the_text_and_its_bytes_are_kept() {
    let mut random = fastrand::Rng::with_seed(17);
    for seed in 0..200 {
        let bytes = picture(10, seed);
        let data = BASE64_STANDARD.encode(&bytes);
        let lines = data.as_bytes().chunks(random.choice([64, 76, usize::MAX]).unwrap()).map(String::from_utf8_lossy);
        let data = Vec::from_iter(lines).join(random.choice(["\n", "\n  "]).unwrap());
        let form = [
            "![a](data:image/png;base64,DATA)",
            "<img src=\"data:;base64,DATA\">",
            "![][i]\n\n[i]: <data:image/png;base64,DATA>",
            "\"DATA\"",
        ];
        let (text, found) = inline_data::extract(&format!(
            "Before é {}\nAfter words.",
            random.choice(form).unwrap().replace("DATA", &data)
        ));
        assert_eq!((found.len(), &found[0].bytes[..]), (1, &bytes[..]), "{text}");
        assert!(
            text.len() < 80 && text.ends_with("After words.") && text.lines().next().unwrap().contains(&found[0].name),
            "{text}"
        );
    }
    let examples = format!("data:text/plain;base64,aGk= and {}", "0123456789abcdef".repeat(99));
    assert_eq!(inline_data::extract(&examples).0, examples);
}

#[test]
fn html_as_google_docs_and_notion_export_it() {
    let page = format!(
        r#"<html><head><title>No</title><style>.c1{{color:#000;font-weight:700}}.c2{{text-decoration:line-through}}</style></head><body>
        <p><span class="c0 c1">Book</span><span class="c1">ing</span></p><p>One&nbsp;a day <span class="c2">or two</span><script>no()</script></p>
        <table><tr><td><p>Room</p></td><td><p>Price</p></td></tr><tr><td><p>Attic</p></td><td><p>40</p></td></tr></table>
        <ul class="lst-kix_a-0"><li>Outer</li></ul><ul class="c3 lst-kix_a-1"><li>Inner</li></ul>
        <img src="data:image/png;base64,{}"><a href="Hotel%20a1/Billing%20b2.html">Billing</a><img src="images/plan.png"></body></html>"#,
        BASE64_STANDARD.encode(picture(10, 1))
    );
    let folder = files(&[
        ("Hotel.HTML", &page),
        (
            "Hotel a1/Billing b2.html",
            "<h1>Billing</h1><table><tr><th>Due</th><td>1st</td></tr><tr><th>By</th><td>card</td></tr></table>",
        ),
    ]);
    folder.put("images/plan.png", picture(9000, 2));
    let prd = folder.read("Hotel.HTML");
    assert_eq!(
        Vec::from_iter(prd.titles()),
        ["Hotel.HTML", "Booking", "Hotel a1/Billing b2.html", "Billing"],
        "{}",
        prd.text
    );
    for words in
        ["~~or two~~", "| Room | Price |\n| - | - |\n| Attic | 40 |", "| Due | 1st |", "| By | card |", "\n   - Inner"]
    {
        assert!(prd.text.contains(words) && !prd.text.contains("no()") && !prd.text.contains("color"), "{}", prd.text);
    }
    assert_eq!(Vec::from_iter(prd.attachments.iter().map(Attachment::can_be_seen)), [true, false]);
    assert!(prd.sources.files.iter().any(|file| file.name == "images/plan.png" && file.note.is_some()));
}

fn docx(body: &str, more: &[u8]) -> Vec<u8> {
    const OFFICE: &str = "http://schemas.openxmlformats.org";
    let main = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml";
    let types = format!(
        r#"<Types xmlns="{OFFICE}/package/2006/content-types"><Override PartName="/word/document.xml" ContentType="{main}"/></Types>"#
    );
    let document =
        format!(r#"<w:document xmlns:w="{OFFICE}/wordprocessingml/2006/main"><w:body>{body}</w:body></w:document>"#);
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in
        [("[Content_Types].xml", types.as_bytes()), ("word/document.xml", document.as_bytes()), ("more", more)]
    {
        archive
            .start_file(
                name,
                zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
            )
            .unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn pdf(drawing: &str) -> Vec<u8> {
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".into(),
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>"
            .into(),
        format!("<< /Length {} >>\nstream\n{drawing}\nendstream", drawing.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".into(),
    ];
    let (mut file, mut places) = ("%PDF-1.4\n".to_owned(), String::new());
    for (number, object) in (1..).zip(objects) {
        places += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!(
        "{file}xref\n0 6\n0000000000 65535 f \n{places}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n",
        file.len()
    )
    .into()
}

#[test]
fn word_and_pdf_give_their_text_and_headings() {
    let (folder, run) = (files(&[]), |style, text| format!("<w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r>"));
    folder.put(
        "a.docx",
        docx(&format!("<w:p>{}</w:p><w:p>{}</w:p>", run("<w:b/>", "Booking"), run("", "One room a day.")), b""),
    );
    folder.put("a.pdf", pdf("BT /F 24 Tf 72 700 Td (Booking) Tj ET BT /F 11 Tf 72 650 Td (One room a day. No more than that is allowed.) Tj ET"));
    for name in ["a.docx", "a.pdf"] {
        let prd = folder.read(name);
        assert!(prd.quote(&["Booking".into()]).contains("One room a day."), "{}", prd.text);
    }
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let folder = files(&[
        ("a.docx", "text"),
        ("a.pdf", "text"),
        ("a.doc", "x"),
        ("a.zip", "x"),
        ("data/a.csv", "x"),
        ("deep.html", &"<div>".repeat(500)),
    ]);
    let mut bomb = docx("", b"1234567");
    // The size that the archive's directory gives for its last entry.
    let entry = bomb.windows(4).rposition(|mark| mark == b"PK\x01\x02").unwrap();
    bomb[entry + 24..entry + 28].copy_from_slice(&(1_u32 << 30).to_le_bytes());
    folder.put("bomb.docx", bomb);
    folder.put("scan.pdf", pdf("0 0 9 9 re f"));
    (0..=MAX_FILES).for_each(|number| folder.put(&format!("many/{number}.md"), "x"));
    for name in ["huge.md", "heavy/1.csv", "heavy/2.csv", "heavy/3.csv"] {
        folder.put(name, "");
        std::fs::File::create(folder.path(name)).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    }
    for (name, cause) in [
        ("a.docx", "a.docx cannot be read"),
        ("a.pdf", "a.pdf cannot be read"),
        ("deep.html", "deep.html cannot be read"),
        ("a.doc", "format that is not read"),
        ("a.zip", "archive"),
        ("data", "holds no document"),
        ("bomb.docx", "limit of 64 MB"),
        ("scan.pdf", "has no text"),
        ("many", "limit of 200 files"),
        ("huge.md", "limit of 20 MB"),
        ("heavy", "limit of 50 MB"),
    ] {
        assert!(folder.refusal(name).contains(cause), "{name}: {}", folder.refusal(name));
    }
}

#[test]
fn a_model_sees_a_schema_whole_and_the_head_of_rows() {
    let lines: String = (0..3000).map(|number| format!("row{number};x\r\n")).collect();
    let shown =
        |name: &str, bytes: &[u8]| Attachment::describe_all([(&Attachment::new(name.into(), bytes.into()), None)]);
    let rows = shown("a.CSV", format!("\u{feff}{lines}").as_bytes());
    assert!(
        rows.contains("byte order mark, CRLF, 3,000 lines") && rows.contains("row29;x") && !rows.contains("row30;"),
        "{rows}"
    );
    assert!(shown("a.yaml", lines.as_bytes()).contains("row2999;x"));
    assert!(shown("a.csv", b"caf\xe9;1").contains("not UTF-8") && shown("a.db", b"SQL\0").ends_with("binary."));
}

#[test]
fn no_rule_or_folder_brings_in_a_hidden_or_ignored_file() {
    let prd = "# A\n\nSee .private/keys.json. Samples are in data/.\n";
    let all = [
        (".gitignore", "!*.json\n!.private/\ndata/people.csv\n"),
        (".private/keys.json", "{}"),
        ("data/people.csv", "a"),
        ("data/ok.csv", "a"),
        ("PRD.md", prd),
    ];
    for folder in [files(&all), files(&all).tracked()] {
        assert_eq!(
            Vec::from_iter(folder.read("PRD.md").attachments.iter().map(|file| file.name.clone())),
            ["data/ok.csv"]
        );
    }
}

#[test]
fn a_document_that_a_layout_leaves_out_is_listed() {
    let plain = files(&[("PRD.md", "# Mine\n"), ("steering/wheel.md", "# Wheel\n"), ("specs/x.md", "# X\n")]).read("");
    assert!(plain.text.contains("Mine"));
    let of_a_tool = files(&[("PRD.md", "# Mine\n"), (".specify/a", ""), ("specs/x.md", "# X\n")]).read("");
    assert!(of_a_tool.sources.files.iter().any(|file| file.name == "PRD.md" && file.read_as == ReadAs::NotRead));
}

#[test]
fn a_task_remembers_an_issue_and_misses_no_edit_in_silence() {
    let folder = files(&[("brief.md", "# A\n"), ("api.yaml", "a: b\n"), ("task/a", ""), ("other/a", "")]);
    let [task, other] = ["task", "other"].map(|name| crate::util::task_dir::TaskDir::open(&folder.path(name)).unwrap());
    Prd::follow(&other, &Origin::Issue("# Bug\n".into())).unwrap();
    assert!(Prd::for_planning(&other, &Default::default(), None).unwrap().0.sources.is_an_issue);

    Prd::follow(&task, &Origin::Paths(vec![folder.path("brief.md"), folder.path("api.yaml")])).unwrap();
    folder.put(
        "task/PRD.md",
        std::fs::read_to_string(folder.path("task/PRD.md")).unwrap() + "\nSee [this](extra.csv).\n",
    );
    assert!(Prd::of_task(&task, &Default::default()).unwrap().sources.files.last().is_some_and(SourceFile::is_missed));
    std::fs::remove_file(folder.path("api.yaml")).unwrap();
    assert!(Prd::of_task(&task, &Default::default()).unwrap_err().to_string().contains("is gone"));
}
