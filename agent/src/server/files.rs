//! The handlers for files.

use std::io::{self, Write};

use bytes::Bytes;
use deskbox_proto::{
    Context, Result,
    archive::{self, BACKLOG, ChunkReader, ChunkWriter},
    v1::{
        DownloadRequest, DownloadResponse, FileList, FilePart, GlobRequest, GrepRequest,
        GrepResponse, ListFilesRequest, ReadFileRequest, UploadRequest, UploadResponse,
        WriteFileRequest, files_server::Files, write_file_request::Contents,
    },
};
use futures::{StreamExt, stream};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Streaming};

use super::{Replies, Reply, Server};
use crate::{
    files::{as_user, contents, search},
    session::User,
};

/// Feeds the bytes of a stream's requests to `store`. `open` gives a request's bytes, and whether it is the last.
async fn receive<M>(
    user: User,
    (mut message, mut requests): (M, Streaming<M>),
    open: fn(M) -> (Bytes, bool),
    store: impl FnOnce(ChunkReader) -> Result<UploadResponse> + Send + 'static,
) -> Reply<UploadResponse> {
    let (chunks, reader) = ChunkReader::new();
    let storing = as_user(user, move || store(reader));
    // If either side stops, the other sees its channel close.
    loop {
        let (bytes, is_last) = open(message);
        if chunks.send(Some(bytes)).await.is_err() || is_last {
            let _ = chunks.send(None).await;
            break;
        }
        let Ok(Some(next)) = requests.message().await else {
            break;
        };
        message = next;
    }
    drop(chunks);
    Ok(Response::new(storing.await?))
}

/// Streams what `produce` sends, and then its error if it fails.
fn transmit<M: Send + 'static>(
    user: User,
    produce: impl FnOnce(&dyn Fn(M) -> bool) -> Result<()> + Send + 'static,
) -> Reply<Replies<M>> {
    let (sender, responses) = mpsc::channel(BACKLOG);
    let producing = as_user(user, move || {
        produce(&|response| sender.blocking_send(Ok(response)).is_ok())
    });
    let failure = stream::once(producing)
        .filter_map(async |produced| produced.err().map(|error| Err(error.into())));
    Ok(Response::new(
        ReceiverStream::new(responses).chain(failure).boxed(),
    ))
}

#[tonic::async_trait]
impl Files for Server {
    type DownloadStream = Replies<DownloadResponse>;
    type ReadFileStream = Replies<FilePart>;

    async fn upload(&self, request: Request<Streaming<UploadRequest>>) -> Reply<UploadResponse> {
        let mut requests = request.into_inner();
        let first = requests.message().await?.unwrap_or_default();
        let user = User::chosen(first.root);
        let (target, name) = (user.resolve(&first.path), first.name.clone());
        let unpack = move |reader| {
            let unpacked = archive::unpack(reader, &archive::destination(&target, &name)?)?;
            Ok(UploadResponse {
                path: unpacked.path.to_string_lossy().into_owned(),
                size_bytes: unpacked.size_bytes,
            })
        };
        receive(
            user,
            (first, requests),
            |request| (request.archive, request.end),
            unpack,
        )
        .await
    }

    async fn write_file(
        &self,
        request: Request<Streaming<WriteFileRequest>>,
    ) -> Reply<UploadResponse> {
        let mut requests = request.into_inner();
        let first = requests.message().await?.unwrap_or_default();
        let user = User::chosen(first.root);
        let path = user.resolve(&first.path);
        let open = |request: WriteFileRequest| match request.contents {
            Some(Contents::Text(text)) => (text.into(), request.end),
            Some(Contents::Data(data)) => (data, request.end),
            None => (Bytes::new(), request.end),
        };
        receive(user, (first, requests), open, move |reader| {
            contents::replace(&path, reader)
        })
        .await
    }

    async fn download(&self, request: Request<DownloadRequest>) -> Reply<Self::DownloadStream> {
        let user = User::chosen(request.get_ref().root);
        let source = user.resolve(&request.get_ref().path);
        transmit(user, move |send| {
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
        })
    }

    async fn read_file(&self, request: Request<ReadFileRequest>) -> Reply<Self::ReadFileStream> {
        let ReadFileRequest {
            path,
            offset,
            limit,
            root,
            ..
        } = request.into_inner();
        let user = User::chosen(root);
        let path = user.resolve(&path);
        transmit(user, move |send| {
            let (size_bytes, part) = contents::read(&path, offset, limit)?;
            send(FilePart {
                size_bytes,
                ..FilePart::default()
            });
            let mut output = ChunkWriter::new(|data| {
                send(FilePart {
                    data,
                    size_bytes: 0,
                })
            });
            io::copy(
                &mut io::BufReader::with_capacity(1 << 19, part),
                &mut output,
            )
            .and_then(|_| output.flush())
            .context(path.display())
        })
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
