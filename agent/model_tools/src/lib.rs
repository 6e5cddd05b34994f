//! Model vendors' computer-use tools. Each call becomes calls of the box's own API.

mod anthropic;
mod arguments;
mod declarations;
mod editor;
mod gemini;
mod openai;
mod shell;
mod view;

use std::sync::{Arc, OnceLock};

use deskbox_proto::{
    Error, Result, json,
    serve::to_the_end,
    text::shorten,
    transport::Transport,
    v1::{
        CallToolRequest, CallToolResponse, DeclareToolsRequest, DeclareToolsResponse, ExecRequest,
        model_tools_server::ModelTools,
    },
};
use futures::future::BoxFuture;
use serde_json::Value;
use tonic::{Request, Response, Status};

use editor::Editor;
use shell::Shells;
use view::{Vendor, View};

/// Each may return an image.
const MOST_CALLS: usize = 50;
const NOT_EXECUTED: &str = "Not executed: an earlier computer action in this turn failed.";

/// Decides whether a command may run now. The bash tool's go to a shell that has been admitted before.
pub type Admission = Arc<dyn Fn(ExecRequest) -> BoxFuture<'static, Result<()>> + Send + Sync>;

#[derive(Clone)]
pub struct Service {
    api: Transport,
    shells: Arc<Shells>,
    editor: Arc<Editor>,
}

/// The calls that a model made at once.
struct Turn {
    service: Service,
    screen: u32,
    max_size: u32,
    first_error: Option<Error>,
    masked: Arc<OnceLock<bool>>,
    /// The later actions were chosen for a screen that the failed one did not bring about.
    has_action_failed: bool,
}

enum Call<'a> {
    Anthropic(&'a Value),
    OpenAi(&'a Value),
    Gemini(gemini::Call<'a>),
}

impl<'a> Call<'a> {
    fn recognize(item: &'a Value) -> Option<Self> {
        match item["type"].as_str() {
            Some("tool_use") => Some(Self::Anthropic(item)),
            Some("computer_call" | "function_call") if item["call_id"].is_string() => {
                Some(Self::OpenAi(item))
            }
            _ => gemini::Call::recognize(item).map(Self::Gemini),
        }
    }

    /// Why the vendor wants a person to approve it first.
    fn concerns(&self) -> Vec<&str> {
        match self {
            Self::Anthropic(_) => Vec::new(),
            Self::OpenAi(call) => openai::concerns(call),
            Self::Gemini(call) => call.concern().into_iter().collect(),
        }
    }
}

impl Turn {
    async fn view(&self, vendor: Vendor) -> Result<View> {
        let mut view =
            View::open(self.service.api.clone(), self.screen, vendor, self.max_size).await?;
        view.masked = self.masked.clone();
        Ok(view)
    }

    fn noting<T>(&mut self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| {
            self.first_error.get_or_insert_with(|| error.clone());
        })
    }

    /// Runs an action on the screen, unless an earlier one has failed.
    async fn act<T>(&mut self, action: impl Future<Output = Result<T>>) -> Result<T> {
        if self.has_action_failed {
            return Err(Error::precondition(NOT_EXECUTED));
        }
        let outcome = action.await;
        self.has_action_failed = outcome.is_err();
        self.noting(outcome)
    }
}

impl Service {
    pub fn new(api: Transport, admission: Admission) -> Self {
        Self {
            shells: Arc::new(Shells::new(admission)),
            editor: Arc::new(Editor::new(api.clone())),
            api,
        }
    }

    async fn run(self, request: CallToolRequest) -> Result<CallToolResponse> {
        let given = json::parse(request.call.as_bytes())?;
        let items = given
            .as_array()
            .map_or(std::slice::from_ref(&given), Vec::as_slice);
        let calls: Vec<_> = items.iter().filter_map(Call::recognize).collect();
        // A whole message would otherwise pass for a turn without calls, which ends an agent's loop.
        let is_stray = |item: &Value| {
            !item.is_object()
                || ["content", "parts", "output"]
                    .iter()
                    .any(|key| item[key].is_array())
                    && item["type"].is_null()
        };
        if calls.is_empty() && !given.is_array() || items.iter().any(is_stray) {
            return Err(Error::invalid(format!("this is no tool call: {}", shorten(&request.call, 100)))
                .with_hint("give a `tool_use` block, a `computer_call` item or a function call, or the list that holds them"));
        }
        if calls.len() > MOST_CALLS {
            return Err(Error::invalid(format!(
                "a turn has at most {MOST_CALLS} calls"
            )));
        }
        let concerns: Vec<_> = calls.iter().flat_map(Call::concerns).collect();
        if !concerns.is_empty() && !request.confirmed {
            return Err(Error::denied(format!(
                "the vendor asks for a person's approval: {}",
                shorten(&concerns.join("; "), 2000)
            ))
            .with_hint("nothing was done; once a person agrees, send the same with `confirmed`"));
        }
        let mut turn = Turn {
            service: self,
            screen: request.screen,
            max_size: request.max_size,
            first_error: None,
            masked: Arc::default(),
            has_action_failed: false,
        };
        let (mut results, mut remarks) = (Vec::new(), Vec::new());
        for call in calls {
            results.push(match call {
                Call::Anthropic(call) => anthropic::answer(&mut turn, call).await,
                Call::OpenAi(call) => openai::answer(&mut turn, call, &mut remarks).await?,
                Call::Gemini(call) => gemini::answer(&mut turn, &call).await?,
            });
        }
        let result = match given.is_array() {
            true => results.into_iter().chain(remarks).collect(),
            false => results.swap_remove(0),
        };
        Ok(CallToolResponse {
            result: result.to_string(),
            error: turn.first_error,
            masked: turn.masked.get().copied(),
        })
    }
}

#[tonic::async_trait]
impl ModelTools for Service {
    async fn declare_tools(
        &self,
        request: Request<DeclareToolsRequest>,
    ) -> Result<Response<DeclareToolsResponse>, Status> {
        Ok(Response::new(
            declarations::declare(self.api.clone(), request.into_inner()).await?,
        ))
    }

    async fn call_tool(
        &self,
        request: Request<CallToolRequest>,
    ) -> Result<Response<CallToolResponse>, Status> {
        let (metadata, _, request) = request.into_parts();
        let service = Self {
            api: self.api.clone().on_behalf_of(&metadata.into_headers()),
            ..self.clone()
        };
        Ok(Response::new(to_the_end(service.run(request)).await?))
    }
}
