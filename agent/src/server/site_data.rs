//! The handlers for cookies, logins and contexts.

use std::sync::Arc;

use deskbox_browser::Browser;
use deskbox_proto::{
    Result,
    v1::{
        BrowserRequest, ContextList, ContextRequest, CookieList, CookiesRequest,
        ExportLoginRequest, ImportLoginRequest, LoginState, LoginSummary, SetCookiesRequest,
        site_data_server::SiteData,
    },
};
use tonic::{Request, Response};

use super::{Reply, Server};

impl Server {
    /// A profile has its data whether or not the browser runs, so this starts it.
    pub(super) async fn browser(&self, screen: u32) -> Result<Arc<Browser>> {
        self.desk(screen).await?.browser.started().await
    }
}

#[tonic::async_trait]
impl SiteData for Server {
    async fn get_cookies(&self, request: Request<CookiesRequest>) -> Reply<CookieList> {
        let cookies = self
            .browser(request.get_ref().screen)
            .await?
            .cookies(request.get_ref())
            .await?;
        Ok(Response::new(CookieList { cookies }))
    }

    async fn set_cookies(&self, request: Request<SetCookiesRequest>) -> Reply<CookieList> {
        let desk = self.desk(request.get_ref().screen).await?;
        let cookies = desk
            .browser
            .started()
            .await?
            .set_cookies(request.into_inner(), &desk.screen.windows().await?)
            .await?;
        Ok(Response::new(CookieList { cookies }))
    }

    async fn clear_cookies(&self, request: Request<CookiesRequest>) -> Reply<CookieList> {
        let cookies = self
            .browser(request.get_ref().screen)
            .await?
            .clear_cookies(request.get_ref())
            .await?;
        Ok(Response::new(CookieList { cookies }))
    }

    async fn export_login(&self, request: Request<ExportLoginRequest>) -> Reply<LoginState> {
        Ok(Response::new(
            self.browser(request.get_ref().screen)
                .await?
                .export_login(request.get_ref())
                .await?,
        ))
    }

    async fn import_login(&self, request: Request<ImportLoginRequest>) -> Reply<LoginSummary> {
        let request = request.get_ref();
        Ok(Response::new(
            self.browser(request.screen)
                .await?
                .import_login(&request.state, &request.context)
                .await?,
        ))
    }

    async fn create_context(&self, request: Request<ContextRequest>) -> Reply<ContextList> {
        let browser = self.browser(request.get_ref().screen).await?;
        browser.create_context(&request.get_ref().name).await?;
        Ok(Response::new(ContextList {
            contexts: browser.contexts(),
        }))
    }

    async fn list_contexts(&self, request: Request<BrowserRequest>) -> Reply<ContextList> {
        let browser = self.desk(request.get_ref().screen).await?.browser.running();
        Ok(Response::new(ContextList {
            contexts: browser
                .map(|browser| browser.contexts())
                .unwrap_or_default(),
        }))
    }

    async fn remove_context(&self, request: Request<ContextRequest>) -> Reply<ContextList> {
        let browser = self
            .desk(request.get_ref().screen)
            .await?
            .browser
            .expected()
            .await?;
        browser.remove_context(&request.get_ref().name).await?;
        Ok(Response::new(ContextList {
            contexts: browser.contexts(),
        }))
    }
}
