//! What the rows of `tables/` become. Each module that includes a table has one of these as `row!`.

/// A row's value, as a type. Code that is generic over it is built anew with that value known.
pub trait Known<M> {
    const MEANING: M;
}

/// The value itself.
macro_rules! plain_row {
    ($value:expr) => {
        $value
    };
}

/// The module's `Meaning`, with its function `handler` built for that value.
macro_rules! known_row {
    ($value:expr) => {{
        struct Row;
        impl $crate::table::Known<Meaning> for Row {
            const MEANING: Meaning = $value;
        }
        ($value, handler::<Row> as _)
    }};
}

pub(crate) use {known_row, plain_row};
