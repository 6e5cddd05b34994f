//! One finding of `doctor`.

use crate::{
    Result,
    v1::{Check, Verdict},
};

pub fn check(name: &str, otherwise: Verdict, outcome: Result<String>) -> Check {
    let (verdict, detail, hint) = match outcome {
        Ok(detail) => (Verdict::Ok, detail, String::new()),
        Err(error) => (otherwise, error.message, error.hint),
    };
    Check {
        name: name.to_owned(),
        verdict: verdict.into(),
        detail,
        hint,
    }
}
