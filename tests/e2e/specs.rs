//! Spec files, and how flags lie over them.

use std::fs;

use deskbox_tests::{Home, Outcome, is_full_run};
use serde_json::{Value, json};

const FORMS: [(&str, &str); 3] = [
    (
        "yaml",
        "# A box.\nsize: 800x600\nkeyboard: no\nlocale: de-de\nenv:\n  PORT: 3000\nsetup:\n  - |\n    a\n    b\n\nmemory: 2G\nttl: 1h\nmounts: [.:/work:ro]\n",
    ),
    (
        "TOML",
        "[spec]\nsize = '800x600'\nkeyboard = 'NO'\nlocale = 'de_DE.UTF-8'\nenv = {PORT = '3000'}\nsetup = [\"\"\"\na\nb\n\"\"\"]\n\n[placement]\nmemory = '2g'\nttl = '60m'\nmounts = ['.:/work/:RO']\n",
    ),
    (
        "json",
        "{\"spec\": {\"size\": {\"width\": 800, \"height\": 600}, \"keyboard\": \"no\", \"locale\": \"de_DE\", \"env\": {\"PORT\": \"3000\"},\n\"setup\": [{\"run\": \"a\\nb\\n\"}]},\n\
        \"placement\": {\"memory_bytes\": 2147483648, \"ttl\": \"3600s\", \"mounts\": [{\"source\": \".\", \"target\": \"/work\", \"read_only\": true}]}}\n",
    ),
];

fn plan(home: &Home, flags: &[&str], input: &str) -> Outcome {
    Outcome::of(
        home.command(&[&["new", "--dry-run"], flags].concat())
            .current_dir(home.scratch("")),
        input.as_bytes(),
    )
}

#[test]
fn every_form_of_a_file_gives_the_same_request() {
    let home = Home::default();
    let mut plans: Vec<Value> = Vec::new();
    for (extension, clean) in FORMS {
        for text in [
            clean.to_owned(),
            format!("\u{feff}\r\n{}\r\n", clean.replace('\n', "\r\n")),
        ] {
            let file = home.scratch(&format!("box.{extension}"));
            fs::write(&file, &text).unwrap();
            plans.extend([
                home.run(&["new", "--dry-run", "--spec", &file]).json(),
                plan(&home, &["--spec", "-"], &text).json(),
            ]);
        }
    }
    plans.push(plan(&home, &["--spec", "-"], &plans[0].to_string()).json());
    plans.dedup();
    assert_eq!(plans.len(), 1, "{plans:#?}");
    let (spec, placement) = (&plans[0]["spec"], &plans[0]["placement"]);
    assert_eq!(
        json!([
            spec["keyboard"],
            spec["locale"],
            spec["network"],
            placement["runtime"]
        ]),
        json!(["no", "de_DE", "internet", null])
    );
    assert_eq!((home.boxes().len(), home.box_folders()), (0, 0));
}

#[test]
fn flags_win_and_slips_are_named() {
    let home = Home::default();
    let flags = [
        "--spec",
        "-",
        "--size",
        "640x480",
        "--ttl",
        "0s",
        "--env",
        "PORT=1",
        "--setup",
        "c",
        "--mount",
        "/usr:/work",
    ];
    let planned = plan(&home, &flags, FORMS[0].1).json();
    let (spec, placement) = (&planned["spec"], &planned["placement"]);
    assert_eq!(
        json!([
            spec["size"]["height"],
            spec["env"],
            spec["setup"][1]["run"],
            spec["keyboard"]
        ]),
        json!([480, {"PORT": "1"}, "c", "no"])
    );
    assert_eq!(
        json!([placement["ttl"], placement["mounts"]]),
        json!(["0s", [{"source": "/usr", "target": "/work"}]])
    );

    for (text, words) in [
        (
            "timzone: UTC",
            &["unknown key \"timzone\"", "did you mean `timezone`?"][..],
        ),
        (
            "[placement]\ncpu = 2",
            &["placement: unknown field \"cpu\"", "did you mean `cpus`?"],
        ),
        (
            "size: 800x600\nspec: {size: 640x480}",
            &["both at the top and in `spec`"],
        ),
        (
            "size: 800x600\nsize: 640x480",
            &["not valid YAML", "duplicate"],
        ),
        ("env: {VERSION: 1.10}", &["VERSION", "expected a string"]),
        ("ttl: 10", &["ttl", "not a duration"]),
        ("files: [{path: a, source: absent.txt}]", &["absent.txt"]),
        ("ca_certificates: [/etc/passwd]", &["not a certificate"]),
        ("allow_domains: ['https://a.test']", &["not a domain name"]),
        (
            "network: none\nallow_domains: [a.test]",
            &["only with the `internet` network"],
        ),
        ("proxy: http://me:hunter2@a.test", &["needs a password"]),
        ("image: mine\napps: [gimp]", &["only one of them"]),
        ("\n", &["it is empty"]),
    ] {
        let outcome = plan(&home, &["--spec", "-"], text);
        outcome.refused(1, words);
        assert!(!outcome.stderr.contains("hunter2"));
    }
}

#[test]
fn a_locale_reaches_programs_and_pages() {
    let home = Home::default();
    home.run(&["new", "--locale", "german"])
        .refused(1, &["not a locale", "de_DE"]);
    // Each locale is an image of its own.
    if is_full_run() {
        let desk = home.start(&["--minimal", "--locale", "de_DE", "--url", "about:blank"]);
        assert_eq!(desk.shell("date -d 2027-03-01 +%B"), "März");
        assert!(
            desk.run("exec", &["--", "ls", "/absent"])
                .stderr
                .contains("nicht gefunden")
        );
        assert_eq!(
            desk.ok(
                "eval",
                &["navigator.language.slice(0, 2) + ' ' + (1.5).toLocaleString()"]
            ),
            "\"de 1,5\""
        );
        home.run(&["image", "build", "--minimal", "--locale", "xx_XX"])
            .refused(1, &["there is no locale xx_XX"]);
    }
}
