//! The boxes in memory, so that a call finds its box without the database.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use deskbox_proto::{Error, ErrorCode, Result, text, transport::Transport, v1::BoxInfo};
use deskbox_runtime::Runtime;
use parking_lot::{Mutex, RwLock};

const CANDIDATES_SHOWN: usize = 5;

pub struct Entry {
    pub id: String,
    pub info: Mutex<BoxInfo>,
    pub runtime: Arc<dyn Runtime>,
    pub agent: Transport,
    /// Held through each change of state. It is false once the box has been removed.
    pub exists: Arc<tokio::sync::Mutex<bool>>,
}

impl Entry {
    pub fn new(info: BoxInfo, runtime: Arc<dyn Runtime>) -> Arc<Self> {
        let (id, dialer) = (info.id.clone(), runtime.clone());
        let dial = move || {
            let (id, runtime) = (id.clone(), dialer.clone());
            async move { runtime.connect(&id).await }
        };
        Arc::new(Self {
            id: info.id.clone(),
            info: Mutex::new(info),
            runtime,
            agent: Transport::dialing(http::Uri::from_static("http://box"), dial),
            exists: Arc::new(true.into()),
        })
    }

    pub fn info(&self) -> BoxInfo {
        self.info.lock().clone()
    }
}

#[derive(Default)]
pub struct Registry(RwLock<Index>);

#[derive(Default)]
struct Index {
    by_id: BTreeMap<String, Arc<Entry>>,
    by_name: HashMap<String, Arc<Entry>>,
}

impl Registry {
    pub fn check_name_is_free(&self, name: &str) -> Result<()> {
        self.0.read().check_name_is_free(name)
    }

    pub fn insert(&self, entry: &Arc<Entry>) -> Result<()> {
        let name = entry.info.lock().name.clone();
        let mut index = self.0.write();
        if !name.is_empty() {
            index.check_name_is_free(&name)?;
            index.by_name.insert(name, entry.clone());
        }
        index.by_id.insert(entry.id.clone(), entry.clone());
        Ok(())
    }

    pub fn remove(&self, entry: &Entry) {
        let name = entry.info.lock().name.clone();
        let mut index = self.0.write();
        index.by_name.remove(&name);
        index.by_id.remove(&entry.id);
    }

    pub fn list(&self) -> Vec<BoxInfo> {
        let mut boxes: Vec<_> = self
            .0
            .read()
            .by_id
            .values()
            .map(|entry| entry.info())
            .collect();
        boxes.sort_by_key(|info| info.created_at.map(|at| (at.seconds, at.nanos)));
        boxes
    }

    /// A whole id comes first, then a name, then a prefix of an id.
    pub fn find(&self, selector: &str) -> Result<Arc<Entry>> {
        if selector.is_empty() {
            return Err(
                Error::invalid("no box was named").with_hint("give a box's id or name in `box`")
            );
        }
        let index = self.0.read();
        if let Some(entry) = index
            .by_id
            .get(selector)
            .or_else(|| index.by_name.get(selector))
        {
            return Ok(entry.clone());
        }
        let from_prefix = index
            .by_id
            .range(selector.to_owned()..)
            .take(CANDIDATES_SHOWN);
        let matches: Vec<_> = from_prefix
            .take_while(|(id, _)| id.starts_with(selector))
            .collect();
        match matches[..] {
            [(_, entry)] => Ok(entry.clone()),
            [] => {
                let hint = match text::closest(selector, index.by_name.keys().map(String::as_str)) {
                    Some(name) => format!("did you mean `{name}`?"),
                    None => "`deskbox ls` lists the boxes, and `deskbox new` starts one".to_owned(),
                };
                Err(
                    Error::not_found(format!("there is no box {:?}", text::shorten(selector, 80)))
                        .with_hint(hint),
                )
            }
            _ => {
                let ids: Vec<_> = matches.iter().map(|(id, _)| id.as_str()).collect();
                Err(
                    Error::invalid(format!("several boxes start with {selector:?}"))
                        .with_hint(format!("choose one, such as: {}", ids.join(", "))),
                )
            }
        }
    }
}

impl Index {
    fn check_name_is_free(&self, name: &str) -> Result<()> {
        match self.by_name.get(name).or_else(|| self.by_id.get(name)) {
            None => Ok(()),
            Some(holder) => Err(Error::new(
                ErrorCode::AlreadyExists,
                format!("box {} is already named {name:?}", holder.id),
            )
            .with_hint(format!(
                "choose another name, or remove it with `deskbox rm {name}`"
            ))),
        }
    }
}
