//! The server: thin RPC handlers over the screens, the browser, processes and files.

mod actions;
mod agent;
mod attachment;
mod browser;
mod browsing;
mod desktop;
mod devtools;
mod elements;
mod events;
mod files;
mod gate;
mod journal;
mod keeping;
mod launch;
mod passwords;
mod plan;
mod policy_hint;
mod processes;
mod requests;
mod screens;
mod sharing;
mod site_data;
mod steps;
mod supervision;
mod tunnels;
mod waiting;

use std::sync::Arc;

use deskbox_proto::{
    Context, Result,
    boot::Boot,
    catalog,
    transport::{MAX_MESSAGE_BYTES, Transport},
    v1::{
        ExecRequest, actions_server::ActionsServer, agent_server::AgentServer,
        attachment_server::AttachmentServer, browser_server::BrowserServer,
        clipboard_server::ClipboardServer, desktop_server::DesktopServer,
        dev_tools_server::DevToolsServer, elements_server::ElementsServer,
        files_server::FilesServer, journal_server::JournalServer, keeping_server::KeepingServer,
        model_tools_server::ModelToolsServer, processes_server::ProcessesServer,
        recorder_server::RecorderServer, sharing_server::SharingServer,
        site_data_server::SiteDataServer, supervision_server::SupervisionServer,
        tunnels_server::TunnelsServer, windows_server::WindowsServer,
    },
};
use futures::{FutureExt, stream::BoxStream};
use prost::Message;
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use tonic::{Response, Status, service::Routes};

use crate::{
    attached::Presence,
    custody::Custodian,
    door,
    recorder::Recorder,
    session::{ScreenId, Session},
};
pub use agent::NO_SANDBOX;
use events::Events;
pub use screens::Screens;

pub type Reply<T> = Result<Response<T>, Status>;
pub type Replies<T> = BoxStream<'static, Result<T, Status>>;

#[derive(Clone)]
pub struct Server {
    session: Arc<Session>,
    pub screens: Arc<Screens>,
    events: Arc<Events>,
    custodian: Arc<Custodian>,
    recorder: Arc<Recorder>,
    /// Present on somebody's own desktop.
    pub presence: Option<Arc<Presence>>,
}

impl Server {
    pub fn start() -> Result<Self> {
        crate::process::end_abandoned();
        if crate::pod::own().is_some() || crate::session::is_in_sandbox() {
            // Or the box's root could attach to it, and write its own trace.
            set_dumpable_behavior(DumpableBehavior::NotDumpable)
                .context("cannot keep debuggers out")?;
        }
        let (session, custodian) = (Arc::new(Session::load()?), Arc::<Custodian>::default());
        let screens = Arc::new(Screens::new(custodian.clone()));
        custodian.resume(&screens);
        let recorder = Recorder::resume(session.clone(), screens.clone(), custodian.clone());
        let server = Server {
            presence: session
                .boot
                .attached
                .as_ref()
                .map(|attached| Presence::new(attached.done_after)),
            session,
            screens,
            events: Arc::default(),
            custodian,
            recorder,
        };
        ScreenId::first(server.session.boot.screens)
            .for_each(|screen| server.screens.connect(screen));
        Ok(server)
    }

    pub async fn serve(self) -> Result<()> {
        let (server, most) = (self, MAX_MESSAGE_BYTES);
        let routes = Routes::new(AgentServer::new(server.clone()))
            .add_service(AttachmentServer::new(server.clone()))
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
            .add_service(
                KeepingServer::new(server.clone())
                    .max_decoding_message_size(deskbox_proto::transport::MAX_RESPONSE_BYTES),
            )
            .add_service(SharingServer::new(server.clone()))
            .add_service(RecorderServer::new(server.clone()))
            .add_service(SupervisionServer::new(server.clone()).max_decoding_message_size(most))
            .add_service(ProcessesServer::new(server.clone()).max_decoding_message_size(most));
        let gate = axum::middleware::from_fn_with_state(server.clone(), gate::admit);
        let admit_command = move |request: ExecRequest| {
            let (server, exec) = (
                server.clone(),
                catalog::find("exec").expect("it is declared"),
            );
            async move { server.admit(exec, &request.encode_to_vec(), "").await }.boxed()
        };
        let api = Transport::in_process(
            routes
                .clone()
                .into_axum_router()
                .layer(gate.clone())
                .with_state(()),
        );
        let model_tools = deskbox_model_tools::Service::new(api, Arc::new(admit_command));
        let journal = journal::Journal::new()?;
        let router = routes
            .add_service(JournalServer::from_arc(journal.clone()))
            .add_service(ModelToolsServer::new(model_tools).max_decoding_message_size(most))
            .into_axum_router()
            .layer(gate)
            // Within the request ids, so that a call that is sent twice is one step, with its real outcome.
            .layer(axum::middleware::from_fn_with_state(journal, journal::keep))
            .layer(axum::middleware::from_fn_with_state(
                requests::Ledger::load(),
                requests::at_most_once,
            ))
            .with_state(());
        door::serve(&Boot::own()?.door, router)
            .await
            .context("standard input is not a listening socket")
    }
}
