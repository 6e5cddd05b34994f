//! Reading and operating native programs by their widgets.

use deskbox_tests::{Home, Page, TestBox, eventually, fixture};
use serde_json::json;

use crate::pages::{AT_ONCE, assert_has, reference};

/// One image serves all of these tests.
pub fn with_toolkits(home: &Home) -> TestBox<'_> {
    let desk = home.start(&[
        "--app",
        "libreoffice",
        "--package",
        "gir1.2-gtk-3.0,gir1.2-gtk-4.0,python3-gi,python3-pyqt6,qt6-qpa-plugins",
    ]);
    desk.put(&fixture(""), &["gtk_form.py", "qt_form.py"], "/tmp");
    desk
}

fn operates_the_form(program: &[&str]) {
    let home = Home::default();
    let desk = with_toolkits(&home);
    let window = desk.launch(&[&["python3"], program].concat());
    // This is the box's first query.
    let save = reference(&desk, "role:button[name=Save]");
    desk.ok("window move", &[&window, "300,200"]);
    let rect = desk.json("find", &[&save])["elements"][0]["rect"].take();
    desk.ok(
        "click",
        &[&format!(
            "rect:{},{},{}x{}",
            rect["x"], rect["y"], rect["width"], rect["height"]
        )],
    );

    for (verb, arguments) in [
        ("fill", &["Name", "Zoë"][..]),
        ("fill", &["Password", "hunter2"]),
        ("fill", &["City", "Paris"]),
        ("select", &["Size", "Large"]),
        ("fill", &["Volume", "7"]),
        ("check", &["Gift"]),
        ("check", &["Gift"]),
        ("uncheck", &["Gift"]),
        ("click", &["Row 25"]),
        ("click", &["Row 2"]),
        ("invoke", &["Row 29"]),
        ("click", &[&save]),
    ] {
        desk.ok(verb, arguments);
    }
    desk.run("click", &[&["Send"][..], &AT_ONCE].concat())
        .refused(1, &["is disabled"]);
    desk.run("fill", &["Gift", "x"])
        .refused(1, &["use `check`"]);
    desk.run("fill", &["Volume", "11"])
        .refused(1, &["from 0 to 10"]);
    eventually(
        "Save name=Zoë password=hunter2 city=Paris size=Large volume=7 gift=True gift=False Row 25 Row 2 Row 29 Save",
        || desk.shell("xargs < /tmp/received"),
    );

    let seen = [
        desk.ok("snapshot", &[]),
        desk.ok("read", &[]),
        desk.ok("events", &["--json"]),
    ]
    .concat();
    assert_has(
        &seen,
        &[
            "textbox \"Name\" = \"Zoë\"",
            "combobox \"Size\" = \"Large\"",
            "Name: Zoë",
        ],
    );
    assert!(
        !seen.contains("hunter2") && seen.find("Password") < seen.find("Volume"),
        "{seen}"
    );
    desk.ok("focus", &["City"]);
    desk.ok("key", &["End", "!", "--no-wait"]);
    assert_has(&desk.ok("snapshot", &["--delta"]), &["= \"Paris!\""]);
    desk.ok("window close", &[&window]);
    desk.run("click", &[&save]).refused(1, &["is stale"]);
}

#[test]
fn gtk_3() {
    operates_the_form(&["/tmp/gtk_form.py", "3"]);
    operates_the_form(&["/tmp/gtk_form.py", "3", "named"]);
}

#[test]
fn gtk_4() {
    operates_the_form(&["/tmp/gtk_form.py", "4"]);
}

#[test]
fn qt() {
    operates_the_form(&["/tmp/qt_form.py"]);
}

#[test]
fn an_x11_program_has_its_true_places_on_either_display() {
    let home = Home::default();
    let desk = home.start(&[]);
    let window = desk.launch(&["env", "GDK_BACKEND=x11", "mousepad"]);
    desk.ok("window resize", &[&window, "400x200"]);
    desk.ok("window move", &[&window, "200,100"]);
    desk.ok("click", &["File"]);
    // The menu is longer than its window.
    assert_has(
        &desk.ok("screenshot", &[&home.scratch("marks.png"), "--marks"]),
        &["\"Quit\""],
    );
    desk.ok("click", &["New Window"]);
    eventually(2, || desk.windows().len());
}

