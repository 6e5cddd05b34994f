//! Starting the user's own server when none answers.

use std::{path::Path, process::Stdio, time::Duration};

use deskbox_proto::{Context, Error, Result, json, transport::connect_unix};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::UnixStream,
    process::Command,
};

use crate::Home;

/// Makes `deskbox serve` write one line to its output: [`READY_LINE`], or its error as JSON.
pub const NOTIFY_FLAG: &str = "notify";
pub const READY_LINE: &str = "ready";
const START_DEADLINE: Duration = Duration::from_secs(90);
const LOG_FILE: &str = "server.log";

pub async fn connect(home: &Home, deskbox: &Path) -> Result<UnixStream> {
    let socket = home.socket();
    if let Ok(stream) = connect_unix(&socket) {
        return Ok(stream);
    }
    let start_once = async {
        // Of several clients that find no server, one starts it and the others wait.
        let _starting = home.lock("start.lock").await?;
        if connect_unix(&socket).is_err() {
            start(home, deskbox).await?;
        }
        connect_unix(&socket).context(socket.display())
    };
    let started = tokio::time::timeout(START_DEADLINE, start_once).await;
    started.unwrap_or_else(|_| {
        Err(Error::timeout("the server did not start in time").with_hint(see_log(home)))
    })
}

fn see_log(home: &Home) -> String {
    format!("see {}", home.state.join(LOG_FILE).display())
}

async fn start(home: &Home, deskbox: &Path) -> Result<()> {
    let doing = "cannot start the server";
    // The server starts in `/`, and a bare name is looked for on PATH.
    let is_path = deskbox.components().count() > 1;
    let mut command = Command::new(if is_path {
        std::path::absolute(deskbox).context(doing)?
    } else {
        deskbox.to_owned()
    });
    command
        .args(["serve", &format!("--{NOTIFY_FLAG}")])
        .env("DESKBOX_CACHE", &home.cache)
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(home.open(LOG_FILE)?);
    if home.settings.starts_with(&home.state) {
        command.env("DESKBOX_HOME", &home.state);
    }
    // SAFETY: `detach` makes only async-signal-safe calls.
    unsafe { command.pre_exec(detach) };
    let output = command
        .spawn()
        .context(format_args!("cannot run {}", deskbox.display()))?
        .stdout
        .take()
        .expect("it is piped");
    match BufReader::new(output)
        .lines()
        .next_line()
        .await
        .context(doing)?
    {
        Some(line) if line == READY_LINE => Ok(()),
        Some(line) => {
            Err(json::decode_typed::<Error>(&json::parse(line.as_bytes())?)?.within(doing))
        }
        None => Err(Error::internal("the server ended as it started").with_hint(see_log(home))),
    }
}

/// The server outlives its caller, and must hold neither its terminal nor its pipes.
fn detach() -> std::io::Result<()> {
    #[cfg(target_os = "linux")]
    // SAFETY: It takes no pointers, and only marks descriptors to be closed by exec.
    unsafe {
        libc::syscall(
            libc::SYS_close_range,
            3,
            u32::MAX,
            libc::CLOSE_RANGE_CLOEXEC,
        );
    }
    Ok(rustix::process::setsid().map(drop)?)
}
