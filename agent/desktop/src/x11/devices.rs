//! The input devices that faked events can come from.
//!
//! Every program's come from the XTEST pair. While we grab that pair they reach no window, and our own
//! come from the server's other pair.

use std::io::IoSlice;

use deskbox_proto::{Error, v1::Point};
use x11rb::{
    CURRENT_TIME, NONE,
    connection::RequestConnection,
    protocol::{
        xinput::{self, ConnectionExt as _, Device, DeviceType, DeviceValuatorEvent, GrabOwner},
        xproto::{ConnectionExt as _, GrabMode, KEY_PRESS_EVENT, MOTION_NOTIFY_EVENT},
        xtest::{self, FakeInputRequest},
    },
    x11_utils::Serialize,
};

use super::{Link, Reply, narrow};

/// The other pointer has no more, and so no wheel.
pub const OTHER_BUTTONS: u8 = 3;

#[derive(Clone, Copy)]
pub struct Pair {
    pub pointer: u16,
    pub keyboard: u16,
}

pub struct Devices {
    pub xtest: Pair,
    pub other: Option<Pair>,
    first_event: u8,
    xtest_opcode: u8,
}

impl Devices {
    pub fn find(link: &Link) -> Reply<Self> {
        let connection = &link.connection;
        connection.xinput_xi_query_version(2, 0)?.reply()?;
        let devices = connection
            .xinput_xi_query_device(Device::ALL)?
            .reply()?
            .infos;
        let pair = |prefix: &[u8]| {
            let find = |kind| {
                devices
                    .iter()
                    .find(|device| device.type_ == kind && device.name.starts_with(prefix))
            };
            Some(Pair {
                pointer: find(DeviceType::SLAVE_POINTER)?.deviceid,
                keyboard: find(DeviceType::SLAVE_KEYBOARD)?.deviceid,
            })
        };
        let extension = connection.extension_information(xinput::X11_EXTENSION_NAME)?;
        Ok(Self {
            xtest: pair(b"Virtual core XTEST")
                .ok_or_else(|| Error::unsupported("the display has no XTEST keyboard"))?,
            other: pair(b"Xvfb"),
            xtest_opcode: connection
                .extension_information(xtest::X11_EXTENSION_NAME)?
                .map_or(0, |extension| extension.major_opcode),
            first_event: extension.map_or(0, |extension| extension.first_event),
        })
    }

    /// The type of an event when it names its device, from the type that it has otherwise.
    pub fn naming_device(&self, kind: u8) -> u8 {
        self.first_event + xinput::DEVICE_KEY_PRESS_EVENT + (kind - KEY_PRESS_EVENT)
    }

    /// A named device's motion has its position in a second event, for which x11rb's request has no room.
    pub fn move_pointer(&self, link: &Link, device: u16, to: Point) -> Reply<()> {
        let device_id = narrow(device)?;
        let motion = FakeInputRequest {
            type_: self.naming_device(MOTION_NOTIFY_EVENT),
            deviceid: device_id,
            ..Default::default()
        };
        let position = DeviceValuatorEvent {
            response_type: self.first_event + xinput::DEVICE_VALUATOR_EVENT,
            device_id,
            num_valuators: 2,
            valuators: [to.x, to.y, 0, 0, 0, 0],
            ..Default::default()
        };
        let mut request = [
            &motion.serialize(self.xtest_opcode).0[0][..],
            &position.serialize(),
        ]
        .concat();
        let words: u16 = narrow(i64::try_from(request.len() / 4).unwrap_or(0))?;
        request[2..4].copy_from_slice(&words.to_ne_bytes());
        link.connection
            .send_request_without_reply(&[IoSlice::new(&request)], Vec::new())?;
        Ok(())
    }

    pub fn grab_xtest(&self, link: &Link, is_grabbed: bool) -> Reply<()> {
        [self.xtest.pointer, self.xtest.keyboard]
            .into_iter()
            .try_for_each(|device| set_grab(link, device, is_grabbed))
    }

    /// Lets one event of the grabbed pointer through, while no other program is served.
    pub fn let_through(&self, link: &Link, send: impl FnOnce() -> Reply<()>) -> Reply<()> {
        link.connection.grab_server()?;
        let sent = set_grab(link, self.xtest.pointer, false).and_then(|()| send());
        let grabbed = set_grab(link, self.xtest.pointer, true);
        link.connection.ungrab_server()?;
        sent.and(grabbed)
    }
}

fn set_grab(link: &Link, device: u16, is_grabbed: bool) -> Reply<()> {
    let (connection, mode) = (&link.connection, GrabMode::ASYNC);
    match is_grabbed {
        true => drop(connection.xinput_xi_grab_device(
            link.root,
            CURRENT_TIME,
            NONE,
            device,
            mode,
            mode,
            GrabOwner::NO_OWNER,
            &[0],
        )?),
        false => drop(connection.xinput_xi_ungrab_device(CURRENT_TIME, device)?),
    }
    Ok(())
}
