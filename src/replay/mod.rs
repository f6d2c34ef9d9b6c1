//! A scripted model on loopback. It serves the demo, the tests and the benchmark, always through a real agent.

mod dialects;
mod recording;
mod wire;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::ops::Bound;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::oneshot;

pub use recording::Recording;

use crate::journal::Usage;
use crate::spec::Pattern;
use crate::util::text::estimate_tokens;
use wire::Protocol;

/// What an agent sent to the scripted model.
#[derive(Clone, Debug)]
pub struct Request {
    pub role: String,
    pub module: String,
    pub model: String,
    pub effort: String,
    pub key: String,
    pub max_tokens: u64,
    /// autoknit's by their own names, whatever the agent calls them.
    pub tools: Vec<String>,
    /// As the agent calls them.
    pub offered: Vec<String>,
    pub path: String,
    /// Everything that the model is shown.
    pub prompt: String,
    /// What follows the model's last message: tool results, or the user's text.
    pub latest: String,
    pub answers_tools: bool,
    /// How many the whole conversation holds.
    pub pictures: usize,
    /// The model's messages since its assignment.
    pub turns: usize,
    pub body_bytes: usize,
    pub at: Instant,
    /// What it was billed.
    pub usage: Usage,
}

impl Request {
    /// Whether this path is among those of the `Write:` line, if the task has one.
    pub fn is_to_write(&self, path: &str) -> bool {
        let task = self.prompt.rsplit_once("\nAssignment: ").map_or("", |(task, _)| task);
        let listed = task.lines().next_back().and_then(|line| line.strip_prefix("Write: "));
        listed.is_none_or(|list| list.split(", ").any(|pattern| Pattern::from(pattern).matches(path)))
    }
}

/// What the scripted model answers.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: String,
    /// Arguments that are a string are sent as they are, JSON or not.
    pub calls: Vec<(String, Value)>,
    /// Tokens of reasoning, which come first and count against the request's cap.
    pub reasoning: u64,
    /// The stream stops before its last events, and is closed or left hanging.
    pub break_off: Option<BreakOff>,
    /// An HTTP error in place of an answer, with `text` as its message.
    pub error: Option<u16>,
    pub retry_after_s: Option<u64>,
    pub cut_off: bool,
    /// In place of the one that fits the reply.
    pub stop_reason: Option<&'static str>,
    /// Like a server that counts nothing.
    pub hides_usage: bool,
    pub pause: Duration,
}

/// How a stream ends too early.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BreakOff {
    Closed,
    Hanging,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn call(tool: &str, input: Value) -> Self {
        Self { calls: vec![(tool.to_owned(), input)], ..Self::default() }
    }

    pub fn write(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let call = |(path, text): (&str, &str)| ("write".to_owned(), json!({"file_path": path, "content": text}));
        Self {
            calls: files.into_iter().map(|(path, text)| call((path.as_ref(), text.as_ref()))).collect(),
            ..Self::default()
        }
    }

    pub fn error(status: u16) -> Self {
        Self { error: Some(status), ..Self::default() }
    }

    /// As much of it as fits into so many tokens.
    fn cut_at(mut self, tokens: u64) -> Self {
        self.reasoning = self.reasoning.min(tokens);
        let mut room = (tokens - self.reasoning) as usize * 4;
        let mut take = |text: &mut String| {
            text.truncate(text.floor_char_boundary(room));
            room -= text.len();
        };
        take(&mut self.text);
        for (_, input) in &mut self.calls {
            let mut arguments = wire::arguments(input);
            take(&mut arguments);
            *input = arguments.into();
        }
        self.calls.retain(|(_, arguments)| arguments != "");
        Self { cut_off: true, ..self }
    }
}

/// Serves until it is dropped.
pub struct ScriptedModel {
    pub url: String,
    service: Arc<Mutex<ModelState>>,
    _stop: oneshot::Sender<()>,
}

struct ModelState {
    script: Box<dyn FnMut(&Request) -> Reply + Send>,
    /// Output tokens a second, after half a second's delay. `None` answers at once.
    rate: Option<f64>,
    requests: Vec<Request>,
    /// A request hits the longest start that it shares with the input and output of one that has ended.
    cache: BTreeSet<String>,
    /// Those that are not in it yet, and when each ends.
    under_way: Vec<(Instant, String)>,
}

