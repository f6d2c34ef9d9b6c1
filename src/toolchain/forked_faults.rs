//! Hands faults to autoknit_faults.py, which tries them all in one run of pytest.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::{CommandContext, TestRequest, TestRunner, Verdict};
use crate::syntax::Fault;

/// The verdicts on as many of the faults as there was time for. None if the tests are not run by pytest, or it
/// cannot tell.
pub async fn try_in_forks(
    runner: &dyn TestRunner,
    mut context: CommandContext<'_>,
    request: &TestRequest<'_>,
    faults: &[Fault],
    time: Duration,
) -> Result<Option<Vec<Verdict>>> {
    let described = faults.iter().map(|fault| {
        Ok(json!({
            "path": context.tree.path().join(&fault.path),
            "first_line": fault.statement.start(),
            "last_line": fault.statement.end(),
            "text": fault.planted_in(&String::from_utf8_lossy(&context.tree.read(&fault.path)?)),
        }))
    });
    let asked = json!({"faults": described.collect::<Result<Vec<_>>>()?, "seconds": time.as_secs_f64()});
    let name = context.new_name("json");
    context.scratch.write(&name, asked.to_string().as_bytes(), false)?;
    context.template.env.push(("AUTOKNIT_FAULTS".into(), context.scratch_path(&name).into()));
    context.timeout += time;
    runner.run(&context, request).await?;
    // A test command may start pytest more than once.
    let mut verdicts = BTreeMap::<usize, Verdict>::new();
    for (index, verdict) in context.read_scratch(&format!("{name}.verdicts")).lines().flat_map(serde_json::from_str) {
        verdicts.entry(index).and_modify(|best| *best = Verdict::max(*best, verdict)).or_insert(verdict);
    }
    Ok((!verdicts.is_empty()).then(|| verdicts.into_values().collect()))
}
