//! Finding out who would get a secret, and whether what is typed is one.

use std::time::Duration;

use deskbox_elements::{Node, Reading};
use deskbox_proto::{
    Error, Result,
    boot::stretched,
    secrets::Recipient,
    v1::{Pin, SetSecretRequest, Window},
};

use tokio::time::timeout;

use super::{Desk, Hand, Subject};

const PASSWORD_PATIENCE: Duration = Duration::from_millis(400);

impl Desk {
    async fn app_of(&self, is_it: impl Fn(&Window) -> bool) -> Result<Recipient> {
        let window = self.screen.windows().await?.into_iter().find(is_it);
        Ok(Recipient::App(
            window.map(|window| window.class).unwrap_or_default(),
        ))
    }

    /// Whether keys may go to a password's field. With `anywhere`, they may move the focus on their way.
    pub async fn is_at_password(&self, anywhere: bool) -> bool {
        let patience = stretched(PASSWORD_PATIENCE);
        if self.browser.running().is_some() {
            let in_page = async {
                match self.subject(&Pin::default()).await {
                    Ok(Subject::Page(tab)) => {
                        tab.is_at_password(anywhere).await.unwrap_or(Some(true))
                    }
                    _ => None,
                }
            };
            if let Some(answer) = timeout(patience, in_page).await.unwrap_or(Some(true)) {
                return answer;
            }
        }
        let mut windows = self
            .screen
            .windows_after_input()
            .await
            .into_iter()
            .flatten();
        let Some(window) =
            windows.find(|window| window.active && *self.unreadable.lock() != window.id)
        else {
            return false;
        };
        let read = async {
            self.widgets
                .unasked_root(&window)
                .await?
                .tree(&Reading {
                    brief: true,
                    ..Reading::default()
                })
                .await
        };
        match timeout(patience, read).await {
            Ok(Ok(tree)) => tree.nodes.iter().any(|node| node.is("password")),
            _ => {
                *self.unreadable.lock() = window.id;
                false
            }
        }
    }

    /// Where keys go now. The browser's address bar is no part of its page.
    pub async fn focused_recipient(&self) -> Result<Recipient> {
        if let Subject::Page(tab) = self.subject(&Pin::default()).await?
            && let Some(origin) = tab.focused_origin().await?
        {
            return Ok(Recipient::Page(origin));
        }
        self.app_of(|window| window.active).await
    }
}

impl Hand<'_> {
    pub(super) async fn fill_secret(
        &mut self,
        node: &Node,
        secret: &SetSecretRequest,
    ) -> Result<Option<Node>> {
        if secret.is_bound() {
            let holder = &node.handle.holder;
            let recipient = match holder.clone().origin().await? {
                Some(origin) => Recipient::Page(origin),
                None => {
                    let id = holder
                        .clone()
                        .show(node.handle.local, &self.desk.screen.windows().await?)
                        .await?;
                    self.desk.app_of(|window| window.id == id).await?
                }
            };
            secret.check_may_go_to(&recipient)?;
        }
        // What a field has made of the secret would not be recognised, and so not masked.
        self.fill(node, &secret.value).await.map_err(|error| {
            match error.message.starts_with("holds ") {
                true => Error {
                    message: "holds another value than it was given".to_owned(),
                    ..error
                },
                false => error,
            }
        })
    }
}
