//! Runs the project's formatter, so that no model is paid to lay code out.

use anyhow::Result;

use super::Gates;
use super::test_copy::TestCopy;
use crate::git::Files;

impl Gates {
    /// What the formatter makes of those of `paths` in `tree` that it changes. A file that it would also have changed
    /// before the task is left alone, since most of that diff would not be the task's.
    pub async fn formatted(&self, tree: &Files, paths: &[&String]) -> Result<Files> {
        let (base, mut formatted) = (&self.project.base.files, self.run_formatter(tree, paths).await?);
        let old: Vec<&String> = formatted.keys().filter(|path| base.contains_key(*path)).collect();
        let never_formatted = self.run_formatter(base, &old).await?;
        formatted.retain(|path, _| !never_formatted.contains_key(path));
        Ok(formatted)
    }

    /// A formatter that fails, as on a syntax error, leaves that for the checks to report.
    async fn run_formatter(&self, tree: &Files, paths: &[&String]) -> Result<Files> {
        let (project, mut changed) = (&*self.project, Files::new());
        let scripts = project.commands_for(tree).format;
        if scripts.is_empty() || paths.is_empty() {
            return Ok(changed);
        }
        let copy = TestCopy::new(project, &project.complete(tree.clone()).await?)?;
        let context = copy.command_context().await?;
        let before: Vec<_> = paths.iter().map(|path| context.tree.read(path).ok()).collect();
        for script in scripts.iter() {
            project.sandbox.run(&context.command_without_services().shell(script)).await?;
        }
        for (path, before) in paths.iter().zip(before) {
            // The program may have added lines of its own to a file, which are not the module's.
            let is_own = before == Some(project.store.read(tree[*path])?);
            if let Some(now) = context.tree.read(path).ok().filter(|now| is_own && Some(now) != before.as_ref()) {
                changed.insert((*path).clone(), tree[*path].with_content(project.store.add(&now)?));
            }
        }
        Ok(changed)
    }
}
