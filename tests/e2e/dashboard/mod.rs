mod acting;
mod api;
mod claims;
mod guards;
mod page;
mod panel;
pub mod served;
mod stories;
mod whole_job;
