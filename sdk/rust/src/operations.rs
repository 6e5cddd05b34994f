//! A method for each operation. Generated from the .proto files by `make generate`. Do not edit.

use crate::{BoxHandle, Call, Client, Replies, v1};

impl Client {
    /// Starts a box, and returns once its desktop is painted.
    pub fn create_box(&self) -> Call<v1::CreateBoxRequest, v1::BoxInfo> {
        Call::unary(self, "/deskbox.v1.Fleet/CreateBox", v1::CreateBoxRequest { ..Default::default() })
    }

    /// Makes a box of a desktop that exists already, by the address of its agent. Removing that box only detaches.
    pub fn attach_box(&self, address: impl Into<String>) -> Call<v1::AttachBoxRequest, v1::BoxInfo> {
        Call::unary(self, "/deskbox.v1.Fleet/AttachBox", v1::AttachBoxRequest { address: address.into(), ..Default::default() })
    }

    /// Lists every box, oldest first.
    pub fn list_boxes(&self) -> Call<v1::ListBoxesRequest, v1::ListBoxesResponse> {
        Call::unary(self, "/deskbox.v1.Fleet/ListBoxes", v1::ListBoxesRequest { ..Default::default() })
    }

    /// Checks a request as far as that needs no box, and returns it with its defaults filled in.
    pub fn plan_box(&self) -> Call<v1::CreateBoxRequest, v1::CreateBoxRequest> {
        Call::unary(self, "/deskbox.v1.Fleet/PlanBox", v1::CreateBoxRequest { ..Default::default() })
    }

    /// Removes the boxes that are stopped or failed.
    pub fn prune_boxes(&self) -> Call<v1::PruneBoxesRequest, v1::ListBoxesResponse> {
        Call::unary(self, "/deskbox.v1.Fleet/PruneBoxes", v1::PruneBoxesRequest { ..Default::default() })
    }

    /// Reports each box as it is now, and then every change.
    pub fn watch_boxes(&self) -> Call<v1::ListBoxesRequest, Replies<v1::BoxEvent>> {
        Call::streaming(self, "/deskbox.v1.Fleet/WatchBoxes", v1::ListBoxesRequest { ..Default::default() })
    }

    /// Builds the image that a spec needs unless it exists, and reports progress. Creating a box does the same silently.
    pub fn build_image(&self) -> Call<v1::BuildImageRequest, Replies<v1::BuildProgress>> {
        Call::streaming(self, "/deskbox.v1.Fleet/BuildImage", v1::BuildImageRequest { ..Default::default() })
    }

    /// Returns an image with the agent in it, for `docker load`. Its containers are boxes that run alone.
    pub fn export_image(&self) -> Call<v1::ExportImageRequest, Replies<v1::ExportImageResponse>> {
        Call::streaming(self, "/deskbox.v1.Fleet/ExportImage", v1::ExportImageRequest { ..Default::default() })
    }

    /// Lists the app catalog.
    pub fn list_apps(&self) -> Call<v1::ListAppsRequest, v1::ListAppsResponse> {
        Call::unary(self, "/deskbox.v1.Fleet/ListApps", v1::ListAppsRequest {  })
    }

    /// Lists the images that have been built.
    pub fn list_images(&self) -> Call<v1::ListImagesRequest, v1::ListImagesResponse> {
        Call::unary(self, "/deskbox.v1.Fleet/ListImages", v1::ListImagesRequest {  })
    }

    /// Forgets an image, and deletes the layers that no other image and no box uses.
    pub fn remove_image(&self, image: impl Into<String>) -> Call<v1::RemoveImageRequest, v1::RemoveImageResponse> {
        Call::unary(self, "/deskbox.v1.Fleet/RemoveImage", v1::RemoveImageRequest { image: image.into() })
    }

    /// Answers when the server is up.
    pub fn health(&self) -> Call<v1::HealthRequest, v1::HealthResponse> {
        Call::unary(self, "/deskbox.v1.Server/Health", v1::HealthRequest {  })
    }

    /// Checks that the server's host can run boxes.
    pub fn doctor(&self) -> Call<v1::DoctorRequest, v1::DoctorResponse> {
        Call::unary(self, "/deskbox.v1.Server/Doctor", v1::DoctorRequest {  })
    }

    /// Stops the server. Boxes keep running, and the next server adopts them.
    pub fn shutdown(&self) -> Call<v1::ShutdownRequest, v1::ShutdownResponse> {
        Call::unary(self, "/deskbox.v1.Server/Shutdown", v1::ShutdownRequest {  })
    }

    /// Lists the runtimes, and asks each what it can do.
    pub fn list_runtimes(&self) -> Call<v1::ListRuntimesRequest, v1::ListRuntimesResponse> {
        Call::unary(self, "/deskbox.v1.Capacity/ListRuntimes", v1::ListRuntimesRequest {  })
    }

