//! Two replicas with thousands of simulated boxes, and real boxes on a cluster.

use std::time::{Duration, Instant};

use deskbox_proto::{
    units::to_wire,
    v1::{
        AttachBoxRequest, ListBoxesRequest, ListTracesRequest, ScreenRequest, ScreenshotRequest,
        TouchBoxRequest,
    },
};
use deskbox_sdk::Client;
use deskbox_tests::{
    Home, TestBox, eventually, on_runtime, shell,
    stores::{TOKEN, value_of, with_stores},
};
use futures::{StreamExt, future::join_all, stream};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::{
    interfaces::Interfaces,
    report::{Race, timed, verdict},
    simulated,
    startup::megabytes_of,
};

const SIZES: [usize; 2] = [250, 2000];
const CALLERS: usize = 64;
const LOAD_TIME: Duration = Duration::from_secs(8);
/// Long enough to give every box its time to live.
const REAPING_DELAY: Duration = Duration::from_secs(15);

fn cpu_seconds(pid: i32) -> f64 {
    shell(&format!(
        "cat /proc/{pid}/task/*/schedstat | awk '{{ sum += $1 }} END {{ print sum / 1e9 }}'"
    ))
    .parse()
    .unwrap()
}

fn share_of_a_core(pids: &[i32]) -> f64 {
    let spent = || pids.iter().map(|pid| cpu_seconds(*pid)).sum::<f64>();
    let before = spent();
    let seconds = timed(|| std::thread::sleep(Duration::from_secs(30))).seconds;
    (spent() - before) / seconds * 100.0
}

