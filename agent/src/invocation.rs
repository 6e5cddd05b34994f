//! A program that a caller wants run, whether the server attends to it or init does.

use std::{
    collections::BTreeMap,
    io,
    os::unix::process::ExitStatusExt,
    process::{Command, ExitStatus},
    time::Duration,
};

use deskbox_proto::{
    Context, Error, Result, boot::check_environment, text, units::bounded_duration, v1::ExecRequest,
};
use serde::{Deserialize, Serialize};

use crate::session::{ScreenId, Session, User};

pub const TIMEOUT_STATUS: i32 = 124;
const LONGEST_TIMEOUT: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: String,
    pub root: bool,
    pub screen: ScreenId,
    /// Zero for none.
    pub timeout: Duration,
}

impl Invocation {
    pub fn read(request: &ExecRequest, default_timeout: Duration) -> Result<Self> {
        if request.argv.is_empty() {
            return Err(Error::invalid("argv is empty"));
        }
        check_environment(&request.env)?;
        Ok(Self {
            argv: request.argv.clone(),
            env: request.env.clone(),
            cwd: request.cwd.clone(),
            root: request.root,
            screen: request.screen.try_into()?,
            timeout: bounded_duration(
                "timeout",
                request.timeout,
                default_timeout,
                LONGEST_TIMEOUT,
            )?,
        })
    }

    pub fn command(&self, session: &Session) -> Result<Command> {
        let user = User::chosen(self.root);
        user.is_another()?;
        let folder = user.resolve(&self.cwd);
        std::fs::read_dir(&folder).context(format_args!("cannot work in {}", folder.display()))?;
        let mut command = session.command(user, self.screen, &self.argv);
        command.current_dir(folder).envs(&self.env);
        Ok(command)
    }

    pub fn expiry(&self) -> impl Future<Output = ()> + use<> {
        let timeout = self.timeout;
        async move {
            match timeout {
                Duration::ZERO => std::future::pending().await,
                _ => crate::custody::scripts::running_time(timeout).await,
            }
        }
    }

    /// Says why it could not be started.
    pub fn explain(&self, error: io::Error) -> Error {
        let program = self.argv.first().map_or("", String::as_str);
        let shown = text::shorten(program, 100);
        match error.kind() {
            io::ErrorKind::NotFound => Error::not_found(format!(
                "there is no program {shown:?} in the box"
            ))
            .with_hint(match program {
                "sudo" => "run the command as the box's root, with --root",
                _ if program.contains(' ') => {
                    "give the program and each argument separately, or use: sh -c '...'"
                }
                _ => "",
            }),
            io::ErrorKind::WouldBlock => Error::exhausted(format!(
                "cannot run {shown:?}: the box is at its limit of processes"
            )),
            _ => Error::from(error).within(format_args!("cannot run {shown:?}")),
        }
    }
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status
        .code()
        .unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}
