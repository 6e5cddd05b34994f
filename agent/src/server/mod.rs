//! The server: thin RPC handlers over the screens, the browser, processes and files.

mod actions;
mod agent;
mod browser;
mod browsing;
mod desktop;
mod devtools;
mod elements;
mod events;
mod files;
mod launch;
mod plan;
mod policy_hint;
mod processes;
mod requests;
mod screens;
mod site_data;
mod steps;
mod tunnels;
mod waiting;

use std::sync::Arc;

use deskbox_proto::{
    Context, Result,
    boot::Boot,
    transport::{MAX_MESSAGE_BYTES, Transport},
    v1::{
        actions_server::ActionsServer, agent_server::AgentServer, browser_server::BrowserServer,
        clipboard_server::ClipboardServer, desktop_server::DesktopServer,
        dev_tools_server::DevToolsServer, elements_server::ElementsServer,
        files_server::FilesServer, model_tools_server::ModelToolsServer,
        processes_server::ProcessesServer, site_data_server::SiteDataServer,
        tunnels_server::TunnelsServer, windows_server::WindowsServer,
    },
};
use futures::stream::BoxStream;

use tonic::{Response, Status, service::Routes};

use crate::{
    door,
    session::{ScreenId, Session},
};
pub use agent::NO_SANDBOX;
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

pub async fn run() -> Result<()> {
    crate::process::end_abandoned();
    let server = Server {
        session: Session::load()?.into(),
        screens: Arc::new(Screens::new()),
        events: Arc::default(),
    };
    ScreenId::first(server.session.boot.screens).for_each(|screen| server.screens.connect(screen));
    let most = MAX_MESSAGE_BYTES;
    let routes = Routes::new(AgentServer::new(server.clone()))
        .add_service(DesktopServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(WindowsServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(ClipboardServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(BrowserServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(ElementsServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(SiteDataServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(DevToolsServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(ActionsServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(TunnelsServer::new(tunnels::Waiting::default()))
        .add_service(FilesServer::new(server.clone()).max_decoding_message_size(most))
        .add_service(ProcessesServer::new(server).max_decoding_message_size(most));
    let model_tools = deskbox_model_tools::Service::new(Transport::in_process(
        routes.clone().into_axum_router().with_state(()),
    ));
    let router = routes
        .add_service(ModelToolsServer::new(model_tools).max_decoding_message_size(most))
        .into_axum_router()
        .layer(axum::middleware::from_fn_with_state(
            requests::Ledger::load(),
            requests::at_most_once,
        ))
        .with_state(());
    door::serve(&Boot::own()?.door, router)
        .await
        .context("standard input is not a listening socket")
}
