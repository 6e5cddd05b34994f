//! The screen's size, through RandR.

use deskbox_proto::{Error, Result, v1::Size};
use x11rb::{
    CURRENT_TIME, NONE,
    protocol::{
        randr::{ConnectionExt as _, ModeInfo, Rotation},
        xproto::ConnectionExt as _,
    },
    wrapper::ConnectionExt as _,
};

use super::{Link, Reply, narrow};

const REFRESH_HERTZ: u32 = 60;

/// Resizes a display that nothing else uses yet.
pub fn set_size(display: &str, size: Size) -> Result<()> {
    Ok(resize(&Link::open(display)?, size)?)
}

pub(super) fn resize(link: &Link, size: Size) -> Reply<()> {
    let Link {
        connection, root, ..
    } = link;
    connection.randr_query_version(1, 3)?.reply()?;
    let range = connection.randr_get_screen_size_range(*root)?.reply()?;
    if size.width > range.max_width.into() || size.height > range.max_height.into() {
        let error = Error::invalid(format!(
            "this screen can grow to {}x{}, and not to {size}",
            range.max_width, range.max_height
        ));
        return Err(error.with_hint("start a box with a larger --size").into());
    }
    let resources = connection
        .randr_get_screen_resources_current(*root)?
        .reply()?;
    let (&[crtc], &[output]) = (&resources.crtcs[..], &resources.outputs[..]) else {
        return Err(Error::unsupported("only a display with one monitor can be resized").into());
    };
    let (width, height) = (narrow(size.width)?, narrow(size.height)?);
    let mode = match resources
        .modes
        .iter()
        .find(|mode| (mode.width, mode.height) == (width, height))
    {
        Some(known) => known.id,
        None => {
            let name = size.to_string();
            // Browsers pace their frames by the rate that these numbers give.
            let dot_clock = size.width * size.height * REFRESH_HERTZ;
            let name_len = narrow(u32::try_from(name.len()).unwrap_or(0))?;
            let info = ModeInfo {
                width,
                height,
                dot_clock,
                htotal: width,
                vtotal: height,
                name_len,
                ..ModeInfo::default()
            };
            let mode = connection
                .randr_create_mode(*root, info, name.as_bytes())?
                .reply()?
                .mode;
            connection.randr_add_output_mode(output, mode)?.check()?;
            mode
        }
    };
    let show = |mode, outputs: &[u32]| -> Reply<()> {
        connection
            .randr_set_crtc_config(
                crtc,
                CURRENT_TIME,
                resources.config_timestamp,
                0,
                0,
                mode,
                Rotation::ROTATE0,
                outputs,
            )?
            .reply()?;
        Ok(())
    };
    let millimetres = |pixels: u32| pixels * 254 / 960;
    // The monitor must fit the screen at each step, and nobody should see it switched off.
    connection.grab_server()?;
    let resized = show(NONE, &[]).and_then(|()| {
        connection
            .randr_set_screen_size(
                *root,
                width,
                height,
                millimetres(size.width),
                millimetres(size.height),
            )?
            .check()?;
        show(mode, &[output])
    });
    connection.ungrab_server()?;
    connection.sync()?;
    resized
}
