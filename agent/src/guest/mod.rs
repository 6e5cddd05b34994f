//! PID 1 of a virtual machine. It runs the box's init in namespaces and a cgroup of its own, so
//! that it can limit and freeze the box, and still answer the host.

mod bridge;
pub mod fence;
mod machine;
mod network;

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    os::{
        fd::OwnedFd,
        unix::{
            net::{UnixListener, UnixStream},
            process::{CommandExt, ExitStatusExt},
        },
    },
    process::Command,
    sync::OnceLock,
};

use deskbox_proto::{
    Context, Error, Result,
    boot::{AGENT_PATH, BOOT_VARIABLE, MAX_OPEN_FILES, MAX_PROCESSES, MEMORY_NOTE},
    channel::{CALLS_PORT, ORDERS_PORT, Order, Start},
    freezer,
};
use rustix::{
    process::{Pid, Resource, Rlimit, Signal, kill_process, setrlimit},
    thread::{UnshareFlags, unshare_unsafe},
};

use crate::init::note;

const CGROUP: &str = "/sys/fs/cgroup/box";
/// The box's own `/run` covers these.
const CALLS_SOCKET: &str = "/run/calls";
const ORDERS_SOCKET: &str = "/run/orders";

static INIT: OnceLock<Pid> = OnceLock::new();

pub fn run() -> Result<()> {
    if std::process::id() != 1 {
        return Err(Error::precondition(
            "guest must be a machine's first process",
        ));
    }
    let Err(error) = serve();
    eprintln!("deskbox-agent: {error}");
    machine::power_off()
}

fn serve() -> Result<!> {
    machine::prepare()?;
    network::configure().context("cannot set the network up")?;
    fs::write(
        "/sys/fs/cgroup/cgroup.subtree_control",
        "+memory +pids +cpu",
    )
    .and_then(|()| fs::create_dir(CGROUP))
    .context("cannot make the box's cgroup")?;
    let listen = |port, socket| {
        UnixListener::bind(socket)
            .and_then(|listener| bridge::start(port, socket).map(|()| listener))
    };
    let calls = listen(CALLS_PORT, CALLS_SOCKET).context("cannot listen for calls")?;
    let orders = listen(ORDERS_PORT, ORDERS_SOCKET).context("cannot listen for orders")?;
    loop {
        // A host that has left takes its order with it.
        let _ = orders.accept().and_then(|(host, _)| answer(&host, &calls));
    }
}

fn answer(mut host: &UnixStream, calls: &UnixListener) -> io::Result<()> {
    let mut line = String::new();
    BufReader::new(host).read_line(&mut line)?;
    let outcome = match serde_json::from_str(&line)? {
        Order::Start(_) if INIT.get().is_some() => {
            note(format_args!(
                "deskbox-agent {} is starting from saved memory",
                deskbox_proto::VERSION
            ));
            Ok(())
        }
        Order::Start(start) => start_box(&start, calls.try_clone()?.into()),
        Order::Freeze => freezer::freeze(CGROUP.as_ref()).map(|()| rustix::fs::sync()),
        Order::Wake { now, entropy } => {
            machine::wake(now, entropy.as_bytes()).and_then(|()| freezer::thaw(CGROUP.as_ref()))
        }
        Order::Stop => match INIT.get() {
            Some(init) => {
                freezer::thaw(CGROUP.as_ref()).and_then(|()| Ok(kill_process(*init, Signal::TERM)?))
            }
            None => machine::power_off(),
        },
    };
    writeln!(
        host,
        "{}",
        outcome
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default()
    )
}

fn set(name: &str, value: impl ToString) -> io::Result<()> {
    fs::write(format!("{CGROUP}/{name}"), value.to_string())
}

fn start_box(start: &Start, calls: OwnedFd) -> io::Result<()> {
    set("memory.max", start.memory_bytes)?;
    set("pids.max", MAX_PROCESSES * 2 + 512)?;
    start.cpu_quota.map_or(Ok(()), |(quota, period)| {
        set("cpu.max", format!("{quota} {period}"))
    })?;
    machine::mount_shared(&start.mount_targets)?;
    let mut command = Command::new(AGENT_PATH);
    command
        .arg("init")
        .env_clear()
        .env(BOOT_VARIABLE, serde_json::to_string(&start.boot)?)
        .stdin(calls);
    let members = fs::File::options()
        .write(true)
        .open(format!("{CGROUP}/cgroup.procs"))?;
    let enter = move || {
        (&members).write_all(b"0")?;
        for (resource, most) in [
            (Resource::Nofile, MAX_OPEN_FILES),
            (Resource::Nproc, MAX_PROCESSES),
        ] {
            setrlimit(
                resource,
                Rlimit {
                    current: Some(most),
                    maximum: Some(most),
                },
            )?;
        }
        // SAFETY: The descriptor table stays shared.
        unsafe { unshare_unsafe(UnshareFlags::NEWNS | UnshareFlags::NEWCGROUP) }?;
        machine::mount_for_box()
    };
    // SAFETY: It makes only system calls, and allocates nothing.
    unsafe { command.pre_exec(enter) };
    let (sender, started) = std::sync::mpsc::channel();
    // Whichever thread has made a PID namespace can start no other thread.
    std::thread::spawn(move || {
        // SAFETY: The descriptor table stays shared.
        let spawned = unsafe { unshare_unsafe(UnshareFlags::NEWPID) }
            .map_err(io::Error::from)
            .and_then(|()| command.spawn());
        let mut init = match spawned {
            Ok(init) => init,
            Err(error) => return sender.send(Err(error)),
        };
        INIT.get_or_init(|| Pid::from_child(&init));
        let _ = sender.send(Ok(()));
        let was_killed = init
            .wait()
            .is_ok_and(|status| status.signal() == Some(libc::SIGKILL));
        let events = fs::read_to_string(format!("{CGROUP}/memory.events")).unwrap_or_default();
        if was_killed && !events.contains("oom_kill 0") {
            note(format_args!("{MEMORY_NOTE}, and ends"));
        }
        machine::power_off()
    });
    started.recv().map_err(io::Error::other)?
}