    /// Adds a runtime, once it has answered. A cloud that is added again takes the new key and settings.
    pub fn add_runtime(&self) -> Call<v1::RuntimeConfig, v1::RuntimeInfo> {
        Call::unary(self, "/deskbox.v1.Capacity/AddRuntime", v1::RuntimeConfig { ..Default::default() })
    }

    /// Forgets an added runtime that has no boxes.
    pub fn remove_runtime(&self, name: impl Into<String>) -> Call<v1::NameRequest, v1::Removed> {
        Call::unary(self, "/deskbox.v1.Capacity/RemoveRuntime", v1::NameRequest { name: name.into() })
    }

    /// Lists the warm pools.
    pub fn list_pools(&self) -> Call<v1::ListPoolsRequest, v1::ListPoolsResponse> {
        Call::unary(self, "/deskbox.v1.Capacity/ListPools", v1::ListPoolsRequest {  })
    }

    /// Makes or replaces a warm pool. It fills in the background.
    pub fn set_pool(&self) -> Call<v1::Pool, v1::PoolInfo> {
        Call::unary(self, "/deskbox.v1.Capacity/SetPool", v1::Pool { ..Default::default() })
    }

    /// Removes a warm pool, and the boxes that wait in it.
    pub fn remove_pool(&self, name: impl Into<String>) -> Call<v1::NameRequest, v1::Removed> {
        Call::unary(self, "/deskbox.v1.Capacity/RemovePool", v1::NameRequest { name: name.into() })
    }

    /// Lists the browser profiles.
    pub fn list_profiles(&self) -> Call<v1::ListProfilesRequest, v1::ListProfilesResponse> {
        Call::unary(self, "/deskbox.v1.Capacity/ListProfiles", v1::ListProfilesRequest {  })
    }

    /// Deletes a browser profile that no box holds.
    pub fn remove_profile(&self, name: impl Into<String>) -> Call<v1::NameRequest, v1::Removed> {
        Call::unary(self, "/deskbox.v1.Capacity/RemoveProfile", v1::NameRequest { name: name.into() })
    }

    /// Makes a token. Only this answer has its secret.
    pub fn create_token(&self, name: impl Into<String>) -> Call<v1::CreateTokenRequest, v1::IssuedToken> {
        Call::unary(self, "/deskbox.v1.Access/CreateToken", v1::CreateTokenRequest { name: name.into(), ..Default::default() })
    }

    /// Lists the tokens that were made.
    pub fn list_tokens(&self) -> Call<v1::ListTokensRequest, v1::ListTokensResponse> {
        Call::unary(self, "/deskbox.v1.Access/ListTokens", v1::ListTokensRequest {  })
    }

    /// Ends a token, and the calls and tickets that it has open.
    pub fn revoke_token(&self, name: impl Into<String>) -> Call<v1::NameRequest, v1::Removed> {
        Call::unary(self, "/deskbox.v1.Access/RevokeToken", v1::NameRequest { name: name.into() })
    }

    /// Lists the checkpoints, oldest first.
    pub fn list_checkpoints(&self) -> Call<v1::ListCheckpointsRequest, v1::ListCheckpointsResponse> {
        Call::unary(self, "/deskbox.v1.Checkpoints/ListCheckpoints", v1::ListCheckpointsRequest {  })
    }

    /// Deletes a checkpoint that no box and no pool needs.
    pub fn remove_checkpoint(&self, name: impl Into<String>) -> Call<v1::NameRequest, v1::Removed> {
        Call::unary(self, "/deskbox.v1.Checkpoints/RemoveCheckpoint", v1::NameRequest { name: name.into() })
    }

    /// Stores a secret, encrypted, in place of any with its name.
    pub fn set_secret(&self, name: impl Into<String>, value: impl Into<String>) -> Call<v1::SetSecretRequest, v1::SecretInfo> {
        Call::unary(self, "/deskbox.v1.Secrets/SetSecret", v1::SetSecretRequest { name: name.into(), value: value.into(), ..Default::default() })
    }

    /// Lists the secrets, without their values.
    pub fn list_secrets(&self) -> Call<v1::ListSecretsRequest, v1::ListSecretsResponse> {
        Call::unary(self, "/deskbox.v1.Secrets/ListSecrets", v1::ListSecretsRequest {  })
    }

    /// Deletes a secret.
    pub fn remove_secret(&self, name: impl Into<String>) -> Call<v1::NameRequest, v1::Removed> {
        Call::unary(self, "/deskbox.v1.Secrets/RemoveSecret", v1::NameRequest { name: name.into() })
    }

