//! Forks, resets and restores, and what a trace costs.

use deskbox_proto::v1::{ClickRequest, ScreenshotRequest};
use deskbox_tests::{Home, TestBox, on_runtime, shell};

use crate::{
    interfaces::Interfaces,
    peers::{LARGE_PAGE, put_large_page},
    report::{Race, timed, verdict},
    startup::megabytes_of,
};

const ROUNDS: usize = 7;
const FORKS: usize = 8;
const CALLS: usize = 400;
/// Half of it in one file, and half in a thousand.
const CHANGE: &str = "head -c 50M /dev/urandom > large; mkdir small; head -c 50M /dev/urandom | split -b 50K -a 3 - small/";
const FORK: &str = "fork";
const COMMIT: &str = "docker commit, and run until painted";

fn fork<'a>(desk: &TestBox<'a>, count: usize) -> Vec<TestBox<'a>> {
    let ids = desk.ok("fork", &["--count", &count.to_string()]);
    ids.lines()
        .map(|id| TestBox {
            home: desk.home,
            id: id.to_owned(),
        })
        .collect()
}

fn time_fork_and_reset(race: &mut Race, desk: &TestBox) {
    let mut forks = Vec::new();
    race.add(FORK, timed(|| forks = fork(desk, 1)));
    forks[0].picture(&[]).assert_painted();
    forks[0].shell("head -c 5M /dev/urandom > episode");
    race.add("reset", timed(|| forks[0].ok("reset", &[])));
    forks[0].ok("rm", &[]);
}

fn weigh_forks(race: &mut Race, desk: &TestBox, pids_of: impl Fn(&TestBox) -> Vec<i32>) -> String {
    let mut forks = Vec::new();
    race.add(
        &format!("fork --count {FORKS}"),
        timed(|| forks = fork(desk, FORKS)),
    );
    forks
        .iter()
        .for_each(|fork| fork.picture(&[]).assert_painted());
    let weigh = |desk: &TestBox| pids_of(desk).into_iter().map(megabytes_of).sum::<f64>();
    let (own, each) = (
        weigh(desk),
        forks.iter().map(weigh).sum::<f64>() / FORKS as f64,
    );
    forks.iter().for_each(|fork| drop(fork.ok("rm", &[])));
    format!("  each of {FORKS} forks takes {each:.0} MB (PSS), and their box {own:.0} MB")
}

/// Docker's desktop is this same image and agent, so that only the ways to copy it differ.
pub fn local(_: &Home, _: &mut Interfaces) {
    on_runtime("docker", |site| {
        let (near, far) = (Home::default(), site.home());
        let (desk, container) = (near.start_online(&[]), far.start_online(&[]));
        for changed in [&desk, &container] {
            changed.shell(CHANGE);
        }
        let agent = site.client(&["volume", "ls", "-q"]).ok();
        let mut race = Race::new("A copy of a box with 100 MB of changes");
        for _ in 0..ROUNDS {
            time_fork_and_reset(&mut race, &desk);
            race.add(COMMIT, timed(|| {
                site.client(&["commit", &format!("deskbox-{}", container.id), "copy"]).ok();
                let volume = format!("{agent}:/.deskbox:ro");
                site.client(&["run", "-d", "--name", "copy", "--cap-add", "NET_ADMIN", "--tmpfs", "/run", "-v", &volume, "copy"]).ok();
                site.client(&["exec", "copy", "timeout", "20", "sh", "-c", "until xwininfo -display :0 -name deskbox-panel 2>/dev/null | grep -q IsViewable; do sleep 0.005; done"]).ok()
            }));
            site.client(&["rm", "-f", "copy"]).ok();
            site.client(&["rmi", "copy"]).ok();
        }
        let weight = weigh_forks(&mut race, &desk, |fork| fork.host_pids());
        race.add(
            "checkpoint save",
            timed(|| desk.ok("checkpoint save", &["saved"])),
        );
        desk.ok("open", &["/usr/share/deskbox/welcome.html"]);
        for _ in 0..ROUNDS {
            let mut forks = Vec::new();
            race.add(
                "fork, with a tab to reopen",
                timed(|| forks = fork(&desk, 1)),
            );
            forks[0].ok("rm", &[]);
        }
        race.print();
        println!("{weight}");
        race.expect_faster(FORK, COMMIT, 2.0);
    });
}

pub fn microvm(_: &Home, _: &mut Interfaces) {
    on_runtime("microvm", |site| {
        let (home, mut race) = (
            site.home(),
            Race::new("An emulated microVM, until it is painted"),
        );
        let (cold, restore) = ("cold boot", "new, from a saved boot");
        let desk = home.start_online(&[]);
        for _ in 0..ROUNDS.div_ceil(2) {
            desk.ok("stop", &[]);
            race.add(cold, timed(|| desk.ok("resume", &[])));
        }
        desk.launch(&["mousepad"]);
        for _ in 0..ROUNDS {
            let mut desks = Vec::new();
            race.add(restore, timed(|| desks.push(home.start_online(&[]))));
            race.add(
                "its first screenshot",
                timed(|| desks[0].picture(&[]).assert_painted()),
            );
            desks[0].ok("rm", &[]);
            time_fork_and_reset(&mut race, &desk);
        }
        let pids_of = |desk: &TestBox| {
            let fence = desk.init_pid();
            let pids = shell(&format!(
                "echo {fence}; pgrep -P {fence}; pgrep -P $(pgrep -P {fence}); pgrep -f '[ ]{fence} eth0'"
            ));
            pids.lines().map(|pid| pid.parse().unwrap()).collect()
        };
        let weight = weigh_forks(&mut race, &desk, pids_of);
        race.print();
        println!("{weight}");
        race.expect_faster(restore, cold, 5.0);
    });
}

/// The mean counts too, since the writer takes its share of the processor in bursts.
pub fn tracing(home: &Home, interfaces: &mut Interfaces) {
    let desks = [home.start(&[]), home.start(&["--no-trace"])];
    let mut race = Race::new("Calls by gRPC, with and without a trace");
    for desk in &desks {
        put_large_page(desk);
        desk.ok("open", &[LARGE_PAGE]);
    }
    for work in ["click", "screenshot"] {
        let names = ["traced", "not traced"].map(|way| format!("{work}, {way}"));
        let mut totals = [0.0; 2];
        for round in 0..8 {
            let (index, r#box) = (round % 2, &desks[round % 2].id);
            for _ in 0..CALLS {
                let (mut desktop, r#box) = (interfaces.client.desktop(), r#box.clone());
                let sample = match work {
                    "click" => timed(|| {
                        interfaces.grpc(desktop.click(ClickRequest {
                            r#box,
                            target: "900,780".into(),
                            ..ClickRequest::default()
                        }))
                    }),
                    _ => timed(|| {
                        interfaces.grpc(desktop.screenshot(ScreenshotRequest {
                            r#box,
                            ..ScreenshotRequest::default()
                        }))
                    }),
                };
                totals[index] += sample.seconds / (4 * CALLS) as f64;
                race.add(&names[index], sample);
            }
            home.run(&["trace", "ls"]).ok();
        }
        let [median, mean] = [
            race.seconds(&names[0]) - race.seconds(&names[1]),
            totals[0] - totals[1],
        ]
        .map(|seconds| seconds * 1e3);
        verdict(
            median.max(mean) < 0.3,
            &format!(
                "a trace adds {median:.3} ms to the median {work}, and {mean:.3} ms to the mean; the target is under 0.3"
            ),
        );
    }
    race.print();
    desks.iter().for_each(|desk| drop(desk.ok("rm", &[])));
}
