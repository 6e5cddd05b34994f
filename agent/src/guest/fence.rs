//! The `fence` role, on the host. It puts a box's firewall around a hypervisor, where not even the
//! machine's kernel can change it, and keeps the machine's console small.

use std::{
    io::{self, Read, Write},
    process::{Command, Stdio},
};

use deskbox_proto::{Context, Error, Result, boot::Boot};

use super::network;
use crate::init::firewall;

const MOST_CONSOLE_BYTES: i64 = 1 << 20;

/// It writes a byte to its output once the network may be connected, and ends with `argv`.
pub fn run(argv: &[String]) -> Result<()> {
    let (program, arguments) = argv
        .split_first()
        .filter(|_| std::process::id() == 1)
        .ok_or_else(|| Error::precondition("fence needs namespaces of its own, and a program"))?;
    let boot = Boot::own()?;
    network::bring_up("lo").context("cannot set the network up")?;
    boot.firewall
        .as_ref()
        .map_or(Ok(()), |rules| firewall::install(rules, &boot.door))?;
    let run = || {
        let (mut said, writer) = io::pipe()?;
        let mut child = Command::new(program)
            .args(arguments)
            .env_clear()
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        writeln!(io::stdout())?;
        let mut buffer = vec![0; 8192];
        while let count @ 1.. = said.read(&mut buffer)? {
            if rustix::fs::fstat(io::stderr())?.st_size > MOST_CONSOLE_BYTES {
                rustix::fs::ftruncate(io::stderr(), 0)?;
            }
            // A full disk must not stall the machine.
            let _ = io::stderr().write_all(&buffer[..count]);
        }
        child.wait().map(drop)
    };
    run().context(program)
}
