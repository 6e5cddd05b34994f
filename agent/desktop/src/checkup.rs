//! Trying each part of a desktop.

use std::{sync::Arc, time::Duration};

use deskbox_proto::{
    Error, Result,
    v1::{Capture, Point},
};
use xkeysym::Keysym;

use crate::{Screen, Shot, backend::Selection, keys::Symbol, screen::DISPLAY_DEADLINE};

impl Screen {
    /// For each part, what serves it and what it did.
    pub async fn try_parts(self: &Arc<Self>) -> Result<Vec<(&'static str, Result<String>)>> {
        let _turn = self.queue.lock().await;
        self.work(DISPLAY_DEADLINE + Duration::from_secs(10), |screen| {
            let parts = screen.parts();
            let attempt = |backend: &Result<&str>, trial: fn(&Self) -> Result<String>| {
                let backend = backend.clone()?;
                trial(screen)
                    .map(|found| format!("{backend}: {found}"))
                    .map_err(|error| error.within(backend))
            };
            Ok(vec![
                ("capture", attempt(&Ok(parts.capture), Self::try_capture)),
                ("pointer", attempt(&parts.input, Self::try_pointer)),
                ("keyboard", attempt(&parts.input, Self::try_keyboard)),
                (
                    "windows",
                    attempt(&parts.windows, |screen| {
                        Ok(format!("{} open", screen.backend.windows.list()?.len()))
                    }),
                ),
                ("clipboard", attempt(&parts.clipboard, Self::try_clipboard)),
            ])
        })
        .await
    }

    fn try_capture(&self) -> Result<String> {
        let size = self
            .camera
            .lock()
            .shoot(&Shot::try_from(Capture::default())?)?
            .size
            .unwrap_or_default();
        Ok(match self.backend.shell.monitors()?.len() {
            count @ 2.. if self.loan.is_some() => {
                format!("a screenshot of {size}, across {count} monitors")
            }
            _ => format!("a screenshot of {size}"),
        })
    }

    fn try_pointer(&self) -> Result<String> {
        let input = &self.backend.input;
        // Only XTEST tells where the pointer is, so any other could not be moved back.
        if self.loan.is_some() && self.parts().input != Ok("XTEST") {
            return input.catch_up().map(|()| {
                "its device is there, and the owner's pointer was left alone".to_owned()
            });
        }
        let start = input.pointer()?;
        for to in [
            Point {
                x: (start.x - 1).abs(),
                ..start
            },
            start,
        ] {
            input.move_pointer(to).and_then(|()| input.catch_up())?;
            if input.pointer()? != to {
                return Err(Error::precondition("it did not move"));
            }
        }
        Ok("it took a move of a pixel, and back".to_owned())
    }

    fn try_keyboard(&self) -> Result<String> {
        let (input, keymap) = (&self.backend.input, self.backend.input.keymap()?);
        let shift = keymap
            .stroke(Symbol::Function(Keysym::Shift_L))
            .ok_or_else(|| Error::unsupported("its layout has no Shift"))?;
        if !self.holds.has_key(shift.code) {
            [true, false]
                .into_iter()
                .try_for_each(|down| input.key(shift.code, down))?;
        }
        input.flush().and_then(|()| input.catch_up())?;
        let characters = keymap
            .layout
            .keys()
            .filter(|symbol| matches!(symbol, Symbol::Character(_)))
            .count();
        Ok(match keymap.spares.is_empty() {
            true => format!("it took Shift, and types the layout's {characters} characters"),
            false => "it took Shift, and types any text".to_owned(),
        })
    }

    /// Only reading leaves its owner's clipboard as it is.
    fn try_clipboard(&self) -> Result<String> {
        Ok(
            match self.backend.selections.types(Selection::Clipboard)?.first() {
                None => "it is empty".to_owned(),
                Some(kind) => format!("it offers {}", deskbox_proto::text::shorten(kind, 60)),
            },
        )
    }
}
