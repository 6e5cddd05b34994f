//! The viewer beside x11vnc. Each client decodes into memory, and only one is connected at a time.

use std::time::{Duration, Instant};

use deskbox_tests::{Home, Picture, TestBox, Viewer};
use serde_json::json;

use crate::{
    interfaces::Interfaces,
    peers::{LARGE_PAGE, put_large_page},
    report::{Race, timed, verdict},
    vnc::{RAW, Vnc, ZRLE},
};

const OURS: &str = "deskbox";
const X11VNC: &str = "x11vnc";
const ROUNDS: usize = 40;
const FIELD: &str = "data:text/html,<textarea autofocus spellcheck=false cols=120 rows=9 style='caret-color:transparent'>";
const SENTENCE: &str = "the quick brown fox jumps over the lazy dog and then it runs far away into the woods to find some food";
/// The panel's clock is below.
const PROBED_ROWS: usize = 740;

/// Its name and its keysym.
type Key<'a> = (&'a str, u16);

enum Client<'a> {
    Ours(Box<Viewer>, &'a TestBox<'a>),
    Peer(Vnc<'a>),
}

impl<'a> Client<'a> {
    fn connect(name: &str, desk: &'a TestBox<'a>, encoding: i32) -> Self {
        match name {
            OURS => Self::Ours(
                Viewer::open(&desk.ok("takeover", &["--shared"])).into(),
                desk,
            ),
            _ => Self::Peer(Vnc::start(desk, encoding)),
        }
    }

    fn press(&mut self, (name, keysym): Key) {
        match self {
            Self::Ours(viewer, _) => {
                viewer.input(json!({"down": name}));
                viewer.input(json!({"up": name}));
            }
            Self::Peer(vnc) => vnc.press(keysym),
        }
    }

    fn wheel_down(&mut self) {
        match self {
            Self::Ours(viewer, _) => viewer.input(json!({"at": "1200,400", "wheel": "down"})),
            Self::Peer(vnc) => vnc.wheel_down((1200, 400)),
        }
    }

    fn receive(&mut self, deadline: Instant) -> bool {
        match self {
            Self::Ours(viewer, _) => viewer.receive(deadline),
            Self::Peer(vnc) => vnc.receive(deadline),
        }
    }

    fn follow(&mut self, milliseconds: u64) {
        let deadline = Instant::now() + Duration::from_millis(milliseconds);
        while self.receive(deadline) {}
    }

    /// What it shows, and the bytes that it has received.
    fn state(&self) -> (&Picture, usize) {
        match self {
            Self::Ours(viewer, _) => (&viewer.picture, viewer.bytes()),
            Self::Peer(vnc) => (&vnc.picture, vnc.bytes()),
        }
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        if let Self::Ours(_, desk) = self {
            desk.run("handback", &[]);
        }
    }
}

pub fn run(home: &Home, _: &mut Interfaces) {
    let desk = home.start(&["--package", "x11vnc,xterm"]);
    put_large_page(&desk);
    let letter = [("m", 0x6d), ("Backspace", 0xff08)];
    desk.launch(&["xterm"]);
    delay(&desk, "a letter in xterm", letter);
    desk.ok("open", &[FIELD]);
    delay(&desk, "a letter in Chromium", letter);
    desk.ok("open", &[LARGE_PAGE]);
    delay(
        &desk,
        "a whole page in Chromium",
        [("PageDown", 0xff56), ("PageUp", 0xff55)],
    );

    println!("\nBytes to a viewer");
    let idle = traffic(&desk, "idle for 20 s", LARGE_PAGE, |client| {
        client.follow(20_000)
    });
    traffic(&desk, "100 letters, 8 a second", FIELD, |client| {
        for letter in SENTENCE.bytes().take(100) {
            let name = if letter == b' ' {
                "Space"
            } else {
                &char::from(letter).to_string()
            };
            client.press((name, letter.into()));
            client.follow(125);
        }
    });
    traffic(
        &desk,
        "30 notches of the wheel, 10 a second",
        LARGE_PAGE,
        |client| {
            for _ in 0..30 {
                client.wheel_down();
                client.follow(100);
            }
        },
    );
    verdict(
        idle <= 4,
        &format!("an idle viewer got {idle} bytes; a keepalive has 2"),
    );
    desk.run("rm", &[]);
}

/// The second key undoes the first.
fn delay(desk: &TestBox, title: &str, keys: [Key; 2]) {
    let outcome = |(name, _): Key| {
        desk.ok("key", &[name]);
        desk.ok("wait", &["--still", "1s"]);
        desk.picture(&[])
    };
    let outcomes = keys.map(outcome);
    let changed: Vec<_> = (0..PROBED_ROWS)
        .flat_map(|y| (0..1200).map(move |x| (x, y)))
        .filter(|&(x, y)| outcomes[0].pixel(x, y) != outcomes[1].pixel(x, y))
        .collect();
    let probes: Vec<_> = changed
        .iter()
        .step_by(changed.len().div_ceil(200))
        .collect();

    let mut race = Race::new(&format!("From a key to its pixels in a viewer: {title}"));
    for name in [OURS, X11VNC] {
        let mut client = Client::connect(name, desk, RAW);
        // Uneven pauses keep the keys from falling in step with anyone's polling.
        let mut random = fastrand::Rng::with_seed(7);
        for (key, outcome) in keys.iter().zip(&outcomes).cycle().take(ROUNDS) {
            client.follow(random.u64(300..500));
            let deadline = Instant::now() + Duration::from_secs(10);
            let sample = timed(|| {
                client.press(*key);
                while probes
                    .iter()
                    .any(|&&(x, y)| client.state().0.pixel(x, y) != outcome.pixel(x, y))
                {
                    assert!(client.receive(deadline), "{name} never showed {}", key.0);
                }
            });
            race.add(name, sample);
        }
    }
    race.print();
    race.expect_faster(OURS, X11VNC, 2.0);
}

/// Gives our bytes.
fn traffic(desk: &TestBox, title: &str, page: &str, work: impl Fn(&mut Client)) -> usize {
    let [ours, theirs] = [OURS, X11VNC].map(|name| {
        desk.ok("open", &["about:blank"]);
        desk.ok("open", &[page]);
        desk.ok("move", &["1200,400"]);
        let mut client = Client::connect(name, desk, ZRLE);
        client.follow(3000);
        let before = client.state().1;
        work(&mut client);
        client.follow(1000);
        client.state().1 - before
    });
    println!("  {title:<38} {OURS} {ours:>9}   {X11VNC} {theirs:>9}");
    ours
}
