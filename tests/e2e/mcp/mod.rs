//! The Model Context Protocol, in both directions.

mod clients;
pub mod servers;
mod serving;
