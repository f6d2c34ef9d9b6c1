//! The tools that models get. They run here, not in the agent, so the process that holds the key runs no model code.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::mcp_servers::ServerTool;
use crate::git::Folder;
use crate::sandbox::{Command, Sandbox};
use crate::util::text::clip;

const MAX_READ_BYTES: usize = 100_000;
const MAX_SHELL_OUTPUT_BYTES: usize = 12_000;
const MAX_COMMAND_BYTES: usize = 120_000;

/// A tool that autoknit offers to models.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tool {
    Write,
    Edit,
    Read,
    Search,
    Bash,
    Claim,
    AddPackage,
    Browser,
    /// One of the user's own MCP servers'.
    OfAServer(&'static ServerTool),
}

impl Tool {
    /// All of autoknit's own.
    pub const ALL: [Self; 8] =
        [Self::Write, Self::Edit, Self::Read, Self::Search, Self::Bash, Self::Claim, Self::AddPackage, Self::Browser];
    pub const READING: &[Self] = &[Self::Read, Self::Search];
    pub const EXPLORING: &[Self] = &[Self::Read, Self::Search, Self::Bash];
    /// For an existing repository.
    pub const CHANGING: &[Self] = &[Self::Write, Self::Edit, Self::Read, Self::Bash, Self::Claim, Self::AddPackage];
    /// For a new project.
    pub const BUILDING: &[Self] = &[Self::Write, Self::Edit, Self::Read, Self::Bash, Self::AddPackage];
    pub const WRITING: &[Self] = &[Self::Write, Self::Edit, Self::Read, Self::Bash];

    /// For a project with a server.
    pub const CHANGING_AND_BROWSING: &[Self] =
        &[Self::Write, Self::Edit, Self::Read, Self::Bash, Self::Claim, Self::AddPackage, Self::Browser];
    pub const BUILDING_AND_BROWSING: &[Self] =
        &[Self::Write, Self::Edit, Self::Read, Self::Bash, Self::AddPackage, Self::Browser];

    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub fn description(self) -> &'static str {
        self.facts().1
    }

    fn facts(self) -> (&'static str, &'static str, &'static [&'static str]) {
        match self {
            Self::Write => ("write", "Create or replace a file, and its folders.", &["file_path", "content"]),
            Self::Edit => {
                ("edit", "Replace text that occurs once in a file.", &["file_path", "old_string", "new_string"])
            }
            Self::Read => ("read", "Read a file, or `limit` lines from line `offset`.", &["file_path"]),
            Self::Search => ("search", "List the lines of any file that hold this exact text.", &["text"]),
            Self::Bash => ("bash", "Run a command in a fresh shell at the repository root.", &["command"]),
            Self::Claim => ("claim", "Make a file that no module owns yours to create or change.", &["file_path"]),
            Self::AddPackage => (
                "add_package",
                "Install a package from the registry, and add it to the project's manifest. `dev`: only tests need it.",
                &["name"],
            ),
            Self::Browser => (
                "browser",
                "Use the project's web app in Chromium, to see a fault in a page or check that you have mended it. The app \
                 is started for you, and again after files change. `action` is `open` (`target`: a path, such as /), \
                 `click`, `type`, `read`, or `look` for a picture. For `click` and `type`, `target` is a role and name \
                 from the page's tree, such as `button \"Save\"`, or `button \"Save\" 2` for the second. `type` sets a field \
                 or a list to `text`; a final newline presses Enter. `width` resizes the window: 390 is a phone. Each \
                 call returns the page's errors and its accessibility tree.",
                &["action"],
            ),
            Self::OfAServer(tool) => (&tool.name, &tool.description, &[]),
        }
    }

    pub fn definition(self) -> Value {
        let (name, description, required) = self.facts();
        let mut properties: Value = required.iter().map(|name| (*name, json!({"type": "string"}))).collect();
        if self == Self::Read {
            (properties["offset"], properties["limit"]) = (json!({"type": "integer"}), json!({"type": "integer"}));
        }
        if self == Self::AddPackage {
            properties["dev"] = json!({"type": "boolean"});
        }
        if self == Self::Browser {
            (properties["target"], properties["text"]) = (json!({"type": "string"}), json!({"type": "string"}));
            properties["width"] = json!({"type": "integer"});
        }
        let parameters = match self {
            Self::OfAServer(tool) => tool.parameters.clone(),
            _ => json!({"type": "object", "properties": properties, "required": required}),
        };
        json!({"name": name, "description": description, "parameters": parameters})
    }
}

