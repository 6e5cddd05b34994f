//! Stands where a desktop offers nothing, and says why.

use deskbox_proto::{
    Error, Result,
    v1::{Button, Direction, Point, Rect, Window, WindowChange},
};

use crate::{
    backend::{Contents, Input, Selection, Selections, Windows},
    keys::{KeyCode, Keymap, Locks, SpareKey},
};

pub struct Lacking(pub Error);

macro_rules! refuse {
    ($($name:ident($($kind:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $(_: $kind),*) -> Result<$result> { Err(self.0.clone()) })*
    };
}

impl Input for Lacking {
    refuse! {
        move_pointer(Point) -> ();
        button(Button, bool) -> ();
        turn_wheel(Direction) -> ();
        key(KeyCode, bool) -> ();
        set_locks(Locks) -> ();
        bind(&[SpareKey]) -> ();
        flush() -> ();
        keymap() -> Keymap;
        pointer() -> Point;
    }
}

impl Windows for Lacking {
    /// Input and settling go on as if there were none.
    fn list(&self) -> Result<Vec<Window>> {
        Ok(Vec::new())
    }

    refuse! {
        change(&Window, WindowChange) -> ();
        place(&Window, Rect) -> ();
    }
}

impl Selections for Lacking {
    refuse! {
        types(Selection) -> Vec<String>;
        read(Selection, &str, usize) -> Vec<u8>;
        offer(Selection, Contents) -> ();
    }
}
