use anyhow::Result;
use indexmap::IndexMap;

use crate::cli::output::Output;
use crate::harness::ProjectDir;

/// Every manifest is read first, so that an invalid one leaves all as it is.
pub fn run(project_dir: &ProjectDir, output: Output) -> Result<()> {
    let names = project_dir.names().into_iter().filter(|name| project_dir.manifest_path(name).is_some());
    let mut synced = IndexMap::new();
    for harness in names.map(|name| project_dir.load(&name)).collect::<Result<Vec<_>>>()? {
        synced.extend(harness.sync()?.map(|files| (harness.name.clone(), files)));
    }
    output.result(&synced, || match synced.is_empty() {
        true => "Nothing is stale.".into(),
        false => synced.iter().map(|(name, files)| format!("{name}: {files}\n")).collect(),
    })
}
