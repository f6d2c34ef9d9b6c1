//! New projects whose modules own exactly the files that they are given.

use crate::fixture::*;

pub const CLONED: &str = "runtime: {fresh_clone: true, executor_max_rounds: 2}";

pub type Planned = (Value, Vec<(String, String)>);

pub fn module(id: &str, files: &[(&str, &str)], more: Value) -> Planned {
    let owns = Vec::from_iter(files.iter().map(|(path, _)| *path));
    let mut entry = json!({"id": id, "name": id, "objective": "Do the job.", "estimate_lines": 20, "owns": owns, "acceptance": ["It works."]});
    more.as_object().into_iter().flatten().for_each(|(key, value)| entry[key] = value.clone());
    (entry, files.iter().map(|(path, text)| ((*path).into(), (*text).into())).collect())
}

pub fn new_project(mut task: Value, modules: Vec<Planned>) -> Recording {
    (task["name"], task["goal"]) = ("demo".into(), "A demo.".into());
    let (entries, files): (Vec<_>, Vec<_>) = modules.into_iter().unzip();
    let plan = autoknit::util::yaml::render(&json!({"task": task, "modules": entries})).unwrap();
    Recording::new("# demo\n\nThe command prints hello.\n".into(), plan, files.into_iter().flatten().collect()).unwrap()
}

/// The module is written again with these files when it is told `words`.
pub fn mending(
    id: &'static str,
    words: &'static str,
    files: &[(&str, &str)],
) -> impl FnMut(&Request) -> Option<Reply> + use<> {
    let files: Vec<(String, String)> = files.iter().map(|(path, text)| ((*path).into(), (*text).into())).collect();
    move |request| (asks(request, id) && request.latest.contains(words)).then(|| Reply::write(files.clone()))
}
