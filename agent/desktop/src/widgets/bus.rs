//! Calls over D-Bus, to the accessibility bus or straight to a program.

use std::{os::unix::net::UnixStream, path::PathBuf};

use deskbox_elements::stale;
use deskbox_proto::{Error, Result, v1::Rect};
use futures::future::BoxFuture;
use serde::{Serialize, de::DeserializeOwned};
use zbus::{Connection, DynamicType, OwnedObjectPath, OwnedVariant, Type, connection::Builder};

pub const ROOT_PATH: &str = "/org/a11y/atspi/accessible/root";
const NULL_PATH: &str = "/org/a11y/atspi/null";
const PROPERTIES: &str = "org.freedesktop.DBus.Properties";
/// GTK 3 puts what is scrolled away at the lowest possible place.
const FARTHEST: u32 = 1 << 28;

/// A bus name and a path.
pub type Reference = (String, OwnedObjectPath);

/// How to reach a screen's session bus.
#[derive(Clone)]
pub struct BusAccess {
    pub address: String,
    /// Absent where we are the bus's user already.
    pub user: Option<u32>,
    /// Connects as that user, because buses admit no other, and because programs choose the paths.
    pub connect: fn(PathBuf) -> BoxFuture<'static, Result<UnixStream>>,
}

impl BusAccess {
    pub async fn open(&self, address: &str, is_direct: bool) -> Result<Connection> {
        let path = address
            .strip_prefix("unix:path=")
            .and_then(|rest| rest.split(',').next());
        let builder = match (self.user, path) {
            (Some(user), Some(path)) => {
                Builder::unix_stream((self.connect)(path.into()).await?).user_id(user)
            }
            (None, _) if address.starts_with("unix:") && !address.contains(';') => {
                Builder::address(address)
            }
            _ => {
                return Err(Error::unsupported(
                    "the accessibility bus is not a local socket",
                ));
            }
        };
        let built = if is_direct { builder.p2p() } else { builder }
            .build()
            .await;
        built.map_err(|error| {
            Error::unavailable(format!("cannot reach the accessibility bus: {error}"))
        })
    }
}

/// One object of one program.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub connection: &'a Connection,
    pub owner: &'a str,
    pub path: &'a str,
}

fn failed(error: zbus::Error) -> Error {
    match &error {
        zbus::Error::MethodError(name, ..) if name.ends_with("UnknownObject") => {
            stale("it has been removed from its window")
        }
        zbus::Error::MethodError(name, ..)
            if !name.ends_with("ServiceUnknown") && !name.ends_with("NoReply") =>
        {
            Error::unsupported(error.to_string())
        }
        zbus::Error::MethodError(..) | zbus::Error::InputOutput(_) => {
            stale("its program has ended")
        }
        _ => Error::unsupported(error.to_string()),
    }
}

fn in_full(interface: &str) -> String {
    match interface.contains('.') {
        true => interface.to_owned(),
        false => format!("org.a11y.atspi.{interface}"),
    }
}

pub fn is_null((_, path): &Reference) -> bool {
    path.as_str() == NULL_PATH
}

impl Object<'_> {
    pub async fn call<T: DeserializeOwned + Type>(
        self,
        interface: &str,
        method: &str,
        body: impl Serialize + DynamicType,
    ) -> Result<T> {
        let interface = in_full(interface);
        let answer = self
            .connection
            .call_method(
                Some(self.owner),
                self.path,
                Some(interface.as_str()),
                method,
                &body,
            )
            .await;
        answer
            .and_then(|answer| answer.body().deserialize())
            .map_err(failed)
    }

    pub async fn get<T: TryFrom<OwnedVariant>>(self, interface: &str, property: &str) -> Result<T> {
        let value: OwnedVariant = self
            .call(PROPERTIES, "Get", (in_full(interface), property))
            .await?;
        value
            .try_into()
            .map_err(|_| Error::unsupported(format!("{property} has an unexpected type")))
    }

    pub async fn set_value(self, value: f64) -> Result<()> {
        self.call(
            PROPERTIES,
            "Set",
            (in_full("Value"), "CurrentValue", zbus::Variant::from(value)),
        )
        .await
    }

    /// The least and the greatest value.
    pub async fn range(self) -> Result<(f64, f64)> {
        futures::try_join!(
            self.get("Value", "MinimumValue"),
            self.get("Value", "MaximumValue")
        )
    }

    pub async fn name(self) -> String {
        self.get("Accessible", "Name").await.unwrap_or_default()
    }

    pub async fn children(self) -> Result<Vec<Reference>> {
        self.call("Accessible", "GetChildren", ()).await
    }

    pub async fn states(self) -> Result<super::roles::States> {
        let words: Vec<u32> = self.call("Accessible", "GetState", ()).await?;
        Ok(super::roles::States(
            words
                .iter()
                .take(2)
                .rfold(0, |all, word| all << 32 | u64::from(*word)),
        ))
    }

    pub async fn extents(self, in_window: bool) -> Option<Rect> {
        let (x, y, width, height): (i32, i32, i32, i32) = self
            .call("Component", "GetExtents", u32::from(in_window))
            .await
            .ok()?;
        let rect = Rect {
            x,
            y,
            width: width.try_into().ok()?,
            height: height.try_into().ok()?,
        };
        let is_sane = [x.unsigned_abs(), y.unsigned_abs(), rect.width, rect.height]
            .iter()
            .all(|number| *number < FARTHEST);
        (is_sane && rect.area() > 0).then_some(rect)
    }

    /// Its first `longest` characters. LibreOffice answers a range past the end with nothing.
    pub async fn text(self, longest: i32) -> Result<String> {
        match self.get::<i32>("Text", "CharacterCount").await? {
            ..=0 => Ok(String::new()),
            count => Ok(self
                .call::<String>("Text", "GetText", (0, count.min(longest)))
                .await?
                .replace('\u{fffc}', "")),
        }
    }
}
