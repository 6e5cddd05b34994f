//! A desktop that is somebody's own: finding it, and leaving it as it was.

use std::{env, path::PathBuf, sync::Arc, thread::JoinHandle, time::Duration};

use deskbox_proto::{
    Error, Result,
    v1::{Point, Rect},
};
use parking_lot::Mutex;

use crate::{
    Screen,
    backend::{Backend, Contents, Selection, Selections},
    clipboard,
    keys::SpareKey,
    marks,
    screen::DISPLAY_DEADLINE,
    start_thread, wayland, x11,
};

const FRAME_THICKNESS: u32 = 3;

static OFFERS: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

pub struct Wishes {
    /// Input goes through the kernel even where the display would take it.
    pub uinput: bool,
    /// Where the portal's token is kept, with which it need not ask again.
    pub restore_token: PathBuf,
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

fn wayland_socket() -> Option<PathBuf> {
    Some(
        variable("XDG_RUNTIME_DIR")
            .unwrap_or_default()
            .join(variable("WAYLAND_DISPLAY")?),
    )
}

pub fn connect(wishes: &Wishes) -> Result<Backend> {
    match (wayland_socket(), variable("DISPLAY")) {
        (Some(socket), _) => {
            wayland::connect(&socket, variable("SWAYSOCK").as_deref(), Some(wishes))
        }
        (None, Some(name)) => x11::connect(&name.to_string_lossy(), Some(wishes)),
        (None, None) => Err(Error::precondition(
            "there is no desktop here, since neither WAYLAND_DISPLAY nor DISPLAY is set",
        )
        .with_hint("run `deskbox attach` in a terminal of the desktop")),
    }
}

/// Whether the display still answers, which it does not after a logout.
pub fn is_display_there() -> bool {
    wayland_socket().map_or_else(
        || x11rb::connect(None).is_ok(),
        |socket| wayland::answers(&socket),
    )
}

/// The pointer would stop short of a point between monitors, and click on something else.
pub fn check_on_monitors(points: &[Point], monitors: &[Rect]) -> Result<()> {
    match points
        .iter()
        .find(|point| !monitors.iter().any(|monitor| monitor.contains(**point)))
    {
        None => Ok(()),
        Some(point) => Err(
            Error::invalid(format!("{point} is on no monitor")).with_hint(format!(
                "the monitors are at {}",
                monitors
                    .iter()
                    .map(Rect::to_string)
                    .collect::<Vec<_>>()
                    .join(" and ")
            )),
        ),
    }
}

/// Serves a selection on a thread, which ends when something else is copied.
pub fn keep_offering(serve: impl FnOnce() + Send + 'static) -> Result<()> {
    let mut offers = OFFERS.lock();
    offers.retain(|offer| !offer.is_finished());
    offers.push(start_thread("selection", serve)?);
    Ok(())
}

/// A selection goes with the process that serves it, so one that was put back needs us until it is replaced.
pub fn await_offers() {
    let offers = std::mem::take(&mut *OFFERS.lock());
    offers.into_iter().for_each(|offer| _ = offer.join());
}

#[derive(Default)]
pub struct Loan {
    /// By [`Selection`].
    swaps: Mutex<[Option<Swap>; 2]>,
    frame: Mutex<Vec<u32>>,
}

struct Swap {
    owners: Contents,
    ours: Contents,
}

impl Loan {
    /// What the owner last had in a selection, and whether we have put something over it.
    fn owners(
        &self,
        selections: &dyn Selections,
        selection: Selection,
    ) -> Result<(Contents, bool)> {
        let current = clipboard::everything(selections, selection)?;
        Ok(match self.swaps.lock()[selection as usize].take() {
            Some(swap) if swap.ours == current => (swap.owners, true),
            _ => (current, false),
        })
    }

    pub fn replace(
        &self,
        selections: &dyn Selections,
        selection: Selection,
        contents: Contents,
    ) -> Result<()> {
        let (owners, _) = self.owners(selections, selection)?;
        selections.offer(selection, contents)?;
        self.swaps.lock()[selection as usize] = Some(Swap {
            owners,
            ours: clipboard::everything(selections, selection)?,
        });
        Ok(())
    }

    fn put_back(&self, selections: &dyn Selections, selection: Selection) -> Result<()> {
        let was_swapped = self.swaps.lock()[selection as usize].is_some();
        match was_swapped
            .then(|| self.owners(selections, selection))
            .transpose()?
        {
            Some((owners, true)) => selections.offer(selection, owners),
            _ => Ok(()),
        }
    }
}

impl Screen {
    /// Draws a frame around each monitor, or takes it away.
    pub async fn show_frame(self: &Arc<Self>, is_shown: bool) -> Result<()> {
        self.work(Duration::ZERO, move |screen| {
            let (Some(loan), shell) = (&screen.loan, &screen.backend.shell) else {
                return Ok(());
            };
            let mut frame = loan.frame.lock();
            shell.remove_bars(&std::mem::take(&mut *frame))?;
            if is_shown {
                *frame = shell.show_bars(
                    &shell
                        .monitors()?
                        .into_iter()
                        .flat_map(|monitor| marks::edges(monitor, FRAME_THICKNESS))
                        .collect::<Vec<_>>(),
                )?;
            }
            Ok(())
        })
        .await
    }

    /// Lets go of everything, and puts back what the owner had copied.
    pub async fn give_back(self: &Arc<Self>) -> Result<()> {
        let _turn = self.queue.lock().await;
        let outcomes = [
            self.change_hands(false).await,
            self.show_frame(false).await,
            // A held key keeps its loan beyond its action.
            self.work(Duration::ZERO, |screen| {
                let mut keymap = screen.backend.input.keymap().unwrap_or_default();
                let has_lent = !keymap.spares.iter().all(SpareKey::is_empty);
                keymap.take_back_spares();
                if has_lent {
                    screen.backend.input.bind(&keymap.spares)
                } else {
                    Ok(())
                }
            })
            .await,
            self.work(DISPLAY_DEADLINE, |screen| {
                let put_back = |selection| {
                    screen
                        .loan
                        .iter()
                        .try_for_each(|loan| loan.put_back(&*screen.backend.selections, selection))
                };
                Selection::BOTH.map(put_back).into_iter().collect()
            })
            .await,
        ];
        self.backend.activity.close();
        outcomes.into_iter().collect()
    }
}
