//! Running steps: act, settle, observe. A single action is a batch of one.
//!
//! Once begun, input runs to its end even if the caller leaves, so that no key stays down.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use deskbox_desktop::{Screen, Turn};
use deskbox_proto::{
    Error, Result,
    serve::to_the_end,
    units::show_duration,
    v1::{
        ActRequest, ActResponse, ActionResult, Page, StepResult, Window, step, step_result::Outcome,
    },
};

use super::{
    Server,
    plan::{Observation, Plan, Wait, own_options},
};
use crate::session::ScreenId;

const MAX_STEPS: usize = 1000;
/// A frame that a page has drawn reaches the screen a little later.
const PRESENTED: Duration = Duration::from_millis(50);
const PRESENT_PATIENCE: Duration = Duration::from_millis(500);

struct Run {
    server: Server,
    id: ScreenId,
    screen: Arc<Screen>,
    observation: Observation,
    /// Taken when it is first needed.
    turn: Option<Turn>,
    is_batch: bool,
}

impl Server {
    pub(super) async fn single(&self, action: step::Action) -> Result<ActionResult> {
        let (number, observe) = own_options(&action);
        let id = number.try_into()?;
        let screen = self.screens.get(id).await?;
        let mut size = screen.size();
        let plan = Plan::check(&action, &mut size)?;
        let mut run = Run {
            server: self.clone(),
            id,
            screen,
            observation: Observation::check(observe, size)?,
            turn: None,
            is_batch: false,
        };
        // Until its turn comes, a caller who leaves has sent nothing.
        if !matches!(plan, Plan::Wait(_)) {
            run.turn().await;
        }
        to_the_end(async move {
            let result = run.step(action, plan).await?;
            run.observe(result).await
        })
        .await
    }

    pub(super) async fn batch(&self, request: ActRequest) -> Result<ActResponse> {
        if !(1..=MAX_STEPS).contains(&request.steps.len()) {
            return Err(Error::invalid(format!(
                "a batch has from 1 to {MAX_STEPS} steps"
            )));
        }
        let id = request.screen.try_into()?;
        let screen = self.screens.get(id).await?;
        let mut size = screen.size();
        let mut check = |action: Option<step::Action>| {
            let action = action.ok_or_else(|| {
                Error::invalid("it names no action")
                    .with_hint(r#"write one such as {"click": "640,400"}"#)
            })?;
            match own_options(&action) {
                (number, None) if number == 0 || number == request.screen => {
                    Ok((Plan::check(&action, &mut size)?, action))
                }
                _ => Err(Error::invalid(
                    "a step takes its screen and its observation from the batch",
                )),
            }
        };
        let steps = request.steps.into_iter().zip(1..).map(|(step, position)| {
            check(step.action).map_err(|error| error.within(format_args!("step {position}")))
        });
        let steps = steps.collect::<Result<Vec<_>>>()?;
        let mut run = Run {
            server: self.clone(),
            id,
            screen,
            observation: Observation::check(request.observe, size)?,
            turn: None,
            is_batch: true,
        };
        run.turn().await;
        to_the_end(async move {
            let mut response = ActResponse {
                ok: true,
                ..ActResponse::default()
            };
            for (plan, action) in steps {
                let outcome = match response.ok || request.keep_going {
                    true => run
                        .step(action, plan)
                        .await
                        .map_or_else(Outcome::Error, Outcome::Result),
                    false => Outcome::Skipped(true),
                };
                response.ok &= matches!(outcome, Outcome::Result(_));
                response.steps.push(StepResult {
                    outcome: Some(outcome),
                });
            }
            // The steps' results must reach the caller even if the display has gone.
            response.observation = run.finish_batch().await.ok();
            Ok(response)
        })
        .await
    }
}

impl Run {
    async fn turn(&mut self) -> &mut Turn {
        if self.turn.is_none() {
            self.turn = Some(self.screen.turn().await);
        }
        self.turn.as_mut().expect("it was just taken")
    }

    async fn step(&mut self, action: step::Action, plan: Plan) -> Result<ActionResult> {
        let (started_at, started) = (SystemTime::now(), Instant::now());
        let result = self.act_and_settle(plan).await;
        self.server
            .events
            .record(self.id, action, &result, started_at, started.elapsed());
        result
    }

