//! How far a change is expected to reach, and how far it did.

mod forecast;
mod outcome;
mod pending;

pub use forecast::{forecast, tokens_to_rework};
pub use outcome::outcome;
pub use pending::Pending;
