//! The tokens that have been issued. Only their hashes are kept.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use deskbox_proto::{
    Error, Result,
    guard::{self, SecretHash},
    text,
    units::lifetime,
    v1::{CreateTokenRequest, IssuedToken, TokenInfo, TokenScope, update::News},
};
use parking_lot::RwLock;
use tokio_util::sync::CancellationToken;

use crate::{Fleet, request, store::Kind};

const MAX_TOKENS: usize = 10_000;

#[derive(Clone, PartialEq, prost::Message)]
pub struct Record {
    #[prost(message, required, tag = "1")]
    info: TokenInfo,
    #[prost(bytes = "vec", tag = "2")]
    hash: Vec<u8>,
}

impl Record {
    fn news(&self) -> News {
        News::Token(prost::Message::encode_to_vec(self).into())
    }
}

pub struct Token {
    pub info: TokenInfo,
    revoked: CancellationToken,
}

impl Token {
    fn time_left(&self) -> Option<Duration> {
        let end = SystemTime::try_from(self.info.expires_at?).ok()?;
        Some(end.duration_since(SystemTime::now()).unwrap_or_default())
    }

    pub fn has_ended(&self) -> bool {
        self.revoked.is_cancelled() || self.time_left() == Some(Duration::ZERO)
    }

    pub async fn ended(&self) {
        let _ = tokio::time::timeout(
            self.time_left().unwrap_or(Duration::MAX),
            self.revoked.cancelled(),
        )
        .await;
    }
}

#[derive(Default)]
pub struct Tokens {
    by_hash: RwLock<HashMap<Vec<u8>, Arc<Token>>>,
    issuing: tokio::sync::Mutex<()>,
}

impl Tokens {
    pub fn insert(&self, Record { info, hash }: Record) {
        self.by_hash.write().entry(hash).or_insert_with(|| {
            Arc::new(Token {
                info,
                revoked: CancellationToken::new(),
            })
        });
    }

    /// The calls of the others are broken off.
    pub fn keep_only(&self, is_kept: impl Fn(&Token) -> bool) {
        self.by_hash
            .write()
            .extract_if(|_, token| !is_kept(token))
            .for_each(|(_, token)| token.revoked.cancel());
    }

    pub fn replace_all(&self, records: Vec<Record>) {
        let known: HashMap<_, _> = records
            .iter()
            .map(|record| (&record.info.name, &record.info))
            .collect();
        self.keep_only(|token| known.get(&token.info.name) == Some(&&token.info));
        records.into_iter().for_each(|record| self.insert(record));
    }

    pub fn news(&self) -> Vec<News> {
        let (all, living) = (self.by_hash.read(), |(_, token): &(_, &Arc<Token>)| {
            !token.has_ended()
        });
        all.iter()
            .filter(living)
            .map(|(hash, token)| {
                Record {
                    info: token.info.clone(),
                    hash: Vec::clone(hash),
                }
                .news()
            })
            .collect()
    }

    fn such_that(&self, wanted: impl Fn(&Token) -> bool) -> Vec<Arc<Token>> {
        self.by_hash
            .read()
            .values()
            .filter(|token| wanted(token))
            .cloned()
            .collect()
    }
}

impl Fleet {
    pub fn token(&self, hash: SecretHash) -> Option<Arc<Token>> {
        self.tokens
            .by_hash
            .read()
            .get(&hash[..])
            .filter(|token| !token.has_ended())
            .cloned()
    }

    pub fn token_named(&self, name: &str) -> Option<Arc<Token>> {
        self.tokens
            .such_that(|token| token.info.name == name && !token.has_ended())
            .pop()
    }

    pub fn tokens(&self) -> Vec<TokenInfo> {
        let mut tokens: Vec<_> = self
            .tokens
            .such_that(|token| !token.has_ended())
            .iter()
            .map(|token| token.info.clone())
            .collect();
        tokens.sort_by(|left, right| left.name.cmp(&right.name));
        tokens
    }

    pub async fn create_token(&self, request: CreateTokenRequest) -> Result<IssuedToken> {
        if request.name.is_empty() {
            return Err(Error::invalid("a token needs a name"));
        }
        text::check_name(&request.name, "a token's")?;
        request::check_lifetimes([("ttl", request.ttl)])?;
        let scope = match request.scope() {
            TokenScope::Unspecified => TokenScope::Operate,
            TokenScope::Admin if !request.r#box.is_empty() => {
                return Err(Error::invalid("a token for one box cannot be an admin's"));
            }
            scope => scope,
        };
        let r#box = if request.r#box.is_empty() {
            String::new()
        } else {
            self.get(&request.r#box)?.id
        };
        let _issuing = self.tokens.issuing.lock().await;
        for expired in self.tokens.such_that(Token::has_ended) {
            self.forget_token(&expired).await?;
        }
        if !self
            .tokens
            .such_that(|token| token.info.name == request.name)
            .is_empty()
        {
            return Err(
                Error::taken(format!("there is a token {:?} already", request.name))
                    .with_hint("choose another name, or revoke it first"),
            );
        }
        if self.tokens.by_hash.read().len() >= MAX_TOKENS {
            return Err(Error::exhausted(format!("there are {MAX_TOKENS} tokens")));
        }
        let (token, now) = (guard::new_secret()?, SystemTime::now());
        let info = TokenInfo {
            name: request.name,
            scope: scope.into(),
            r#box,
            created_at: Some(now.into()),
            expires_at: lifetime(request.ttl).map(|ttl| (now + ttl).into()),
        };
        let record = Record {
            info: info.clone(),
            hash: guard::hash(&token).into(),
        };
        self.store.put(Kind::Token, &info.name, &record).await?;
        self.tokens.insert(record.clone());
        self.registry.feed.publish(|| Some(record.news()));
        Ok(IssuedToken {
            info: Some(info),
            token,
        })
    }

    pub async fn revoke_token(&self, name: &str) -> Result<()> {
        let unknown = || {
            Error::not_found(format!("there is no token {:?}", text::shorten(name, 64)))
                .with_hint("`deskbox token ls` lists them")
        };
        self.forget_token(
            &self
                .tokens
                .such_that(|token| token.info.name == name)
                .pop()
                .ok_or_else(unknown)?,
        )
        .await
    }

    pub(crate) async fn revoke_tokens_of(&self, id: &str) {
        for token in self.tokens.such_that(|token| token.info.r#box == id) {
            // One that stays in the store is for a box that no longer exists.
            let _ = self.forget_token(&token).await;
        }
    }

    async fn forget_token(&self, token: &Arc<Token>) -> Result<()> {
        token.revoked.cancel();
        self.registry
            .feed
            .publish(|| Some(News::Revoked(token.info.name.clone())));
        self.store.delete(Kind::Token, &token.info.name).await?;
        self.tokens.keep_only(|kept| !std::ptr::eq(kept, &**token));
        Ok(())
    }
}
