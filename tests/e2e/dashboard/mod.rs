mod api;
mod guards;
mod page;
mod served;
mod stories;
