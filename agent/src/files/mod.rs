//! The box's files.

pub mod contents;
pub mod search;

use deskbox_proto::{Context, Error, Result};
use rustix::{
    process::{Gid, Uid},
    thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid},
};
use tokio::sync::oneshot;

use crate::session::User;

/// Starts `work` on a thread that has the rights of `user`, and no others.
pub fn as_user<T: Send + 'static>(
    user: User,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    let (sender, outcome) = oneshot::channel();
    let change_and_work = move || {
        // The real id stays root's, or the user's programs could signal the server through this thread.
        let change = || {
            set_thread_groups(&[])
                .and_then(|()| set_thread_res_gid(Gid::ROOT, Gid::from_raw(user.group), Gid::ROOT))
                .and_then(|()| set_thread_res_uid(Uid::ROOT, Uid::from_raw(user.id), Uid::ROOT))
                .context("cannot act as the user")
        };
        let changed = user
            .is_another()
            .and_then(|is_another| if is_another { change() } else { Ok(()) });
        let _ = sender.send(changed.and_then(|()| work()));
    };
    let started = std::thread::Builder::new()
        .name("files".into())
        .spawn(change_and_work);
    async move {
        started.context("cannot start a thread")?;
        outcome
            .await
            .map_err(|_| Error::internal("the work on files broke off"))?
            .map_err(|error: Error| {
                match error.code() == deskbox_proto::ErrorCode::PermissionDenied
                    && User::ROOT.is_another().is_ok()
                {
                    true => error.with_hint("act as the box's root, with `root` or --root"),
                    false => error,
                }
            })
    }
}
