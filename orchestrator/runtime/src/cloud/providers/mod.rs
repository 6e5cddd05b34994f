//! The adapters. A new one is a file here, and a word in the list.

mod daytona;
mod e2b;
mod modal;
mod vercel;

pub const ALL: &[super::Provider] = &[
    e2b::PROVIDER,
    daytona::PROVIDER,
    vercel::PROVIDER,
    modal::PROVIDER,
];
