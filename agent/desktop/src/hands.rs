//! Carries out actions with a backend's primitives.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use deskbox_proto::{
    Error, Result,
    v1::{Point, Rect},
};

use crate::{
    action::{Action, Gesture},
    activity::Activity,
    backend::{Input, Peer, Shell},
    keys::{KeyReader, Keyboard},
};

/// How long keys wait for a stalled window manager before they go ahead without it.
const WINDOW_MANAGER_PATIENCE: Duration = Duration::from_secs(1);
const KEYMAP_PATIENCE: Duration = Duration::from_secs(2);
/// Chromium takes two presses with the same timestamp for one.
const CLICK_INTERVAL: Duration = Duration::from_millis(5);
const READ_DEADLINE: Duration = Duration::from_secs(10);
/// A program that cannot be pinged has read its keys once it has stopped drawing for this long.
const UNPINGABLE_STILLNESS: Duration = Duration::from_millis(100);

/// A screen's pointer and keyboard. Whoever holds it is at the head of the input queue.
pub struct Hands {
    input: Arc<dyn Input>,
    shell: Arc<dyn Shell>,
    activity: Arc<Activity>,
    clicked: bool,
}

impl Hands {
    pub fn new(input: Arc<dyn Input>, shell: Arc<dyn Shell>, activity: Arc<Activity>) -> Self {
        Self {
            input,
            shell,
            activity,
            clicked: false,
        }
    }

    /// Returns where the pointer is, once every event has been sent.
    pub fn perform(&mut self, action: &Action) -> Result<Point> {
        if let Some(target) = action.target {
            self.check_on_screen(target)?;
            self.input.move_pointer(target)?;
        }
        if matches!(action.gesture, Gesture::Type(_) | Gesture::Press(_)) && self.clicked {
            // The window manager holds a click back while it moves the focus, and keys would overtake it.
            self.caught_up(Peer::WindowManager, WINDOW_MANAGER_PATIENCE)?;
        }
        self.clicked = matches!(action.gesture, Gesture::Click { .. })
            || self.clicked && action.target.is_some();

        let mut keyboard = Keyboard::new(&*self.input, self);
        let sent = keyboard
            .hold(&action.held)
            .and_then(|()| self.send(&action.gesture, &mut keyboard));
        let released = keyboard.finish();
        sent.and(released).and(self.input.flush())?;
        action.target.map_or_else(|| self.input.pointer(), Ok)
    }

    fn send(&self, gesture: &Gesture, keyboard: &mut Keyboard) -> Result<()> {
        match gesture {
            Gesture::Hover => Ok(()),
            Gesture::Click { button, count } => (0..*count).try_for_each(|earlier| {
                if earlier > 0 {
                    self.input.flush()?;
                    std::thread::sleep(CLICK_INTERVAL);
                }
                self.input.button(*button, true)?;
                self.input.button(*button, false)
            }),
            Gesture::Scroll { direction, notches } => {
                (0..*notches).try_for_each(|_| self.input.turn_wheel(*direction))
            }
            Gesture::Type(symbols) => keyboard.type_text(symbols),
            Gesture::Press(chords) => chords.iter().try_for_each(|chord| keyboard.press(chord)),
        }
    }

    fn check_on_screen(&self, point: Point) -> Result<()> {
        let size = self.activity.size();
        if Rect::from(size).contains(point) {
            return Ok(());
        }
        let hint = format!(
            "x runs from 0 to {}, and y from 0 to {}",
            size.width - 1,
            size.height - 1
        );
        Err(Error::invalid(format!("{point} is outside the {size} screen")).with_hint(hint))
    }

    /// Whether a program has read all its events in time, or nothing when it cannot be asked.
    fn caught_up(&self, whom: Peer, patience: Duration) -> Result<Option<bool>> {
        let ping = self.shell.ping(whom)?;
        ping.map(|ping| self.activity.answered(ping, Instant::now() + patience))
            .transpose()
    }
}

impl KeyReader for Hands {
    fn wait_for_keymap(&self) -> Result<()> {
        // Chromium looks keys up through a second connection, which takes it one more turn to read.
        for _ in 0..2 {
            self.caught_up(Peer::FocusedClient, KEYMAP_PATIENCE)?;
        }
        Ok(())
    }

    fn wait_for_keys(&self) -> Result<()> {
        match self.caught_up(Peer::FocusedClient, READ_DEADLINE)? {
            Some(true) => Ok(()),
            Some(false) => Err(Error::timeout(
                "the focused program has stopped reading its keys",
            )),
            None => self
                .activity
                .still(UNPINGABLE_STILLNESS, Instant::now() + READ_DEADLINE)
                .map(drop),
        }
    }
}
