//! The server: thin RPC handlers over the screen, the browser and processes.

mod browser;
mod desktop;
mod processes;
mod screens;

use std::{os::fd::AsFd, sync::Arc};

use deskbox_browser::Browser;
use deskbox_proto::{
    Context, Result, serve,
    transport::MAX_MESSAGE_BYTES,
    v1::{
        BoxRequest, ReadyResponse,
        agent_server::{Agent, AgentServer},
        browser_server::BrowserServer,
        desktop_server::DesktopServer,
        processes_server::ProcessesServer,
    },
};
use tokio::{net::UnixListener, sync::Mutex};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status, service::Routes};

use crate::session::Session;
use screens::ScreenSlot;

type Reply<T> = Result<Response<T>, Status>;

struct Server {
    session: Session,
    screen: ScreenSlot,
    browser: Mutex<Option<Arc<Browser>>>,
}

/// Serves on the listening socket that init passes as standard input.
pub async fn run() -> Result<()> {
    let listen = || {
        let listener =
            std::os::unix::net::UnixListener::from(std::io::stdin().as_fd().try_clone_to_owned()?);
        listener.set_nonblocking(true)?;
        UnixListener::from_std(listener)
    };
    let listener = listen().context("standard input is not a listening socket")?;
    let server = Arc::new(Server {
        session: Session::load()?,
        screen: ScreenSlot::connect(),
        browser: Mutex::default(),
    });
    let router = Routes::new(AgentServer::from_arc(server.clone()))
        .add_service(
            DesktopServer::from_arc(server.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES),
        )
        .add_service(
            BrowserServer::from_arc(server.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES),
        )
        .add_service(ProcessesServer::from_arc(server).max_decoding_message_size(MAX_MESSAGE_BYTES))
        .prepare()
        .into_axum_router();
    loop {
        let (stream, _) = listener
            .accept()
            .await
            .context("cannot accept a connection")?;
        tokio::spawn(serve::connection(
            stream,
            router.clone(),
            CancellationToken::new(),
        ));
    }
}

#[tonic::async_trait]
impl Agent for Server {
    async fn ready(&self, _: Request<BoxRequest>) -> Reply<ReadyResponse> {
        self.screen.painted().await?;
        Ok(Response::new(ReadyResponse {
            agent_version: deskbox_proto::VERSION.to_owned(),
        }))
    }
}