#[test]
fn a_spreadsheet_beside_a_stopped_program_gives_a_partial_answer() {
    let home = Home::default();
    let desk = with_toolkits(&home);
    let editor = desk.launch(&["editor"]);
    let calc = desk.launch(&["libreoffice", "--", "--calc"]);
    desk.shell("pkill -STOP mousepad");
    // On a busy machine the screen can stand still before the menus are made.
    desk.ok("wait", &["role:menuitem[name=Format]", "--timeout", "60s"]);
    desk.ok("wait", &["--still", "1s", "--timeout", "60s"]);
    let sheet = desk.json("snapshot", &[]);
    assert_has(
        sheet["text"].as_str().unwrap(),
        &["menuitem \"Format\"", "(partial: of the grid"],
    );
    assert_has(
        &desk.ok("snapshot", &["--window", &editor]),
        &["Mousepad", "(partial: its program does not answer"],
    );

    // Before the first click, LibreOffice misplaces its cells, and not its side bar.
    let [cell, button] = ["B2", "role:button[name=Gallery]"]
        .map(|name| desk.json("find", &[name])["elements"][0]["rect"]["y"].take());
    desk.ok("click", &["C5"]);
    assert_eq!(
        [cell, button],
        ["B2", "role:button[name=Gallery]"]
            .map(|name| desk.json("find", &[name])["elements"][0]["rect"]["y"].take())
    );
    desk.ok("fill", &["B2", "42"]);
    desk.ok("type", &["=B2*2\n"]);
    eventually(json!("84"), || {
        desk.json("find", &["B3", "--exact"])["elements"][0]["value"].take()
    });
    desk.ok("click", &["Format"]);
    desk.ok("click", &["Cells"]);
    desk.ok("wait", &["Thousands separator"]);
    desk.run(
        "click",
        &[&["Bold", "--window", &calc][..], &AT_ONCE].concat(),
    )
    .refused(1, &[]);
    desk.shell("pkill -CONT mousepad");
    assert_has(
        &desk.ok("snapshot", &["--window", &editor]),
        &["menuitem \"File\""],
    );
}

#[test]
fn menus_are_opened_or_invoked() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.launch(&["editor"]);
    desk.run("click", &[&["Find"][..], &AT_ONCE].concat())
        .refused(1, &["is hidden", "Search"]);
    assert_has(
        &desk.ok("click", &["View"]),
        &["+ @e", "menuitem \"Line Numbers\""],
    );
    desk.ok("key", &["Escape"]);
    desk.ok("invoke", &["New Window"]);
    eventually(2, || desk.windows().len());
    desk.ok("fill", &["role:textbox", "second"]);
    desk.ok("click", &["role:textbox", "--button", "right"]);
    let pointer = desk.json("pointer", &[])["x"].as_i64().unwrap();
    let item = desk.json("find", &["Select All"])["elements"][0]["rect"]["x"]
        .as_i64()
        .unwrap();
    assert!(
        (0..=2).contains(&(item - pointer)),
        "{item} beside {pointer}"
    );
    desk.ok("click", &["Select All"]);
    desk.ok("type", &["replaced"]);
    assert_eq!(
        desk.ok("read", &["--scope", "role:textbox", "--format", "text"]),
        "replaced"
    );
    let behind = desk.windows()[1]["id"].to_string();
    assert!(
        !desk
            .ok("snapshot", &["--window", &behind])
            .contains("replaced")
    );
    desk.launch(&["files"]);
    desk.ok("wait", &["role:gridcell[name=Downloads]"]);
    desk.ok("key", &["ctrl+1"]);
    assert_has(
        &desk.ok("snapshot", &[]),
        &["(partial: the program publishes nothing of what it shows at"],
    );
}

#[test]
fn the_browsers_toolbar_and_file_dialog_are_widgets() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    desk.shell("echo hello > Documents/note.txt");
    desk.ok(
        "fill",
        &[
            "Address and search bar",
            "localhost:8000/form.html",
            "--native",
        ],
    );
    desk.ok("key", &["Enter"]);
    desk.ok("click", &["Photo"]);
    desk.ok(
        "click",
        &[
            "role:gridcell[name=Documents]",
            "--count",
            "2",
            "--timeout",
            "20s",
        ],
    );
    desk.ok("click", &["note.txt"]);
    desk.ok("click", &["Open"]);
    page.expect("order.photo.files[0]?.text()", "hello\n");
    desk.ok("click", &["Chromium", "--native"]);
    desk.ok("click", &["role:menuitem[name=\"New tab\"]", "--native"]);
    eventually(2, || {
        desk.json("tab ls", &[])["tabs"].as_array().unwrap().len()
    });
}

#[test]
fn names_alone_take_a_form_through_a_download_to_a_saved_file() {
    let home = Home::default();
    let desk = home.start(&[]);
    Page::open(&desk, "form.html");
    desk.ok("fill", &["Name", "Ada"]);
    desk.ok("select", &["Size", "Medium"]);
    desk.ok("check", &["Gift"]);
    desk.ok("click", &["Export"]);
    desk.ok("downloads", &["--wait", "20s"]);

    desk.launch(&["editor"]);
    for name in [
        "File",
        "Open",
        "role:option[name=Downloads]",
        "résumé.csv",
        "role:button[name=Open]",
    ] {
        desk.ok("click", &[name, "--timeout", "20s"]);
    }
    desk.ok(
        "wait",
        &[
            "role:tab[name=résumé.csv]",
            "--or",
            "role:menuitem[name=File]",
        ],
    );
    let text = desk.ok("read", &["--scope", "role:textbox", "--format", "text"]);
    desk.ok(
        "fill",
        &["role:textbox", &text.replace("Ada", "Ada Lovelace")],
    );
    for name in ["File", "Save As", "role:option[name=Documents]"] {
        desk.ok("click", &[name, "--timeout", "20s"]);
    }
    desk.ok("fill", &["Name", "final.csv"]);
    desk.ok("click", &["Save"]);
    eventually("name,Ada Lovelace\nsize,m\ngift,on", || {
        desk.shell("cat Documents/final.csv || true")
    });
}
