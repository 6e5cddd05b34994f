//! A box at E2B's stand-in, behind a relay that adds a round trip. The limit of each call is one round trip more than on `local`.

use deskbox_proto::v1::ScreenshotRequest;
use deskbox_tests::{Home, TestBox, on_runtime, shell};
use serde_json::json;

use crate::{
    interfaces::Interfaces,
    report::{Race, timed, verdict},
};

const ROUND_TRIP: f64 = 0.05;
const PLACES: [&str; 2] = ["local", "e2b"];

pub fn run(_: &Home, interfaces: &mut Interfaces) {
    let interfaces = &*interfaces;
    on_runtime("e2b", |site| {
        let (home, cloud) = (site.bare_home(), site.cloud.as_ref().unwrap());
        cloud.order("recede", json!({"port": 9443, "round_trip": ROUND_TRIP}));
        cloud
            .add_to(&home, &["--endpoint", "https://localhost:9443"])
            .ok();
        let (client, file) = (interfaces.client_of(&home), home.scratch("file"));
        shell(&format!("head -c 20M /dev/urandom > {file}"));
        let desks = PLACES.map(|place| home.start(&["--runtime", place]));
        let race = |title: &str, rounds, most: Option<f64>, work: &dyn Fn(&TestBox, &str)| {
            let mut race = Race::new(title);
            for (desk, place) in std::iter::repeat_n(desks.iter().zip(PLACES), rounds).flatten() {
                race.add(place, timed(|| work(desk, place)));
            }
            race.print();
            let trips = (race.seconds("e2b") - race.seconds("local")) / ROUND_TRIP;
            match most {
                Some(most) => verdict(
                    trips <= most,
                    &format!("it takes {trips:.1} round trips more; the target is {most}"),
                ),
                None => println!("  it takes {trips:.1} round trips more"),
            }
        };
        race(
            "At a vendor: a screenshot, by gRPC",
            20,
            Some(1.2),
            &|desk, _| {
                interfaces.grpc(client.desktop().screenshot(ScreenshotRequest {
                    r#box: desk.id.clone(),
                    ..ScreenshotRequest::default()
                }));
            },
        );
        race(
            "At a vendor: click, by the CLI",
            20,
            Some(1.2),
            &|desk, _| drop(desk.ok("click", &["600,300"])),
        );
        race(
            "At a vendor: exec, by the CLI",
            20,
            Some(1.2),
            &|desk, _| drop(desk.ok("exec", &["--", "true"])),
        );
        race("At a vendor: 20 MiB copied in", 5, None, &|desk, _| {
            drop(home.run(&["cp", &file, &format!("{}:copy", desk.id)]).ok())
        });
        race("At a vendor: 20 MiB copied out", 5, None, &|desk, _| {
            drop(home.run(&["cp", &format!("{}:copy", desk.id), &file]).ok())
        });
        race(
            "At a vendor: new and rm, with the stand-in's own start",
            5,
            None,
            &|_, place| drop(home.start(&["--runtime", place]).ok("rm", &[])),
        );
    });
}
