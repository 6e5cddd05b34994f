//! A client for a deskbox server.

mod autostart;
mod copy;
mod home;

use std::{env, path::PathBuf, sync::Arc};

pub use deskbox_proto::{Error, ErrorCode, Result, v1};
use deskbox_proto::{
    transport::{MAX_RESPONSE_BYTES, Transport, connect_unix},
    v1::{
        actions_client::ActionsClient, browser_client::BrowserClient,
        clipboard_client::ClipboardClient, desktop_client::DesktopClient,
        dev_tools_client::DevToolsClient, elements_client::ElementsClient,
        files_client::FilesClient, fleet_client::FleetClient, logins_client::LoginsClient,
        processes_client::ProcessesClient, server_client::ServerClient,
        site_data_client::SiteDataClient, tickets_client::TicketsClient,
        windows_client::WindowsClient,
    },
};
use http::{HeaderValue, Uri, header};
use tokio::net::TcpStream;

pub use autostart::{NOTIFY_FLAG, READY_LINE};
pub use copy::{BoxPath, Place};
pub use home::Home;

const CONNECT_DEADLINE: std::time::Duration = std::time::Duration::from_secs(10);

/// It connects on first use, and again whenever the connection has broken.
#[derive(Clone)]
pub struct Client(Transport);

impl Client {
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
        Self(Transport::dialing(
            Uri::from_static("http://localhost"),
            move || {
                std::future::ready(
                    connect_unix(&path).map_err(|error| unreachable(path.display(), &error)),
                )
            },
        ))
    }

    /// The server at `HOST:PORT`, `http://HOST:PORT` or `unix:PATH`.
    pub fn remote(address: &str, token: Option<&str>) -> Result<Self> {
        if let Some(path) = address.strip_prefix("unix:") {
            return Ok(Self::socket(path.trim_start_matches("//").into()));
        }
        let origin = address
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), None | Some("http")));
        let authority = origin
            .and_then(|uri| uri.authority().cloned())
            .ok_or_else(|| {
                Error::invalid(format!("{address:?} is not a server's address"))
                    .with_hint("write http://HOST:PORT or unix:PATH")
            })?;
        let target = format!(
            "{}:{}",
            authority.host(),
            authority.port_u16().unwrap_or(80)
        );
        let origin = format!("http://{authority}")
            .parse()
            .expect("it was parsed as an authority");
        let transport = Transport::dialing(origin, move || connect_tcp(target.clone()));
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

    /// A client whose box operations run at most once, however often they are sent with this id.
    pub fn with_request_id(&self, id: &str) -> Result<Self> {
        let id = HeaderValue::try_from(id)
            .map_err(|_| Error::invalid("a request id is printable text"))?;
        Ok(Self(self.transport().with_request_id(Some(&id))))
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

    pub fn windows(&self) -> WindowsClient<Transport> {
        WindowsClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn clipboard(&self) -> ClipboardClient<Transport> {
        ClipboardClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn actions(&self) -> ActionsClient<Transport> {
        ActionsClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn files(&self) -> FilesClient<Transport> {
        FilesClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    pub fn processes(&self) -> ProcessesClient<Transport> {
        ProcessesClient::new(self.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }
}

async fn connect_tcp(target: String) -> Result<TcpStream> {
    let connect = async {
        let stream = tokio::time::timeout(CONNECT_DEADLINE, TcpStream::connect(&target)).await??;
        stream.set_nodelay(true).map(|()| stream)
    };
    connect.await.map_err(|error| unreachable(&target, &error))
}

fn unreachable(address: impl std::fmt::Display, cause: &std::io::Error) -> Error {
    Error::unavailable(format!("cannot reach the server at {address}: {cause}"))
        .with_hint("check DESKBOX_SERVER, and that `deskbox serve` runs there")
        .with_retry(true)
}
