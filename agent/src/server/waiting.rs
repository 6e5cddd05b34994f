//! The `wait` step.

use std::time::{Duration, Instant};

use deskbox_proto::{
    Error, Result,
    boot::stretched,
    units::{LONGEST_WAIT, show_duration},
    v1::{ActionResult, Pin, WaitRequest, Window},
};

use super::plan::duration;
use crate::desk::{Desk, ElementWait, check_pin};

const DEFAULT_STILL: Duration = Duration::from_millis(300);
const DEFAULT_WAIT: Duration = Duration::from_secs(10);

pub struct Wait {
    duration: Duration,
    class: String,
    active: bool,
    /// Whether the window is to go. With targets, `gone` is about those.
    window_gone: bool,
    load: bool,
    elements: Option<ElementWait>,
    js: String,
    quiet: Option<Duration>,
    still: Option<Duration>,
    pin: Pin,
    timeout: Duration,
}

impl Wait {
    pub fn check(request: &WaitRequest) -> Result<Self> {
        let elements = ElementWait::check(request)?;
        let window_gone = request.gone && elements.is_none();
        if request.class.is_empty() && (request.active || window_gone)
            || request.active && window_gone
        {
            return Err(Error::invalid(
                "`active` needs a `class`, `gone` needs a `class` or a target, and a window cannot be both",
            ));
        }
        let has_condition = !request.class.is_empty()
            || request.duration.is_some()
            || elements.is_some()
            || request.load
            || !request.js.is_empty()
            || request.quiet.is_some();
        let still = (request.still.is_some() || !has_condition)
            .then(|| duration("still", request.still, DEFAULT_STILL))
            .transpose()?;
        let quiet = request
            .quiet
            .map(|quiet| duration("quiet", Some(quiet), Duration::ZERO))
            .transpose()?;
        let beyond_stillness = stretched(DEFAULT_WAIT)
            .max(still.max(quiet).unwrap_or_default() * 2)
            .min(LONGEST_WAIT);
        Ok(Self {
            duration: duration("duration", request.duration, Duration::ZERO)?,
            class: request.class.clone(),
            active: request.active,
            window_gone,
            load: request.load,
            elements,
            js: request.js.clone(),
            quiet,
            still,
            pin: check_pin(request.pin.clone())?,
            timeout: duration("timeout", request.timeout, beyond_stillness)?,
        })
    }

    pub async fn run(self, desk: &Desk) -> Result<ActionResult> {
        tokio::time::sleep(self.duration).await;
        let (started, mut result) = (Instant::now(), ActionResult::default());
        let left = || self.timeout.saturating_sub(started.elapsed());
        if !self.class.is_empty() {
            result.window = self.await_window(desk).await?;
        }
        if self.load {
            let tab = desk.tab(&self.pin.tab).await?;
            tab.await_load(left()).await?;
            result.page = Some(tab.describe().await?);
        }
        if let Some(elements) = &self.elements {
            result.element = desk.await_elements(elements, &self.pin, left()).await?;
        }
        if !self.js.is_empty() {
            desk.tab(&self.pin.tab)
                .await?
                .await_condition(&self.js, left())
                .await?;
        }
        if let Some(quiet) = self.quiet {
            desk.tab(&self.pin.tab)
                .await?
                .await_quiet(quiet, left())
                .await?;
        }
        if let Some(still) = self.still
            && !desk.screen.still(still, left()).await?
        {
            let [still, within] = [still, self.timeout].map(show_duration);
            return Err(Error::timeout(format!(
                "the screen was not still for {still} within {within}"
            ))
            .with_hint("something may be animating; a screenshot shows what"));
        }
        Ok(result)
    }

    async fn await_window(&self, desk: &Desk) -> Result<Option<Window>> {
        let (class, active, gone) = (self.class.clone(), self.active, self.window_gone);
        let pick = move |windows: Vec<Window>| {
            let found = windows.into_iter().find(|window| {
                window.class.eq_ignore_ascii_case(&class) && (window.active || !active)
            });
            (found.is_none() == gone).then_some(found)
        };
        if let Some(found) = desk.screen.await_windows(self.timeout, pick).await? {
            return Ok(found);
        }
        let classes: Vec<_> = desk
            .screen
            .windows()
            .await?
            .into_iter()
            .map(|window| window.class)
            .collect();
        let outcome = match (gone, active) {
            (true, _) => "went",
            (_, true) => "had the focus",
            _ => "appeared",
        };
        Err(Error::timeout(format!(
            "no window of the class {:?} {outcome} within {}",
            self.class,
            show_duration(self.timeout)
        ))
        .with_hint(format!("the open windows' classes are {classes:?}")))
    }
}
