//! `attach`.

use std::{
    fs::{self, DirBuilder},
    net::{SocketAddr, TcpListener},
    os::{
        fd::OwnedFd,
        unix::{fs::DirBuilderExt, net::UnixListener, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use clap::{Args, ValueEnum};
use deskbox_proto::{
    Context as _, Error, Result,
    boot::{Attached, BOOT_VARIABLE, Boot, Door, Owner},
    guard,
    transport::with_socket_address,
    units::{DAY, bounded_duration},
    v1::{Approve, AttachBoxRequest, BoxSpec},
};
use deskbox_sdk::Home;
use rustix::process::{Pid, Signal, getegid, geteuid, kill_process};

use super::{Context, this_executable};
use crate::{input::read_hidden, output::note, values};

const TOKEN_VARIABLE: &str = "DESKBOX_AGENT_TOKEN";
const DONE_AFTER: Duration = Duration::from_secs(30);
/// How long an agent that has just been detached may take to end.
const LEAVING: Duration = Duration::from_secs(3);
const OWNER: &str = "What this desktop allows";
const ELSEWHERE: &str = "For a server on another machine";

#[derive(Args)]
pub struct Attach {
    /// An agent that listens elsewhere, as HOST:PORT or https://HOST:PORT. Its token is asked for, or read from standard input [env: DESKBOX_AGENT_TOKEN]
    #[arg(conflicts_with_all = ["Terms", "listen"])]
    address: Option<String>,
    /// A name to use in place of the id
    #[arg(long, conflicts_with = "listen")]
    name: Option<String>,
    /// A label to keep with the box
    #[arg(long, value_name = "K=V", value_parser = values::pair, conflicts_with = "listen")]
    label: Vec<(String, String)>,
    /// Keep no trace, and so no pictures of the screen
    #[arg(long, conflicts_with = "listen")]
    no_trace: bool,
    #[command(flatten)]
    terms: Terms,
    /// Serve this desktop at IP:PORT until interrupted, and print the token unless DESKBOX_AGENT_TOKEN gives one
    #[arg(long, value_name = "ADDRESS", help_heading = ELSEWHERE)]
    listen: Option<SocketAddr>,
    /// The address by which it is called, if that has a host name
    #[arg(long, value_name = "URL", requires = "listen", help_heading = ELSEWHERE)]
    public_url: Option<url::Url>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Right {
    Commands,
    Files,
}

#[derive(Args)]
struct Terms {
    /// Let agents run programs, or read and write files, as you
    #[arg(long, value_name = "RIGHT", value_delimiter = ',', ignore_case = true, help_heading = OWNER)]
    allow: Vec<Right>,
    /// The calls that wait for a person's consent
    #[arg(long, value_name = "KIND", value_delimiter = ',', ignore_case = true, value_parser = values::choice(Approve::as_str_name), help_heading = OWNER)]
    approve: Vec<i32>,
    /// Ask toolkits to publish their widgets, until it is detached
    #[arg(long, help_heading = OWNER)]
    accessibility: bool,
    /// Send input through /dev/uinput, even where the display would take it
    #[arg(long, help_heading = OWNER)]
    uinput: bool,
    /// An agent is done when it has made no call for this long [default: 30s]
    #[arg(long, value_name = "D", value_parser = values::duration, help_heading = OWNER)]
    done_after: Option<prost_types::Duration>,
    /// Have GNOME or KDE ask again what to share
    #[arg(long, help_heading = OWNER)]
    forget: bool,
}

fn given_token() -> Option<String> {
    std::env::var(TOKEN_VARIABLE)
        .ok()
        .filter(|token| !token.trim().is_empty())
}

impl Terms {
    /// The agent, ready to be run, with its listener as standard input and its lock as standard output. `listen` is given its folder.
    async fn agent(
        self,
        door: Door,
        listen: impl FnOnce(&Path) -> Result<OwnedFd>,
    ) -> Result<Command> {
        let agent = this_executable()?.with_file_name("deskbox-agent");
        if !cfg!(target_os = "linux") {
            return Err(Error::unsupported("only a Linux desktop can be attached"));
        }
        fs::metadata(&agent)
            .context(format_args!("cannot find the agent at {}", agent.display()))?;
        let done_after = bounded_duration("--done-after", self.done_after, DONE_AFTER, DAY)?;
        let (home, display) = (
            Home::locate()?,
            ["XDG_RUNTIME_DIR", "WAYLAND_DISPLAY", "DISPLAY"]
                .map(|name| std::env::var(name).unwrap_or_default()),
        );
        // Two agents would put back each other's clipboard and keys.
        let name = format!(
            "attached-{}.lock",
            hex::encode(&guard::hash(&display.join("\n"))[..6])
        );
        let lock = tokio::time::timeout(LEAVING, home.lock(&name)).await;
        let lock = lock.map_err(|_| {
            Error::taken("this desktop is attached already").with_hint("`deskbox ls` shows its box")
        })??;
        let all = home.state.join("attached");
        let (folder, consent) = (all.join(guard::random_hex::<6>()?), all.join("consent"));
        if self.forget && consent.exists() {
            fs::remove_dir_all(&consent).context(consent.display())?;
        }
        [&folder, &consent].into_iter().try_for_each(|path| {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(path)
                .context(path.display())
        })?;
        let boot = Boot {
            user: Owner {
                uid: geteuid().as_raw(),
                gid: getegid().as_raw(),
            },
            attached: Some(Attached {
                folder: folder.to_string_lossy().into_owned(),
                restore_token: consent.join("portal"),
                commands: self.allow.contains(&Right::Commands),
                files: self.allow.contains(&Right::Files),
                uinput: self.uinput,
                accessibility: self.accessibility,
                done_after,
            }),
            ..Boot::new(
                &BoxSpec {
                    approve: self.approve,
                    ..BoxSpec::default()
                },
                door,
            )
        };
        let mut command = Command::new(agent);
        command
            .arg("attach")
            .current_dir("/")
            .stdin(listen(&folder)?)
            .stdout(lock);
        command
            .env(BOOT_VARIABLE, serde_json::json!(boot).to_string())
            .env_remove(TOKEN_VARIABLE)
            .env_remove("DESKBOX_TOKEN");
        Ok(command)
    }

    async fn listen(self, address: SocketAddr, public_url: Option<url::Url>) -> Result<()> {
        let listener =
            TcpListener::bind(address).context(format_args!("cannot listen at {address}"))?;
        let address = listener.local_addr().context("cannot listen")?;
        let token = given_token().map_or_else(guard::new_secret, Ok)?;
        let mut agent = self
            .agent(
                Door::Port {
                    token: guard::hash(&token),
                    public_url,
                },
                |_| Ok(listener.into()),
            )
            .await?;
        if !address.ip().is_loopback() {
            note(
                "warning: the screen, the keys and the token cross the network unencrypted; an SSH tunnel to 127.0.0.1 avoids that",
            );
        }
        if given_token().is_none() {
            crate::output::write_data(format!("{token}\n").as_bytes())?;
        }
        note(format_args!("listening at {address}"));
        Err(agent.exec()).context("cannot start the agent")
    }

    /// Gives its process and its address.
    async fn start_in_background(self) -> Result<(Pid, String)> {
        let mut socket = PathBuf::new();
        let mut agent = self
            .agent(Door::Private, |folder| {
                socket = folder.join("agent.sock");
                with_socket_address(&socket, |address| UnixListener::bind(address))
                    .map(OwnedFd::from)
                    .context(socket.display())
            })
            .await?;
        // SAFETY: `setsid` is async-signal-safe.
        unsafe { agent.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        let child = agent
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start the agent")?;
        Ok((
            Pid::from_child(&child),
            format!("unix:{}", socket.display()),
        ))
    }
}

impl Attach {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (own_agent, address, token) = match (self.address, self.listen) {
            (_, Some(address)) => return self.terms.listen(address, self.public_url).await,
            (Some(name), _) if !name.contains(':') => {
                return Err(Error::invalid(format!("{name:?} is not HOST:PORT"))
                    .with_hint("to name this desktop, use --name"));
            }
            (Some(address), _) => (
                None,
                address,
                given_token().map_or_else(|| read_hidden("agent's token"), Ok)?,
            ),
            (None, None) if context.is_remote => {
                return Err(Error::precondition(
                    "the server that DESKBOX_SERVER names cannot reach this desktop by itself",
                )
                .with_hint(
                    "run `deskbox attach --listen IP:PORT` here, and then `deskbox attach IP:PORT`",
                ));
            }
            (None, None) => self
                .terms
                .start_in_background()
                .await
                .map(|(pid, address)| (Some(pid), address, String::new()))?,
        };
        let request = AttachBoxRequest {
            address,
            token,
            name: self.name.unwrap_or_default(),
            labels: self.label.into_iter().collect(),
            no_trace: self.no_trace,
        };
        let attached = context.client.fleet().attach_box(request).await;
        let info = attached
            .inspect_err(|_| {
                own_agent
                    .into_iter()
                    .for_each(|pid| _ = kill_process(pid, Signal::TERM))
            })?
            .into_inner();
        super::checkpoints::tell_of_start(std::slice::from_ref(&info));
        note(format_args!(
            "this is no sandbox: agents act as the desktop's owner until `deskbox rm {}`",
            info.id
        ));
        context.output.response(&info, |info| info.id.clone())
    }
}
