//! The `doorman` role: all of the agent that a cloud vendor starts in a sandbox.
//!
//! It does there what a runtime does from outside: it starts and ends init, and copies the box's files.
//! It holds the one published port, so calls are carried on while the server restarts.

mod files;
mod lines;
mod run;

use std::{io, net::Ipv4Addr, sync::Arc, time::Duration};

use deskbox_proto::{
    Context, Error, Result,
    boot::{Boot, Door, LONE_PORT},
    serve::{self, accept_forever},
    v1::{
        BoxRequest, ExportPart, Log, RaiseRequest, Removed,
        doorman_server::{self, DoormanServer},
    },
};
use futures::{StreamExt, TryStreamExt};
use rustix::process::{DumpableBehavior, getpid, set_child_subreaper, set_dumpable_behavior};
use tokio_util::{io::ReaderStream, sync::CancellationToken};
use tonic::{Request, Response, Status, Streaming, service::Routes};

use crate::{
    server::{Replies, Reply},
    session,
};
use run::Run;

/// A sandbox that no server has claimed by then has been lost. Some vendors end it with its command.
const CLAIM_PATIENCE: Duration = Duration::from_secs(600);
const PART_BYTES: usize = 256 << 10;

pub fn warnings(boot: &Boot) -> Vec<String> {
    let Door::Sandbox { warning } = &boot.door else {
        return Vec::new();
    };
    let shared = session::is_unprivileged().then(|| {
        format!(
            "{}; its programs can therefore change the agent",
            session::NO_ROOT
        )
    });
    warning.clone().into_iter().chain(shared).collect()
}

/// Its argument is the hash of the box's token. It succeeds only when it is not to be started again.
pub async fn run(arguments: &[String]) -> Result<()> {
    let token = arguments
        .first()
        .and_then(|hash| hex::decode(hash).ok()?.try_into().ok());
    let token = token.ok_or_else(|| Error::invalid("the doorman needs the hash of a token"))?;
    let listener = match tokio::net::TcpListener::bind((Ipv4Addr::UNSPECIFIED, LONE_PORT)).await {
        // A request to start it has been sent twice.
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => return Ok(()),
        bound => bound.context("cannot listen for calls")?,
    };
    rustix::process::umask(0o022.into());
    set_child_subreaper(Some(getpid()))
        .and_then(|()| set_dumpable_behavior(DumpableBehavior::NotDumpable))
        .context("cannot take charge of the box's processes")?;
    files::prepare().await?;
    let run = Arc::new(Run::default());
    let own = Routes::new(DoormanServer::new(Doorman(run)))
        .prepare()
        .into_axum_router();
    let claimed = CancellationToken::new();
    let router = lines::router(token, own, claimed.clone());
    let unclaimed = async {
        if files::is_in_use()
            || tokio::time::timeout(CLAIM_PATIENCE, claimed.cancelled())
                .await
                .is_ok()
        {
            std::future::pending().await
        }
    };
    tokio::select! {
        () = unclaimed => Ok(()),
        never = accept_forever(|| async {
            let (stream, _) = listener.accept().await?;
            stream.set_nodelay(true)?;
            tokio::spawn(serve::connection(stream, router.clone(), CancellationToken::new()));
            Ok(())
        }) => never,
    }
}

struct Doorman(Arc<Run>);

fn done() -> Reply<Removed> {
    Ok(Response::new(Removed {}))
}

#[tonic::async_trait]
impl doorman_server::Doorman for Doorman {
    type PackLayerStream = Replies<ExportPart>;

    async fn raise(&self, request: Request<RaiseRequest>) -> Reply<Removed> {
        let boot = serde_json::from_str(&request.get_ref().boot).context("the boot is damaged")?;
        self.0.start(boot).context("cannot start init")?;
        done()
    }

    async fn lower(&self, _: Request<BoxRequest>) -> Reply<Removed> {
        self.0.stop().await;
        tokio::task::spawn_blocking(rustix::fs::sync)
            .await
            .context("cannot write the files")?;
        done()
    }

    async fn await_end(&self, _: Request<BoxRequest>) -> Reply<Removed> {
        self.0.ended().await;
        done()
    }

    async fn read_console(&self, _: Request<BoxRequest>) -> Reply<Log> {
        Ok(Response::new(
            Log::tail_of(&files::console()).unwrap_or_default(),
        ))
    }

    async fn pack_layer(&self, _: Request<BoxRequest>) -> Reply<Self::PackLayerStream> {
        let parts = ReaderStream::with_capacity(
            tokio::fs::File::from_std(files::pack().await?),
            PART_BYTES,
        );
        Ok(Response::new(
            parts
                .map_ok(|data| ExportPart { data })
                .map_err(|error| Status::from(Error::from(error)))
                .boxed(),
        ))
    }

    async fn apply_layer(&self, request: Request<Streaming<ExportPart>>) -> Reply<Removed> {
        files::apply(
            request
                .into_inner()
                .map_ok(|part| part.data)
                .map_err(io::Error::other),
        )
        .await?;
        done()
    }
}
