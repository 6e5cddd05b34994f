//! Saying what changed.

use std::time::Duration;

use deskbox_proto::{
    text,
    units::show_duration,
    v1::{Rect, Report, Window},
};

const WINDOWS_IN_SUMMARY: usize = 8;

/// A report of how the windows differ, and of nothing else yet.
pub fn compare_windows(before: &[Window], after: &[Window]) -> Report {
    let earlier = |window: &Window| before.iter().find(|known| known.id == window.id);
    let differs = |window: &&Window| {
        earlier(window).is_some_and(|known| {
            Window {
                active: window.active,
                ..known.clone()
            } != **window
        })
    };
    Report {
        opened: after
            .iter()
            .filter(|window| earlier(window).is_none())
            .cloned()
            .collect(),
        closed: before
            .iter()
            .filter(|known| after.iter().all(|window| window.id != known.id))
            .cloned()
            .collect(),
        changed: after.iter().filter(differs).cloned().collect(),
        focused: after
            .iter()
            .find(|window| window.active && !earlier(window).is_some_and(|known| known.active))
            .cloned(),
        ..Report::default()
    }
}

/// Completes a report of windows with how settling went.
pub fn complete_report(
    windows: Report,
    area: Option<Rect>,
    busy: Vec<String>,
    elapsed: Duration,
) -> Report {
    Report {
        settled: busy.is_empty(),
        busy,
        area,
        elapsed: Some(deskbox_proto::units::to_wire(elapsed)),
        ..windows
    }
}

fn line(verb: &str, window: &Window) -> String {
    let kind = if window.dialog { "dialog" } else { "window" };
    let place = match (window.minimized, window.maximized) {
        _ if matches!(verb, "closed" | "focused") => String::new(),
        (true, _) => ", minimized".to_owned(),
        (_, true) => ", maximized".to_owned(),
        _ => format!(" at {}", window.frame.unwrap_or_default()),
    };
    // Quoting keeps a title from passing for a line of ours.
    format!(
        "{verb} {kind} {} {:?} ({}){place}",
        window.id,
        text::shorten(&window.title, 100),
        window.class.escape_debug()
    )
}

/// Writes a finished report's summary.
pub fn summarize(report: &mut Report) {
    let elapsed = show_duration(
        report
            .elapsed
            .and_then(|elapsed| elapsed.try_into().ok())
            .unwrap_or_default(),
    );
    let groups = [
        ("opened", &report.opened),
        ("closed", &report.closed),
        ("changed", &report.changed),
    ];
    let mut lines: Vec<_> = groups
        .iter()
        .flat_map(|(verb, windows)| windows.iter().map(|window| line(verb, window)))
        .collect();
    if lines.len() > WINDOWS_IN_SUMMARY {
        let more = lines.split_off(WINDOWS_IN_SUMMARY).len();
        lines.push(format!("and {more} more windows"));
    }
    lines.extend(report.focused.iter().map(|window| line("focused", window)));
    lines.extend(report.notices.iter().map(|notice| notice.text.clone()));
    lines.extend(report.elements.iter().flat_map(|changes| changes.lines()));
    lines.extend(
        report
            .area
            .map(|area| format!("the screen changed at {area}")),
    );
    lines.push(match (report.settled, lines.is_empty()) {
        (true, true) => format!("nothing changed within {elapsed}"),
        (true, false) => format!("settled in {elapsed}"),
        (false, _) => format!("not settled after {elapsed}: {}", report.busy.join("; ")),
    });
    report.summary = lines.join("\n");
}
