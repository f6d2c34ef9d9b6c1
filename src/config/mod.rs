//! Settings, and their defaults.

mod agents;
mod check;
mod credentials;
mod flags;
mod harness;
mod layers;
mod mcp_servers;
mod memory;
mod models;
mod prices;
pub mod python_autoknit;
mod route;
mod services;
mod trust;

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use agents::{AgentSettings, Preset};
pub use credentials::{ApiKey, credential_paths, private_folder, private_paths};
pub use flags::{Flags, LastingFlags};
pub use harness::{HarnessSettings, Intensity, Tier};
pub use layers::{home, is_settings_file, require_folders, steers_autoknit, user_home, variable};
pub use mcp_servers::McpServerSettings;
pub use models::{Effort, Models, Role};
pub use prices::{MaxCost, PRICES_DATE, Price, Prices, how_to_give_a_price};
pub use route::{DSH, Route};
pub use services::Service;
pub use trust::FOR_AN_AGENT;

use crate::util::money::Usd;

/// All that the user can set, from files, variables and flags.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub models: Models,
    /// Agents of your own that speak the Agent Client Protocol, and changes to the presets, by name.
    pub agents: BTreeMap<String, AgentSettings>,
    /// Only in config.yml. MCP servers whose tools some roles get, by name.
    pub mcp_servers: BTreeMap<String, McpServerSettings>,
    pub runtime: Runtime,
    pub budget: Budget,
    /// What models cost, by name. DeepSeek's are known.
    pub prices: Prices,
    pub dsh: DshSettings,
    pub harness: HarnessSettings,
    /// Only in config.yml. In and below these, files of a clone or of another user may choose commands, servers and keys.
    pub trusted_folders: Vec<PathBuf>,
    /// Only in config.yml. A shell command that is run when a run ends or needs a person. AUTOKNIT_MESSAGE says which.
    pub notify: Option<String>,
    /// The settings files that were read.
    #[serde(skip)]
    pub sources: Vec<PathBuf>,
    /// Keys that were set, and have no effect.
    #[serde(skip)]
    pub inert_keys: Vec<String>,
    /// The task directory that they are for.
    #[serde(skip)]
    pub task_root: PathBuf,
}

/// Where dsh and its key are.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DshSettings {
    /// The program. Else a tested dsh on PATH, else the copy that `doctor --fix` installs, else any on PATH.
    pub bin: Option<PathBuf>,
    /// The dsh home that holds the user's stored key.
    pub home: Option<PathBuf>,
    /// Used when DEEPSEEK_API_KEY is not set.
    pub api_key: Option<String>,
}

/// How a run works: its models, parallelism, retries, time limits and sandbox.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Runtime {
    /// task.yaml's place for `models`. Merging moves it to the top level.
    pub models: Models,
    /// Sessions at work at once. By default 32 at DeepSeek, and 8 with any other agent or service.
    pub max_parallel: NonZeroUsize,
    pub mode: Mode,
    pub end_gate: EndGate,
    /// The last gate: a new project is set up, tested, installed and started from a fresh clone.
    pub fresh_clone: bool,
    /// A module of at least this many lines gets one session for its code and another for its tests.
    pub separate_tests_from_lines: u64,
    /// A PRD and plan of up to this many tokens are sent once, and every session continues a copy of that.
    pub max_briefing_tokens: u64,
    /// A PRD of at least this many tokens is planned in steps: an outline, then its modules side by side.
    pub plan_in_steps_from_tokens: u64,
    /// The most small faults that are planted in a module's new lines, to see whether its tests notice.
    pub planted_faults: usize,
    /// How often new tests are run again, in other orders and with other hash seeds.
    pub test_reruns: usize,
    /// An auditor tries the finished product as its user would.
    pub last_audit: bool,
    /// The commands and browser actions that it may use for one try.
    pub last_audit_calls: NonZeroUsize,
    /// Rounds for a module, the first draft included.
    pub executor_max_rounds: usize,
    /// Repairs by one executor.
    pub retry_before_switch: usize,
    /// Fresh executors for a module.
    pub max_executor_switches: usize,
    /// Rounds without progress that make a stall.
    pub heartbeat_n_rounds: NonZeroUsize,
    pub enable_split: bool,
    /// The largest remainder, in lines, that is not split.
    pub split_exit_threshold: u64,
    pub split_max_depth: usize,
    /// Parts in the whole task.
    pub split_max_total: usize,
    /// Model requests in a turn of dsh, and tool calls in a turn of another agent.
    pub max_steps_per_turn: NonZeroUsize,
    pub turn_timeout_s: NonZeroU64,
    /// For a module's tests, or an agent's command.
    pub test_timeout_s: NonZeroU64,
    /// For declared packages.
    pub install_timeout_s: NonZeroU64,
    /// The first wait after a service fault. It doubles each time.
    pub retry_delay_ms: NonZeroU64,
    /// How long a run waits for a model service that keeps failing, before it stops.
    pub max_wait_s: u64,
    pub sandbox: SandboxChoice,
    /// Lets agents' commands and tests reach the network.
    pub test_network: bool,
    /// The names of the variables that tests get from your environment. Agents' own commands do not get them.
    pub test_env: Vec<String>,
    /// Files of an existing repository's checkout that git ignores, and that tests get a copy of, such as .env.
    pub test_files: Vec<String>,
    /// More files and folders that every confined command may read.
    pub sandbox_paths: Vec<PathBuf>,
    /// More files and folders that only installers may read.
    pub installer_paths: Vec<PathBuf>,
    /// For one command with all that it starts. By default half the machine's, between 2 and 16 GB.
    pub max_memory_mb: NonZeroU64,
    /// For one command at a time. It may have 16 times as many threads.
    pub max_processes: NonZeroU64,
    /// What one command may put in a folder in memory, such as /tmp. By default an eighth of the machine's memory,
    /// between 1 and 4 GB.
    pub max_tmp_mb: NonZeroU64,
    /// For the planner's map of an existing repository.
    pub map_tokens: usize,
}

