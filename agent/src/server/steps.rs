//! Running steps: act, settle, observe. A single action is a batch of one.
//!
//! Once begun, input runs to its end even if the caller leaves, so that no key stays down.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use deskbox_browser::Moment;
use deskbox_desktop::{Baseline, Turn, summarize};
use deskbox_proto::{
    Error, Result,
    serve::to_the_end,
    v1::{
        ActRequest, ActResponse, ActionResult, LentSecrets, Notice, Observe, Report, StepResult,
        step, step_result::Outcome,
    },
};

use tokio_util::sync::CancellationToken;

use super::{
    Server,
    browsing::focus_request,
    passwords,
    plan::{Observation, Plan, own_options},
};
use crate::{
    desk::{Desk, Hand, Watch},
    session::ScreenId,
};

const MAX_STEPS: usize = 1000;
/// Each step's own report has the earlier ones.
const NOTICES_OF_A_BATCH: usize = 50;
/// A frame that a page has drawn reaches the screen a little later.
pub const PRESENTED: Duration = Duration::from_millis(50);
pub const PRESENT_PATIENCE: Duration = Duration::from_millis(500);

struct Run {
    server: Server,
    id: ScreenId,
    desk: Arc<Desk>,
    observation: Observation,
    /// Cancelled when a person takes over.
    cut: CancellationToken,
    /// Taken when it is first needed.
    turn: Option<Turn>,
    is_batch: bool,
    /// For the report of a whole batch.
    first_watch: Option<Watch>,
    notices: Vec<Notice>,
}

/// How things stood just before a step.
struct Before {
    baseline: Baseline,
    moment: Moment,
    watch: Watch,
}

impl Server {
    fn run(&self, id: ScreenId, desk: Arc<Desk>, observation: Observation, is_batch: bool) -> Run {
        Run {
            server: self.clone(),
            id,
            desk,
            observation,
            cut: self.custodian.programs(),
            turn: None,
            is_batch,
            first_watch: None,
            notices: Vec::new(),
        }
    }

