use std::{fs, path::Path};

use deskbox_tests::{Home, eventually, peak_kilobytes, shell};

const SURVEY: &str = r"find . -printf '%p %y %m %l\n' | LC_ALL=C sort; find . -type f -printf '%p %Ts ' -exec cksum {} \; | LC_ALL=C sort";

#[test]
fn a_folder_goes_there_and_back_with_its_modes_and_links() {
    let home = Home::default();
    let (desk, other) = (home.start(&["--name", "a"]), home.start(&["--name", "b"]));
    let (tree, back) = (home.scratch("tree"), home.scratch("back"));
    shell(&format!(
        "mkdir -p {tree}/empty {tree}/locked {tree}/{long}; cd {tree}; head -c 3000001 /dev/urandom > 'résumé 1.bin'; : > nothing
         echo deep > {long}/{long}; echo 'echo hi' > run; chmod 755 run; echo x > locked/secret; chmod 600 locked/secret; chmod 555 locked
         ln -s run link; ln -s /nowhere dangling; touch -d 2020-02-02 nothing",
        long = "n".repeat(150)
    ));
    let expected = shell(&format!("cd {tree}; {SURVEY}"));
    assert_eq!(
        home.run(&["cp", &tree, "a:Documents"]).ok(),
        "/home/user/Documents/tree"
    );
    assert_eq!(
        desk.shell(&format!("cd Documents/tree; {SURVEY}")),
        expected
    );
    assert_eq!(
        desk.shell("find Documents ! -user user; ls -A Documents"),
        "tree"
    );
    home.run(&["cp", "a:~/Documents/tree", "b:/tmp/new/place"])
        .ok();
    home.run(&["cp", "b:/tmp/new/place", &back]).ok();
    assert_eq!(shell(&format!("cd {back}; {SURVEY}")), expected);

    other.shell("mkdir more; echo new > more/run; echo added > more/added; chmod 4755 more/added");
    home.run(&["cp", "b:more/.", &back]).ok();
    assert_eq!(
        shell(&format!(
            "cd {back}; cat run added locked/secret; stat -c %a added"
        )),
        "new\nadded\nx\n755"
    );
    home.run(&["cp", "b:/proc/version", &format!("{back}/made/")])
        .ok();
    assert!(
        fs::read_to_string(format!("{back}/made/version"))
            .unwrap()
            .starts_with("Linux")
    );

    home.run(&["cp", &format!("{tree}/run"), "a:/etc"])
        .refused(1, &["/etc/run", "--root"]);
    home.run(&["cp", "--root", &format!("{tree}/run"), "a:/etc"])
        .ok();
    home.run(&["cp", "a:/etc/shadow", &back])
        .refused(1, &["/etc/shadow", "--root"]);
    home.run(&["cp", "a:nothing", &back])
        .refused(1, &["/home/user/nothing", "No such file"]);
    home.run(&["cp", "a:/dev/zero", &back])
        .refused(1, &["neither a file nor a folder"]);
    home.run(&["cp", &tree, "a:.bashrc"])
        .refused(1, &["a folder cannot replace"]);
    home.run(&["cp", &tree, &back])
        .refused(1, &["neither side is in a box"]);
    assert_eq!(
        shell(&format!("find {back} -name '.deskbox*' -o -name shadow")),
        ""
    );
}

#[test]
fn links_from_a_box_cannot_make_a_copy_write_elsewhere() {
    let home = Home::default();
    let desk = home.start(&["--name", "a"]);
    let (victim, out) = (home.scratch("victim"), home.scratch("out"));
    shell(&format!("mkdir {victim} {out}; echo mine > {victim}/file"));
    desk.shell(&format!(
        "mkdir trap; cd trap; ln -s {victim} folder; ln -s ../../victim/file file; echo odd > '..x'"
    ));
    home.run(&["cp", "a:trap", &out]).ok();
    assert_eq!(
        fs::read_link(format!("{out}/trap/folder")).unwrap(),
        Path::new(&victim)
    );

    // The same names are now real, so a second copy meets the first one's links.
    desk.shell("cd trap; rm file; echo theirs > file");
    home.run(&["cp", "a:trap/file", &format!("{out}/trap/file")])
        .refused(1, &["is a link"]);
    home.run(&["cp", "a:trap", &out]).ok();
    desk.shell("cd trap; rm folder; mkdir folder; echo theirs > folder/file");
    home.run(&["cp", "a:trap", &out])
        .refused(1, &["cannot replace the file or link"]);
    home.run(&["cp", "a:trap/folder/..", &format!("{out}/fresh")])
        .ok();
    assert_eq!(
        shell(&format!(
            "cat {out}/trap/file {out}/fresh/folder/file; cd {victim}; ls -A; cat file"
        )),
        "theirs\ntheirs\nfile\nmine"
    );
}

