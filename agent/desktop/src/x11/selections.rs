//! Selections, as ICCCM describes them. Each read and each offer has a connection of its own.

use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;
use deskbox_proto::{Error, Result};
use x11rb::{
    CURRENT_TIME, NONE,
    connection::Connection,
    protocol::{
        Event,
        xproto::{
            Atom, AtomEnum, ChangeWindowAttributesAux, ConnectionExt, CreateWindowAux, EventMask,
            GetPropertyReply, PropMode, Property, SELECTION_NOTIFY_EVENT, SelectionNotifyEvent,
            SelectionRequestEvent, Window,
        },
    },
    wrapper::ConnectionExt as _,
};

use super::{Link, Reply, attempt, unless_gone};
use crate::{
    activity::{self, Activity},
    backend::{Contents, Selection, Selections, TEXT},
    borrowed,
    clipboard::{self, MAX_TYPES, STEP_DEADLINE},
};

/// More than this goes piece by piece, under the name INCR.
const PIECE_BYTES: usize = 250_000;

pub(super) struct X11Selections {
    pub display: String,
    pub activity: Arc<Activity>,
}

struct Party {
    link: Link,
    window: Window,
    selection: Atom,
}

impl X11Selections {
    fn party(&self, selection: Selection) -> Reply<Party> {
        let link = Link::open(&self.display)?;
        let window =
            link.hidden_window(&CreateWindowAux::new().event_mask(EventMask::PROPERTY_CHANGE))?;
        let selection = match selection {
            Selection::Clipboard => link.atoms.CLIPBOARD,
            Selection::Primary => AtomEnum::PRIMARY.into(),
        };
        Ok(Party {
            link,
            window,
            selection,
        })
    }
}

impl Selections for X11Selections {
    fn types(&self, selection: Selection) -> Result<Vec<String>> {
        attempt(|| Ok(clipboard::mime_types(self.party(selection)?.targets()?)))
    }

    fn read(&self, selection: Selection, mime_type: &str, limit: usize) -> Result<Vec<u8>> {
        attempt(|| {
            let party = self.party(selection)?;
            let target = if mime_type == TEXT {
                clipboard::best_text(&party.targets()?)
            } else {
                mime_type
            };
            let data = party.fetch(party.atom(target)?, limit)?;
            let data = data.ok_or_else(|| {
                Error::precondition(format!("the clipboard's owner would not give {mime_type}"))
            })?;
            Ok(clipboard::as_utf8(target, data))
        })
    }

    fn offer(&self, selection: Selection, contents: Contents) -> Result<()> {
        attempt(|| {
            let party = self.party(selection)?;
            let forms: Vec<_> = clipboard::under_all_names(contents)
                .into_iter()
                .map(|(name, data)| Ok((party.atom(&name)?, data)))
                .collect::<Reply<_>>()?;
            let window = if forms.is_empty() { NONE } else { party.window };
            party
                .link
                .connection
                .set_selection_owner(window, party.selection, CURRENT_TIME)?
                .check()?;
            let owner = Owner {
                party,
                forms,
                transfers: HashMap::new(),
                activity: self.activity.clone(),
            };
            if window != NONE {
                borrowed::keep_offering(move || _ = owner.serve())?;
            }
            Ok(())
        })
    }
}

impl Party {
    fn atom(&self, name: &str) -> Reply<Atom> {
        Ok(self
            .link
            .connection
            .intern_atom(false, name.as_bytes())?
            .reply()?
            .atom)
    }

    fn targets(&self) -> Reply<Vec<String>> {
        let list = self
            .fetch(self.link.atoms.TARGETS, PIECE_BYTES)?
            .unwrap_or_default();
        let mut names = Vec::new();
        for atom in list.as_chunks().0.iter().take(MAX_TYPES) {
            let name = unless_gone(
                self.link
                    .connection
                    .get_atom_name(u32::from_ne_bytes(*atom))?
                    .reply(),
            )?;
            names.extend(name.map(|reply| {
                deskbox_proto::text::shorten(&String::from_utf8_lossy(&reply.name), 255)
            }));
        }
        Ok(names)
    }

