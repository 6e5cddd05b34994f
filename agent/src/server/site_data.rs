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

    /// The browser, once a request's `context` says which one it means.
    async fn browser_in(&self, screen: u32, context: &mut String) -> Result<Arc<Browser>> {
        let (browser, windows) = (
            self.browser(screen).await?,
            self.screen(screen).await?.windows_after_input().await?,
        );
        *context = browser.context_meant(context, &windows).await?;
        Ok(browser)
    }
}

#[tonic::async_trait]
impl SiteData for Server {
    async fn get_cookies(&self, request: Request<CookiesRequest>) -> Reply<CookieList> {
        let mut request = request.into_inner();
        let browser = self
            .browser_in(request.screen, &mut request.context)
            .await?;
        Ok(Response::new(CookieList {
            cookies: browser.cookies(&request).await?,
        }))
    }

    async fn set_cookies(&self, request: Request<SetCookiesRequest>) -> Reply<CookieList> {
        let mut request = request.into_inner();
        let browser = self
            .browser_in(request.screen, &mut request.context)
            .await?;
        let windows = self.screen(request.screen).await?.windows().await?;
        Ok(Response::new(CookieList {
            cookies: browser.set_cookies(request, &windows).await?,
        }))
    }

    async fn clear_cookies(&self, request: Request<CookiesRequest>) -> Reply<CookieList> {
        let mut request = request.into_inner();
        let browser = self
            .browser_in(request.screen, &mut request.context)
            .await?;
        Ok(Response::new(CookieList {
            cookies: browser.clear_cookies(&request).await?,
        }))
    }

    async fn export_login(&self, request: Request<ExportLoginRequest>) -> Reply<LoginState> {
        let mut request = request.into_inner();
        let browser = self
            .browser_in(request.screen, &mut request.context)
            .await?;
        Ok(Response::new(browser.export_login(&request).await?))
    }

    async fn import_login(&self, request: Request<ImportLoginRequest>) -> Reply<LoginSummary> {
        let mut request = request.into_inner();
        let browser = self
            .browser_in(request.screen, &mut request.context)
            .await?;
        Ok(Response::new(
            browser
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
