use std::{fs, time::Duration};

use deskbox_proto::v1::CreateBoxRequest;
use deskbox_tests::{Home, TestBox};

use crate::{
    interfaces::{CLI, GRPC, Interfaces},
    peers::put_scripts,
    report::{Race, Sample, timed, verdict},
};

pub const BARE: &str = "Xvfb and openbox, bare";
const ROUNDS: usize = 20;
const IDLE: Duration = Duration::from_secs(10);

pub fn bare(host: &TestBox) -> Sample {
    Sample {
        seconds: host
            .shell("python3 /tmp/bench/bare_desktop.py")
            .parse()
            .unwrap(),
        bytes: 0,
    }
}

pub fn megabytes_of(pid: i32) -> f64 {
    sum_of(&format!("/proc/{pid}/smaps_rollup"), "Pss:") as f64 * 1024.0 / 1e6
}

/// Adds the time of one creation to `race`, and gives the painted box.
pub fn time_new<'a>(
    home: &'a Home,
    interfaces: &Interfaces,
    contender: &str,
    race: &mut Race,
) -> TestBox<'a> {
    let mut id = String::new();
    let sample = timed(|| {
        id = match contender {
            CLI => home.start_online(&[]).id,
            _ => {
                let mut fleet = interfaces.client.fleet();
                interfaces
                    .grpc(fleet.create_box(CreateBoxRequest::default()))
                    .id
            }
        }
    });
    race.add(contender, sample);
    let desk = TestBox { home, id };
    desk.picture(&[]).assert_painted();
    desk
}

pub fn start(home: &Home, interfaces: &mut Interfaces) {
    let host = home.start(&[]);
    put_scripts(&host);
    let mut race = Race::new("A new box with the default network, until it is painted");
    for _ in 0..ROUNDS {
        for contender in [CLI, GRPC] {
            let desk = time_new(home, interfaces, contender, &mut race);
            race.add("deskbox rm", timed(|| desk.ok("rm", &[])));
        }
        race.add(BARE, bare(&host));
    }
    host.ok("rm", &[]);
    race.print();
    let ratio = race.seconds(CLI) / race.seconds(BARE);
    verdict(
        ratio <= 5.0,
        &format!("`new` takes {ratio:.1}x as long as the bare programs; the target is at most 5x"),
    );
}

fn sum_of(file: &str, field: &str) -> u64 {
    let text = fs::read_to_string(file).unwrap_or_default();
    text.lines()
        .filter_map(|line| {
            line.strip_prefix(field)?
                .split_whitespace()
                .next()?
                .parse::<u64>()
                .ok()
        })
        .sum()
}

fn wake_ups(pid: i32) -> u64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    threads
        .map(|thread| {
            sum_of(
                &format!("{}/status", thread.path().display()),
                "voluntary_ctxt_switches:",
            )
        })
        .sum()
}

pub fn idle(home: &Home, _: &mut Interfaces) {
    idle_with(home, &[]);
}

pub fn idle_with(home: &Home, flags: &[&str]) {
    println!("\nThe only box on the host, idle after a screenshot, without a browser");
    let desk = home.start_online(flags);
    desk.picture(&[]);
    // The agent's spare threads end after ten seconds.
    std::thread::sleep(IDLE + Duration::from_secs(2));
    let pids = desk.host_pids();
    let before: Vec<_> = pids.iter().map(|pid| wake_ups(*pid)).collect();
    std::thread::sleep(IDLE);
    let (mut total, mut agent, mut woken) = (0.0, 0.0, 0);
    for (pid, before) in pids.into_iter().zip(before) {
        let name = fs::read_to_string(format!("/proc/{pid}/comm")).unwrap();
        let megabytes = megabytes_of(pid);
        let wake_ups = wake_ups(pid).saturating_sub(before);
        println!(
            "  {:<34} {megabytes:>9.1} MB  {wake_ups} wake-ups in {IDLE:?}",
            name.trim()
        );
        total += megabytes;
        agent += if name.starts_with("deskbox") {
            megabytes
        } else {
            0.0
        };
        woken += wake_ups;
    }
    verdict(
        total < 80.0,
        &format!("the box takes {total:.1} MB (PSS); the target is under 80"),
    );
    verdict(
        agent < 15.0,
        &format!("the agent takes {agent:.1} MB; the target is under 15"),
    );
    verdict(
        woken == 0,
        &format!("there were {woken} wake-ups; the target is none"),
    );
    desk.ok("rm", &[]);
}
