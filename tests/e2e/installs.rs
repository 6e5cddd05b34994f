//! Each way to install, in an empty folder and with the checkout out of reach.

use std::{path::PathBuf, process::Command};

use deskbox_tests::{
    Home, Isolation, Outcome, Picture, checkout, executable, isolated, shell, tool,
};

fn built_folder() -> PathBuf {
    executable("deskbox").with_file_name("")
}

/// Runs a script that installs from `$DIST` and saves `box.png`. Its server must then answer to `command`.
fn install_and_use(packages: &str, command: &str, script: &str) {
    Home::default().run(&["image", "build"]).ok();
    isolated(Isolation::MountsAndNetwork, || {
        let mut home = Home::default();
        let (folder, [checkout, built]) = (
            home.scratch("empty"),
            [checkout(), built_folder()].map(|path| path.display().to_string()),
        );
        home.launcher = vec![format!("{folder}/{command}")];
        // Only the tools that a user has are left, and none of a Rust installation's.
        let hide = format!(
            "mount -t tmpfs none {built} && mount -t tmpfs none {checkout} && [ ! -e ~/.cargo ] || mount -t tmpfs none ~/.cargo"
        );
        shell(&format!(
            "mkdir {folder} {0} && cp -r {packages}/. {0} && {hide} && [ ! -e {checkout}/Makefile ]",
            home.scratch("dist")
        ));
        let mut user = Command::new("bash");
        user.args(["-ec", script])
            .current_dir(&folder)
            .env("DIST", home.scratch("dist"))
            .env("DESKBOX_HOME", &home.path);
        for name in ["DESKBOX_EXECUTABLE", "DESKBOX_SERVER", "PYTHONPATH"] {
            user.env_remove(name);
        }
        Outcome::of(&mut user, b"").ok();
        Picture::decode(&std::fs::read(format!("{folder}/box.png")).unwrap()).assert_painted();
        assert!(
            std::fs::read_link(format!("/proc/{}/exe", home.server_pid()))
                .unwrap()
                .starts_with(&folder)
        );
        assert_eq!(
            home.run(&["--version"]).ok(),
            format!("deskbox {}", deskbox_proto::VERSION)
        );
        assert!(home.boxes().is_empty());
    });
}

/// What `make dist` made if `make test-installs` asks for that, or else the same packages of this build.
fn packages(scratch: &Home) -> String {
    std::env::var("DESKBOX_DIST").unwrap_or_else(|_| {
        let [stripped, dist] = ["stripped", "dist"].map(|name| scratch.scratch(name));
        let [package, built]: [PathBuf; 2] = [checkout().join("scripts/package"), built_folder()];
        let [package, built] = [package.display(), built.display()];
        shell(&format!(
            "mkdir {stripped}; for name in deskbox deskbox-agent; do strip -o {stripped}/$name {built}/$name; done
            {package} archive {stripped} {dist}; {package} wheel {dist}/*.tar.gz {dist}; {package} npm {dist}/*.tar.gz {dist}"
        ));
        dist
    })
}

const BY_COMMAND: &str =
    "bin/deskbox new --name first && bin/deskbox screenshot first box.png && bin/deskbox rm first";

#[test]
fn each_package_starts_a_box_and_takes_a_screenshot() {
    let scratch = Home::default();
    let packages = packages(&scratch);
    let by_script = format!(
        r#"export DESKBOX_INSTALL_DIR=$PWD/bin
        cp -r $DIST spoilt && echo >>$(echo spoilt/*.tar.gz)
        if sh spoilt/install.sh 2>refusal; then exit 1; fi
        grep -q checksum refusal && [ -z "$(ls -A bin)" ]
        python3 -um http.server --bind 127.0.0.1 --directory $DIST 8000 >served 2>&1 &
        trap "kill $!" EXIT
        curl -sS --retry 5 --retry-connrefused 127.0.0.1:8000/install.sh | sh -s http://127.0.0.1:8000
        {BY_COMMAND}"#
    );
    install_and_use(&packages, "bin/deskbox", &by_script);

    let by_pip = format!(
        r#"python3 -m venv venv && venv/bin/pip install --quiet --no-index --find-links {} $DIST/deskbox-{}-*.whl
        venv/bin/python -c 'import deskbox
with deskbox.Client().lease() as box: open("box.png", "wb").write(box.screenshot().image.data)'"#,
        tool("wheels").display(),
        deskbox_proto::VERSION
    );
    install_and_use(&packages, "venv/bin/deskbox", &by_pip);

    let by_npm = format!(
        r#"echo '{{}}' >package.json && npm install --offline --silent --cache npm-cache $DIST/deskbox-{}.tgz
        node --input-type=module -e 'import {{ Client }} from "deskbox"; import {{ writeFileSync }} from "node:fs";
        const box = await new Client().lease(); writeFileSync("box.png", (await box.screenshot()).image.data); await box.remove();'"#,
        deskbox_proto::VERSION
    );
    install_and_use(&packages, "node_modules/.bin/deskbox", &by_npm);

    if std::env::var_os("DESKBOX_DIST").is_some() {
        install_and_use(
            &tool("from-git").display().to_string(),
            "bin/deskbox",
            &format!("cp -r $DIST/bin . && {BY_COMMAND}"),
        );
    }
}

#[test]
fn completions_are_written_for_each_shell() {
    let home = Home::default();
    for shell in ["zsh", "fish"] {
        assert!(home.run(&["completions", shell]).ok().contains("idle-stop"));
    }
    let complete = r#"source <(cat); complete_with() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _deskbox deskbox "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"; }
        complete_with deskbox scre; complete_with deskbox new --host; complete_with deskbox window foc"#;
    let script = home.run(&["completions", "bash"]).stdout;
    assert_eq!(
        Outcome::of(Command::new("bash").args(["-c", complete]), &script).ok(),
        "screenshot\n--host-port\nfocus"
    );
}

#[test]
fn the_commands_of_the_skill_file_run() {
    Home::default().run(&["image", "build"]).ok();
    isolated(Isolation::MountsAndNetwork, || {
        let home = Home::default();
        let skill = home.run(&["skill"]).ok();
        let script = format!(
            "PATH={}:$PATH\n{}",
            built_folder().display(),
            skill.split("```").nth(1).unwrap().trim_start_matches("sh")
        );
        Outcome::of(
            Command::new("bash")
                .args(["-ec", &script])
                .current_dir(home.scratch(""))
                .env("DESKBOX_HOME", &home.path),
            b"",
        )
        .ok();
        assert_eq!(
            std::fs::read_to_string(home.scratch("note.txt")).unwrap(),
            "hi\n"
        );
    });
}
