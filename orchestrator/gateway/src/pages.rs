//! The pages. Each is one document with its style and script inside, so that no route need be open for those.

use std::sync::LazyLock;

use axum::{
    Extension, Router,
    extract::{Path, State},
    response::{IntoResponse, Response},
    routing::get,
};
use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use deskbox_proto::{Result, bundle, transport::Transport};
use http::{StatusCode, header};
use sha2::{Digest, Sha256};

use crate::{
    caller::Caller,
    dashboard,
    tickets::{PATH, Pass, Right, Tickets},
    viewer,
};

macro_rules! web {
    ($($name:literal),*) => {
        [$(include_str!(concat!("../web/", $name))),*]
    };
}

const COMMON: [&str; 3] = web!("elements.js", "icons.js", "theme.js");
const VIEWING: [&str; 7] = web!(
    "socket.js",
    "picture.js",
    "keys.js",
    "pointer.js",
    "clipboard.js",
    "questions.js",
    "viewer.js"
);
const STYLES: [&str; 4] = web!("base.css", "viewer.css", "dashboard.css", "timeline.css");

static SIGN_IN: LazyLock<Page> = LazyLock::new(|| Page::new(&web!("sign_in.js")));
static VIEWER: LazyLock<Page> =
    LazyLock::new(|| Page::new(&[&VIEWING[..], &web!("viewer_page.js")].concat()));
static DASHBOARD: LazyLock<Page> = LazyLock::new(|| {
    Page::new(
        &[
            &VIEWING[..],
            &web!(
                "calls.js",
                "activity.js",
                "boxes.js",
                "cards.js",
                "creation.js",
                "detail.js",
                "timeline.js",
                "traces.js",
                "dashboard.js"
            ),
        ]
        .concat(),
    )
});
/// The viewer as an MCP App. Its host sets its policy.
pub static APP: LazyLock<String> =
    LazyLock::new(|| Page::new(&[&VIEWING[..], &web!("app.js")].concat()).html);

/// What comes before and after the data of an exported trace. It has no server to send its policy.
pub static TRACE: LazyLock<(String, String)> = LazyLock::new(|| {
    let Page { html, policy } = Page::new(&web!("timeline.js", "trace_page.js"));
    let html = html.replacen(
        "<title>",
        &format!("<meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">\n<title>"),
        1,
    );
    let (opening, closing) = html.rsplit_once("</body>").expect("the frame has one");
    (opening.to_owned(), format!("</body>{closing}"))
});

struct Page {
    html: String,
    policy: String,
}

impl Page {
    fn new(modules: &[&str]) -> Self {
        let (script, style) = (bundle(&[&COMMON, modules].concat()), STYLES.concat());
        let [script_hash, style_hash] =
            [&script, &style].map(|source| BASE64.encode(Sha256::digest(source)));
        let [frame] = web!("page.html");
        Self {
            html: frame
                .replace("/* style */", &style)
                .replace("/* script */", &script),
            policy: format!(
                "default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; \
                 img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
            ),
        }
    }

    fn response(&self, status: StatusCode, may_be_framed: bool) -> Response {
        let policy = format!(
            "{}{}",
            self.policy,
            if may_be_framed {
                ""
            } else {
                "; frame-ancestors 'none'"
            }
        );
        let headers = [
            (header::CONTENT_TYPE, "text/html; charset=utf-8"),
            (header::CONTENT_SECURITY_POLICY, &policy),
            (header::CACHE_CONTROL, "no-store"),
            (header::REFERRER_POLICY, "no-referrer"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        (status, headers, self.html.clone()).into_response()
    }
}

pub fn routes(tickets: Tickets, api: Transport) -> Router {
    Router::new()
        .route("/", get(sign_in))
        .route(&format!("{PATH}{{ticket}}"), get(page))
        .route(&format!("{PATH}{{ticket}}/check"), get(check))
        .route(&format!("{PATH}{{ticket}}/screen"), get(viewer::connect))
        .route(
            &format!("{PATH}{{ticket}}/calls"),
            get(dashboard::connect).with_state((tickets.clone(), api)),
        )
        .with_state(tickets)
}

async fn sign_in(Extension(caller): Extension<Caller>) -> Response {
    match caller.is_nobody() {
        true => (
            [(header::WWW_AUTHENTICATE, "Bearer")],
            SIGN_IN.response(StatusCode::UNAUTHORIZED, false),
        )
            .into_response(),
        false => SIGN_IN.response(StatusCode::OK, false),
    }
}

/// The viewer finds out for itself what is wrong with a link, and says so.
async fn page(State(tickets): State<Tickets>, Path(word): Path<String>) -> Response {
    match Pass::read(&tickets.fleet, &word).map(|pass| pass.ticket) {
        Ok(ticket) if ticket.right() == Right::Dashboard => {
            DASHBOARD.response(StatusCode::OK, false)
        }
        Ok(ticket) if ticket.right() == Right::Viewer => {
            VIEWER.response(StatusCode::OK, ticket.embed)
        }
        _ => VIEWER.response(StatusCode::UNAUTHORIZED, true),
    }
}

/// A browser does not tell a page why its WebSocket was refused.
async fn check(State(tickets): State<Tickets>, Path(word): Path<String>) -> Result<StatusCode> {
    if tickets.redeem(&word, Right::Dashboard).is_err() {
        tickets
            .fleet
            .get(&tickets.redeem(&word, Right::Viewer)?.ticket.r#box)?;
    }
    Ok(StatusCode::NO_CONTENT)
}