    /// Nothing when there is no owner, or it refuses.
    fn fetch(&self, target: Atom, limit: usize) -> Reply<Option<Vec<u8>>> {
        let silent = || Error::timeout("the program that holds the clipboard does not answer");
        self.link.connection.convert_selection(
            self.window,
            self.selection,
            target,
            self.selection,
            CURRENT_TIME,
        )?;
        let answer = self.link.next_event(STEP_DEADLINE, |event| match event {
            Event::SelectionNotify(answer) => Some(answer.property),
            _ => None,
        })?;
        if answer.ok_or_else(silent)? == NONE {
            return Ok(None);
        }
        let first = self.take_property(limit, 0)?;
        if first.type_ != self.link.atoms.INCR {
            return Ok(Some(first.value));
        }
        let mut data = Vec::new();
        loop {
            let is_piece = |event| {
                matches!(event, Event::PropertyNotify(change) if change.state == Property::NEW_VALUE).then_some(())
            };
            self.link
                .next_event(STEP_DEADLINE, is_piece)?
                .ok_or_else(silent)?;
            match self.take_property(limit, data.len())?.value {
                piece if piece.is_empty() => return Ok(Some(data)),
                piece => data.extend(piece),
            }
        }
    }

    fn take_property(&self, limit: usize, so_far: usize) -> Reply<GetPropertyReply> {
        let words = u32::try_from(limit / 4 + 1).unwrap_or(u32::MAX);
        let property = self
            .link
            .connection
            .get_property(true, self.window, self.selection, AtomEnum::ANY, 0, words)?
            .reply()?;
        clipboard::check_read(so_far + property.value.len(), limit)?;
        Ok(property)
    }
}

struct Owner {
    party: Party,
    forms: Vec<(Atom, Bytes)>,
    /// By the receiver's window and property: the type, and what is still to send.
    transfers: HashMap<(Window, Atom), (Atom, Bytes)>,
    activity: Arc<Activity>,
}

impl Owner {
    fn serve(mut self) -> Reply<()> {
        loop {
            let event = self.party.link.connection.wait_for_event()?;
            if matches!(event, Event::SelectionClear(_)) {
                break;
            }
            self.handle(event)?;
        }
        // What is under way is finished even after something else has been copied.
        while !self.transfers.is_empty()
            && let Some(event) = self.party.link.next_event(STEP_DEADLINE, Some)?
        {
            self.handle(event)?;
        }
        Ok(())
    }

    fn handle(&mut self, event: Event) -> Reply<()> {
        match event {
            Event::SelectionRequest(request) => self.answer(&request)?,
            Event::PropertyNotify(change) if change.state == Property::DELETE => {
                self.send_piece(change.window, change.atom)?
            }
            _ => {}
        }
        Ok(self.party.link.connection.flush()?)
    }

    fn answer(&mut self, request: &SelectionRequestEvent) -> Reply<()> {
        let Link {
            connection, atoms, ..
        } = &self.party.link;
        let SelectionRequestEvent {
            requestor,
            selection,
            target,
            time,
            ..
        } = *request;
        // Very old programs name no property.
        let mut property = if request.property == NONE {
            target
        } else {
            request.property
        };
        let data = self
            .forms
            .iter()
            .find(|(name, _)| *name == target)
            .map(|(_, data)| data);
        if target == atoms.TARGETS {
            connection.change_property32(
                PropMode::REPLACE,
                requestor,
                property,
                AtomEnum::ATOM,
                &[target]
                    .into_iter()
                    .chain(self.forms.iter().map(|(name, _)| *name))
                    .collect::<Vec<_>>(),
            )?;
        } else if let Some(data) = data.filter(|data| data.len() <= PIECE_BYTES) {
            connection.change_property8(PropMode::REPLACE, requestor, property, target, data)?;
            self.activity.record(activity::Event::Pasted);
        } else if let Some(data) = data {
            connection.change_window_attributes(
                requestor,
                &ChangeWindowAttributesAux::new().event_mask(EventMask::PROPERTY_CHANGE),
            )?;
            let size = u32::try_from(data.len()).unwrap_or(u32::MAX);
            connection.change_property32(
                PropMode::REPLACE,
                requestor,
                property,
                atoms.INCR,
                &[size],
            )?;
            self.transfers
                .insert((requestor, property), (target, data.clone()));
            self.activity.record(activity::Event::Pasted);
        } else {
            property = NONE;
        }
        let answer = SelectionNotifyEvent {
            response_type: SELECTION_NOTIFY_EVENT,
            sequence: 0,
            time,
            requestor,
            selection,
            target,
            property,
        };
        connection.send_event(false, requestor, EventMask::NO_EVENT, answer)?;
        Ok(())
    }

    /// The receiver asks for each piece by deleting the last. An empty one is the end.
    fn send_piece(&mut self, window: Window, property: Atom) -> Reply<()> {
        let Some((target, rest)) = self.transfers.get_mut(&(window, property)) else {
            return Ok(());
        };
        let piece = rest.split_to(rest.len().min(PIECE_BYTES));
        self.party.link.connection.change_property8(
            PropMode::REPLACE,
            window,
            property,
            *target,
            &piece,
        )?;
        if piece.is_empty() {
            self.transfers.remove(&(window, property));
        }
        Ok(())
    }
}
