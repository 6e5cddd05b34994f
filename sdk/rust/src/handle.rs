//! One box.

use bytes::Bytes;
use deskbox_proto::{
    Result,
    v1::{ReadFileRequest, UploadResponse, WriteFileRequest, write_file_request::Contents},
};
use futures::stream;

use crate::Client;

const PART_BYTES: usize = 512 << 10;

/// It has a method for each operation on a box. Dropping it leaves the box as it is.
#[derive(Clone)]
pub struct BoxHandle {
    /// The box's id or name.
    pub id: String,
    pub client: Client,
}

impl Client {
    /// A handle for the box with this id or name. Nothing is asked of the server yet.
    pub fn handle(&self, id: impl Into<String>) -> BoxHandle {
        BoxHandle {
            id: id.into(),
            client: self.clone(),
        }
    }
}

impl BoxHandle {
    /// A file's contents. [`Client::copy`] streams files and folders of any size.
    pub async fn read_file(&self, path: impl Into<String>) -> Result<Vec<u8>> {
        let request = ReadFileRequest {
            r#box: self.id.clone(),
            path: path.into(),
            ..ReadFileRequest::default()
        };
        let (mut parts, mut contents) = (
            self.client.files().read_file(request).await?.into_inner(),
            Vec::new(),
        );
        while let Some(part) = parts.message().await? {
            contents.extend_from_slice(&part.data);
        }
        Ok(contents)
    }

    /// Makes or replaces a file, and the folders above it.
    pub async fn write_file(
        &self,
        path: impl Into<String>,
        contents: impl Into<Bytes>,
    ) -> Result<UploadResponse> {
        let (contents, blank): (Bytes, _) = (contents.into(), WriteFileRequest::default);
        let parts = contents.chunks(PART_BYTES).map(|part| WriteFileRequest {
            contents: Some(Contents::Data(contents.slice_ref(part))),
            ..blank()
        });
        let first = WriteFileRequest {
            r#box: self.id.clone(),
            path: path.into(),
            ..blank()
        };
        let requests: Vec<_> = [first]
            .into_iter()
            .chain(parts)
            .chain([WriteFileRequest {
                end: true,
                ..blank()
            }])
            .collect();
        Ok(self
            .client
            .files()
            .write_file(stream::iter(requests))
            .await?
            .into_inner())
    }
}
