//! The model services, other than DeepSeek, that dsh is set up for.

/// A kind of model service that dsh can talk to.
pub struct Service {
    /// As `provider` names it.
    pub name: &'static str,
    /// As dsh names it.
    pub protocol: &'static str,
    /// Where it listens on this machine, if it is a local one.
    pub usual_url: Option<&'static str>,
    pub needs_a_model: bool,
    pub context_tokens: u64,
}

const CHAT: &str = "openai-completions";
const REMOTE: Service = Service {
    name: "openai-compatible",
    protocol: CHAT,
    usual_url: None,
    needs_a_model: true,
    context_tokens: 128_000,
};
const LOCAL: Service = Service { context_tokens: 32_768, ..REMOTE };

static ALL: [Service; 4] = [
    REMOTE,
    Service { name: "anthropic-compatible", protocol: "anthropic-messages", ..REMOTE },
    Service { name: "llama.cpp", usual_url: Some("http://127.0.0.1:8080"), needs_a_model: false, ..LOCAL },
    Service { name: "ollama", usual_url: Some("http://127.0.0.1:11434"), ..LOCAL },
];

impl Service {
    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|service| service.name == name)
    }

    /// Vendors give their address with and without `/v1`, and each protocol's client wants one of the two.
    pub fn endpoint(&self, base_url: &str) -> String {
        let url = base_url.trim_end_matches('/');
        let has_path = url.matches('/').count() > 2;
        match self.protocol {
            CHAT if has_path => url.to_owned(),
            CHAT => format!("{url}/v1"),
            _ => url.trim_end_matches("/v1").to_owned(),
        }
    }
}
