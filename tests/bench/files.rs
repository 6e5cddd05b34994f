use std::process::Command;

use deskbox_proto::v1::ExecRequest;
use deskbox_tests::{Home, peak_kilobytes, shell};

use crate::{
    interfaces::{CLI, GRPC, Interfaces},
    report::{Race, timed, verdict},
};

const PLAIN: &str = "plain cp";
const INTO: &str = "deskbox cp, into a box";
const OUT: &str = "deskbox cp, out of a box";

pub fn run(home: &Home, interfaces: &mut Interfaces) {
    let desk = home.start(&[]);
    let mut race = Race::new("Running `true`");
    for _ in 0..100 {
        let request = ExecRequest {
            r#box: desk.id.clone(),
            argv: vec!["true".into()],
            ..ExecRequest::default()
        };
        race.add(
            GRPC,
            timed(|| interfaces.grpc(interfaces.client.processes().exec(request))),
        );
        race.add(
            CLI,
            timed(|| desk.command("exec", &["--", "true"]).status().unwrap()),
        );
        race.add(
            "on the host, without a box",
            timed(|| Command::new("true").status().unwrap()),
        );
    }
    race.print();

    let (source, copy, in_box) = (
        home.scratch("source"),
        home.scratch("copy"),
        format!("{}:copy", desk.id),
    );
    shell(&format!("head -c 1G /dev/urandom > {source}; sync"));
    let servers = [
        ("the agent", desk.server_pid()),
        ("the orchestrator", home.server_pid()),
    ];
    // This resets each one's peak to what it holds now.
    servers
        .iter()
        .for_each(|(_, pid)| std::fs::write(format!("/proc/{pid}/clear_refs"), "5").unwrap());
    let before = servers.map(|(_, pid)| peak_kilobytes(pid));
    let mut race = Race::new("Copying 1 GiB");
    for _ in 0..3 {
        race.add(
            PLAIN,
            timed(|| shell(&format!("cp --reflink=never {source} {copy}"))),
        );
        std::fs::remove_file(&copy).unwrap();
        race.add(INTO, timed(|| home.run(&["cp", &source, &in_box]).ok()));
        race.add(OUT, timed(|| home.run(&["cp", &in_box, &copy]).ok()));
        shell(&format!("cmp {source} {copy}; rm {copy}"));
        desk.shell("rm copy");
    }
    race.print();
    for ours in [INTO, OUT] {
        println!(
            "          {ours} takes {:.1}x as long as {PLAIN}",
            race.seconds(ours) / race.seconds(PLAIN)
        );
    }
    for ((name, pid), before) in servers.into_iter().zip(before) {
        let grown = (peak_kilobytes(pid) - before) / 1000;
        verdict(
            grown < 40,
            &format!("at its peak, {name} had grown by {grown} MB"),
        );
    }
    desk.ok("rm", &[]);
}
