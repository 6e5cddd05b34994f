//! Which calls the owner of a desktop allows. What is not named here is refused.

use deskbox_proto::{
    Error, Result,
    boot::Attached,
    catalog::{self, Operation},
    json,
    v1::{ActRequest, ReadFileRequest},
};
use prost::Message;

use crate::{recorder, session::attached};

pub fn no_browser() -> Error {
    Error::unsupported("an attached desktop has no browser of deskbox's")
        .with_hint("work its own browser as any other window")
}

pub fn permit(operation: &Operation, request: &[u8]) -> Result<()> {
    attached().map_or(Ok(()), |owner| permit_by(owner, operation, request))
}

fn permit_by(owner: &Attached, operation: &Operation, request: &[u8]) -> Result<()> {
    let allowed = |is_allowed: bool, what: &str| match is_allowed {
        true => Ok(()),
        false => Err(Error::denied(format!(
            "the desktop's owner has not allowed {what}, which `{}` needs",
            operation.name
        ))
        .with_hint(format!(
            "only they can, with `deskbox attach --allow {what}`"
        ))),
    };
    match (
        operation.method.parent_service().name(),
        operation.name.as_str(),
    ) {
        (_, "act") => ActRequest::decode(request)
            .unwrap_or_default()
            .steps
            .iter()
            .try_for_each(|step| {
                let step = json::to_dynamic(step);
                step.fields()
                    .filter_map(|(field, _)| catalog::find(field.name()))
                    .try_for_each(|action| permit_by(owner, action, &[]))
            }),
        ("Processes" | "Tunnels", _) | (_, "launch") => allowed(owner.commands, "commands"),
        (_, "read_file")
            if ReadFileRequest::decode(request)
                .is_ok_and(|read| recorder::has_made(&read.path)) =>
        {
            Ok(())
        }
        ("Files", _) => allowed(owner.files, "files"),
        ("Browser" | "DevTools" | "SiteData", _) | (_, "attach") => Err(no_browser()),
        (
            "Actions" | "Attachment" | "Clipboard" | "Desktop" | "Elements" | "ModelTools"
            | "Recorder" | "Sharing" | "Supervision" | "Windows",
            name,
        ) if !["resize", "wallpaper"].contains(&name) => Ok(()),
        (_, "ready") => Ok(()),
        (_, name) => Err(Error::unsupported(format!(
            "`{name}` is not for an attached desktop"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use deskbox_proto::v1::Step;
    use prost_reflect::ReflectMessage;

    use super::*;

    #[test]
    fn every_step_of_a_batch_has_an_operation_to_be_judged_by() {
        for field in json::to_dynamic(&Step::default()).descriptor().fields() {
            assert!(catalog::find(field.name()).is_some(), "{}", field.name());
        }
    }
}
