use deskbox_tests::{Cloud, Home, on_runtime};
pub fn root_has_the_sandbox_and_nothing_beyond(_: &Home, _: &Cloud) {}
macro_rules! s { ($($p:ident),*) => {$(#[test] #[ignore] fn $p() { on_runtime(stringify!($p), |s| s.cloud.as_ref().unwrap().check_with_sdk()) })*} }
s!(e2b, daytona, vercel, modal);
