//! A person's taking over, and a program's asking them to.

use std::{process::Command, time::Duration};

use deskbox_tests::{
    Daemon, Home, JsonLines, Outcome, Page, TestBox, Viewer, eventually, peer_packages,
};
use serde_json::{Value, json};

use crate::pages::assert_has;

const TAKEN_OVER: &[&str] = &["a person has taken over"];

pub fn custody(desk: &TestBox) -> Value {
    desk.json("inspect", &[])["custody"].take()
}

/// Reading is all that a program may do meanwhile.
fn field_of(desk: &TestBox) -> String {
    desk.json("find", &["css:#field"])["elements"][0]["value"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
pub fn programs_may_only_read_until_the_handback() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    let mut client = Command::new("node");
    let relay = "const { ws } = require(process.argv[1] + '/playwright-core/lib/utilsBundle');
        const socket = new ws(process.argv[2]).on('message', (answer) => console.log(String(answer)));
        socket.on('open', () => process.stdin.on('data', (line) => socket.send(String(line))));";
    client
        .args(["-e", relay])
        .arg(peer_packages())
        .arg(desk.ok("cdp", &["--ws"]));
    let mut client = JsonLines::spawn(client);
    let create = json!({"id": 1, "method": "Target.createBrowserContext"});
    assert!(client.ask(&create)["result"].is_object());
    let bash = json!({"type": "tool_use", "id": "1", "name": "bash", "input": {"command": "touch /tmp/ran"}}).to_string();
    desk.feed(
        "tool call",
        &["-"],
        bash.replace("touch /tmp/ran", "true").as_bytes(),
    )
    .ok();

    desk.ok("takeover", &[]);
    for (verb, arguments) in [
        ("click", &["300,300"][..]),
        ("key", &["a"]),
        ("fill", &["css:#field", "a"]),
        ("open", &["about:blank"]),
        ("eval", &["field.value = 'a'"]),
        ("wait", &["--js", "field.value = 'a'"]),
        ("launch", &["mousepad"]),
        ("clipboard set", &["a"]),
        ("cookies clear", &[]),
        ("click", &["300,300", "--screen", "1"]),
    ] {
        desk.run(verb, arguments).refused(1, TAKEN_OVER);
    }
    desk.run("exec", &["--", "true"]).refused(125, TAKEN_OVER);
    desk.feed("act", &["-"], br#"[{"type": "a"}]"#)
        .refused(1, TAKEN_OVER);
    desk.feed("tool call", &["-"], bash.as_bytes())
        .refused(1, TAKEN_OVER);
    home.run(&["cp", "/etc/hostname", &format!("{}:/tmp/ran", desk.id)])
        .refused(1, TAKEN_OVER);
    assert_has(
        client.ask(&create)["error"]["message"].as_str().unwrap(),
        TAKEN_OVER,
    );
    assert!(client.ask(&json!({"id": 2, "method": "Browser.getVersion"}))["result"].is_object());
    desk.picture(&[]);
    desk.ok("wait", &["css:#field"]);
    assert_has(&desk.ok("snapshot", &[]), &["textbox"]);

    // It outlasts both servers.
    rustix::process::kill_process(
        rustix::process::Pid::from_raw(desk.server_pid()).unwrap(),
        rustix::process::Signal::KILL,
    )
    .unwrap();
    desk.picture(&[]);
    home.kill_server();
    desk.run("key", &["a"]).refused(1, TAKEN_OVER);

    desk.ok("handback", &[]);
    desk.ok("type", &["mine"]);
    page.expect("field.value", "mine");
    desk.shell("! test -e /tmp/ran");
}

#[test]
fn what_was_started_earlier_sends_no_more_input() {
    let home = Home::default();
    let desk = home.start(&[]);
    let terminal = desk.launch(&["terminal"]);
    let page = Page::open(&desk, "input.html");
    let injected = || {
        desk.json("file ls", &["/tmp/injected"])["files"][0]["size_bytes"]
            .as_u64()
            .unwrap()
    };
    // The person's keys come between two looks, so whatever else was sent has arrived by then.
    let assert_only_the_person_types = || {
        let mut person = Viewer::open(&desk.ok("takeover", &[]));
        person.input(json!({"press": "ctrl+a"}));
        person.input(json!({"text": "person"}));
        person.input(json!({"at": "300,300"}));
        eventually("person", || field_of(&desk));
        let before = injected();
        std::thread::sleep(Duration::from_millis(700));
        assert_eq!(
            (field_of(&desk).as_str(), desk.ok("pointer", &[]).as_str()),
            ("person", "300,300")
        );
        let ran = injected() - before;
        desk.ok("handback", &[]);
        ran
    };

    desk.shell("touch /tmp/injected");
    let is_exclusive = desk.ok("inspect", &[]).contains("exclusive_input");
    assert_eq!(is_exclusive, !deskbox_tests::is_wayland());
    if is_exclusive {
        // A script that `exec` has left behind is paused, and goes on afterwards.
        desk.shell("setsid -f python3 /tmp/fixtures/inject.py >/dev/null 2>&1");
        page.expect("field.value.includes('xx')", true);
        assert_eq!(assert_only_the_person_types(), 0);
        page.expect("field.value.includes('personxx')", true);
        desk.shell("pkill -f '[i]nject.py'");

        // One in a terminal runs on, as the terminal does, and its events reach nothing.
        desk.ok("window focus", &[&terminal]);
        desk.ok("type", &["python3 /tmp/fixtures/inject.py\n", "--no-wait"]);
        desk.ok("click", &["css:#field", "--tab", "t1", "--no-wait"]);
        page.expect("field.value.endsWith('xxxxxxxxxx')", true);
        assert!(assert_only_the_person_types() > 2);
        page.expect("field.value.includes('personxx')", true);
        desk.shell("pkill -f '[i]nject.py'");
    }

    // An action under way is broken off, also one that holds the screen while it waits.
    for batch in [
        json!([{"type": {"text": "y".repeat(500), "delay": "100ms"}}]),
        json!([{"type": "y"}, {"wait": {"duration": "5m"}}]),
    ] {
        page.ask("field.value = ''");
        std::thread::scope(|scope| {
            let acting = scope.spawn(|| desk.feed("act", &["-"], batch.to_string().as_bytes()));
            page.expect("field.value.includes('y')", true);
            assert_only_the_person_types();
            acting.join().unwrap().refused(1, TAKEN_OVER);
        });
    }
}

#[test]
fn keys_come_up_at_each_change_of_hands() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    let keys = "received.filter((line) => /^key/.test(line) && !/again/.test(line)).map((line) => line.split(' with')[0]).join()";
    desk.ok("hold", &["shift", "--for", "60s"]);
    let link = desk.ok("takeover", &["--shared"]);
    page.expect(keys, "keydown Shift,keyup Shift");

    let mut person = Viewer::open(&link);
    person.input(json!({"down": "ctrl"}));
    page.expect(keys, "keydown Shift,keyup Shift,keydown Control");
    drop(person);
    page.expect(
        keys,
        "keydown Shift,keyup Shift,keydown Control,keyup Control",
    );

    page.ask("received.length = 0");
    let mut person = Viewer::open(&link);
    person.input(json!({"text": "a"}));
    page.expect("field.value", "a");
    desk.ok("type", &["b"]);
    person.input(json!({"down": "shift"}));
    page.expect(keys, "keydown a,keyup a,keydown b,keyup b,keydown Shift");
    person.send(&json!({"hand_back": ""}));
    person.until(|viewer| viewer.status["in_control"] == false);
    person.input(json!({"text": "late"}));
    desk.ok("type", &["c"]);
    page.expect("field.value", "abc");
}

#[test]
fn a_takeover_whose_person_has_gone_can_be_reclaimed() {
    let home = Home::default();
    let server = home.listen(&[]);
    let desk = home.start(&[]);
    let token = home.run(&["token", "new", "program"]).ok();
    let reclaim = || home.run_at(&server.address, &token, &["handback", &desk.id]);
    let person = Viewer::open(&desk.ok("takeover", &[]));
    reclaim().refused(1, &["still there"]);
    desk.run("takeover", &[])
        .refused(1, &["somebody is in control"]);
    drop(person);
    eventually(true, || {
        custody(&desk)["takeover"]["away_since"].is_string()
    });
    desk.run("key", &["a"])
        .refused(1, &["open nowhere", "reclaims"]);
    reclaim().ok();
    desk.ok("key", &["a"]);

    // It also ends with its link, and a command's time has stood still meanwhile.
    let mut command = Daemon::start(
        &mut desk.command(
            "exec",
            &[
                "--timeout",
                "3s",
                "--",
                "sh",
                "-c",
                "echo begun; sleep 1; echo done",
            ],
        ),
        &home.scratch("log"),
    );
    eventually("begun\n", || command.said());
    desk.ok("takeover", &["--ttl", "4s"]);
    eventually(true, || command.has_ended());
    assert_eq!(command.said(), "begun\ndone\n");
    desk.ok("key", &["a"]);
}

/// Takes the posts of a webhook. Gives its address, and their bodies.
pub fn webhook() -> (String, std::sync::mpsc::Receiver<Value>) {
    use std::io::{BufRead, BufReader, Write};
    let (listener, (sender, posts)) = (
        std::net::TcpListener::bind("127.0.0.1:0").unwrap(),
        std::sync::mpsc::channel(),
    );
    let address = format!("http://{}/hook", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            (&mut reader)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .for_each(drop);
            let _ = sender.send(
                serde_json::Deserializer::from_reader(reader)
                    .into_iter()
                    .next()
                    .unwrap()
                    .unwrap(),
            );
            stream
                .write_all(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
                .unwrap();
        }
    });
    (address, posts)
}

