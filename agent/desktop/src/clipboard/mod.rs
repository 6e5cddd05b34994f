//! The clipboard and the primary selection.

pub mod pipes;

use std::time::Duration;

use deskbox_proto::{
    Error, ErrorCode, Result, text,
    units::show_bytes,
    v1::{ClipboardContents, GetClipboardRequest, SetClipboardRequest},
};

use crate::backend::{Contents, Selection, Selections, TEXT};

/// What fits in one request, with room for its other fields.
const MAX_BYTES: usize = 31 << 20;
const MAX_TYPE_BYTES: usize = 255;
pub const MAX_TYPES: usize = 200;
/// How long the other program may take over each step of a transfer.
pub const STEP_DEADLINE: Duration = Duration::from_secs(5);
const UTF8_TEXT: &str = "text/plain;charset=utf-8";
/// It keeps a password out of a clipboard's history.
const PASSWORD_HINT: &str = "x-kde-passwordManagerHint";
const LATIN_TEXT: &str = "STRING";
/// The names that programs have for text, best first.
const TEXT_NAMES: [&str; 4] = ["UTF8_STRING", UTF8_TEXT, TEXT, LATIN_TEXT];

/// What a program offers, with all its names for text as one.
pub fn mime_types(offered: Vec<String>) -> Vec<String> {
    let has_text = offered
        .iter()
        .any(|name| TEXT_NAMES.contains(&name.as_str()));
    let others = offered
        .into_iter()
        .filter(|name| (name.contains('/') || name == PASSWORD_HINT) && !name.starts_with(TEXT));
    has_text
        .then(|| TEXT.to_owned())
        .into_iter()
        .chain(others)
        .collect()
}

pub fn best_text(offered: &[String]) -> &'static str {
    TEXT_NAMES
        .into_iter()
        .find(|name| offered.iter().any(|other| other == name))
        .unwrap_or(TEXT)
}

pub fn as_utf8(name: &str, data: Vec<u8>) -> Vec<u8> {
    match name {
        LATIN_TEXT => data.into_iter().map(char::from).collect::<String>().into(),
        _ => data,
    }
}

/// The same, under each name that a program may ask for.
pub fn under_all_names(contents: Contents) -> Contents {
    let spread = |(mime_type, data): (String, bytes::Bytes)| match mime_type.as_str() {
        TEXT | UTF8_TEXT => {
            let names = TEXT_NAMES
                .into_iter()
                .filter(|name| *name != LATIN_TEXT || data.is_ascii());
            names.map(|name| (name.to_owned(), data.clone())).collect()
        }
        _ => vec![(mime_type, data)],
    };
    contents.into_iter().flat_map(spread).collect()
}

/// Every form that the selection's owner will give.
pub fn everything(selections: &dyn Selections, selection: Selection) -> Result<Contents> {
    let (mut contents, mut room) = (Contents::new(), MAX_BYTES);
    for mime_type in selections.types(selection)? {
        match selections.read(selection, &mime_type, room) {
            Ok(data) => {
                room -= data.len().min(room);
                contents.push((mime_type, data.into()));
            }
            // A picture comes in a dozen formats, and one that its program cannot make is of no use to anyone.
            Err(error) if error.code() != ErrorCode::Timeout && !contents.is_empty() => {}
            Err(error) => return Err(error),
        }
    }
    Ok(contents)
}

pub fn check_read(bytes: usize, limit: usize) -> Result<()> {
    match bytes <= limit {
        true => Ok(()),
        false => Err(Error::exhausted(format!(
            "the clipboard holds more than {}",
            show_bytes(limit as u64)
        ))),
    }
}

pub fn check_size(bytes: usize) -> Result<()> {
    if bytes <= MAX_BYTES {
        return Ok(());
    }
    Err(Error::exhausted(format!(
        "the clipboard holds at most {}",
        show_bytes(MAX_BYTES as u64)
    ))
    .with_hint("copy a file with `cp`"))
}

fn selection(selections: &dyn Selections, primary: bool) -> Result<Selection> {
    let selection = if primary {
        Selection::Primary
    } else {
        Selection::Clipboard
    };
    selections
        .has(selection)
        .then_some(selection)
        .ok_or_else(|| Error::unsupported("this desktop does not share its primary selection"))
}

/// Those that the desktop has.
pub fn both(selections: &dyn Selections) -> impl Iterator<Item = Selection> {
    Selection::BOTH
        .into_iter()
        .filter(|selection| selections.has(*selection))
}

pub fn get(
    selections: &dyn Selections,
    request: &GetClipboardRequest,
) -> Result<ClipboardContents> {
    let selection = selection(selections, request.primary)?;
    let mut contents = ClipboardContents {
        types: selections.types(selection)?,
        ..ClipboardContents::default()
    };
    let offered = |wanted: &str| {
        contents
            .types
            .iter()
            .find(|known| known.eq_ignore_ascii_case(wanted))
    };
    match request.mime_type.as_str() {
        _ if request.types_only => {}
        "" if offered(TEXT).is_none() => {}
        "" => {
            contents.text =
                String::from_utf8_lossy(&selections.read(selection, TEXT, MAX_BYTES)?).into_owned()
        }
        wanted => {
            let known = offered(wanted).ok_or_else(|| {
                Error::not_found(format!(
                    "the clipboard does not offer {:?}",
                    text::shorten(wanted, 80)
                ))
                .with_hint(format!(
                    "it offers: {}",
                    if contents.types.is_empty() {
                        "nothing".to_owned()
                    } else {
                        contents.types.join(", ")
                    }
                ))
            })?;
            contents.data = selections.read(selection, known, MAX_BYTES)?.into();
        }
    }
    Ok(contents)
}

pub fn check(request: &SetClipboardRequest) -> Result<()> {
    if !request.text.is_empty() && !request.data.is_empty() {
        return Err(Error::invalid("give `text` or `data`, not both"));
    }
    let kind = &request.mime_type;
    if !kind.is_empty() && (!kind.contains('/') || !kind.is_ascii() || kind.len() > MAX_TYPE_BYTES)
    {
        return Err(
            Error::invalid(format!("{:?} is not a MIME type", text::shorten(kind, 80)))
                .with_hint("write one such as image/png"),
        );
    }
    check_size(request.text.len() + request.data.len())
}

pub fn set(screen: &crate::Screen, request: SetClipboardRequest) -> Result<()> {
    check(&request)?;
    let kind = if request.mime_type.is_empty() {
        TEXT
    } else {
        &request.mime_type
    };
    let data = if request.data.is_empty() {
        request.text.into()
    } else {
        request.data
    };
    let (selections, selection, contents) = (
        &*screen.backend.selections,
        selection(&*screen.backend.selections, request.primary)?,
        vec![(kind.to_owned(), data)],
    );
    match &screen.loan {
        Some(loan) => loan.replace(selections, selection, contents),
        None => selections.offer(selection, contents),
    }
}