pub fn text_argument<'a>(input: &'a Value, name: &str) -> Result<&'a str> {
    input[name].as_str().with_context(|| format!("`{name}` must be a string"))
}

/// `file_path`, relative to the folder.
pub fn path_argument<'a>(folder: &Folder, input: &'a Value) -> Result<&'a str> {
    let path = text_argument(input, "file_path")?;
    let inside = folder.path().to_str().and_then(|root| path.strip_prefix(root)?.strip_prefix('/'));
    let path = inside.unwrap_or(path).trim_start_matches("./");
    ensure!(!path.starts_with('/') && path.split('/').all(|name| name != ".."), "{path} is outside the repository");
    Ok(path)
}

pub fn write(folder: &Folder, input: &Value) -> Result<String> {
    let path = path_argument(folder, input)?;
    folder.write(path, text_argument(input, "content")?.as_bytes(), folder.is_executable(path))?;
    Ok("ok\n".into())
}

pub fn edit(folder: &Folder, input: &Value) -> Result<String> {
    let path = path_argument(folder, input)?;
    let text = String::from_utf8(folder.read(path).with_context(|| format!("cannot read {path}"))?)?;
    folder.write(path, edited(&text, path, input)?.as_bytes(), folder.is_executable(path))?;
    Ok("ok\n".into())
}

/// `text` after an `edit` call. Models write `\n`, whatever line ends the file has.
pub fn edited(text: &str, path: &str, input: &Value) -> Result<String> {
    let argument = |name: &str| {
        let given = text_argument(input, name)?;
        anyhow::Ok(if text.contains("\r\n") {
            given.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            given.to_owned()
        })
    };
    let (old, new) = (argument("old_string")?, argument("new_string")?);
    let found = text.matches(&old).count();
    ensure!(found == 1, "`old_string` must occur once in {path}, but occurs {found} times");
    Ok(text.replacen(&old, &new, 1))
}

pub fn read(folder: &Folder, input: &Value) -> Result<String> {
    let path = path_argument(folder, input)?;
    Ok(excerpt(&folder.read(path).with_context(|| format!("cannot read {path}"))?, input))
}

/// The lines that a `read` call asks for.
pub fn excerpt(bytes: &[u8], input: &Value) -> String {
    let number = |name: &str| input[name].as_u64().and_then(|number| usize::try_from(number).ok());
    let first = number("offset").unwrap_or(1).max(1);
    let mut shown = String::new();
    for (number, line) in (first..)
        .zip(String::from_utf8_lossy(bytes).lines().skip(first - 1))
        .take(number("limit").unwrap_or(usize::MAX))
    {
        if shown.len() > MAX_READ_BYTES {
            shown += &format!("[more follows from offset {number}]");
            break;
        }
        shown += &(clip(line, 2000) + "\n");
    }
    if shown.is_empty() { "[no lines]".into() } else { shown }
}

pub async fn bash(sandbox: &Sandbox, shell: Command, input: &Value) -> Result<String> {
    let script = text_argument(input, "command")?;
    ensure!(
        script.len() <= MAX_COMMAND_BYTES && !script.contains('\0'),
        "the command is too long; use `write` for files"
    );
    let output = sandbox.run(&shell.shell(script)).await?;
    Ok(format!("{}[{}]\n", clip(&output.text, MAX_SHELL_OUTPUT_BYTES), output.ending))
}
