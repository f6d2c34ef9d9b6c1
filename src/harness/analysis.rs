//! ANALYZE: what a project is made of, for no tokens.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::ProjectDir;
use crate::git::{Files, Store};
use crate::syntax::Languages;
use crate::toolchain;
use crate::util::text::words;

/// By file ending: languages that have no parser here, and where an ending tells two apart.
const ENDINGS: [(&str, &str); 20] = [
    ("js", "javascript"),
    ("jsx", "javascript"),
    ("mjs", "javascript"),
    ("cjs", "javascript"),
    ("java", "java"),
    ("kt", "kotlin"),
    ("c", "c"),
    ("cpp", "c++"),
    ("cc", "c++"),
    ("cs", "c#"),
    ("rb", "ruby"),
    ("php", "php"),
    ("swift", "swift"),
    ("scala", "scala"),
    ("ex", "elixir"),
    ("dart", "dart"),
    ("sql", "sql"),
    ("sh", "shell"),
    ("tf", "terraform"),
    ("md", "markdown"),
];
/// As their packages are named.
const FRAMEWORKS: &str = "django flask fastapi starlette sqlalchemy alembic pydantic celery click typer pandas numpy torch \
    pytest ruff mypy sphinx mkdocs react next vue nuxt svelte angular express fastify nestjs prisma drizzle vite vitest jest \
    mocha playwright eslint tokio axum actix rocket sqlx diesel clap tauri bevy gin echo fiber chi gorm pgx cobra grpc \
    spring rails laravel postgres psycopg mysql sqlite redis graphql";
const MANIFESTS: [&str; 11] = [
    "package.json",
    "pyproject.toml",
    "setup.py",
    "requirements.txt",
    "Cargo.toml",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "Gemfile",
    "composer.json",
    "docker-compose.yml",
];

/// What a project is made of, as a team's planner is told it.
#[derive(Serialize)]
pub struct ProjectAnalysis {
    /// Lines of each, the most first.
    pub languages: Vec<(String, usize)>,
    pub frameworks: BTreeSet<String>,
    /// Files in each.
    pub folders: BTreeMap<String, usize>,
    pub files: usize,
    pub test_commands: Vec<String>,
    pub agents: BTreeSet<String>,
    pub skills: BTreeSet<String>,
    pub teams: BTreeSet<String>,
}

pub fn analyse(project_dir: &ProjectDir, store: &Store, files: &Files) -> Result<ProjectAnalysis> {
    let parsed = Languages::of_any_repository();
    let (mut lines, mut folders, mut frameworks) = (BTreeMap::new(), BTreeMap::new(), BTreeSet::new());
    for (path, blob) in files.iter().filter(|(path, _)| !path.starts_with('.')) {
        let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
        *folders.entry(folder.split('/').take(2).collect::<Vec<_>>().join("/")).or_default() += 1;
        let by_ending = ENDINGS.iter().find(|(ending, _)| name.rsplit_once('.').is_some_and(|(_, own)| own == *ending));
        if let Some(language) = by_ending.map(|(_, name)| *name).or(parsed.of_file(path).map(|own| own.names()[0])) {
            *lines.entry(language.to_owned()).or_default() += store.text(*blob)?.lines().count();
        }
        if MANIFESTS.contains(&name) {
            let text = store.text(*blob)?.to_lowercase();
            let named: BTreeSet<&str> = words(&text).collect();
            frameworks.extend(FRAMEWORKS.split_whitespace().filter(|known| named.contains(known)).map(String::from));
        }
    }
    let mut languages: Vec<(String, usize)> = lines.into_iter().collect();
    languages.sort_by_key(|(_, lines)| std::cmp::Reverse(*lines));
    let under = |folder: &str| {
        let names = project_dir.entries(folder).into_iter().filter(|name| !name.starts_with('.'));
        names.collect::<Vec<_>>()
    };
    let agents = [under(".claude/agents"), under(super::project_dir::AGENTS)].concat();
    Ok(ProjectAnalysis {
        languages,
        frameworks,
        folders,
        files: files.len(),
        test_commands: test_commands(store, files),
        agents: agents.iter().filter_map(|file| Some(file.strip_suffix(".md")?.to_owned())).collect(),
        skills: under(".claude/skills").into_iter().collect(),
        teams: project_dir.names(),
    })
}

fn test_commands(store: &Store, files: &Files) -> Vec<String> {
    let text = |path: &str| store.text_at(files, path);
    let package: serde_json::Value = serde_json::from_str(&text("package.json")).unwrap_or_default();
    let own = [
        (package["scripts"]["test"].is_string(), "npm test"),
        (text("Makefile").lines().any(|line| line.starts_with("test:")), "make test"),
        (files.contains_key("pom.xml"), "mvn test"),
        (files.contains_key("gradlew"), "./gradlew test"),
    ];
    let usual = toolchain::used_in(files).into_iter().map(|toolchain| toolchain.prompts.test_command);
    let all: indexmap::IndexSet<&str> =
        usual.chain(own.into_iter().filter_map(|(has, command)| has.then_some(command))).collect();
    all.into_iter().map(String::from).collect()
}
