//! The program inside a box. It knows no runtime.
//!
//! One executable has several roles. `init` is PID 1, and only reaps and supervises. `serve` is its
//! child, and answers the API. `browser` is what the desktop's own launchers run. `relay`,
//! `addresses` and `alone` are for container engines. `guest` is PID 1 of a virtual machine, in
//! which it runs `init`, and `fence` holds the firewall around such a machine. `attach` serves a
//! desktop that is somebody's own. `install` and `seed` fill a pod's volumes. `doorman` runs
//! `init` in a cloud vendor's sandbox, and carries calls to it.

mod attached;
mod control;
mod custody;
mod desk;
mod door;
mod doorman;
mod files;
mod guest;
mod init;
mod invocation;
mod layer;
mod limits;
mod logs;
mod pod;
mod process;
mod recorder;
mod server;
mod session;

use std::process::ExitCode;

use deskbox_proto::{Context, Error, Result, policy::own_networks};

pub fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match run(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // In one write, since an engine logs each piece by itself.
            let line = format!("deskbox-agent: {error}\n");
            eprint!("{line}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &[String]) -> Result<()> {
    // Heavy work has threads of its own, and one thread here keeps an idle box small.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .context("cannot start")?;
    let (role, rest) = arguments
        .split_first()
        .map_or(("", arguments), |(role, rest)| (role, rest));
    match role {
        "init" => runtime.block_on(init::run()),
        "serve" => runtime.block_on(async { server::Server::start()?.serve().await }),
        "attach" => attached::run(runtime),
        "browser" => runtime.block_on(control::show_browser(rest)),
        "relay" => door::relay::run().context("cannot relay"),
        "guest" => guest::run(),
        "fence" => guest::fence::run(rest),
        "doorman" => runtime.block_on(doorman::run(rest)),
        "alone" => door::alone::run(),
        "install" => pod::install().context("cannot install the agent"),
        "seed" => pod::seed().context("cannot fill the home's volume"),
        "addresses" => {
            let networks = own_networks().context("cannot list the addresses")?;
            networks
                .iter()
                .for_each(|network| println!("{}", network.addr()));
            Ok(())
        }
        "--version" => {
            println!("deskbox-agent {}", deskbox_proto::VERSION);
            Ok(())
        }
        _ => Err(Error::invalid(
            "this program runs inside a box; start one with `deskbox new`",
        )),
    }
}
