//! Views and edits of a text. They work on bytes, so that what they do not touch stays as it is in any encoding.

use std::ops::Range;

use deskbox_proto::{Error, Result, text::shorten};
use memchr::{memchr_iter, memmem};

const VIEW_BYTES: usize = 32_000;
const LONGEST_LINE: usize = 2000;
const CONTEXT_LINES: usize = 4;

pub struct Edit {
    pub contents: Vec<u8>,
    changed: Range<usize>,
}

fn lines(contents: &[u8]) -> impl Iterator<Item = &[u8]> {
    contents.split_inclusive(|byte| *byte == b'\n')
}

/// Counted from 1.
fn line_at(contents: &[u8], position: usize) -> usize {
    memchr_iter(b'\n', &contents[..position]).count() + 1
}

fn numbered(contents: &[u8], first: usize, last: usize) -> String {
    let mut text = String::new();
    for (line, number) in lines(contents)
        .zip(1_usize..)
        .take(last)
        .skip(first.saturating_sub(1))
    {
        if text.len() > VIEW_BYTES {
            return text
                + &format!(
                    "[the rest, from line {number}, is left out; ask for it with `view_range`]"
                );
        }
        text += &format!(
            "{number:6}\t{}\n",
            shorten(
                String::from_utf8_lossy(line).trim_end_matches(['\r', '\n']),
                LONGEST_LINE
            )
        );
    }
    text
}

/// Text is written as UTF-8, which must not be mixed into another encoding.
fn check_takes(contents: &[u8], text: &str) -> Result<()> {
    let problem = match () {
        () if contents.contains(&0) => "it is binary, or UTF-16",
        () if !text.is_ascii() && str::from_utf8(contents).is_err() => {
            "it is not UTF-8, so only ASCII can be added"
        }
        () => return Ok(()),
    };
    Err(Error::precondition(problem).with_hint("`iconv` converts text to UTF-8"))
}

pub fn view(contents: &[u8], range: Option<[i32; 2]>) -> Result<String> {
    check_takes(contents, "")?;
    let (count, [first, last]) = (lines(contents).count(), range.unwrap_or([1, -1]));
    let end = if last == -1 {
        Some(count)
    } else {
        usize::try_from(last).ok()
    };
    match usize::try_from(first).ok().zip(end) {
        _ if count == 0 => Ok("[the file is empty]".to_owned()),
        Some((first, end)) if (1..=count.min(end)).contains(&first) => {
            Ok(numbered(contents, first, end))
        }
        _ => Err(Error::invalid(format!(
            "[{first}, {last}] is no range of its {count} lines"
        ))
        .with_hint("count from 1; -1 stands for the last")),
    }
}

/// A model sees no carriage returns, and writes none.
fn in_style_of(contents: &[u8], text: &str) -> String {
    match lines(contents)
        .next()
        .is_some_and(|line| line.ends_with(b"\r\n"))
    {
        true => text.replace("\r\n", "\n").replace('\n', "\r\n"),
        false => text.to_owned(),
    }
}

impl Edit {
    fn new(contents: &[u8], replaced: Range<usize>, text: &str) -> Self {
        Self {
            contents: [
                &contents[..replaced.start],
                text.as_bytes(),
                &contents[replaced.end..],
            ]
            .concat(),
            changed: replaced.start..replaced.start + text.len(),
        }
    }

    pub fn surroundings(&self) -> String {
        let [first, last] = [self.changed.start, self.changed.end]
            .map(|position| line_at(&self.contents, position));
        numbered(
            &self.contents,
            first.saturating_sub(CONTEXT_LINES),
            last + CONTEXT_LINES,
        )
    }
}

pub fn replace(contents: &[u8], old: &str, new: &str) -> Result<Edit> {
    check_takes(contents, new)?;
    if old.is_empty() {
        return Err(Error::invalid("`old_str` is empty"));
    }
    let find = |text: &str, from: usize| {
        memmem::find(&contents[from..], text.as_bytes()).map(|offset| from + offset)
    };
    let styled = in_style_of(contents, old);
    let found = [styled.as_str(), old]
        .into_iter()
        .find_map(|old| Some((old, find(old, 0)?)));
    let (old, start) = found.ok_or_else(|| {
        Error::not_found("`old_str` is not in it").with_hint(
            "it must match exactly; where line endings are mixed, replace one line at a time",
        )
    })?;
    match find(old, start + 1) {
        None => Ok(Edit::new(
            contents,
            start..start + old.len(),
            &in_style_of(contents, new),
        )),
        Some(again) => Err(Error::invalid(format!(
            "`old_str` is at line {}, and again at line {}",
            line_at(contents, start),
            line_at(contents, again)
        ))
        .with_hint("give more of the text around it")),
    }
}

/// Inserts whole lines after line `after`, or with 0 at the top.
pub fn insert(contents: &[u8], after: usize, text: &str) -> Result<Edit> {
    check_takes(contents, text)?;
    let count = lines(contents).count();
    if after > count {
        return Err(Error::invalid(format!(
            "`insert_line` is {after}, and it has {count} lines"
        )));
    }
    let mark = "\u{feff}".as_bytes();
    let position = lines(contents)
        .take(after)
        .map(<[u8]>::len)
        .sum::<usize>()
        .max(if contents.starts_with(mark) {
            mark.len()
        } else {
            0
        });
    let lead = if after > 0 && contents[position - 1] != b'\n' {
        "\n"
    } else {
        ""
    };
    let text = format!(
        "{lead}{text}{}",
        if text.ends_with('\n') { "" } else { "\n" }
    );
    Ok(Edit::new(
        contents,
        position..position,
        &in_style_of(contents, &text),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_keep_the_rest_of_a_file_as_it_was_saved() {
        let saved = b"\xef\xbb\xbfone\r\ncaf\xe9\r\nthree";
        assert_eq!(
            replace(saved, "one\ncaf", "1\n2\nth").unwrap().contents,
            b"\xef\xbb\xbf1\r\n2\r\nth\xe9\r\nthree"
        );
        assert_eq!(
            insert(saved, 0, "top").unwrap().contents,
            b"\xef\xbb\xbftop\r\none\r\ncaf\xe9\r\nthree"
        );
        assert!(
            insert(saved, 3, "end\n")
                .unwrap()
                .contents
                .ends_with(b"three\r\nend\r\n")
        );
        assert!(replace(saved, "one", "é").is_err() && insert(b"a\0b\0", 0, "c").is_err());
        assert!(replace(b"aaa", "aa", "b").is_err_and(|error| error.message.contains("again")));
    }

    #[test]
    fn an_insertion_is_that_of_a_list_of_lines() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..1000 {
            let mut expected: Vec<_> = (0..random.usize(..6))
                .map(|_| "x".repeat(random.usize(1..4)))
                .collect();
            let text = expected.join("\n")
                + if random.bool() && !expected.is_empty() {
                    "\n"
                } else {
                    ""
                };
            let after = random.usize(..=expected.len());
            expected.insert(after, "new".to_owned());
            let edit = insert(text.as_bytes(), after, "new").unwrap();
            assert!(
                edit.surroundings()
                    .contains(&format!("{}\tnew\n", after + 1))
            );
            assert_eq!(
                String::from_utf8(edit.contents)
                    .unwrap()
                    .lines()
                    .collect::<Vec<_>>(),
                expected
            );
            let _ = view(
                text.as_bytes(),
                Some([random.i32(-3..9), random.i32(-3..9)]),
            );
        }
    }
}
