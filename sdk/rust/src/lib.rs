//! A client for a deskbox server.

mod autostart;
mod call;
mod copy;
mod handle;
mod home;
mod lease;
#[rustfmt::skip]
mod operations;
mod remote;

use std::{env, path::PathBuf, sync::Arc};

pub use deskbox_proto::{Error, ErrorCode, Result, v1};
use deskbox_proto::{
    guard::random_hex,
    text::check_name,
    transport::{HOLDER, MAX_RESPONSE_BYTES, REQUEST_ID, Transport, connect_unix},
    tunnel::Tunnels,
    v1::{
        access_client::AccessClient, actions_client::ActionsClient, browser_client::BrowserClient,
        capacity_client::CapacityClient, checkpoints_client::CheckpointsClient,
        clipboard_client::ClipboardClient, desktop_client::DesktopClient,
        dev_tools_client::DevToolsClient, elements_client::ElementsClient,
        files_client::FilesClient, fleet_client::FleetClient, logins_client::LoginsClient,
        model_tools_client::ModelToolsClient, people_client::PeopleClient,
        processes_client::ProcessesClient, recorder_client::RecorderClient,
        secrets_client::SecretsClient, server_client::ServerClient, sharing_client::SharingClient,
        site_data_client::SiteDataClient, tickets_client::TicketsClient,
        traces_client::TracesClient, windows_client::WindowsClient,
    },
};
use http::{HeaderValue, Uri, header};

pub use autostart::{NOTIFY_FLAG, READY_LINE};
pub use call::{Call, Replies};
pub use copy::{BoxPath, Place};
pub use handle::BoxHandle;
pub use home::Home;
pub use lease::Lease;
use remote::unreachable;

pub const HOLDER_VARIABLE: &str = "DESKBOX_HOLDER";

/// A name for the holder of a screen lease, which no other program has.
pub fn new_holder() -> Result<String> {
    Ok(format!("client-{}", random_hex::<4>()?))
}

/// It connects on first use, and again whenever the connection has broken.
#[derive(Clone)]
pub struct Client(Transport);

impl Client {
    /// The server that the command line would use. The user's own is started when it is first needed.
    pub fn new() -> Result<Self> {
        let deskbox = env::var_os("DESKBOX_EXECUTABLE").unwrap_or("deskbox".into());
        let client = Self::from_environment()?.map_or_else(
            || Home::locate().map(|home| Self::local(home, deskbox.into())),
            Ok,
        )?;
        let holder = env::var(HOLDER_VARIABLE)
            .ok()
            .filter(|name| !name.trim().is_empty());
        client.with_holder(&holder.map_or_else(new_holder, Ok)?)
    }

    /// The server that `DESKBOX_SERVER` and `DESKBOX_TOKEN` name, if any.
    pub fn from_environment() -> Result<Option<Self>> {
        let variable = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
        variable("DESKBOX_SERVER")
            .map(|address| Self::remote(address.trim(), variable("DESKBOX_TOKEN").as_deref()))
            .transpose()
    }

    /// The server of `home`. When none answers, it is started from the executable `deskbox`.
    pub fn local(home: Home, deskbox: PathBuf) -> Self {
        let place = Arc::new((home, deskbox));
        Self(Transport::dialing(
            Uri::from_static("http://localhost"),
            move || {
                let place = place.clone();
                async move { autostart::connect(&place.0, &place.1).await }
            },
        ))
    }

    /// The server on a Unix socket.
    pub fn socket(path: PathBuf) -> Self {
        Self::socket_of(remote::SERVER, path)
    }

    fn socket_of(peer: remote::Peer, path: PathBuf) -> Self {
        Self(Transport::dialing(
            Uri::from_static("http://localhost"),
            move || {
                std::future::ready(
                    connect_unix(&path).map_err(|error| unreachable(peer, path.display(), &error)),
                )
            },
        ))
    }

    /// The server at `HOST:PORT`, `http://HOST:PORT`, `https://HOST:PORT` or `unix:PATH`.
    pub fn remote(address: &str, token: Option<&str>) -> Result<Self> {
        Self::at(remote::SERVER, address, token)
    }

    /// One box's agent, with no server between.
    pub fn lone_agent(address: &str, token: Option<&str>) -> Result<Self> {
        Self::at(remote::AGENT, address, token)
    }

    fn at(peer: remote::Peer, address: &str, token: Option<&str>) -> Result<Self> {
        if let Some(path) = address.strip_prefix("unix:") {
            return Ok(Self::socket_of(peer, path.trim_start_matches("//").into()));
        }
        let transport = remote::transport(address, peer)?;
        let Some(token) = token else {
            return Ok(Self(transport));
        };
        let mut credentials = HeaderValue::try_from(format!("Bearer {}", token.trim()))
            .map_err(|_| Error::invalid("the token holds a character that no header can"))?;
        credentials.set_sensitive(true);
        Ok(Self(
            transport.with_header(header::AUTHORIZATION, credentials),
        ))
    }

    /// A client whose box operations and creations run at most once, however often they are sent with this id.
    pub fn with_request_id(&self, id: &str) -> Result<Self> {
        let id = HeaderValue::try_from(id)
            .map_err(|_| Error::invalid("a request id is printable text"))?;
        Ok(Self(self.transport().with_header(REQUEST_ID, id)))
    }

    /// A client whose calls meet screen leases under this name. [`Self::new`] gives each one a name of its own.
    pub fn with_holder(&self, name: &str) -> Result<Self> {
        check_name(name.trim(), "a holder's")?;
        Ok(Self(self.transport().with_header(
            HOLDER,
            name.trim().try_into().expect("a name is printable"),
        )))
    }

    pub fn transport(&self) -> Transport {
        self.0.clone()
    }

    pub fn server(&self) -> ServerClient<Transport> {
        ServerClient::new(self.transport())
    }

    pub fn fleet(&self) -> FleetClient<Transport> {
        FleetClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn capacity(&self) -> CapacityClient<Transport> {
        CapacityClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn checkpoints(&self) -> CheckpointsClient<Transport> {
        CheckpointsClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn traces(&self) -> TracesClient<Transport> {
        TracesClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn access(&self) -> AccessClient<Transport> {
        AccessClient::new(self.transport())
    }

    pub fn tunnels(&self, r#box: &str) -> Tunnels {
        Tunnels::new(self.transport(), r#box.to_owned())
    }

    pub fn desktop(&self) -> DesktopClient<Transport> {
        DesktopClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn browser(&self) -> BrowserClient<Transport> {
        BrowserClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn elements(&self) -> ElementsClient<Transport> {
        ElementsClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn site_data(&self) -> SiteDataClient<Transport> {
        SiteDataClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn logins(&self) -> LoginsClient<Transport> {
        LoginsClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn dev_tools(&self) -> DevToolsClient<Transport> {
        DevToolsClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn tickets(&self) -> TicketsClient<Transport> {
        TicketsClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn people(&self) -> PeopleClient<Transport> {
        PeopleClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn sharing(&self) -> SharingClient<Transport> {
        SharingClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn recorder(&self) -> RecorderClient<Transport> {
        RecorderClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn secrets(&self) -> SecretsClient<Transport> {
        SecretsClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn windows(&self) -> WindowsClient<Transport> {
        WindowsClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn clipboard(&self) -> ClipboardClient<Transport> {
        ClipboardClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn actions(&self) -> ActionsClient<Transport> {
        ActionsClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn model_tools(&self) -> ModelToolsClient<Transport> {
        ModelToolsClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn files(&self) -> FilesClient<Transport> {
        FilesClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn processes(&self) -> ProcessesClient<Transport> {
        ProcessesClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }
}
