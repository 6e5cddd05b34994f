use std::{fs, process::Command};

use deskbox_tests::{Outcome, Site, copy_image, shell};

/// Gathers a few programs with their libraries: a root filesystem with no user, no panel and no browser.
const GATHER: &str = "programs=$(which Xvfb xkbcomp dbus-daemon openbox sh id cat); mkdir /tmp/root
    for file in $programs $(ldd $programs | grep -o '/[^ ]*\\.so[^ ]*' | sort -u); do install -D $file /tmp/root$file; done
    cp -r --parents /usr/share/{X11,dbus-1,themes} /etc/xdg/openbox /etc/machine-id /tmp/root; ln -s usr/bin /tmp/root/bin";
const SESSION: &str = "[display]\ncommand = ['sh', '-c', 'exec Xvfb -screen 0 {width}x{height}x24 -dpi 120 \"$@\"', 'sh']\n";

pub fn an_image_of_ones_own_runs_or_is_refused_by_name(site: &Site) {
    if let Some(cluster) = &site.cluster {
        return crate::kubernetes::only_pulled_images_run(&site.home(), cluster);
    }
    if site.is_cloud() {
        let home = site.home();
        return home
            .run(&["new", "--runtime", site.runtime, "--image", "mine"])
            .refused(1, &["runs no engine's images"]);
    }
    let mut home = site.home();
    // Its images must not pile up in the shared cache.
    let source_home = site.home();
    home.cache = Some(home.scratch("cache").into());
    if site.runtime == "microvm" {
        copy_image("kernel", &home.scratch("cache"));
    }
    let (source, root) = (source_home.start(&[]), home.scratch("root"));
    source.shell(GATHER);
    let archive = source
        .run("exec", &["--", "tar", "-cC", "/tmp", "root"])
        .stdout;
    Outcome::of(
        Command::new("tar").args(["-x", "--no-same-owner", "-C", &home.scratch("")]),
        &archive,
    )
    .ok();
    let new = |flags: &[&str]| home.run(&[&["new", "--network", "none"], flags].concat());
    let from_folder = ["--image-dir", root.as_str()];

    shell(&format!("mv {root}/usr/bin/Xvfb {root}/away"));
    new(&from_folder).refused(
        1,
        &["the image lacks `Xvfb` (the display), a window manager's command"],
    );
    shell(&format!(
        "cd {root}; mv away usr/bin/Xvfb; mkdir -p etc/deskbox/programs; echo \"command = ['openbox']\" > etc/deskbox/programs/window-manager.toml"
    ));
    fs::write(format!("{root}/etc/deskbox/session.toml"), SESSION).unwrap();
    let desk = home.start(&[&from_folder[..], &["--size", "900x600"]].concat());
    assert_eq!(desk.ok("exec", &["--", "id", "-un"]), "user");
    assert!(desk.ok("ps", &[]).contains("900x600x24 -dpi 120"));
    let report = desk.ok("doctor", &[]);
    assert!(
        report.contains("a screenshot of 900x600") && report.contains("it has no browser"),
        "{report}"
    );

    let dockerfile = |label: &str| {
        fs::write(
            format!("{root}/Dockerfile"),
            format!(
                "FROM scratch\nCOPY . /\nENV MOTTO=mine\nUSER 7\nENTRYPOINT [\"false\"]\n{label}"
            ),
        )
        .unwrap()
    };
    dockerfile("");
    if !site.has_engine() {
        new(&[&from_folder[..], &["--runtime", site.runtime]].concat())
            .refused(1, &["runs no engine's images"]);
    } else {
        new(&from_folder).refused(1, &["lacks the label deskbox.contract"]);
        dockerfile("LABEL deskbox.contract=1\n");
        let built = home.start(&from_folder).json("inspect", &[])["image"]
            .as_str()
            .unwrap()
            .to_owned();
        site.client(&["tag", &built, "localhost/mine:1"]).ok();
        assert_eq!(
            home.start(&["--image", "localhost/mine:1"])
                .ok("exec", &["--", "sh", "-c", "echo $MOTTO"]),
            "mine"
        );
        new(&["--image", "localhost:9/absent"]).refused(1, &["cannot pull localhost:9/absent"]);
    }
    new(&["--image-dir", &home.scratch("")])
        .refused(1, &["neither a Dockerfile nor a root filesystem"]);
}
