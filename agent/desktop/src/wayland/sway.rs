//! Windows through sway's socket, since no Wayland protocol gives their places or their processes.
//!
//! Sway knows neither state, so a minimised window is one in its scratchpad, and a maximised one fills its workspace.

use std::{collections::HashMap, os::unix::net::UnixStream, path::Path, sync::Arc};

use deskbox_proto::{
    Context, Error, Result, text,
    v1::{Rect, Size, Window, WindowChange},
};
use parking_lot::Mutex;
use swayipc::{Connection, EventType, Node, NodeType, ShellType};

use crate::{
    Task,
    activity::{Activity, Event, display_lost},
    backend::{MAX_WINDOW_TEXT, MAX_WINDOWS, Windows},
    start_thread,
};

pub struct Sway {
    socket: Mutex<Connection>,
    /// It is a box's, and not somebody's own.
    is_ours: bool,
    /// The frames of windows from before they were maximised.
    smaller: Mutex<HashMap<u32, Rect>>,
    activity: Arc<Activity>,
}

fn failure(error: swayipc::Error) -> Error {
    match error {
        swayipc::Error::Io(_) => display_lost(),
        other => Error::internal(format!("the compositor refused a request: {other}")),
    }
}

fn open(path: &Path) -> Result<Connection> {
    Ok(UnixStream::connect(path)
        .context("cannot reach sway")?
        .into())
}

/// They end with sway.
fn subscribe(
    path: &Path,
    kinds: &[EventType],
) -> Result<impl Iterator<Item = swayipc::Fallible<swayipc::Event>> + use<>> {
    let events = open(path)?.subscribe(kinds).map_err(failure)?;
    Ok(events.take_while(|event| !matches!(event, Err(swayipc::Error::Io(_)))))
}

fn rect_of(rect: swayipc::Rect) -> Rect {
    Rect::between(rect.x, rect.y, rect.x + rect.width, rect.y + rect.height)
}

/// Adds the windows under `node`, front first. `room` is their workspace's.
fn collect(node: &Node, room: Rect, windows: &mut Vec<Window>) {
    let room = if node.node_type == NodeType::Workspace {
        rect_of(node.rect)
    } else {
        room
    };
    for child in node.floating_nodes.iter().rev().chain(&node.nodes) {
        collect(child, room, windows);
    }
    let (Some(pid), Ok(id)) = (node.pid, u32::try_from(node.id)) else {
        return;
    };
    let (below_title, inner) = (rect_of(node.rect), rect_of(node.window_rect));
    let frame = Rect::between(
        below_title.x,
        below_title.y - node.deco_rect.height,
        below_title.right(),
        below_title.bottom(),
    );
    let x11_class = node
        .window_properties
        .as_ref()
        .and_then(|properties| properties.class.as_deref());
    let words = |text: Option<&str>| text::shorten(text.unwrap_or_default(), MAX_WINDOW_TEXT);
    windows.push(Window {
        id,
        title: words(node.name.as_deref()),
        class: words(node.app_id.as_deref().or(x11_class)),
        pid: pid.unsigned_abs(),
        frame: Some(frame),
        client: Some(Rect {
            x: below_title.x + inner.x,
            y: below_title.y + inner.y,
            ..inner
        }),
        active: node.focused,
        minimized: node.visible == Some(false),
        maximized: frame.covers(room),
        dialog: node.sticky,
    });
}

impl Sway {
    pub fn connect(path: &Path, is_ours: bool, activity: Arc<Activity>) -> Result<Arc<Self>> {
        let events = subscribe(path, &[EventType::Window, EventType::Workspace])?;
        let sway = Arc::new(Self {
            socket: Mutex::new(open(path)?),
            is_ours,
            smaller: Mutex::default(),
            activity,
        });
        let listener = sway.clone();
        start_thread("sway-events", move || {
            for event in events.take_while(|_| !listener.activity.is_closed()) {
                if let Ok(swayipc::Event::Window(event)) = event
                    && is_ours
                    && event.change == swayipc::WindowChange::New
                {
                    let _ = listener.fit(event.container.id);
                }
                listener.activity.record(Event::Windows);
            }
        })?;
        Ok(sway)
    }

    /// Calls `react` each time that an input device has gone.
    pub fn on_device_gone(
        path: &Path,
        react: impl Fn() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let is_removal = |event: &swayipc::Event| matches!(event, swayipc::Event::Input(input) if matches!(input.change, swayipc::InputChange::Removed));
        let mut gone = subscribe(path, &[EventType::Input])?
            .flatten()
            .filter(is_removal);
        start_thread("sway-devices", move || _ = gone.try_for_each(|_| react())).map(drop)
    }

