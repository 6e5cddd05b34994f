//! The handlers for files.

use deskbox_proto::{
    archive::{self, BACKLOG, ChunkReader, ChunkWriter},
    v1::{
        DownloadRequest, DownloadResponse, FileList, GlobRequest, GrepRequest, GrepResponse,
        ListFilesRequest, UploadRequest, UploadResponse, files_server::Files,
    },
};
use futures::{StreamExt, stream};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Streaming};

use super::{Replies, Reply, Server};
use crate::{
    files::{as_user, search},
    session::User,
};

#[tonic::async_trait]
impl Files for Server {
    type DownloadStream = Replies<DownloadResponse>;

    async fn upload(&self, request: Request<Streaming<UploadRequest>>) -> Reply<UploadResponse> {
        let mut requests = request.into_inner();
        let mut message = requests.message().await?.unwrap_or_default();
        let user = User::chosen(message.root);
        let (target, name) = (user.resolve(&message.path), message.name.clone());
        let (chunks, reader) = ChunkReader::new();
        let unpacking = as_user(user, move || {
            archive::unpack(reader, &archive::destination(&target, &name)?)
        });
        // If either side stops, the other sees its channel close.
        while chunks.send(Some(message.archive)).await.is_ok() {
            if message.end {
                let _ = chunks.send(None).await;
                break;
            }
            let Ok(Some(next)) = requests.message().await else {
                break;
            };
            message = next;
        }
        drop(chunks);
        let unpacked = unpacking.await?;
        Ok(Response::new(UploadResponse {
            path: unpacked.path.to_string_lossy().into_owned(),
            size_bytes: unpacked.size_bytes,
        }))
    }

    async fn download(&self, request: Request<DownloadRequest>) -> Reply<Self::DownloadStream> {
        let user = User::chosen(request.get_ref().root);
        let source = user.resolve(&request.get_ref().path);
        let (sender, responses) = mpsc::channel(BACKLOG);
        let packing = as_user(user, move || {
            let send = |response| sender.blocking_send(Ok(response)).is_ok();
            send(DownloadResponse {
                expected_bytes: archive::expected_bytes(&source)?,
                ..DownloadResponse::default()
            });
            archive::pack(
                &source,
                ChunkWriter::new(|archive| {
                    send(DownloadResponse {
                        archive,
                        expected_bytes: 0,
                    })
                }),
            )
        });
        let failure = stream::once(packing)
            .filter_map(async |packed| packed.err().map(|error| Err(error.into())));
        Ok(Response::new(
            ReceiverStream::new(responses).chain(failure).boxed(),
        ))
    }

    async fn list_files(&self, request: Request<ListFilesRequest>) -> Reply<FileList> {
        let request = request.into_inner();
        Ok(Response::new(
            as_user(User::chosen(request.root), move || search::list(&request)).await?,
        ))
    }

    async fn glob(&self, request: Request<GlobRequest>) -> Reply<FileList> {
        let request = request.into_inner();
        Ok(Response::new(
            as_user(User::chosen(request.root), move || search::glob(&request)).await?,
        ))
    }

    async fn grep(&self, request: Request<GrepRequest>) -> Reply<GrepResponse> {
        let request = request.into_inner();
        Ok(Response::new(
            as_user(User::chosen(request.root), move || search::grep(&request)).await?,
        ))
    }
}
