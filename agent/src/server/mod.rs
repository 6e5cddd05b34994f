//! The server: thin RPC handlers over the screens, the browser, processes and files.

mod actions;
mod browser;
mod browsing;
mod desktop;
mod devtools;
mod elements;
mod events;
mod files;
mod launch;
mod plan;
mod processes;
mod requests;
mod screens;
mod site_data;
mod steps;
mod waiting;

use std::{os::fd::AsFd, sync::Arc};

use deskbox_proto::{
    Context, Result, serve,
    transport::MAX_MESSAGE_BYTES,
    v1::{
        BoxRequest, ReadyResponse,
        actions_server::ActionsServer,
        agent_server::{Agent, AgentServer},
        browser_server::BrowserServer,
        clipboard_server::ClipboardServer,
        desktop_server::DesktopServer,
        dev_tools_server::DevToolsServer,
        elements_server::ElementsServer,
        files_server::FilesServer,
        processes_server::ProcessesServer,
        site_data_server::SiteDataServer,
        windows_server::WindowsServer,
    },
};
use futures::stream::BoxStream;
use tokio::net::UnixListener;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status, service::Routes};

use crate::session::{ScreenId, Session};
use events::Events;
use screens::Screens;

type Reply<T> = Result<Response<T>, Status>;
type Replies<T> = BoxStream<'static, Result<T, Status>>;

#[derive(Clone)]
struct Server {
    session: Arc<Session>,
    screens: Arc<Screens>,
    events: Arc<Events>,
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
    crate::process::end_abandoned();
    let server = Server {
        session: Session::load()?.into(),
        screens: Arc::new(Screens::new()),
        events: Arc::default(),
    };
    ScreenId::first(server.session.boot.screens).for_each(|screen| server.screens.connect(screen));
    let most = MAX_MESSAGE_BYTES;
    let router = Routes::new(AgentServer::new(server.clone()))
        .add_service(DesktopServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(WindowsServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(ClipboardServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(BrowserServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(ElementsServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(SiteDataServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(DevToolsServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(ActionsServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(FilesServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(ProcessesServer::new(server).max_decoding_message_size(most))
        .into_axum_router()
        .layer(axum::middleware::from_fn_with_state(
            requests::Ledger::load(),
            requests::at_most_once,
        ))
        .with_state(());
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
        for screen in ScreenId::first(self.session.boot.screens) {
            self.screens.painted(screen).await?;
        }
        Ok(Response::new(ReadyResponse {
            agent_version: deskbox_proto::VERSION.to_owned(),
        }))
    }
}