pub fn next_post(posts: &std::sync::mpsc::Receiver<Value>) -> Value {
    posts.recv_timeout(Duration::from_secs(30)).unwrap()
}

#[test]
fn a_request_for_help_reaches_the_webhook_and_returns_what_changed() {
    let (home, (address, posts)) = (Home::default(), webhook());
    home.configure(&format!("[server]\nwebhook = {address:?}\n"));
    let desk = home.start(&["--name", "shop"]);
    let page = Page::open(&desk, "form.html");
    let name = page.point_of("secret");
    std::thread::scope(|scope| {
        let asking = scope.spawn(|| {
            Outcome::of(
                &mut desk.command("ask", &["Sign in, <b>please</b>", "--timeout", "1m"]),
                b"",
            )
        });
        let post = next_post(&posts);
        assert_eq!(
            [&post["event"], &post["name"], &post["help"]["reason"]],
            ["help", "shop", "Sign in, <b>please</b>"]
        );
        let mut person = Viewer::open(post["url"].as_str().unwrap());
        person.send(&json!({"take_over": true}));
        person.until(|viewer| viewer.status["in_control"] == true);
        for input in [
            json!({"at": name, "down": "button:left"}),
            json!({"up": "button:left"}),
            json!({"text": "hunter2"}),
        ] {
            person.input(input);
        }
        eventually(true, || desk.ok("find", &["Password"]).contains("****"));
        person.send(&json!({"hand_back": "signed in"}));
        let answer = asking.join().unwrap().ok();
        assert_has(
            &answer,
            &[
                "with the note \"signed in\"",
                "textbox \"Password\"",
                "the screen changed",
            ],
        );
        assert!(!(answer + &desk.ok("events", &["--json"])).contains("hunter2"));
    });
    page.expect("secret.value", "hunter2");
    desk.run("ask", &["Anyone?", "--timeout", "300ms"])
        .refused(1, &["nobody came to help within 300ms"]);
    eventually(json!([]), || custody(&desk)["help"].take());
}