    pub(super) async fn single(
        &self,
        action: step::Action,
        secrets: &LentSecrets,
    ) -> Result<ActionResult> {
        let (number, observe) = own_options(&action);
        let id = number.try_into()?;
        let desk = self.screens.get(id).await?;
        let mut size = desk.screen.size();
        let plan = Plan::check(&action, &mut size, secrets)?;
        let mut run = self.run(id, desk, Observation::check(observe, size)?, false);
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

    /// Reports what has changed on a screen while `wait` lasted.
    pub(super) async fn observe_during<T>(
        &self,
        screen: u32,
        observe: Option<Observe>,
        wait: impl Future<Output = Result<T>>,
    ) -> Result<(T, ActionResult)> {
        let desk = self.desk(screen).await?;
        let observation = Observation::check(observe, desk.screen.size())?;
        let mut run = self.run(screen.try_into()?, desk, observation, false);
        let before = run.before().await?;
        run.turn = None;
        let outcome = wait.await?;
        let report = Some(run.settle(before).await?);
        Ok((
            outcome,
            run.observe(ActionResult {
                report,
                ..ActionResult::default()
            })
            .await?,
        ))
    }

    pub(super) async fn batch(
        &self,
        request: ActRequest,
        secrets: &LentSecrets,
    ) -> Result<ActResponse> {
        if !(1..=MAX_STEPS).contains(&request.steps.len()) {
            return Err(Error::invalid(format!(
                "a batch has from 1 to {MAX_STEPS} steps"
            )));
        }
        let id = request.screen.try_into()?;
        let desk = self.screens.get(id).await?;
        let mut size = desk.screen.size();
        let mut check = |action: Option<step::Action>| {
            let action = action.ok_or_else(|| {
                Error::invalid("it names no action")
                    .with_hint(r#"write one such as {"click": "640,400"}"#)
            })?;
            match own_options(&action) {
                (number, None) if number == 0 || number == request.screen => {
                    Ok((Plan::check(&action, &mut size, secrets)?, action))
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
        let mut run = self.run(id, desk, Observation::check(request.observe, size)?, true);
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
            self.turn = Some(self.desk.screen.turn(self.cut.clone()).await);
        }
        self.turn.as_mut().expect("it was just taken")
    }

    async fn step(&mut self, action: step::Action, plan: Plan) -> Result<ActionResult> {
        let (started_at, started) = (SystemTime::now(), Instant::now());
        let typing = passwords::typing_of(&action);
        let mut is_masked = passwords::may_reach_one(&self.desk, typing).await;
        let only_reads =
            !self.is_batch && matches!(&action, step::Action::Wait(wait) if wait.js.is_empty());
        let (cut, custodian) = (self.cut.clone(), self.server.custodian.clone());
        let mut result = tokio::select! { biased;
            () = cut.cancelled(), if !only_reads => Err(custodian.refusal()),
            result = self.act_and_settle(plan) => result,
        };
        // A click that has not settled may have moved the focus only after the first look.
        is_masked = is_masked
            || passwords::may_reach_one(&self.desk, typing.map(|_| false)).await
            || passwords::may_have_filled_one(&action, &result);
        result
            .iter_mut()
            .for_each(|result| result.masked = is_masked.then_some(true));
        self.server.events.record(
            self.id,
            action,
            &result,
            started_at,
            started.elapsed(),
            is_masked,
        );
        result
    }

    async fn before(&mut self) -> Result<Before> {
        self.turn().await;
        let watch = self.desk.watch(self.observation.delta).await;
        self.first_watch.get_or_insert_with(|| watch.clone());
        let baseline = self.turn().await.baseline().await?;
        Ok(Before {
            baseline,
            moment: Moment::now(self.desk.browser.running().as_deref()),
            watch,
        })
    }

    async fn settle(
        &mut self,
        Before {
            baseline,
            moment,
            watch,
        }: Before,
    ) -> Result<Report> {
        let (patience, link) = (self.observation.patience, self.desk.browser.clone());
        let mut report = self
            .turn()
            .await
            .settle(baseline, patience, move || {
                link.running()?.work_since(&moment)
            })
            .await?;
        report.notices = self
            .desk
            .browser
            .running()
            .map(|browser| browser.take_notices())
            .unwrap_or_default();
        self.notices.extend(report.notices.iter().cloned());
        self.notices
            .drain(..self.notices.len().saturating_sub(NOTICES_OF_A_BATCH));
        Ok(self.completed(report, &watch).await)
    }

    async fn completed(&self, mut report: Report, watch: &Watch) -> Report {
        if report.area.is_some() || self.observation.delta {
            report.elements = self.desk.changes(watch, self.observation.delta).await;
        }
        summarize(&mut report);
        report
    }

    async fn act_and_settle(&mut self, plan: Plan) -> Result<ActionResult> {
        // A launch promises a window that has drawn.
        let before = match self.observation.settles || matches!(plan, Plan::Launch(_)) {
            true => Some(self.before().await?),
            false => None,
        };
        // Alone, these can take long and send no input, so they hold nobody up.
        if !self.is_batch && matches!(plan, Plan::Wait(_) | Plan::Browse(_) | Plan::Launch(_)) {
            self.turn = None;
        }
        let sets_value = matches!(&plan, Plan::Element(.., operation) if operation.sets_value());
        let (desk, mut result, mut subject) = (self.desk.clone(), ActionResult::default(), None);
        match plan {
            Plan::Input(mut action, search) => {
                result.element = Hand {
                    desk: &desk,
                    turn: self.turn().await,
                }
                .place(&mut action, &search)
                .await?;
                result.pointer = Some(self.turn().await.perform(action).await?);
            }
            Plan::TypeSecret(action, secret) => {
                if secret.is_bound() {
                    secret.check_may_go_to(&desk.focused_recipient().await?)?;
                }
                result.pointer = Some(self.turn().await.perform(action).await?);
            }
            Plan::Element(locator, search, operation) => {
                result.element = Some(
                    Hand {
                        desk: &desk,
                        turn: self.turn().await,
                    }
                    .operate(&locator, &search, operation)
                    .await?,
                );
            }
            Plan::Wait(wait) => result = wait.run(&desk).await?,
            Plan::Browse(browsing) => {
                let shows_page = browsing.shows_page();
                result = browsing.run(&desk).await?;
                if let Some(page) = result.page.as_ref().filter(|_| shows_page) {
                    self.present(&page.tab).await?;
                }
            }
            Plan::Launch(launch) => subject = Some(launch.run(self.id, &desk.screen).await?),
            Plan::Clipboard(request) => self.turn().await.set_clipboard(request).await?,
            Plan::Resize(size) => self.turn().await.resize(size).await?,
            Plan::Wallpaper(file) => self.turn().await.set_wallpaper(file).await?,
            Plan::Window(request) => {
                subject = Some(request.window);
                self.turn().await.change_window(request).await?;
            }
        }
        if let Some(before) = before {
            let report = result.report.insert(self.settle(before).await?);
            if let Some(set) = result.element.as_ref().filter(|_| sets_value) {
                desk.confirm_kept(set).await.map_err(|error| {
                    error.with_hint(format!(
                        "the report was: {}",
                        report.summary.replace('\n', "; ")
                    ))
                })?;
            }
        }
        if let Some(id) = subject {
            result.window = self
                .desk
                .screen
                .windows()
                .await?
                .into_iter()
                .find(|window| window.id == id);
        }
        Ok(result)
    }

    /// Puts a tab's page on the screen, where the next query finds it.
    async fn present(&mut self, tab: &str) -> Result<()> {
        if let Ok(tab) = self.desk.tab(tab).await
            && let Some(focus) = focus_request(&self.desk, &tab).await
        {
            self.turn().await.change_window(focus).await?;
        }
        if !self.observation.settles {
            self.desk.screen.still(PRESENTED, PRESENT_PATIENCE).await?;
        }
        Ok(())
    }

    async fn finish_batch(&mut self) -> Result<ActionResult> {
        if self.turn().await.is_holding() && !self.cut.is_cancelled() {
            let before = if self.observation.settles {
                Some(self.before().await?)
            } else {
                None
            };
            self.turn().await.release_everything().await?;
            if let Some(before) = before {
                self.settle(before).await?;
            }
        }
        let report = match (self.turn().await.overall(), self.first_watch.take()) {
            (Some(report), Some(watch)) => {
                let notices = std::mem::take(&mut self.notices);
                Some(self.completed(Report { notices, ..report }, &watch).await)
            }
            _ => None,
        };
        self.observe(ActionResult {
            report,
            ..ActionResult::default()
        })
        .await
    }

    async fn observe(&mut self, mut result: ActionResult) -> Result<ActionResult> {
        // Asking the display would be a tenth of a fill's time.
        if result.pointer.is_none() && result.element.is_none() {
            result.pointer = Some(self.desk.screen.pointer().await?);
        }
        if let Some(shot) = self.observation.shot.take() {
            let image = self.desk.shoot(shot).await;
            result.screenshot =
                Some(image.map_err(|error| {
                    error.within("the action was done, but its screenshot failed")
                })?);
        }
        Ok(result)
    }
}