impl Default for Runtime {
    fn default() -> Self {
        let count = |number| NonZeroUsize::new(number).expect("defaults are positive");
        let time = |number| NonZeroU64::new(number).expect("defaults are positive");
        let amount = time;
        Self {
            models: Models::default(),
            max_parallel: count(8),
            mode: Mode::SpeedFirst,
            end_gate: EndGate::Auto,
            fresh_clone: true,
            separate_tests_from_lines: 60,
            max_briefing_tokens: 60_000,
            plan_in_steps_from_tokens: 500,
            planted_faults: 12,
            test_reruns: 8,
            last_audit: true,
            last_audit_calls: count(40),
            executor_max_rounds: 5,
            retry_before_switch: 2,
            max_executor_switches: 1,
            heartbeat_n_rounds: count(2),
            enable_split: true,
            split_exit_threshold: 1000,
            split_max_depth: 2,
            split_max_total: 30,
            max_steps_per_turn: count(80),
            turn_timeout_s: time(3600),
            test_timeout_s: time(300),
            install_timeout_s: time(900),
            retry_delay_ms: time(4000),
            max_wait_s: 12 * 3600,
            sandbox: SandboxChoice::Auto,
            test_network: false,
            test_env: Vec::new(),
            test_files: Vec::new(),
            sandbox_paths: Vec::new(),
            installer_paths: Vec::new(),
            max_memory_mb: amount((memory::of_machine_mb() / 2).clamp(2048, 16_384)),
            max_processes: amount(1024),
            max_tmp_mb: amount((memory::of_machine_mb() / 8).clamp(1024, 4096)),
            map_tokens: 6000,
        }
    }
}

/// Whether a run favours a short time or a small bill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    SpeedFirst,
    CostFirst,
}

/// When a finished run waits for a person's approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EndGate {
    Auto,
    Always,
}

/// Which sandbox confines commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SandboxChoice {
    Auto,
    Bubblewrap,
    Landlock,
    Off,
}

/// Its tokens are the billable ones: uncached input plus output.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// Over all runs of the task, planning included.
    pub max_tokens: u64,
    /// The same in US dollars, cached input included, or `none`.
    pub max_cost: MaxCost,
    /// The share of either at which a warning is given.
    pub warn_at: f64,
    /// The share of either at which the run stops.
    pub stop_at: f64,
    /// For one module and its parts.
    pub per_module_max_tokens: Option<u64>,
    /// The most turns whose tokens are unknown, over all runs of the task.
    pub max_unmetered_turns: u64,
    /// No such turn starts later in a run than this.
    pub max_unmetered_s: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            max_tokens: 1_000_000,
            max_cost: MaxCost(None),
            warn_at: 0.7,
            stop_at: 1.0,
            per_module_max_tokens: None,
            max_unmetered_turns: 200,
            max_unmetered_s: 4 * 3600,
        }
    }
}

impl Budget {
    pub fn stop_tokens(&self) -> u64 {
        (self.max_tokens as f64 * self.stop_at) as u64
    }

    pub fn stop_cost(&self) -> Option<Usd> {
        self.max_cost.0.map(|limit| limit.times(self.stop_at))
    }

    pub fn warn_tokens(&self) -> u64 {
        (self.max_tokens as f64 * self.warn_at) as u64
    }
}
