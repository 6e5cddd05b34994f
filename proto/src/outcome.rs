//! The written form of what actions did, for people and for models.

use std::fmt;

use crate::v1::{
    ActResponse, ActionResult, AskForHelpResponse, StepResult, Window, step_result::Outcome,
};

impl Window {
    pub fn unknown(id: u32, all: &[Self]) -> crate::Error {
        let listed: Vec<_> = all
            .iter()
            .take(20)
            .map(|window| {
                format!(
                    "{} ({:?})",
                    window.id,
                    crate::text::shorten(&window.title, 60)
                )
            })
            .collect();
        let hint = if listed.is_empty() {
            "none is open".to_owned()
        } else {
            format!("the open ones are {}", listed.join(", "))
        };
        crate::Error::not_found(format!("there is no window {id}")).with_hint(hint)
    }

    pub fn states(&self) -> String {
        let flags = [
            (self.active, "active"),
            (self.dialog, "dialog"),
            (self.minimized, "minimized"),
            (self.maximized, "maximized"),
        ];
        let set: Vec<_> = flags
            .into_iter()
            .filter_map(|(is_set, name)| is_set.then_some(name))
            .collect();
        set.join(",")
    }
}

impl fmt::Display for Window {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (class, frame) = (self.class.escape_debug(), self.frame.unwrap_or_default());
        let line = format!(
            "window {} {:?} ({class}) is at {frame} {}",
            self.id,
            self.title,
            self.states()
        );
        formatter.write_str(line.trim_end())
    }
}

impl fmt::Display for ActionResult {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let page = self.page.iter().map(|page| match page.loaded {
            true => format!("{:?} at {}", page.title, page.url),
            false => format!("{} has not loaded: {}", page.url, page.note),
        });
        // A report may show the same element as changed.
        let changed = self
            .report
            .iter()
            .flat_map(|report| &report.elements)
            .flat_map(|changes| &changes.changed);
        let element = self
            .element
            .iter()
            .filter(|element| !changed.clone().any(|other| other.r#ref == element.r#ref));
        let lines: Vec<_> = page
            .chain(self.window.iter().map(ToString::to_string))
            .chain(element.map(ToString::to_string))
            .chain(Some(self.value.clone()).filter(|value| !value.is_empty()))
            .chain(self.report.iter().map(|report| report.summary.clone()))
            .collect();
        formatter.write_str(&lines.join("\n"))
    }
}

impl fmt::Display for AskForHelpResponse {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.note.as_str() {
            "" => writeln!(formatter, "the person has handed back")?,
            note => writeln!(
                formatter,
                "the person has handed back, with the note {note:?}"
            )?,
        }
        self.observation
            .iter()
            .try_for_each(|observation| observation.fmt(formatter))
    }
}

impl fmt::Display for StepResult {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.outcome {
            Some(Outcome::Result(result)) => match result.to_string().replace('\n', "; ") {
                line if line.is_empty() => formatter.write_str("sent"),
                line => formatter.write_str(&line),
            },
            Some(Outcome::Error(error)) => write!(formatter, "failed: {error}"),
            _ => formatter.write_str("skipped"),
        }
    }
}

impl fmt::Display for ActResponse {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = self
            .steps
            .iter()
            .zip(1..)
            .map(|(step, position)| format!("{position}. {step}"));
        let lines: Vec<_> = steps
            .chain(self.observation.iter().map(ToString::to_string))
            .collect();
        formatter.write_str(&lines.join("\n"))
    }
}

impl ActResponse {
    /// The errors of the steps that failed, each with its position.
    pub fn failures(&self) -> impl Iterator<Item = (usize, &crate::Error)> {
        (1..)
            .zip(&self.steps)
            .filter_map(|(position, step)| match &step.outcome {
                Some(Outcome::Error(error)) => Some((position, error)),
                _ => None,
            })
    }
}
