//! The handlers for what the orchestrator does on behalf of people.

use std::{sync::Arc, time::Duration};

use deskbox_desktop::{Mirror, Screen};
use deskbox_proto::{
    Error, Result,
    serve::to_the_end,
    v1::{
        BoxRequest, Custody, CustodyChange, GetClipboardRequest, MirrorRequest, PersonInput,
        ScreenUpdate, custody_change::Change, supervision_server::Supervision,
    },
};
use futures::StreamExt;
use tokio::sync::{Semaphore, mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::{Replies, Reply, Screens, Server};
use crate::custody::Seat;

/// More would only show a slow viewer the past.
const UPDATES_IN_FLIGHT: usize = 3;
const INPUTS_QUEUED: usize = 4096;
const MOST_COPIED_BYTES: usize = 4 << 20;
/// A program takes the clipboard a moment before it can say what it holds.
const COPY_PAUSE: Duration = Duration::from_millis(20);

#[tonic::async_trait]
impl Supervision for Server {
    type WatchCustodyStream = Replies<Custody>;
    type MirrorStream = Replies<ScreenUpdate>;

    async fn watch_custody(&self, _: Request<BoxRequest>) -> Reply<Self::WatchCustodyStream> {
        Ok(Response::new(self.custodian.watch().map(Ok).boxed()))
    }

    async fn change_custody(&self, request: Request<CustodyChange>) -> Reply<Custody> {
        let Self {
            custodian, screens, ..
        } = self.clone();
        let change = async move {
            match request
                .into_inner()
                .change
                .ok_or_else(|| Error::invalid("it names no change"))?
            {
                Change::Begin(begin) => custodian.begin(begin, &screens).await,
                Change::End(end) => custodian.end(end, &screens).await,
                Change::Decision(decision) => custodian.decide(decision),
            }
            .map(|()| custodian.now())
        };
        Ok(Response::new(to_the_end(change).await?))
    }

    async fn mirror(
        &self,
        request: Request<Streaming<MirrorRequest>>,
    ) -> Reply<Self::MirrorStream> {
        let mut requests = request.into_inner();
        let first = requests.message().await?.unwrap_or_default();
        let (updates, outgoing) = mpsc::channel(UPDATES_IN_FLIGHT);
        let viewer = Arc::new(Viewer {
            seat: self.custodian.seat(first.grant)?,
            screen: self.screen(first.screen).await?,
            room: Semaphore::new(UPDATES_IN_FLIGHT),
            updates,
        });
        let (screens, (inputs, queued)) = (self.screens.clone(), mpsc::channel(INPUTS_QUEUED));
        tokio::spawn(viewer.clone().relay_input(queued));
        tokio::spawn(async move {
            let ended = tokio::select! {
                ended = viewer.listen(requests, inputs) => ended,
                ended = viewer.show(&screens) => ended,
                ended = viewer.pass_copies() => ended,
                () = viewer.updates.closed() => Ok(()),
            };
            if let Err(error) = ended {
                let _ = viewer.updates.send(Err(error.into())).await;
            }
        });
        Ok(Response::new(ReceiverStream::new(outgoing).boxed()))
    }
}

struct Viewer {
    seat: Seat,
    screen: Arc<Screen>,
    /// A permit for each update that may be sent before the viewer has drawn another.
    room: Semaphore,
    updates: mpsc::Sender<Result<ScreenUpdate, Status>>,
}

impl Viewer {
    /// The update is made only once there is room for it, so that it is never stale.
    async fn send(&self, update: impl Future<Output = Result<ScreenUpdate>>) -> Result<()> {
        let permit = self.room.acquire().await.expect("it is never closed");
        let update = update.await?;
        if update != ScreenUpdate::default() {
            permit.forget();
            let _ = self.updates.send(Ok(update)).await;
        }
        Ok(())
    }

    async fn listen(
        &self,
        mut requests: Streaming<MirrorRequest>,
        inputs: mpsc::Sender<PersonInput>,
    ) -> Result<()> {
        while let Ok(Some(request)) = requests.message().await {
            if request.drawn && self.room.available_permits() < UPDATES_IN_FLIGHT {
                self.room.add_permits(1);
            }
            for input in request.input {
                inputs.try_send(input).map_err(|_| {
                    Error::exhausted("the screen is busy, and too much input is waiting")
                        .with_retry(true)
                })?;
            }
        }
        Ok(())
    }

    async fn show(&self, screens: &Screens) -> Result<()> {
        let (mut mirror, mut told) = (Mirror::open(self.screen.clone()).await?, Vec::new());
        let mut started = screens.started.subscribe();
        loop {
            tokio::select! {
                changed = mirror.changed() => changed?,
                _ = started.changed() => {}
            }
            self.send(async {
                let mut update = mirror.update().await?;
                if told != *started.borrow() {
                    told.clone_from(&started.borrow());
                    update.screens.clone_from(&told);
                }
                Ok(update)
            })
            .await?;
        }
    }

    async fn pass_copies(&self) -> Result<()> {
        let mut copied = self.screen.copied();
        while copied.changed().await.is_ok() {
            if self.seat.control().is_some() {
                tokio::time::sleep(COPY_PAUSE).await;
                let text = self
                    .screen
                    .clipboard(GetClipboardRequest::default())
                    .await
                    .ok()
                    .map(|contents| contents.text);
                let clipboard = text.filter(|text| (1..=MOST_COPIED_BYTES).contains(&text.len()));
                self.send(async {
                    Ok(ScreenUpdate {
                        clipboard,
                        ..ScreenUpdate::default()
                    })
                })
                .await?;
            }
        }
        Ok(())
    }

    /// It outlasts the viewer, to let go of what that has left down.
    async fn relay_input(self: Arc<Self>, mut queued: mpsc::Receiver<PersonInput>) {
        let mut last_control = None;
        loop {
            let mut inputs = Vec::new();
            if queued.recv_many(&mut inputs, INPUTS_QUEUED).await == 0 {
                break;
            }
            let Some(control) = self.seat.control() else {
                continue;
            };
            let relayed = self
                .screen
                .relay(inputs, last_control.insert(control).clone())
                .await;
            if let Err(error) = relayed {
                // The viewer will say that it has drawn this too, which `listen` allows for.
                let _ = self.updates.try_send(Ok(ScreenUpdate {
                    problem: error.message,
                    ..ScreenUpdate::default()
                }));
            }
        }
        if last_control.is_some_and(|control| !control.is_cancelled()) {
            let _ = self.screen.release_person().await;
        }
    }
}
