//! The way back to an object's root. It lives on the stack, so a sound field costs no allocation.

use clearance_model::route::Route;

#[derive(Clone, Copy)]
pub(crate) enum Way<'w> {
    Root,
    /// Fields, with dots between them.
    Path(&'w Way<'w>, &'w str),
    Key(&'w Way<'w>, &'w str),
    Index(&'w Way<'w>, usize),
    /// An item of the list at a path.
    Item(&'w Way<'w>, &'w str, usize),
    /// An entry of the map at a path.
    Entry(&'w Way<'w>, &'w str, &'w str),
}

impl Way<'_> {
    pub fn route(&self) -> Route {
        match *self {
            Self::Root => Route::default(),
            Self::Path(back, path) => path.split('.').fold(back.route(), Route::to),
            Self::Key(back, key) => back.route().to(key),
            Self::Index(back, index) => back.route().to(index),
            Self::Item(back, path, index) => Self::Path(back, path).route().to(index),
            Self::Entry(back, path, key) => Self::Path(back, path).route().to(key),
        }
    }
}