impl ScriptedModel {
    pub fn start(rate: Option<f64>, script: impl FnMut(&Request) -> Reply + Send + 'static) -> Result<Self> {
        let service = Arc::new(Mutex::new(ModelState {
            script: Box::new(script),
            rate,
            requests: Vec::new(),
            cache: BTreeSet::new(),
            under_way: Vec::new(),
        }));
        let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
        listener.set_nonblocking(true)?;
        let url = format!("http://{}", listener.local_addr()?);
        let app =
            Router::new().fallback(answer).layer(DefaultBodyLimit::max(64 << 20)).with_state(Arc::clone(&service));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (stop, stopped) = oneshot::channel();
        std::thread::spawn(move || {
            runtime.spawn(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, app).await });
            runtime.block_on(stopped)
        });
        Ok(Self { url, service, _stop: stop })
    }

    /// Answers the body of a Messages request, for an agent in this process.
    pub fn without_http(&self) -> impl Fn(&Value) -> (Reply, Usage) + use<> {
        let service = Arc::clone(&self.service);
        move |body| service.lock().expect("the script did not panic").serve(wire::read("", &HeaderMap::new(), body))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.service.lock().expect("the script did not panic").requests.clone()
    }
}

async fn answer(
    State(service): State<Arc<Mutex<ModelState>>>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let Some(wire) = Protocol::at(uri.path()) else { return StatusCode::NOT_FOUND.into_response() };
    let request = wire::read(uri.path(), &headers, &wire.as_messages(uri.path(), body));
    let (reply, usage) = service.lock().expect("the script did not panic").serve(request);
    tokio::time::sleep(reply.pause).await;
    let Some(status) = reply.error else {
        let events = stream::iter([Ok::<_, Infallible>(wire.stream(&reply, usage))]);
        let silence = stream::pending().take(usize::from(reply.break_off == Some(BreakOff::Hanging)));
        return ([("content-type", "text/event-stream")], Body::from_stream(events.chain(silence))).into_response();
    };
    let headers =
        axum::response::AppendHeaders(reply.retry_after_s.map(|seconds| ("retry-after", seconds.to_string())));
    let error = json!({"error": {"type": "error", "message": format!("scripted {status} {}", reply.text).trim()}});
    (StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST), headers, Json(error)).into_response()
}

impl ModelState {
    fn serve(&mut self, mut request: Request) -> (Reply, Usage) {
        let mut reply = (self.script)(&request);
        for (name, _) in &mut reply.calls {
            let offered = request.offered.iter().find(|offered| wire::own_name(offered) == name);
            *name = offered.unwrap_or(name).clone();
        }
        if reply.error.is_none() {
            self.cache.extend(self.under_way.extract_if(.., |(end, _)| *end <= request.at).map(|(_, text)| text));
            let input = format!("{}\0{}", request.model, request.prompt);
            let output = wire::spoken(&reply.text, &reply.calls);
            let before = self.cache.range::<String, _>(..&input).next_back();
            let after = self.cache.range::<String, _>((Bound::Included(&input), Bound::Unbounded)).next();
            let shared = |other: &String| other.bytes().zip(input.bytes()).take_while(|(a, b)| a == b).count();
            let cached = estimate_tokens(before.into_iter().chain(after).map(shared).max().unwrap_or(0));
            request.usage = Usage {
                input: estimate_tokens(input.len()) - cached,
                cached,
                output: estimate_tokens(output.len()) + reply.reasoning,
            };
            if request.usage.output > request.max_tokens {
                (request.usage.output, reply) = (request.max_tokens, reply.cut_at(request.max_tokens));
            }
            reply.pause += self
                .rate
                .map_or(Duration::ZERO, |rate| Duration::from_secs_f64(0.5 + request.usage.output as f64 / rate));
            self.under_way.push((request.at + reply.pause, input + &output));
        }
        let usage = if reply.hides_usage { Usage::default() } else { request.usage };
        self.requests.push(request);
        (reply, usage)
    }
}
