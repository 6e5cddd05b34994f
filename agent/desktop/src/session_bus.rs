//! The session bus of somebody's own desktop.

use std::{collections::HashMap, time::Duration};

use deskbox_proto::{Error, Result, boot::stretched};
use serde::{Serialize, de::DeserializeOwned};
use tokio::runtime::Handle;
use zbus::{Connection, DynamicType, MessageStream, OwnedVariant, Type, Variant};

const CALL_DEADLINE: Duration = Duration::from_secs(15);
const PROPERTIES: &str = "org.freedesktop.DBus.Properties";
const NOTICES: Place = [
    "org.freedesktop.Notifications",
    "/org/freedesktop/Notifications",
    "org.freedesktop.Notifications",
];
const ACCESSIBILITY: Place = ["org.a11y.Bus", "/org/a11y/bus", "org.a11y.Status"];

/// A bus name, a path and an interface.
pub type Place<'a> = [&'a str; 3];
pub type Options<'a> = HashMap<&'a str, Variant<'a>>;

#[derive(Clone)]
pub struct SessionBus {
    pub(crate) connection: Connection,
    runtime: Handle,
}

fn failure(error: zbus::Error) -> Error {
    Error::unsupported(deskbox_proto::text::shorten(&error.to_string(), 300))
}

impl SessionBus {
    pub async fn open() -> Result<Self> {
        let connection =
            tokio::time::timeout(stretched(CALL_DEADLINE), Connection::session()).await;
        let connection =
            connection.map_err(|_| Error::timeout("the session bus does not answer"))?;
        Ok(Self {
            connection: connection
                .map_err(|error| failure(error).within("cannot reach the session bus"))?,
            runtime: Handle::current(),
        })
    }

    /// For a backend, whose calls block.
    pub(crate) fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    pub(crate) async fn call<T: DeserializeOwned + Type>(
        &self,
        [name, path, interface]: Place<'_>,
        method: &str,
        body: impl Serialize + DynamicType,
    ) -> Result<T> {
        let answer = tokio::time::timeout(
            stretched(CALL_DEADLINE),
            self.connection
                .call_method(Some(name), path, Some(interface), method, &body),
        )
        .await;
        let answer = answer.map_err(|_| Error::timeout(format!("{name} does not answer")))?;
        answer
            .and_then(|answer| answer.body().deserialize())
            .map_err(failure)
    }

    pub(crate) async fn get<T: TryFrom<OwnedVariant>>(
        &self,
        [name, path, interface]: Place<'_>,
        property: &str,
    ) -> Result<T> {
        let value: OwnedVariant = self
            .call([name, path, PROPERTIES], "Get", (interface, property))
            .await?;
        value
            .try_into()
            .map_err(|_| Error::unsupported(format!("{property} has an unexpected type")))
    }

    pub(crate) async fn listen(&self, rule: &str) -> Result<MessageStream> {
        MessageStream::for_match_rule(rule, &self.connection, None)
            .await
            .map_err(failure)
    }

    /// The program that shows notices.
    pub async fn notifier(&self) -> Result<String> {
        let about: Result<(String, String, String, String)> =
            self.call(NOTICES, "GetServerInformation", ()).await;
        about
            .map(|(name, ..)| format!("{} shows them", deskbox_proto::text::shorten(&name, 60)))
            .map_err(|_| {
                Error::unsupported("no program shows them, so nobody is told when an agent is done")
                    .with_hint("run one, such as dunst or mako")
            })
    }

    pub async fn notify(&self, summary: &str, body: &str) -> Result<()> {
        let notice = (
            "deskbox",
            0_u32,
            "",
            summary,
            body,
            Vec::<String>::new(),
            Options::new(),
            -1_i32,
        );
        self.call::<u32>(NOTICES, "Notify", notice).await.map(drop)
    }

    /// Whether toolkits are asked to publish their widgets.
    pub async fn has_accessibility(&self) -> Result<bool> {
        self.get(ACCESSIBILITY, "IsEnabled").await
    }

    pub async fn set_accessibility(&self, is_on: bool) -> Result<()> {
        let [name, path, interface] = ACCESSIBILITY;
        self.call(
            [name, path, PROPERTIES],
            "Set",
            (interface, "IsEnabled", Variant::from(is_on)),
        )
        .await
    }
}