    async fn act_and_settle(&mut self, plan: Plan) -> Result<ActionResult> {
        // A launch promises a window that has drawn.
        let baseline = match self.observation.settles || matches!(plan, Plan::Launch(_)) {
            true => Some(self.turn().await.baseline().await?),
            false => None,
        };
        // Alone, these can take long and send no input, so they hold nobody up.
        if !self.is_batch && matches!(plan, Plan::Wait(_) | Plan::Open { .. } | Plan::Launch(_)) {
            self.turn = None;
        }
        let mut result = ActionResult::default();
        let mut subject = None;
        match plan {
            Plan::Input(action) => result.pointer = Some(self.turn().await.perform(action).await?),
            Plan::Wait(wait) => result.window = self.wait(wait).await?,
            Plan::Open {
                url,
                new_tab,
                timeout,
            } => result.page = Some(self.open(&url, new_tab, timeout).await?),
            Plan::Launch(launch) => subject = Some(launch.run(self.id, &self.screen).await?),
            Plan::Clipboard(request) => self.turn().await.set_clipboard(request).await?,
            Plan::Resize(size) => self.turn().await.resize(size).await?,
            Plan::Wallpaper(file) => self.turn().await.set_wallpaper(file).await?,
            Plan::Window(request) => {
                subject = Some(request.window);
                self.turn().await.change_window(request).await?;
            }
        }
        if let Some(baseline) = baseline {
            let patience = self.observation.patience;
            result.report = Some(self.turn().await.settle(baseline, patience).await?);
        }
        if let Some(id) = subject {
            result.window = self
                .screen
                .windows()
                .await?
                .into_iter()
                .find(|window| window.id == id);
        }
        Ok(result)
    }

    async fn finish_batch(&mut self) -> Result<ActionResult> {
        let (settles, patience) = (self.observation.settles, self.observation.patience);
        let turn = self.turn().await;
        if turn.is_holding() {
            let baseline = if settles {
                Some(turn.baseline().await?)
            } else {
                None
            };
            turn.release_everything().await?;
            if let Some(baseline) = baseline {
                turn.settle(baseline, patience).await?;
            }
        }
        let report = turn.overall();
        self.observe(ActionResult {
            report,
            ..ActionResult::default()
        })
        .await
    }

    async fn observe(&mut self, mut result: ActionResult) -> Result<ActionResult> {
        if result.pointer.is_none() {
            result.pointer = Some(self.screen.pointer().await?);
        }
        if let Some(shot) = self.observation.shot.take() {
            let image = self.screen.screenshot(shot).await;
            result.screenshot =
                Some(image.map_err(|error| {
                    error.within("the action was done, but its screenshot failed")
                })?);
        }
        Ok(result)
    }

    async fn open(&self, url: &str, new_tab: bool, timeout: Duration) -> Result<Page> {
        let screens = &self.server.screens;
        let browser = screens.browser(self.id).await?;
        let tab = match browser.tab(new_tab, timeout).await {
            // Its last window was just closed. Nothing has been asked of the page yet, so this repeats nothing.
            Err(_) if browser.is_closed() => {
                screens
                    .browser(self.id)
                    .await?
                    .tab(new_tab, timeout)
                    .await?
            }
            tab => tab?,
        };
        let page = tab.navigate(url, timeout).await?;
        if !self.observation.settles {
            self.screen.still(PRESENTED, PRESENT_PATIENCE).await?;
        }
        Ok(page)
    }

    async fn wait(
        &self,
        Wait {
            duration,
            class,
            active,
            gone,
            still,
            timeout,
        }: Wait,
    ) -> Result<Option<Window>> {
        tokio::time::sleep(duration).await;
        let (started, within) = (Instant::now(), show_duration(timeout));
        let mut window = None;
        if !class.is_empty() {
            let wanted = class.clone();
            let pick = move |windows: Vec<Window>| {
                let found = windows.into_iter().find(|window| {
                    window.class.eq_ignore_ascii_case(&wanted) && (window.active || !active)
                });
                (found.is_none() == gone).then_some(found)
            };
            let Some(found) = self.screen.await_windows(timeout, pick).await? else {
                let classes: Vec<_> = self
                    .screen
                    .windows()
                    .await?
                    .into_iter()
                    .map(|window| window.class)
                    .collect();
                let outcome = if gone {
                    "went"
                } else if active {
                    "had the focus"
                } else {
                    "appeared"
                };
                return Err(Error::timeout(format!(
                    "no window of the class {class:?} {outcome} within {within}"
                ))
                .with_hint(format!("the open windows' classes are {classes:?}")));
            };
            window = found;
        }
        if let Some(still) = still
            && !self
                .screen
                .still(still, timeout.saturating_sub(started.elapsed()))
                .await?
        {
            let error = Error::timeout(format!(
                "the screen was not still for {} within {within}",
                show_duration(still)
            ));
            return Err(error.with_hint("something may be animating; a screenshot shows what"));
        }
        Ok(window)
    }
}