    /// Sway lets a new window be larger than the screen, with its buttons out of reach.
    fn fit(&self, id: i64) -> Result<()> {
        let (room, window) = (
            self.room()?,
            self.list()?
                .into_iter()
                .find(|window| i64::from(window.id) == id),
        );
        match window.and_then(|window| Some((window.frame?, window))) {
            Some((frame, window)) if !room.covers(frame) => {
                self.put(&window, frame.intersection(room).unwrap_or(room))
            }
            _ => Ok(()),
        }
    }

    /// Only numbers and our own words go into a command.
    fn run(&self, command: &str) -> Result<()> {
        let outcomes = self.socket.lock().run_command(command).map_err(failure)?;
        self.activity.record(Event::Windows);
        outcomes
            .into_iter()
            .try_for_each(|outcome| outcome.map_err(failure))
    }

    pub fn resize(&self, size: Size) -> Result<()> {
        let before = self.list()?;
        self.run(&format!("output * mode --custom {size}"))?;
        before
            .iter()
            .filter(|window| window.maximized && !window.minimized)
            .try_for_each(|window| self.put(window, self.room()?))
    }

    /// The part of the screen that panels leave to windows.
    pub fn room(&self) -> Result<Rect> {
        let workspaces = self.socket.lock().get_workspaces().map_err(failure)?;
        Ok(workspaces
            .iter()
            .find(|workspace| workspace.focused)
            .map(|workspace| rect_of(workspace.rect))
            .unwrap_or_default())
    }

    /// The processes that keys pass through, of which the focused program is the last.
    pub fn key_readers(&self) -> Result<Vec<u32>> {
        let tree = self.socket.lock().get_tree().map_err(failure)?;
        let Some(focused) = tree.find(|node| node.focused && node.pid > Some(0)) else {
            return Ok(Vec::new());
        };
        let others = (focused.shell == Some(ShellType::Xwayland))
            .then(Task::all)
            .unwrap_or_default();
        let xwayland = others
            .into_values()
            .filter(|process| process.name == "Xwayland")
            .map(|process| process.id);
        Ok(xwayland.chain(focused.pid.map(i32::unsigned_abs)).collect())
    }

    /// In sway's own coordinates, which need not begin at 0,0.
    fn put(
        &self,
        window: &Window,
        Rect {
            x,
            y,
            width,
            height,
        }: Rect,
    ) -> Result<()> {
        self.command(window, &format!("fullscreen disable, floating enable, resize set {width} px {height} px, move absolute position {x} px {y} px"))
    }

    fn command(&self, window: &Window, command: &str) -> Result<()> {
        self.run(&format!("[con_id={}] {command}", window.id))
    }
}

impl Windows for Sway {
    fn pins_maximized(&self) -> bool {
        false
    }

    fn list(&self) -> Result<Vec<Window>> {
        let (tree, mut windows) = (self.socket.lock().get_tree().map_err(failure)?, Vec::new());
        collect(&tree, Rect::default(), &mut windows);
        for window in &mut windows {
            // A box's configuration makes dialogs sticky, as the tree does not tell them.
            window.dialog &= self.is_ours;
            for rect in window.frame.iter_mut().chain(&mut window.client) {
                (rect.x, rect.y) = (rect.x - tree.rect.x, rect.y - tree.rect.y);
            }
        }
        windows.sort_by_key(|window| window.minimized);
        windows.truncate(MAX_WINDOWS);
        self.smaller
            .lock()
            .retain(|id, _| windows.iter().any(|window| window.id == *id));
        Ok(windows)
    }

    fn change(&self, window: &Window, change: WindowChange) -> Result<()> {
        match change {
            WindowChange::Unspecified | WindowChange::Focus => self.command(window, "focus"),
            WindowChange::Close => self.command(window, "kill"),
            WindowChange::Minimize => self.command(window, "move scratchpad"),
            WindowChange::Maximize => {
                self.smaller.lock().extend(
                    window
                        .frame
                        .filter(|_| !window.maximized)
                        .map(|frame| (window.id, frame)),
                );
                self.command(window, "focus")?;
                self.put(window, self.room()?)
            }
            WindowChange::Restore if window.minimized || !window.maximized => {
                self.command(window, "focus")
            }
            WindowChange::Restore => {
                let (room, before) = (self.room()?, self.smaller.lock().remove(&window.id));
                match before {
                    Some(frame) => self.place(window, frame),
                    None => self.put(
                        window,
                        room.grown(-(room.width.min(room.height) / 8).cast_signed()),
                    ),
                }
            }
        }
    }

    fn place(&self, window: &Window, frame: Rect) -> Result<()> {
        let corner = self.socket.lock().get_tree().map_err(failure)?.rect;
        self.put(
            window,
            Rect {
                x: frame.x + corner.x,
                y: frame.y + corner.y,
                ..frame
            },
        )
    }
}
