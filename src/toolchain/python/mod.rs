//! Python: a `src/` layout, pytest and ruff.

mod installer;
mod layout;
mod linter;
pub(super) mod test_runner;

use super::{Prompts, Toolchain};
use crate::syntax::python::PythonSyntax;

pub const TOOLCHAIN: Toolchain = Toolchain {
    language: &PythonSyntax,
    layout: &layout::PythonLayout,
    installer: &installer::Pip,
    test_runner: |tools| Box::new(test_runner::Pytest { tools }),
    linter: |tools| Box::new(linter::Ruff { tools }),
    prompts: Prompts {
        planning: include_str!("planning_rules.md"),
        coding: include_str!("coding_rules.md"),
        manifest: include_str!("manifest_rules.md"),
        test_name: "`test_a1_<what>`",
        how_to_run: "`python3 -m <package>` with PYTHONPATH=src",
        test_command: "python -m pytest",
    },
};