async fn call(client: &Client, id: &str, with_image: bool) {
    let (mut desktop, r#box) = (client.desktop(), id.to_owned());
    match with_image {
        true => desktop
            .screenshot(ScreenshotRequest {
                r#box,
                ..ScreenshotRequest::default()
            })
            .await
            .map(drop),
        false => desktop
            .pointer(ScreenRequest { r#box, screen: 0 })
            .await
            .map(drop),
    }
    .unwrap();
}

async fn steps(client: &Client) -> usize {
    let listed = client
        .traces()
        .list_traces(ListTracesRequest {
            limit: 10_000,
            ..ListTracesRequest::default()
        })
        .await;
    listed
        .unwrap()
        .into_inner()
        .traces
        .iter()
        .map(|trace| trace.steps as usize)
        .sum()
}

/// Its time includes storing every step.
async fn load(client: &Client, ids: &[String], with_image: bool) -> (usize, f64) {
    let (before, began) = (steps(client).await, Instant::now());
    let caller = async |_| {
        let mut calls = 0;
        while began.elapsed() < LOAD_TIME {
            call(client, fastrand::choice(ids).unwrap(), with_image).await;
            calls += 1;
        }
        calls
    };
    let calls = join_all((0..CALLERS).map(caller)).await.into_iter().sum();
    while steps(client).await < before + calls {
        assert!(began.elapsed() < LOAD_TIME * 20);
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    (calls, began.elapsed().as_secs_f64())
}

pub fn simulated(_: &Home, _: &mut Interfaces) {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(
        Resource::Nofile,
        Rlimit {
            current: maximum,
            maximum,
        },
    )
    .unwrap();
    with_stores(|stores| {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        runtime.spawn(simulated::serve());
        let mut race = Race::new(
            "Simulated boxes on loopback, through the second of two replicas on PostgreSQL and S3",
        );
        for size in SIZES {
            let homes = stores.replicas::<2>();
            homes[1].boxes();
            let (client, pids) = (
                runtime.block_on(async { Client::socket(homes[1].path.join("server.sock")) }),
                homes.each_ref().map(Home::server_pid),
            );
            let empty = pids.map(megabytes_of);
            let attach = async |number| {
                let request = AttachBoxRequest {
                    address: simulated::address(number),
                    ..AttachBoxRequest::default()
                };
                client
                    .fleet()
                    .attach_box(request)
                    .await
                    .unwrap()
                    .into_inner()
                    .id
            };
            let ids: Vec<_> =
                runtime.block_on(stream::iter(0..size).map(attach).buffered(16).collect());
            ids.iter()
                .for_each(|id| runtime.block_on(call(&client, id, false)));
            eventually(true, || runtime.block_on(steps(&client)) >= size * 3);
            let list = || {
                runtime
                    .block_on(client.fleet().list_boxes(ListBoxesRequest::default()))
                    .unwrap()
                    .into_inner()
                    .boxes
                    .len()
            };
            for _ in 0..30 {
                race.add(&format!("list {size}"), timed(|| assert_eq!(list(), size)));
            }
            for _ in 0..300 {
                race.add(
                    &format!("route among {size}"),
                    timed(|| {
                        runtime.block_on(call(&client, fastrand::choice(&ids).unwrap(), false))
                    }),
                );
                // The last call's step is not to be in this one's way.
                std::thread::sleep(Duration::from_millis(3));
            }
            if size == SIZES[1] {
                for ((role, pid), empty) in
                    ["leader", "other replica"].into_iter().zip(pids).zip(empty)
                {
                    let each = (megabytes_of(pid) - empty) * 1e3 / size as f64;
                    println!(
                        "  the {role} has {empty:.0} MB and {each:.0} KB for each box, and idles at {:.1}% of a core",
                        share_of_a_core(&[pid])
                    );
                }
                for (kind, with_image) in [
                    ("small calls", false),
                    ("screenshots that all differ", true),
                ] {
                    let before = pids.map(cpu_seconds);
                    let (calls, seconds) = runtime.block_on(load(&client, &ids, with_image));
                    let [leader, other] = [0, 1].map(|which| {
                        (cpu_seconds(pids[which]) - before[which]) * 1e6 / calls as f64
                    });
                    let peak = deskbox_tests::peak_kilobytes(pids[0]) / 1000;
                    println!(
                        "  {kind}: {:.0} a second, all traced. Each takes {other:.0} µs of its replica's CPU and {leader:.0} µs of the leader's, which has had {peak} MB at most",
                        calls as f64 / seconds
                    );
                }
                let change = timed(|| {
                    homes[0].kill_server();
                    eventually(0, || homes[1].run(&["pool", "ls"]).status);
                });
                race.add(&format!("replace the leader of {size}"), change);
                homes[0].boxes();
            }
            let end = Instant::now() + REAPING_DELAY;
            let doom = async |id: &String| {
                let request = TouchBoxRequest {
                    r#box: id.clone(),
                    ttl: Some(to_wire(end - Instant::now())),
                    ..TouchBoxRequest::default()
                };
                client.fleet().touch_box(request).await.unwrap();
            };
            runtime.block_on(stream::iter(&ids).for_each_concurrent(16, doom));
            std::thread::sleep(end - Instant::now());
            race.add(
                &format!("reap {size} at once"),
                timed(|| eventually(0, list)),
            );
        }
        race.print();
        let ([few, many], growth) = (SIZES, (SIZES[1] / SIZES[0]) as f64);
        for (job, end, needed) in [
            ("list", "", growth),
            ("route among", "", 1.0),
            ("reap", " at once", growth),
        ] {
            let ratio = race.seconds(&format!("{job} {many}{end}"))
                / race.seconds(&format!("{job} {few}{end}"));
            verdict(
                ratio <= needed * 1.25,
                &format!(
                    "to {job} {many} takes {ratio:.1}x as long as {few}; the job needs {needed}x"
                ),
            );
        }
    });
}

pub fn cluster(_: &Home, _: &mut Interfaces) {
    const BARE: &str = "a bare pod of the same image";
    on_runtime("kubernetes", |site| {
        let (cluster, runtime) = (
            site.cluster.as_ref().unwrap(),
            tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap(),
        );
        let (home, quick) = (
            site.home(),
            cluster.install(site.shared("").as_ref(), &["--set=boxes.volumes=false"]),
        );
        let mut race = Race::new("Real boxes on a cluster of one node, through the chart");
        let desk = home.start(&[]);
        let image = desk.json("inspect", &[])["image"]
            .as_str()
            .unwrap()
            .to_owned();
        let start = |race: &mut Race, name: &str, home: &Home| {
            let mut id = String::new();
            race.add(name, timed(|| id = home.start(&[]).id));
            TestBox { home, id }.ok("rm", &[]);
            std::thread::sleep(Duration::from_secs(4));
        };
        for _ in 0..5 {
            start(&mut race, "new", &home);
            start(&mut race, "new, without a volume", &quick);
            race.add(
                BARE,
                timed(|| {
                    cluster
                        .kubectl(&["run", "bare", "--image", &image, "--", "sleep", "inf"])
                        .ok();
                    cluster
                        .kubectl(&["wait", "--for=condition=Ready", "pod/bare"])
                        .ok()
                }),
            );
            cluster
                .kubectl(&["delete", "pod", "bare", "--grace-period=1"])
                .ok();
            for verb in ["stop", "resume"] {
                race.add(verb, timed(|| desk.ok(verb, &[])));
            }
            let mut fork = String::new();
            race.add("fork", timed(|| fork = desk.ok("fork", &[])));
            home.run(&["rm", &fork]).ok();
        }
        home.run(&["pool", "set", "warm", "--network", "none"]).ok();
        for _ in 0..5 {
            eventually(1, || {
                home.run(&["pool", "ls", "--json"]).json()["pools"][0]["ready"].take()
            });
            start(&mut race, "new, from a warm pool", &home);
        }
        home.run(&["pool", "rm", "warm"]).ok();
        let client = runtime
            .block_on(async {
                Client::remote(value_of(&home.variables, "DESKBOX_SERVER"), Some(TOKEN))
            })
            .unwrap();
        for _ in 0..100 {
            race.add(
                "unchanged screenshot, gRPC",
                timed(|| runtime.block_on(call(&client, &desk.id, true))),
            );
        }
        race.print();
        let namespace = home.release.as_ref().unwrap().box_namespace();
        let pod = cluster
            .kubectl(&[
                "get",
                "pod",
                "-n",
                &namespace,
                &format!("deskbox-{}", desk.id),
                "-o",
                "jsonpath={.metadata.uid}",
            ])
            .ok();
        for state in ["idle", "with a page open"] {
            std::thread::sleep(Duration::from_secs(15));
            let listed = shell(&format!("grep -ls {pod} /proc/[0-9]*/cgroup | cut -d/ -f3"));
            let pids: Vec<i32> = listed.lines().map(|pid| pid.parse().unwrap()).collect();
            let megabytes: f64 = pids.iter().map(|pid| megabytes_of(*pid)).sum();
            println!(
                "  a box {state} has {megabytes:.0} MB, and takes {:.2}% of a core",
                share_of_a_core(&pids)
            );
            desk.ok("open", &["/usr/share/deskbox/welcome.html"]);
        }
    });
}
