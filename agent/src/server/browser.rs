//! The handlers for tabs.

use std::time::Duration;

use deskbox_proto::v1::{
    ActionResult, AnswerDialogRequest, BrowserRequest, ConsoleResponse, DownloadsRequest,
    DownloadsResponse, EvalRequest, HistoryRequest, ListTabsResponse, OpenRequest, PdfRequest,
    PdfResponse, RequestsResponse, TabLogRequest, TabRequest, ViewportRequest,
    browser_server::Browser, step::Action,
};
use tonic::{Request, Response};

use super::{Reply, Server, plan::duration};

#[tonic::async_trait]
impl Browser for Server {
    async fn open(&self, request: Request<OpenRequest>) -> Reply<ActionResult> {
        self.reply(Action::Open(request.into_inner())).await
    }

    async fn back(&self, request: Request<HistoryRequest>) -> Reply<ActionResult> {
        self.reply(Action::Back(request.into_inner())).await
    }

    async fn forward(&self, request: Request<HistoryRequest>) -> Reply<ActionResult> {
        self.reply(Action::Forward(request.into_inner())).await
    }

    async fn reload(&self, request: Request<HistoryRequest>) -> Reply<ActionResult> {
        self.reply(Action::Reload(request.into_inner())).await
    }

    async fn switch_tab(&self, request: Request<TabRequest>) -> Reply<ActionResult> {
        self.reply(Action::SwitchTab(request.into_inner())).await
    }

    async fn close_tab(&self, request: Request<TabRequest>) -> Reply<ActionResult> {
        self.reply(Action::CloseTab(request.into_inner())).await
    }

    async fn eval(&self, request: Request<EvalRequest>) -> Reply<ActionResult> {
        self.reply(Action::Eval(request.into_inner())).await
    }

    async fn answer_dialog(&self, request: Request<AnswerDialogRequest>) -> Reply<ActionResult> {
        self.reply(Action::AnswerDialog(request.into_inner())).await
    }

    async fn viewport(&self, request: Request<ViewportRequest>) -> Reply<ActionResult> {
        self.reply(Action::Viewport(request.into_inner())).await
    }

    async fn list_tabs(&self, request: Request<BrowserRequest>) -> Reply<ListTabsResponse> {
        let desk = self.desk(request.get_ref().screen).await?;
        let tabs = match desk.browser.running() {
            Some(browser) => {
                browser
                    .list_tabs(&desk.screen.windows_after_input().await?)
                    .await?
            }
            None => Vec::new(),
        };
        Ok(Response::new(ListTabsResponse { tabs }))
    }

    async fn console(&self, request: Request<TabLogRequest>) -> Reply<ConsoleResponse> {
        let request = request.get_ref();
        Ok(Response::new(
            self.desk(request.screen)
                .await?
                .tab(&request.tab)
                .await?
                .console(request)?,
        ))
    }

    async fn requests(&self, request: Request<TabLogRequest>) -> Reply<RequestsResponse> {
        let request = request.get_ref();
        Ok(Response::new(
            self.desk(request.screen)
                .await?
                .tab(&request.tab)
                .await?
                .requests(request)?,
        ))
    }

    async fn downloads(&self, request: Request<DownloadsRequest>) -> Reply<DownloadsResponse> {
        let patience = duration("wait", request.get_ref().wait, Duration::ZERO)?;
        let downloads = match self.desk(request.get_ref().screen).await?.browser.running() {
            Some(browser) => browser.downloads(patience).await,
            None => Vec::new(),
        };
        Ok(Response::new(DownloadsResponse { downloads }))
    }

    async fn pdf(&self, request: Request<PdfRequest>) -> Reply<PdfResponse> {
        let request = request.get_ref();
        let data = self
            .desk(request.screen)
            .await?
            .tab(&request.tab)
            .await?
            .pdf(&request.paper, request.landscape)
            .await?;
        Ok(Response::new(PdfResponse { data: data.into() }))
    }
}
