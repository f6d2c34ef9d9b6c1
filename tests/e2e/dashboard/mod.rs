mod api;
mod guards;
mod page;
pub mod served;
mod stories;
