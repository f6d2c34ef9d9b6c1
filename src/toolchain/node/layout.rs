//! Lays out a Node package.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::vitest_config;
use crate::syntax::typescript::{TypeScriptSyntax, as_javascript, is_typescript, package_of, split_ending};
use crate::syntax::{DATA_FOLDERS, FileNaming, FileTree, Source};
use crate::toolchain::layout::manifest;
use crate::toolchain::{InstalledTools, Layout};
use crate::util::text::{file_name, folder, joined};

/// A package.json, and a tsconfig.json where there is TypeScript.
pub struct NodeLayout;

impl Layout for NodeLayout {
    fn is_reserved(&self, path: &str) -> bool {
        let settings =
            ["tsconfig.json", "package-lock.json", ".npmrc", ".oxlintrc.json", ".eslintignore", "node.config.json"];
        file_name(path) == "package.json"
            || settings.contains(&path)
            || ["vitest.config.", "vitest.workspace."].iter().any(|start| path.starts_with(start))
    }

    fn ignore_patterns(&self) -> &'static [&'static str] {
        &["node_modules/", "/dist/", "*.tsbuildinfo"]
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &["tests/*.test.*", "**/*.test.*", "**/*.spec.*"]
    }

    fn default_paths(&self, name: &str) -> Vec<String> {
        vec![format!("src/{name}/"), format!("tests/{name}.test.*")]
    }

    fn scaffold(&self, tree: &FileTree, description: &str, tools: Option<&InstalledTools>) -> Vec<Source> {
        let is_sample = |path: &str| {
            !TypeScriptSyntax.is_test(path)
                && path.split('/').any(|name| DATA_FOLDERS.contains(&name))
                && !path.starts_with("src/")
        };
        let code: Vec<&str> =
            tree.under("").filter(|path| TypeScriptSyntax.is_code(path) && !is_sample(path)).collect();
        let is_compiled = code.iter().any(|path| is_typescript(path));
        let built = |path: &str| if is_compiled { format!("dist/{}", as_javascript(path)) } else { path.to_owned() };
        let entry =
            |stem: &str| code.iter().find(|path| split_ending(path).0 == stem).map(|path| format!("./{}", built(path)));
        // Only a shell's patterns find tests in the same way under every release of Node.
        let pattern = |path: &str| {
            let (stem, ending) = split_ending(file_name(path));
            joined(folder(path), &format!("*.{}.{ending}", split_ending(stem).1))
        };
        let patterns: BTreeSet<String> =
            code.iter().filter(|path| TypeScriptSyntax.is_test(path)).map(|path| pattern(&built(path))).collect();
        let escaped = |c: char| if c.is_alphanumeric() || "*./_-".contains(c) { c.into() } else { format!("\\{c}") };
        let quoted = patterns.iter().map(|pattern| pattern.chars().map(escaped).collect::<String>());
        let is_vitest = uses_vitest(tools.map_or(&tree.dependencies, |tools| &tools.dependencies));
        let runner = if is_vitest {
            "vitest run".to_owned()
        } else {
            format!("node --test {}", quoted.collect::<Vec<_>>().join(" "))
        };

        let installed: Value = serde_json::from_str(&tools.map(|tools| tools.read("package.json")).unwrap_or_default())
            .unwrap_or_default();
        let declared = |name: &str| tree.dependencies.iter().any(|package| package_of(package) == name);
        let is_tool = |name: &str| {
            name.starts_with("@types/")
                || ["typescript", "vitest"].contains(&name)
                || tree.dev_dependencies.iter().any(|package| package_of(package) == name)
        };
        let versions = |for_tools: bool| -> Value {
            let all = installed["dependencies"].as_object().into_iter().flatten();
            all.filter(|(name, _)| is_tool(name) == for_tools && (declared(name) || is_compiled && is_tool(name)))
                .map(|(name, version)| (name.clone(), version.clone()))
                .collect()
        };
        let mut package = json!({
            "name": tree.package,
            "version": "0.1.0",
            "description": description,
            "type": "module",
            "bin": entry("src/cli").map(|file| json!({tree.package: file})),
            "exports": entry("src/index").map_or_else(|| json!({"./*": format!("./{}", built("src/*.js"))}), Value::from),
            "files": [folder(&built("src/*.js"))],
            "scripts": match is_compiled {
                true => json!({"build": "tsc", "prepare": "tsc", "test": format!("tsc && {}", runner.trim_end())}),
                false => json!({"test": runner.trim_end()}),
            },
            "dependencies": versions(false),
            "devDependencies": versions(true),
        });
        if let Some(keys) = package.as_object_mut() {
            keys.retain(|_, value| !value.is_null() && *value != json!({}));
        }
        let top_level: BTreeSet<&str> = code.iter().filter_map(|path| path.split('/').next()).collect();
        let has_jsx = code.iter().any(|path| path.ends_with('x'));
        let values = json!({"include": top_level, "samples": DATA_FOLDERS.map(|name| format!("tests/**/{name}")), "has_jsx": has_jsx});
        let mut files = vec![("package.json".to_owned(), format!("{package:#}\n"))];
        if is_compiled {
            files.push(manifest("tsconfig.json", include_str!("tsconfig.json.jinja"), values));
        }
        if is_vitest {
            files.push(("vitest.config.js".into(), vitest_config(&[])));
        }
        files
    }
}

fn uses_vitest(packages: &[String]) -> bool {
    packages.iter().any(|package| package_of(package) == "vitest")
}
