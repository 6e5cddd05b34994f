//! A statement with its values, which either database takes.

use sqlx::{Any, AssertSqlSafe, any::AnyArguments, query::Query};

const ROWS_AT_ONCE: usize = 500;

#[derive(Clone)]
pub enum Value {
    Text(String),
    Bytes(Vec<u8>),
    Number(i64),
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        // PostgreSQL has no NUL in a text, and no name has one.
        Self::Text(text.replace('\0', "\u{fffd}"))
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<Vec<u8>> for Value {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

/// It may be run again after a broken connection, so running it twice must change nothing more.
pub struct Statement {
    text: String,
    values: Vec<Value>,
}

/// Its text is a literal, so that nothing but a value can come from outside.
macro_rules! sql {
    ($text:literal $(, $value:expr)* $(,)?) => {
        $crate::store::Statement::new($text, vec![$($value.into()),*])
    };
}
pub(crate) use sql;

impl Statement {
    pub fn new(text: &'static str, values: Vec<Value>) -> Self {
        Self {
            text: text.to_owned(),
            values,
        }
    }

    /// As many as it takes to give `rows` in place of the word `ROWS`.
    pub fn for_rows<const WIDTH: usize>(
        text: &'static str,
        rows: impl IntoIterator<Item = [Value; WIDTH]>,
    ) -> Vec<Self> {
        let mut rows = rows.into_iter();
        let next = || {
            let values: Vec<_> = rows.by_ref().take(ROWS_AT_ONCE).flatten().collect();
            let marks: Vec<_> = (1..=values.len())
                .map(|number| format!("${number}"))
                .collect();
            let list: Vec<_> = marks
                .chunks(WIDTH)
                .map(|row| format!("({})", row.join(",")))
                .collect();
            (!values.is_empty()).then(|| Self {
                text: text.replace("ROWS", &list.join(",")),
                values,
            })
        };
        std::iter::from_fn(next).collect()
    }

    pub(super) fn query(&self) -> Query<'_, Any, AnyArguments> {
        self.values.iter().fold(
            sqlx::query(AssertSqlSafe(self.text.as_str())),
            |query, value| match value {
                Value::Text(text) => query.bind(text.as_str()),
                Value::Bytes(bytes) => query.bind(bytes.as_slice()),
                Value::Number(number) => query.bind(*number),
            },
        )
    }
}
