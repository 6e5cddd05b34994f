//! Logins that go from box to box through the store, and through no client.

use std::{sync::Arc, time::SystemTime};

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use deskbox_proto::{
    Error, Result,
    text::{check_name, shorten},
    transport::{MAX_MESSAGE_BYTES, Transport},
    v1::{
        ExportLoginRequest, ImportLoginRequest, LoadLoginRequest, LoginSummary, SaveLoginRequest,
        site_data_client::SiteDataClient,
    },
};

use crate::Fleet;

fn unknown(name: &str) -> Error {
    Error::not_found(format!("there is no login {:?}", shorten(name, 64)))
        .with_hint("`deskbox login ls` lists them")
}

impl Fleet {
    async fn site_data(self: &Arc<Self>, selector: &str) -> Result<SiteDataClient<Transport>> {
        Ok(SiteDataClient::new(self.agent(selector).await?)
            .max_decoding_message_size(MAX_MESSAGE_BYTES))
    }

    pub async fn save_login(self: &Arc<Self>, request: SaveLoginRequest) -> Result<LoginSummary> {
        let SaveLoginRequest {
            r#box,
            origins,
            session_storage,
            indexed_db,
            name,
            context,
            screen,
        } = request;
        if name.is_empty() {
            return Err(Error::invalid("a login needs a name"));
        }
        check_name(&name, "a login's")?;
        let mut agent = self.site_data(&r#box).await?;
        let exported = agent
            .export_login(ExportLoginRequest {
                r#box,
                origins,
                session_storage,
                indexed_db,
                context,
                screen,
            })
            .await?
            .into_inner();
        let summary = LoginSummary {
            name: name.to_lowercase(),
            saved_at: Some(SystemTime::now().into()),
            ..exported.summary.unwrap_or_default()
        };
        let sealed = self.vault.seal(summary.name.as_bytes(), &exported.state)?;
        self.store
            .save_login(&summary, &BASE64.encode(sealed))
            .await
            .map(|()| summary)
    }

    pub async fn load_login(
        self: &Arc<Self>,
        LoadLoginRequest {
            r#box,
            name,
            context,
            screen,
        }: LoadLoginRequest,
    ) -> Result<LoginSummary> {
        let name = name.to_lowercase();
        let sealed = self
            .store
            .login_state(&name)
            .await?
            .ok_or_else(|| unknown(&name))?;
        let state = self
            .vault
            .open(name.as_bytes(), &BASE64.decode(sealed).unwrap_or_default())
            .map_err(|error| error.within(format_args!("the login {name:?}")))?;
        let imported = self
            .site_data(&r#box)
            .await?
            .import_login(ImportLoginRequest {
                r#box,
                state,
                context,
                screen,
            })
            .await?;
        Ok(LoginSummary {
            name,
            ..imported.into_inner()
        })
    }

    pub async fn logins(&self) -> Result<Vec<LoginSummary>> {
        self.store.logins().await
    }

    pub async fn remove_login(&self, name: &str) -> Result<()> {
        self.store
            .forget_login(&name.to_lowercase())
            .await?
            .then_some(())
            .ok_or_else(|| unknown(name))
    }
}