    /// Stores some origins' cookies and storage from a box under a name, in place of what had that name.
    pub fn save_login(&self, name: impl Into<String>, r#box: impl Into<String>, origins: impl IntoIterator<Item = impl Into<String>>) -> Call<v1::SaveLoginRequest, v1::LoginSummary> {
        Call::unary(self, "/deskbox.v1.Logins/SaveLogin", v1::SaveLoginRequest { name: name.into(), r#box: r#box.into(), origins: origins.into_iter().map(Into::into).collect(), ..Default::default() })
    }

    /// Adds a stored login to a box's browser.
    pub fn load_login(&self, name: impl Into<String>, r#box: impl Into<String>) -> Call<v1::LoadLoginRequest, v1::LoginSummary> {
        Call::unary(self, "/deskbox.v1.Logins/LoadLogin", v1::LoadLoginRequest { name: name.into(), r#box: r#box.into(), ..Default::default() })
    }

    /// Lists the stored logins.
    pub fn list_logins(&self) -> Call<v1::ListLoginsRequest, v1::ListLoginsResponse> {
        Call::unary(self, "/deskbox.v1.Logins/ListLogins", v1::ListLoginsRequest {  })
    }

    /// Deletes a stored login.
    pub fn remove_login(&self, name: impl Into<String>) -> Call<v1::RemoveLoginRequest, v1::RemoveLoginResponse> {
        Call::unary(self, "/deskbox.v1.Logins/RemoveLogin", v1::RemoveLoginRequest { name: name.into() })
    }

    /// Gives a link to the dashboard, which acts with the caller's own rights.
    pub fn dashboard(&self) -> Call<v1::DashboardRequest, v1::Link> {
        Call::unary(self, "/deskbox.v1.Tickets/Dashboard", v1::DashboardRequest { ..Default::default() })
    }

    /// Says where the caller's links lead, for the policy of a page that embeds them.
    pub fn link_origin(&self) -> Call<v1::LinkOriginRequest, v1::LinkOriginResponse> {
        Call::unary(self, "/deskbox.v1.Tickets/LinkOrigin", v1::LinkOriginRequest {  })
    }

    /// Lists the traces, the latest first.
    pub fn list_traces(&self) -> Call<v1::ListTracesRequest, v1::ListTracesResponse> {
        Call::unary(self, "/deskbox.v1.Traces/ListTraces", v1::ListTracesRequest { ..Default::default() })
    }

    /// Sends a trace's steps, in the order in which they ended.
    pub fn read_trace(&self, trace: impl Into<String>) -> Call<v1::ReadTraceRequest, Replies<v1::TraceStep>> {
        Call::streaming(self, "/deskbox.v1.Traces/ReadTrace", v1::ReadTraceRequest { trace: trace.into(), ..Default::default() })
    }

    /// Returns an image that a step has observed.
    pub fn get_trace_frame(&self, trace: impl Into<String>, frame: impl Into<String>) -> Call<v1::TraceFrameRequest, v1::TraceFrame> {
        Call::unary(self, "/deskbox.v1.Traces/GetTraceFrame", v1::TraceFrameRequest { trace: trace.into(), frame: frame.into() })
    }

    /// Keeps a trace whatever its age and size, or lets it expire again.
    pub fn pin_trace(&self, trace: impl Into<String>) -> Call<v1::PinTraceRequest, v1::TraceInfo> {
        Call::unary(self, "/deskbox.v1.Traces/PinTrace", v1::PinTraceRequest { trace: trace.into(), ..Default::default() })
    }

    /// Deletes a trace that is not pinned. A box that still exists begins a new one.
    pub fn remove_trace(&self, trace: impl Into<String>) -> Call<v1::TraceRequest, v1::Removed> {
        Call::unary(self, "/deskbox.v1.Traces/RemoveTrace", v1::TraceRequest { trace: trace.into() })
    }

    /// Makes a trace's calls again on a new box, and stops at the first whose outcome differs.
    pub fn replay_trace(&self, trace: impl Into<String>) -> Call<v1::ReplayTraceRequest, Replies<v1::ReplayedStep>> {
        Call::streaming(self, "/deskbox.v1.Traces/ReplayTrace", v1::ReplayTraceRequest { trace: trace.into(), ..Default::default() })
    }
}

impl BoxHandle {
    /// Describes one box.
    pub fn inspect(&self) -> Call<v1::BoxRequest, v1::BoxInfo> {
        Call::unary(&self.client, "/deskbox.v1.Fleet/GetBox", v1::BoxRequest { r#box: self.id.clone() })
    }

    /// Ends a box and deletes its files.
    pub fn remove(&self) -> Call<v1::RemoveBoxRequest, v1::RemoveBoxResponse> {
        Call::unary(&self.client, "/deskbox.v1.Fleet/RemoveBox", v1::RemoveBoxRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Freezes every program of a box. It keeps its memory.
    pub fn pause(&self) -> Call<v1::BoxRequest, v1::BoxInfo> {
        Call::unary(&self.client, "/deskbox.v1.Fleet/PauseBox", v1::BoxRequest { r#box: self.id.clone() })
    }

    /// Ends every program of a box, and keeps its files.
    pub fn stop(&self) -> Call<v1::BoxRequest, v1::BoxInfo> {
        Call::unary(&self.client, "/deskbox.v1.Fleet/StopBox", v1::BoxRequest { r#box: self.id.clone() })
    }

    /// Thaws a paused box, or starts a stopped or failed one from its files.
    pub fn resume(&self) -> Call<v1::BoxRequest, v1::BoxInfo> {
        Call::unary(&self.client, "/deskbox.v1.Fleet/ResumeBox", v1::BoxRequest { r#box: self.id.clone() })
    }

    /// Restarts a box's idle time and its lease, and can change its lifetimes and labels.
    pub fn touch(&self) -> Call<v1::TouchBoxRequest, v1::BoxInfo> {
        Call::unary(&self.client, "/deskbox.v1.Fleet/TouchBox", v1::TouchBoxRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Tries a running box's desktop, and each capability that it claims. It pauses the box for a moment.
    pub fn doctor(&self) -> Call<v1::BoxRequest, v1::DoctorResponse> {
        Call::unary(&self.client, "/deskbox.v1.Fleet/CheckBox", v1::BoxRequest { r#box: self.id.clone() })
    }

    /// Returns the end of what a box's init has printed. It works on a failed box too.
    pub fn get_console(&self) -> Call<v1::BoxRequest, v1::Log> {
        Call::unary(&self.client, "/deskbox.v1.Fleet/GetConsole", v1::BoxRequest { r#box: self.id.clone() })
    }

    /// Gives a box a port of its own, and a token for that box alone. It replaces an earlier port and its token.
    pub fn expose(&self) -> Call<v1::ExposeBoxRequest, v1::ExposeBoxResponse> {
        Call::unary(&self.client, "/deskbox.v1.Access/ExposeBox", v1::ExposeBoxRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Closes a box's own port, and ends its token.
    pub fn unexpose(&self) -> Call<v1::BoxRequest, v1::Removed> {
        Call::unary(&self.client, "/deskbox.v1.Access/UnexposeBox", v1::BoxRequest { r#box: self.id.clone() })
    }

    /// Shows a page in the browser, and returns once it has loaded and is painted.
    pub fn open(&self, url: impl Into<String>) -> Call<v1::OpenRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Browser/Open", v1::OpenRequest { url: url.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Goes to the previous page of a tab's history.
    pub fn back(&self) -> Call<v1::HistoryRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Browser/Back", v1::HistoryRequest { r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Goes to the next page of a tab's history.
    pub fn forward(&self) -> Call<v1::HistoryRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Browser/Forward", v1::HistoryRequest { r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Loads a tab's page again.
    pub fn reload(&self) -> Call<v1::HistoryRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Browser/Reload", v1::HistoryRequest { r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Lists the tabs, oldest first.
    pub fn list_tabs(&self) -> Call<v1::BrowserRequest, v1::ListTabsResponse> {
        Call::unary(&self.client, "/deskbox.v1.Browser/ListTabs", v1::BrowserRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Brings a tab to the front.
    pub fn switch_tab(&self, tab: impl Into<String>) -> Call<v1::TabRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Browser/SwitchTab", v1::TabRequest { tab: tab.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Closes a tab, without asking its page.
    pub fn close_tab(&self, tab: impl Into<String>) -> Call<v1::TabRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Browser/CloseTab", v1::TabRequest { tab: tab.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Runs JavaScript in a page, and returns its value. A promise is awaited.
    pub fn eval(&self, script: impl Into<String>) -> Call<v1::EvalRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Browser/Eval", v1::EvalRequest { script: script.into(), r#box: self.id.clone(), ..Default::default() })
    }

    /// Accepts or dismisses a page's alert, confirm, prompt or beforeunload dialog.
    pub fn answer_dialog(&self, accept: bool) -> Call<v1::AnswerDialogRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Browser/AnswerDialog", v1::AnswerDialogRequest { accept, r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Lays a tab's page out for another size.
    pub fn viewport(&self) -> Call<v1::ViewportRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Browser/Viewport", v1::ViewportRequest { r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Returns a tab's latest console messages and uncaught errors.
    pub fn console(&self) -> Call<v1::TabLogRequest, v1::ConsoleResponse> {
        Call::unary(&self.client, "/deskbox.v1.Browser/Console", v1::TabLogRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Returns a tab's latest requests.
    pub fn requests(&self) -> Call<v1::TabLogRequest, v1::RequestsResponse> {
        Call::unary(&self.client, "/deskbox.v1.Browser/Requests", v1::TabLogRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Lists the downloads, oldest first.
    pub fn downloads(&self) -> Call<v1::DownloadsRequest, v1::DownloadsResponse> {
        Call::unary(&self.client, "/deskbox.v1.Browser/Downloads", v1::DownloadsRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Prints a tab's page.
    pub fn pdf(&self) -> Call<v1::PdfRequest, v1::PdfResponse> {
        Call::unary(&self.client, "/deskbox.v1.Browser/Pdf", v1::PdfRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Reads the clipboard.
    pub fn get_clipboard(&self) -> Call<v1::GetClipboardRequest, v1::ClipboardContents> {
        Call::unary(&self.client, "/deskbox.v1.Clipboard/GetClipboard", v1::GetClipboardRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Replaces the clipboard.
    pub fn set_clipboard(&self) -> Call<v1::SetClipboardRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Clipboard/SetClipboard", v1::SetClipboardRequest { r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Captures the screen, or a page.
    pub fn screenshot(&self) -> Call<v1::ScreenshotRequest, v1::ScreenshotResponse> {
        Call::unary(&self.client, "/deskbox.v1.Desktop/Screenshot", v1::ScreenshotRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Sends the screen now, and again each time that it has changed. A slow reader skips frames.
    pub fn frames(&self) -> Call<v1::FramesRequest, Replies<v1::ScreenshotResponse>> {
        Call::streaming(&self.client, "/deskbox.v1.Desktop/Frames", v1::FramesRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Moves the pointer to a target and clicks.
    pub fn click(&self, target: impl Into<String>) -> Call<v1::ClickRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Desktop/Click", v1::ClickRequest { target: target.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Moves the pointer to a target.
    pub fn r#move(&self, target: impl Into<String>) -> Call<v1::MoveRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Desktop/Move", v1::MoveRequest { target: target.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Presses a button at the first target, and lets go at the last.
    pub fn drag(&self, path: impl IntoIterator<Item = impl Into<String>>) -> Call<v1::DragRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Desktop/Drag", v1::DragRequest { path: path.into_iter().map(Into::into).collect(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Turns the wheel.
    pub fn scroll(&self, direction: v1::Direction) -> Call<v1::ScrollRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Desktop/Scroll", v1::ScrollRequest { direction: direction.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Says where the pointer is.
    pub fn pointer(&self) -> Call<v1::ScreenRequest, v1::Point> {
        Call::unary(&self.client, "/deskbox.v1.Desktop/Pointer", v1::ScreenRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Says how large a screen is.
    pub fn screen_size(&self) -> Call<v1::ScreenRequest, v1::Size> {
        Call::unary(&self.client, "/deskbox.v1.Desktop/ScreenSize", v1::ScreenRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Types any Unicode text into whatever has the focus.
    pub fn r#type(&self, text: impl Into<String>) -> Call<v1::TypeRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Desktop/Type", v1::TypeRequest { text: text.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Presses keys or chords, one after another.
    pub fn key(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> Call<v1::KeyRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Desktop/Key", v1::KeyRequest { keys: keys.into_iter().map(Into::into).collect(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Puts a key or a button down, until it is released, its time is up or a batch ends.
    pub fn hold(&self, key: impl Into<String>) -> Call<v1::HoldRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Desktop/Hold", v1::HoldRequest { key: key.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Lets go of what is held.
    pub fn release(&self) -> Call<v1::ReleaseRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Desktop/Release", v1::ReleaseRequest { r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Waits for an element, a page, a window, a still screen or a time.
    pub fn wait(&self) -> Call<v1::WaitRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Desktop/Wait", v1::WaitRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Changes the size of a running screen.
    pub fn resize(&self, size: v1::Size) -> Call<v1::ResizeRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Desktop/Resize", v1::ResizeRequest { size: Some(size), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Sets a screen's background.
    pub fn wallpaper(&self, data: impl Into<bytes::Bytes>) -> Call<v1::WallpaperRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Desktop/Wallpaper", v1::WallpaperRequest { data: data.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Lists the controls and the text of a page or a window in reading order, with references.
    pub fn snapshot(&self) -> Call<v1::SnapshotRequest, v1::SnapshotResponse> {
        Call::unary(&self.client, "/deskbox.v1.Elements/Snapshot", v1::SnapshotRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Lists the elements that match a target, best first.
    pub fn find(&self, target: impl Into<String>) -> Call<v1::FindRequest, v1::ElementList> {
        Call::unary(&self.client, "/deskbox.v1.Elements/Find", v1::FindRequest { target: target.into(), r#box: self.id.clone(), ..Default::default() })
    }

    /// Returns the content of a page, a window or an element.
    pub fn read(&self) -> Call<v1::ReadRequest, v1::ReadResponse> {
        Call::unary(&self.client, "/deskbox.v1.Elements/Read", v1::ReadRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Replaces a field's text, or sets a date, a colour or a slider.
    pub fn fill(&self, target: impl Into<String>, value: impl Into<String>) -> Call<v1::FillRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Elements/Fill", v1::FillRequest { target: target.into(), value: value.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Ticks a checkbox, a switch or a radio button, unless it is ticked.
    pub fn check(&self, target: impl Into<String>) -> Call<v1::ElementRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Elements/Check", v1::ElementRequest { target: target.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Clears a checkbox or a switch, unless it is clear.
    pub fn uncheck(&self, target: impl Into<String>) -> Call<v1::ElementRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Elements/Uncheck", v1::ElementRequest { target: target.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Gives an element the keyboard focus.
    pub fn focus(&self, target: impl Into<String>) -> Call<v1::ElementRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Elements/Focus", v1::ElementRequest { target: target.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Scrolls an element into view, and draws a frame around it for two seconds.
    pub fn highlight(&self, target: impl Into<String>) -> Call<v1::ElementRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Elements/Highlight", v1::ElementRequest { target: target.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Runs an element's own action, without the pointer. The element may be hidden or covered.
    pub fn invoke(&self, target: impl Into<String>) -> Call<v1::InvokeRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Elements/Invoke", v1::InvokeRequest { target: target.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Lists the options of a drop-down, a list, a group of radio buttons or a row of tabs.
    pub fn options(&self, target: impl Into<String>) -> Call<v1::OptionsRequest, v1::ElementList> {
        Call::unary(&self.client, "/deskbox.v1.Elements/Options", v1::OptionsRequest { target: target.into(), r#box: self.id.clone(), ..Default::default() })
    }

    /// Chooses options in a drop-down or a list.
    pub fn select(&self, target: impl Into<String>, options: impl IntoIterator<Item = impl Into<String>>) -> Call<v1::SelectRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Elements/Select", v1::SelectRequest { target: target.into(), options: options.into_iter().map(Into::into).collect(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Clears options in a list that takes several.
    pub fn deselect(&self, target: impl Into<String>, options: impl IntoIterator<Item = impl Into<String>>) -> Call<v1::SelectRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Elements/Deselect", v1::SelectRequest { target: target.into(), options: options.into_iter().map(Into::into).collect(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Gives files of the box to a page's file field, or to a button that asks for files.
    pub fn attach(&self, target: impl Into<String>, paths: impl IntoIterator<Item = impl Into<String>>) -> Call<v1::AttachRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Elements/Attach", v1::AttachRequest { target: target.into(), paths: paths.into_iter().map(Into::into).collect(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Lists the windows, front first.
    pub fn list_windows(&self) -> Call<v1::ScreenRequest, v1::ListWindowsResponse> {
        Call::unary(&self.client, "/deskbox.v1.Windows/ListWindows", v1::ScreenRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Describes the window that has the focus.
    pub fn active_window(&self) -> Call<v1::ScreenRequest, v1::Window> {
        Call::unary(&self.client, "/deskbox.v1.Windows/ActiveWindow", v1::ScreenRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Focuses, closes, moves or resizes a window, and returns it as it really is then.
    pub fn change_window(&self, window: u32) -> Call<v1::ChangeWindowRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Windows/ChangeWindow", v1::ChangeWindowRequest { window, r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Starts an app, and returns once its window has drawn.
    pub fn launch(&self, app: impl Into<String>) -> Call<v1::LaunchRequest, v1::ActionResult> {
        Call::unary(&self.client, "/deskbox.v1.Windows/Launch", v1::LaunchRequest { app: app.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Runs actions in order, with nobody else's input between them. Nothing runs unless all are valid.
    pub fn act(&self, steps: impl IntoIterator<Item = impl Into<v1::Step>>) -> Call<v1::ActRequest, v1::ActResponse> {
        Call::unary(&self.client, "/deskbox.v1.Actions/Act", v1::ActRequest { steps: steps.into_iter().map(Into::into).collect(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Sends the last 1000 actions with their results, and then each new one.
    pub fn events(&self) -> Call<v1::EventsRequest, Replies<v1::ActionEvent>> {
        Call::streaming(&self.client, "/deskbox.v1.Actions/Events", v1::EventsRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Saves a box as it is now. The box stands still meanwhile, and then carries on.
    pub fn save_checkpoint(&self, name: impl Into<String>) -> Call<v1::SaveCheckpointRequest, v1::CheckpointInfo> {
        Call::unary(&self.client, "/deskbox.v1.Checkpoints/SaveCheckpoint", v1::SaveCheckpointRequest { name: name.into(), r#box: self.id.clone() })
    }

    /// Starts copies of a box as it is now: all of them, or none.
    pub fn fork(&self) -> Call<v1::ForkBoxRequest, v1::ListBoxesResponse> {
        Call::unary(&self.client, "/deskbox.v1.Checkpoints/ForkBox", v1::ForkBoxRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Takes a box back to a checkpoint, under the same id. What it has done since is lost.
    pub fn reset(&self) -> Call<v1::ResetBoxRequest, v1::BoxInfo> {
        Call::unary(&self.client, "/deskbox.v1.Checkpoints/ResetBox", v1::ResetBoxRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Calls one method of the protocol.
    pub fn cdp_call(&self, method: impl Into<String>) -> Call<v1::CdpCallRequest, v1::CdpCallResponse> {
        Call::unary(&self.client, "/deskbox.v1.DevTools/CdpCall", v1::CdpCallRequest { method: method.into(), r#box: self.id.clone(), ..Default::default() })
    }

    /// Lists a folder, by name.
    pub fn list_files(&self) -> Call<v1::ListFilesRequest, v1::FileList> {
        Call::unary(&self.client, "/deskbox.v1.Files/ListFiles", v1::ListFilesRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Finds files by a pattern for their paths.
    pub fn glob(&self, pattern: impl Into<String>) -> Call<v1::GlobRequest, v1::FileList> {
        Call::unary(&self.client, "/deskbox.v1.Files/Glob", v1::GlobRequest { pattern: pattern.into(), r#box: self.id.clone(), ..Default::default() })
    }

    /// Finds lines in text files.
    pub fn grep(&self, pattern: impl Into<String>) -> Call<v1::GrepRequest, v1::GrepResponse> {
        Call::unary(&self.client, "/deskbox.v1.Files/Grep", v1::GrepRequest { pattern: pattern.into(), r#box: self.id.clone(), ..Default::default() })
    }

    /// Returns the `tools` to send to a vendor's model for this box.
    pub fn declare_tools(&self, dialect: v1::Dialect) -> Call<v1::DeclareToolsRequest, v1::DeclareToolsResponse> {
        Call::unary(&self.client, "/deskbox.v1.ModelTools/DeclareTools", v1::DeclareToolsRequest { dialect: dialect.into(), r#box: self.id.clone(), ..Default::default() })
    }

    /// Carries out tool calls as a model emitted them, and returns the results that its vendor expects.
    pub fn call_tool(&self, call: impl Into<String>) -> Call<v1::CallToolRequest, v1::CallToolResponse> {
        Call::unary(&self.client, "/deskbox.v1.ModelTools/CallTool", v1::CallToolRequest { call: call.into(), r#box: self.id.clone(), ..Default::default() })
    }

    /// Runs a program to its end, and returns its output as text.
    pub fn exec(&self, argv: impl IntoIterator<Item = impl Into<String>>) -> Call<v1::ExecRequest, v1::ExecResponse> {
        Call::unary(&self.client, "/deskbox.v1.Processes/Exec", v1::ExecRequest { argv: argv.into_iter().map(Into::into).collect(), r#box: self.id.clone(), ..Default::default() })
    }

    /// Runs a program with streamed input and output, as exact bytes. The end of the request stream ends its input, and cancelling the call kills it.
    pub fn exec_stream(&self, start: v1::ExecRequest) -> Call<v1::ExecStreamRequest, Replies<v1::ExecStreamResponse>> {
        Call::streaming(&self.client, "/deskbox.v1.Processes/ExecStream", v1::ExecStreamRequest { start: Some(start), r#box: self.id.clone(), ..Default::default() })
    }

    /// Starts a program in the background. Its output goes to the log of its name.
    pub fn spawn(&self, start: v1::ExecRequest) -> Call<v1::SpawnRequest, v1::ProcessInfo> {
        Call::unary(&self.client, "/deskbox.v1.Processes/Spawn", v1::SpawnRequest { start: Some(start), r#box: self.id.clone(), ..Default::default() })
    }

    /// Lists the running processes, and the named ones that have ended.
    pub fn list_processes(&self) -> Call<v1::BoxRequest, v1::ListProcessesResponse> {
        Call::unary(&self.client, "/deskbox.v1.Processes/ListProcesses", v1::BoxRequest { r#box: self.id.clone() })
    }

    /// Signals a process, or a named one's whole group, and waits up to 5s for its end.
    pub fn kill(&self, process: impl Into<String>) -> Call<v1::KillRequest, v1::ProcessInfo> {
        Call::unary(&self.client, "/deskbox.v1.Processes/Kill", v1::KillRequest { process: process.into(), r#box: self.id.clone(), ..Default::default() })
    }

    /// Returns the end of what a named process, or one of the desktop's programs, has printed.
    pub fn logs(&self, name: impl Into<String>) -> Call<v1::LogsRequest, v1::Log> {
        Call::unary(&self.client, "/deskbox.v1.Processes/Logs", v1::LogsRequest { name: name.into(), r#box: self.id.clone() })
    }

    /// Starts to record a screen, in place of its last recording.
    pub fn start_recording(&self) -> Call<v1::StartRecordingRequest, v1::Recording> {
        Call::unary(&self.client, "/deskbox.v1.Recorder/StartRecording", v1::StartRecordingRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Describes a screen's recording.
    pub fn get_recording(&self) -> Call<v1::ScreenRequest, v1::Recording> {
        Call::unary(&self.client, "/deskbox.v1.Recorder/GetRecording", v1::ScreenRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Ends a screen's recording, and makes a file of it in the box. Calling it again can make the other kind.
    pub fn stop_recording(&self) -> Call<v1::StopRecordingRequest, v1::Recording> {
        Call::unary(&self.client, "/deskbox.v1.Recorder/StopRecording", v1::StopRecordingRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Asks a person to step in, as for a login. Returns when they hand back, with what changed.
    pub fn ask_for_help(&self, reason: impl Into<String>) -> Call<v1::AskForHelpRequest, v1::AskForHelpResponse> {
        Call::unary(&self.client, "/deskbox.v1.Sharing/AskForHelp", v1::AskForHelpRequest { reason: reason.into(), r#box: self.id.clone(), observe: Some(v1::Observe { settle: true, ..Default::default() }), ..Default::default() })
    }

    /// Keeps other programs' actions off a screen. Leasing it again, or acting on it, renews the lease.
    pub fn lease_screen(&self) -> Call<v1::LeaseScreenRequest, v1::ScreenLease> {
        Call::unary(&self.client, "/deskbox.v1.Sharing/LeaseScreen", v1::LeaseScreenRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Ends the caller's lease of a screen.
    pub fn release_screen(&self) -> Call<v1::ReleaseScreenRequest, v1::ReleaseScreenResponse> {
        Call::unary(&self.client, "/deskbox.v1.Sharing/ReleaseScreen", v1::ReleaseScreenRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Lists cookies.
    pub fn get_cookies(&self) -> Call<v1::CookiesRequest, v1::CookieList> {
        Call::unary(&self.client, "/deskbox.v1.SiteData/GetCookies", v1::CookiesRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Sets cookies, and returns them as the browser has stored them.
    pub fn set_cookies(&self) -> Call<v1::SetCookiesRequest, v1::CookieList> {
        Call::unary(&self.client, "/deskbox.v1.SiteData/SetCookies", v1::SetCookiesRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Deletes cookies, and returns them without their values.
    pub fn clear_cookies(&self) -> Call<v1::CookiesRequest, v1::CookieList> {
        Call::unary(&self.client, "/deskbox.v1.SiteData/ClearCookies", v1::CookiesRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Returns some origins' cookies and storage.
    pub fn export_login(&self, origins: impl IntoIterator<Item = impl Into<String>>) -> Call<v1::ExportLoginRequest, v1::LoginState> {
        Call::unary(&self.client, "/deskbox.v1.SiteData/ExportLogin", v1::ExportLoginRequest { origins: origins.into_iter().map(Into::into).collect(), r#box: self.id.clone(), ..Default::default() })
    }

    /// Adds cookies and storage to the browser.
    pub fn import_login(&self, state: impl Into<String>) -> Call<v1::ImportLoginRequest, v1::LoginSummary> {
        Call::unary(&self.client, "/deskbox.v1.SiteData/ImportLogin", v1::ImportLoginRequest { state: state.into(), r#box: self.id.clone(), ..Default::default() })
    }

    /// Makes an isolated context, which shares no cookies or storage and keeps none on disk.
    pub fn create_context(&self, name: impl Into<String>) -> Call<v1::ContextRequest, v1::ContextList> {
        Call::unary(&self.client, "/deskbox.v1.SiteData/CreateContext", v1::ContextRequest { name: name.into(), r#box: self.id.clone(), ..Default::default() })
    }

    /// Lists the isolated contexts.
    pub fn list_contexts(&self) -> Call<v1::BrowserRequest, v1::ContextList> {
        Call::unary(&self.client, "/deskbox.v1.SiteData/ListContexts", v1::BrowserRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Closes an isolated context's tabs, and forgets its data.
    pub fn remove_context(&self, name: impl Into<String>) -> Call<v1::ContextRequest, v1::ContextList> {
        Call::unary(&self.client, "/deskbox.v1.SiteData/RemoveContext", v1::ContextRequest { name: name.into(), r#box: self.id.clone(), ..Default::default() })
    }

    /// Gives an address at which Playwright and other DevTools clients can drive a box's browser.
    pub fn cdp_address(&self) -> Call<v1::CdpAddressRequest, v1::CdpAddressResponse> {
        Call::unary(&self.client, "/deskbox.v1.Tickets/CdpAddress", v1::CdpAddressRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Lets a person watch the live screen.
    pub fn view(&self) -> Call<v1::ViewRequest, v1::Link> {
        Call::unary(&self.client, "/deskbox.v1.Tickets/View", v1::ViewRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Hands a box to a person, and gives the link that controls it. Programs may only read until it is handed back.
    pub fn takeover(&self) -> Call<v1::TakeoverRequest, v1::Link> {
        Call::unary(&self.client, "/deskbox.v1.People/Takeover", v1::TakeoverRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Ends a takeover, and answers the requests for help.
    pub fn handback(&self) -> Call<v1::HandbackRequest, v1::Custody> {
        Call::unary(&self.client, "/deskbox.v1.People/Handback", v1::HandbackRequest { r#box: self.id.clone(), ..Default::default() })
    }

    /// Allows or denies a call that waits for approval.
    pub fn decide(&self, id: impl Into<String>) -> Call<v1::DecideRequest, v1::Custody> {
        Call::unary(&self.client, "/deskbox.v1.People/Decide", v1::DecideRequest { id: id.into(), r#box: self.id.clone(), ..Default::default() })
    }
}
