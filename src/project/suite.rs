//! How a run of the whole suite went.

#[derive(Clone, Debug, Default)]
pub struct SuiteResult {
    pub passed: usize,
    pub findings: Vec<String>,
    pub failed: Vec<FailedTest>,
    pub harm: Vec<Harm>,
}

#[derive(Clone, Debug)]
pub struct FailedTest {
    pub file: String,
    pub line: usize,
    pub name: String,
}

/// A test that passed before, and is changed or gone.
#[derive(Clone, Debug)]
pub struct Harm {
    pub test: String,
    pub is_removed: bool,
}

impl std::fmt::Display for Harm {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let complaint = match self.is_removed {
            true => "no longer runs; put it back",
            false => "was not to be changed; put it back as it was, and make it pass",
        };
        write!(formatter, "{} passed before and {complaint}", self.test)
    }
}
