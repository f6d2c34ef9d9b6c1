//! Pictures on their way through the real dsh.

use std::sync::Arc;

use async_trait::async_trait;
use autoknit::agent::dsh::Dsh;
use autoknit::agent::{AgentPool, Picture, Profile, Tool, Toolbox};
use autoknit::config::{Flags, Role, Route, Settings};
use autoknit::journal::Journal;

use crate::fixture::*;

fn picture() -> Picture {
    Picture::new(include_bytes!("../../docs/dashboard.png")).unwrap()
}

struct Camera;

#[async_trait]
impl Toolbox for Camera {
    async fn call(&mut self, _: &str, _: &Value) -> anyhow::Result<String> {
        Ok("a photograph".into())
    }

    fn take_pictures(&mut self) -> Vec<Picture> {
        vec![picture()]
    }
}

/// The requests of a conversation with a picture in its prompt, and one in a tool's result.
async fn conversation(route: impl FnOnce(Route) -> Route, refuses_pictures: bool) -> Vec<Request> {
    let task = crate::scripted(pair(), move |request| {
        Some(match request.turns {
            _ if refuses_pictures && request.pictures > 0 => Reply::error(400),
            0 => Reply::call("read", json!({"file_path": "x"})),
            _ => Reply::text("Seen."),
        })
    });
    let dir = task.dir();
    let settings =
        Settings::at(&task.root, &Flags { replay_url: Some(task.model.url.clone()), ..Flags::default() }).unwrap();
    let profile =
        Profile { route: route(settings.models.route(Role::Planner)), system_prompt: "Look.", tools: Tool::READING };
    let program = shared_home().join("dsh/0.2.1rc2/bin/dsh");
    let dsh = Dsh::new(program, KEY.into(), &dir.internal("dsh")).unwrap();
    let pool = AgentPool::new(Arc::new(dsh), settings, Journal::open(&dir).unwrap().into());
    let mut conversation = pool.open(Role::Planner, None, profile).unwrap();
    conversation.attach([picture()]);
    let answer = conversation.work(|_| async { Ok("What is this?".into()) }, &mut Camera).await.unwrap();
    assert_eq!(answer.text, "Seen.");
    task.model.requests()
}

fn pictures(requests: &[Request]) -> Vec<usize> {
    requests.iter().map(|request| request.pictures).collect()
}

#[tokio::test]
async fn pictures_reach_a_model_that_can_see_and_no_other() {
    assert_eq!(pictures(&conversation(|route| Route { model: "deepseek-flash".into(), ..route }, false).await), [1, 2]);
    let local = |route| Route { provider: "ollama".into(), model: "m".into(), ..route };
    let seeing = conversation(|route| Route { vision: Some(true), ..local(route) }, false).await;
    assert_eq!(pictures(&seeing), [1, 2]);
    assert!(seeing[1].answers_tools);
    let blind = conversation(local, false).await;
    assert_eq!(pictures(&blind), [0, 0]);
    has(&blind[1].latest, "[Pictures that could not be shown to you: 1]\na photograph");
}

#[tokio::test]
async fn a_service_that_refuses_pictures_is_asked_without_them() {
    let requests = conversation(|route| Route { model: "new".into(), vision: Some(true), ..route }, true).await;
    assert_eq!(pictures(&requests), [1, 1, 0, 0]);
}
