//! Anthropic's text editor tool.

mod lines;

use std::{
    collections::VecDeque,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use bytes::Bytes;
use deskbox_proto::{
    Error, ErrorCode, Result,
    transport::Transport,
    units::show_bytes,
    v1::{
        FileKind, ListFilesRequest, ReadFileRequest, WriteFileRequest, files_client::FilesClient,
        write_file_request::Contents,
    },
};
use futures::stream;
use tokio::sync::Mutex;

use crate::arguments::{Arguments, unknown_action};

const LARGEST_FILE: usize = 16 << 20;
const HISTORY_BYTES: usize = LARGEST_FILE;
const HISTORY_LENGTH: usize = 100;
const MOST_LISTED: usize = 500;

const ARGUMENTS: [&str; 8] = [
    "command",
    "path",
    "view_range",
    "file_text",
    "old_str",
    "new_str",
    "insert_line",
    "insert_text",
];

struct Undo {
    path: String,
    before: Bytes,
    /// To tell whether something else has changed the file since.
    hash_after: u64,
}

fn hash(contents: &[u8]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(contents)
}

pub struct Editor {
    files: FilesClient<Transport>,
    /// Newest last. Its lock keeps edits from overtaking each other.
    history: Mutex<VecDeque<Undo>>,
}

impl Editor {
    pub fn new(api: Transport) -> Self {
        Self {
            files: FilesClient::new(api),
            history: Mutex::default(),
        }
    }

    pub async fn answer(&self, input: Arguments<'_>) -> Result<String> {
        input.check_has_only(&ARGUMENTS)?;
        let (path, mut history) = (input.text("path")?, self.history.lock().await);
        let (old, new, said) = match input.text("command")? {
            "view" => {
                return self
                    .view(path, input.optional("view_range", Arguments::integers)?)
                    .await;
            }
            "create" => (
                self.read(path).await.ok(),
                input.text("file_text")?.into(),
                format!("Wrote {path}."),
            ),
            command @ ("str_replace" | "insert") => {
                let old = self.read(path).await?;
                let edit = match command {
                    "str_replace" => lines::replace(
                        &old,
                        input.text("old_str")?,
                        input
                            .optional("new_str", Arguments::text)?
                            .unwrap_or_default(),
                    ),
                    // Older versions call the text `new_str`.
                    _ => lines::insert(
                        &old,
                        input.count("insert_line")? as usize,
                        input.text(if input.has("new_str") {
                            "new_str"
                        } else {
                            "insert_text"
                        })?,
                    ),
                };
                let edit = edit.map_err(|error| error.within(path))?;
                let said = format!("Edited {path}:\n{}", edit.surroundings());
                (Some(old), edit.contents, said)
            }
            "undo_edit" => {
                let last = history.iter().rposition(|undo| undo.path == path);
                let last = last.ok_or_else(|| {
                    Error::precondition(format!("there is no edit of {path} to undo"))
                })?;
                if hash(&self.read(path).await?) != history[last].hash_after {
                    return Err(Error::precondition(format!(
                        "{path} has changed since that edit, and undoing it would lose the change"
                    )));
                }
                self.write(path, history[last].before.clone()).await?;
                history.remove(last);
                return Ok(format!("Undid the last edit of {path}."));
            }
            other => {
                return Err(unknown_action(
                    other,
                    &["view", "create", "str_replace", "insert", "undo_edit"],
                ));
            }
        };
        let hash_after = hash(&new);
        self.write(path, new.into()).await?;
        match old {
            Some(before) => history.push_back(Undo {
                path: path.to_owned(),
                before,
                hash_after,
            }),
            None => history.retain(|undo| undo.path != path),
        }
        while history.len() > HISTORY_LENGTH
            || history.iter().map(|undo| undo.before.len()).sum::<usize>() > HISTORY_BYTES
        {
            history.pop_front();
        }
        Ok(said)
    }

    async fn view(&self, path: &str, range: Option<[i32; 2]>) -> Result<String> {
        match self.read(path).await {
            Ok(contents) => lines::view(&contents, range).map_err(|error| error.within(path)),
            Err(error) if error.code() == ErrorCode::FailedPrecondition => {
                self.tree(path).await.map_err(|_| error)
            }
            Err(error) => Err(error),
        }
    }

    /// Two levels of a folder, without what is hidden.
    async fn tree(&self, path: &str) -> Result<String> {
        let list = async |path: &str| {
            let request = ListFilesRequest {
                path: path.to_owned(),
                limit: 10_000,
                ..ListFilesRequest::default()
            };
            let mut files = self
                .files
                .clone()
                .list_files(request)
                .await?
                .into_inner()
                .files;
            files.retain(|file| {
                !file
                    .path
                    .rsplit('/')
                    .next()
                    .is_some_and(|name| name.starts_with('.'))
            });
            Ok::<_, Error>(files)
        };
        let mut all = list(path).await?;
        for folder in all
            .clone()
            .iter()
            .filter(|file| file.kind() == FileKind::Folder)
        {
            if all.len() <= MOST_LISTED {
                all.extend(list(&folder.path).await.unwrap_or_default());
            }
        }
        let more = (all.len() > MOST_LISTED).then(|| format!("[only {MOST_LISTED} are listed]"));
        let shown = all.iter().take(MOST_LISTED);
        let mut lines: Vec<_> = shown
            .map(|file| {
                format!(
                    "{}{}",
                    file.path,
                    if file.kind() == FileKind::Folder {
                        "/"
                    } else {
                        ""
                    }
                )
            })
            .collect();
        lines.sort();
        lines.extend(more);
        Ok(format!(
            "{path}, two levels deep and without hidden files:\n{}",
            lines.join("\n")
        ))
    }

    async fn read(&self, path: &str) -> Result<Bytes> {
        let request = ReadFileRequest {
            path: path.to_owned(),
            ..ReadFileRequest::default()
        };
        let (mut parts, mut contents) = (
            self.files.clone().read_file(request).await?.into_inner(),
            Vec::new(),
        );
        while let Some(part) = parts.message().await? {
            contents.extend(part.data);
            if part.size_bytes.max(contents.len() as u64) > LARGEST_FILE as u64 {
                return Err(Error::exhausted(format!(
                    "{path} is larger than {}",
                    show_bytes(LARGEST_FILE as u64)
                ))
                .with_hint("use bash"));
            }
        }
        Ok(contents.into())
    }

    async fn write(&self, path: &str, data: Bytes) -> Result<()> {
        let request = WriteFileRequest {
            path: path.to_owned(),
            contents: Some(Contents::Data(data)),
            end: true,
            ..WriteFileRequest::default()
        };
        self.files
            .clone()
            .write_file(stream::iter([request]))
            .await?;
        Ok(())
    }
}