#[test]
fn a_large_copy_takes_flat_memory_and_is_whole_or_absent() {
    let home = Home::default();
    let desk = home.start(&["--name", "a"]);
    let (large, back) = (home.scratch("large"), home.scratch("back"));
    shell(&format!(
        "truncate -s {}M {large}; echo end >> {large}",
        deskbox_tests::repetitions(300, 1024)
    ));
    let servers = [desk.server_pid(), home.server_pid()];
    let before = servers.map(peak_kilobytes);
    home.run(&["cp", &large, "a:large"]).ok();
    home.run(&["cp", "a:large", &back]).ok();
    shell(&format!("cmp {large} {back}"));
    for (pid, before) in servers.into_iter().zip(before) {
        assert!(peak_kilobytes(pid) < before + 40_000);
    }

    shell(&format!("truncate -s 50G {large}"));
    desk.shell("echo old > kept");
    let mut copying = home.command(&["cp", &large, "a:kept"]).spawn().unwrap();
    let staged = || desk.shell("find . -maxdepth 1 -name '.deskbox-*' | wc -l");
    eventually("1", staged);
    copying.kill().unwrap();
    copying.wait().unwrap();
    eventually("0", staged);
    assert_eq!(desk.shell("cat kept"), "old");
}

#[test]
fn files_are_listed_and_searched_within_limits() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.shell(r"mkdir -p p/sub many; printf 'one\r\nTwo words\r\n' > p/a.txt; echo two > p/sub/b.txt; echo two > p/c.py; printf 'two\0' > p/d.bin; mkfifo p/pipe; touch many/{1..300}");
    let paths =
        |verb: &str, arguments: &[&str]| desk.ok(verb, arguments).replace("/home/user/", "");
    let listed = desk.json("file ls", &["p"])["files"].take();
    assert_eq!(
        [
            &listed[0]["path"],
            &listed[0]["mode"],
            &listed[3]["kind"],
            &listed[4]["kind"]
        ],
        ["/home/user/p/a.txt", "644", "other", "folder"]
    );
    assert_eq!(paths("file glob", &["p/*.txt"]), "p/a.txt");
    assert_eq!(
        paths("file glob", &["**/*.{txt,py}", "p"]),
        "p/a.txt\np/c.py\np/sub/b.txt"
    );
    assert_eq!(
        paths("file glob", &["/etc/deskbox/sess*"]),
        "/etc/deskbox/session.toml"
    );
    assert_eq!(
        paths("file grep", &["two", "p"]),
        "p/c.py:1:two\np/sub/b.txt:1:two"
    );
    assert_eq!(
        paths("file grep", &["-i", "^two.*s$", "--glob", "*.txt"]),
        "p/a.txt:2:Two words"
    );
    assert_eq!(paths("file grep", &["x", "p/pipe"]), "");
    for (verb, arguments, list) in [
        ("file ls", &["many"][..], "files"),
        ("file glob", &["many/*"], "files"),
        ("file grep", &["e", "/"], "matches"),
    ] {
        let capped = desk.json(verb, arguments);
        assert_eq!(
            (
                capped[list].as_array().unwrap().len(),
                capped["truncated"].as_bool()
            ),
            (200, Some(true)),
            "{verb}"
        );
    }
    desk.run("file grep", &["("])
        .refused(1, &["not a regular expression"]);
    desk.run("file ls", &["/root"])
        .refused(1, &["Permission denied", "--root"]);
}
