//! `local` as most users have it, which this host may not offer: rootless, with crun, on cgroup v2.

use deskbox_tests::{EMULATION, Home, ROOTLESS_SETUP, copy_image, executable, shell};

const CASES: [&str; 7] = [
    "a_box_pauses_stops_fails_and_resumes",
    "a_profile_outlives_its_boxes",
    "many_clients_at_once_get_one_server_and_a_box_each",
    "a_box_reaches_the_internet_and_nothing_nearer",
    "the_other_network_modes_are_all_and_nothing",
    "a_domain_list_holds_for_every_program",
    "a_proxy_and_an_authority_serve_every_program",
];

#[test]
#[ignore = "it needs QEMU"]
fn local_passes_its_lifecycle_and_network_cases_in_a_guest() {
    let home = Home::default();
    home.configure(EMULATION);
    let given = home.scratch("given");
    copy_image("base", &format!("{given}/cache"));
    let programs = [
        executable("deskbox"),
        executable("deskbox-agent"),
        std::env::current_exe().unwrap(),
    ]
    .map(|path| path.display().to_string());
    shell(&format!(
        "cd {given}; mkdir -p bin/deps; strip -o bin/deskbox {}; strip -o bin/deskbox-agent {}; strip -o bin/deps/e2e {}",
        programs[0], programs[1], programs[2]
    ));
    let guest = home.start(&[
        "--runtime",
        "microvm",
        "--minimal",
        "--package",
        "crun,slirp4netns,uidmap,iproute2,openssl,mount",
        "--memory",
        "6g",
        "--mount",
        &format!("{given}:/given:ro"),
    ]);
    let as_root = |script: &str| {
        guest
            .run(
                "exec",
                &["--root", "--timeout", "1h", "--", "bash", "-ec", script],
            )
            .ok()
    };
    // The guest's root is an overlay, and cannot hold another one's changes.
    as_root(&format!(
        "mount -t tmpfs homes /var/tmp; cp -r /given/bin /usr/local/lib/; cp -r /given/cache /var/cache/deskbox; {ROOTLESS_SETUP}"
    ));
    assert_eq!(
        as_root("stat -fc %T /sys/fs/cgroup; command -v runc crun || true"),
        "cgroup2fs\n/usr/bin/crun"
    );
    let wanted = std::env::var("DESKBOX_TEST_CASE").unwrap_or_default();
    let fails = |case: &&str| {
        let said = as_root(&format!(
            "/usr/local/lib/bin/deps/e2e --ignored --exact conformance::rootless::{case} || true"
        ));
        eprintln!("{said}");
        !said.contains("1 passed")
    };
    assert_eq!(
        CASES
            .into_iter()
            .filter(|case| case.starts_with(&wanted))
            .filter(fails)
            .collect::<Vec<_>>(),
        [""; 0]
    );
}
