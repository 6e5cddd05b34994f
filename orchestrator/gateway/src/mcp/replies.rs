//! From responses to what a model reads: images, and short text.

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use deskbox_proto::{
    Error, Result,
    json::{self, short_form},
    text::{fenced, shorten},
    v1::{
        ActResponse, ActionResult, AskForHelpResponse, ExecResponse, FilePart, Image, Limit,
        ReadResponse, ScreenshotResponse, SnapshotResponse,
    },
};
use prost_reflect::DynamicMessage;
use rmcp::model::{CallToolResult, ContentBlock};

use super::{hints, requests::Framing, typed};

const MOST_CHARACTERS: usize = 100_000;

/// What the box said, and what we say about it.
#[derive(Default)]
struct Text {
    content: String,
    notes: Vec<String>,
    has_failed: bool,
}

impl Text {
    fn of(content: String) -> Self {
        Self {
            content,
            ..Self::default()
        }
    }

    fn noting(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }
}

/// No result has `structuredContent`, which makes some clients discard the image.
pub fn write(mut responses: Vec<DynamicMessage>, framing: Framing) -> Result<CallToolResult> {
    let images: Vec<_> = responses.iter_mut().flat_map(json::take_images).collect();
    let Text {
        content,
        mut notes,
        has_failed,
    } = describe(&responses)?;
    notes.extend(images.first().map(|image| describe_image(image, framing)));
    let marks = images
        .iter()
        .flat_map(|image| &image.marks)
        .map(ToString::to_string);
    let content = [content]
        .into_iter()
        .chain(marks)
        .collect::<Vec<_>>()
        .join("\n");
    let shown = shorten(content.trim_matches('\n'), MOST_CHARACTERS);
    if content.chars().nth(MOST_CHARACTERS).is_some() {
        notes.push(format!(
            "This is cut at {MOST_CHARACTERS} characters; ask for less."
        ));
    }
    let lines: Vec<_> = (!shown.is_empty())
        .then(|| fenced(&shown))
        .transpose()?
        .into_iter()
        .chain(notes)
        .collect();
    let text = ContentBlock::text(if lines.is_empty() {
        "Done.".to_owned()
    } else {
        lines.join("\n")
    });
    let blocks = images
        .into_iter()
        .map(|image| ContentBlock::image(BASE64.encode(image.data), image.mime_type))
        .chain([text])
        .collect();
    Ok(if has_failed {
        CallToolResult::error(blocks)
    } else {
        CallToolResult::success(blocks)
    })
}

pub fn refusal(error: Error) -> CallToolResult {
    let error = Error {
        hint: hints::for_models(&error.hint).to_owned(),
        ..error
    };
    CallToolResult::error(vec![ContentBlock::text(
        json::encode_typed(&error).to_string(),
    )])
}

fn describe_image(image: &Image, framing: Framing) -> String {
    let (size, source) = (
        image.size.unwrap_or_default(),
        image.source.unwrap_or_default(),
    );
    match framing {
        _ if image.transform.is_empty() => {
            "This shows the page, and not the screen, so its points are no targets.".to_owned()
        }
        Framing::OwnTransform => format!(
            "To point into this {size} image, add `transform`: {:?}.",
            shorten(&image.transform, 64)
        ),
        Framing::Plain if size == source.size() => format!("The screen is {size}."),
        Framing::Plain => format!(
            "Give points in this {size} image. Rectangles in results are on the screen itself, which is {}.",
            source.size()
        ),
    }
}

fn describe(responses: &[DynamicMessage]) -> Result<Text> {
    let first = responses
        .first()
        .ok_or_else(|| Error::internal("the call ended without an answer"))?;
    let more = |field: &str, next: u64| {
        (next != 0).then(|| format!("There is more: ask again with `{field}` {next}."))
    };
    let with_gaps = |text: String, gaps: Vec<String>| {
        Text::of(
            [text]
                .into_iter()
                .chain(gaps.iter().map(|gap| format!("partial: {gap}")))
                .collect::<Vec<_>>()
                .join("\n"),
        )
    };
    Ok(if let Some(result) = typed::<ActionResult>(first) {
        Text::of(result.to_string())
    } else if let Some(help) = typed::<AskForHelpResponse>(first) {
        Text::of(help.to_string())
    } else if let Some(mut batch) = typed::<ActResponse>(first) {
        // It would say again what the steps have said.
        batch.observation = None;
        let hinted = batch.failures().filter(|(_, error)| !error.hint.is_empty());
        let hints = hinted.map(|(position, error)| {
            format!(
                "\nhint for step {position}: {}",
                hints::for_models(&error.hint)
            )
        });
        Text {
            has_failed: !batch.ok,
            ..Text::of(batch.to_string() + &hints.collect::<String>())
        }
    } else if let Some(shot) = typed::<ScreenshotResponse>(first) {
        Text::default().noting(more("first_tile", shot.next_tile.into()))
    } else if let Some(snapshot) = typed::<SnapshotResponse>(first) {
        Text::of(snapshot.text)
    } else if let Some(read) = typed::<ReadResponse>(first) {
        with_gaps(read.text, read.gaps).noting(more("offset", read.next_offset.into()))
    } else if let Some(run) = typed::<ExecResponse>(first) {
        let errors = if run.stderr.is_empty() {
            String::new()
        } else {
            format!("\n[stderr]\n{}", run.stderr)
        };
        let limit = run.limit.map(|_| {
            format!(
                "It ran into the box's limit of {}.",
                short_form::<Limit>(run.limit().as_str_name())
            )
        });
        let status = if run.timed_out {
            "It timed out, and was killed.".to_owned()
        } else {
            format!("Exit status {}.", run.exit_code)
        };
        Text::of(run.stdout.trim_end_matches('\n').to_owned() + &errors)
            .noting([status].into_iter().chain(limit))
    } else if let Some(FilePart { size_bytes, .. }) = typed(first) {
        let bytes: Vec<u8> = responses
            .iter()
            .filter_map(typed::<FilePart>)
            .flat_map(|part| part.data)
            .collect();
        if bytes.contains(&0) {
            return Err(Error::precondition("it is not a text file"));
        }
        Text::of(String::from_utf8_lossy(&bytes).into_owned()).noting([format!(
            "These are {} of the file's {size_bytes} bytes.",
            bytes.len()
        )])
    } else {
        match json::encode_briefly(first).to_string() {
            nothing if nothing == "{}" => Text::default().noting(["There is nothing.".to_owned()]),
            written => Text::of(written),
        }
    })
}
