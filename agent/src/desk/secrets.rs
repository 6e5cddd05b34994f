//! Finding out who would get a secret.

use deskbox_elements::Node;
use deskbox_proto::{
    Error, Result,
    secrets::Recipient,
    v1::{Pin, SetSecretRequest, Window},
};

use super::{Desk, Hand, Subject};

impl Desk {
    async fn app_of(&self, is_it: impl Fn(&Window) -> bool) -> Result<Recipient> {
        let window = self.screen.windows().await?.into_iter().find(is_it);
        Ok(Recipient::App(
            window.map(|window| window.class).unwrap_or_default(),
        ))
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
