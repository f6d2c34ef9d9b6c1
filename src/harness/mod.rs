//! Specialist teams.
