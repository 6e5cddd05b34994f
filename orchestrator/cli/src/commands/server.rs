//! `shutdown` and `doctor`.

use std::{process::ExitCode, time::Duration};

use deskbox_proto::{
    Error, Result,
    json::short_form,
    transport::connect_unix,
    v1::{BoxRequest, Check, DoctorRequest, ShutdownRequest, ShutdownResponse, Verdict},
};
use deskbox_sdk::{Client, Home};

use super::{Context, serve::SERVER_LOCK};
use crate::output::{note, table};

const STOP_DEADLINE: Duration = Duration::from_secs(30);

pub async fn shutdown(context: &Context) -> Result<()> {
    if context.is_remote {
        context.client.server().shutdown(ShutdownRequest {}).await?;
    } else {
        shutdown_local(&Home::locate()?).await?;
    }
    context
        .output
        .response(&ShutdownResponse {}, |_| String::new())
}

/// It starts no server just to stop it, and returns once the server has gone.
async fn shutdown_local(home: &Home) -> Result<()> {
    if connect_unix(&home.socket()).is_err() {
        note("no server is running");
        return Ok(());
    }
    Client::socket(home.socket())
        .server()
        .shutdown(ShutdownRequest {})
        .await?;
    let released = tokio::time::timeout(STOP_DEADLINE, home.lock(SERVER_LOCK)).await;
    released
        .map_err(|_| Error::timeout("the server is still running after 30s"))?
        .map(drop)
}

pub async fn doctor(context: &Context, selector: Option<String>) -> Result<ExitCode> {
    let report = match selector {
        Some(r#box) => {
            context
                .client
                .fleet()
                .check_box(BoxRequest { r#box })
                .await?
        }
        None => context.client.server().doctor(DoctorRequest {}).await?,
    }
    .into_inner();
    context.output.response(&report, |report| {
        let rows = |check: &Check| {
            let finding = [
                short_form::<Verdict>(check.verdict().as_str_name()),
                check.name.clone(),
                check.detail.clone(),
            ];
            let advice = (!check.hint.is_empty()).then(|| {
                [
                    String::new(),
                    String::new(),
                    format!("hint: {}", check.hint),
                ]
            });
            [finding].into_iter().chain(advice)
        };
        table(report.checks.iter().flat_map(rows))
    })?;
    let failed = report
        .checks
        .iter()
        .any(|check| check.verdict() == Verdict::Failed);
    Ok(if failed {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}
