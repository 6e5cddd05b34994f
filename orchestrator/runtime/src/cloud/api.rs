//! Requests to a vendor: its key, the meaning of its errors, and trying again.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use deskbox_proto::{Context, Error, ErrorCode, Result, root_cause, text, units::show_duration};
use futures::future::BoxFuture;
use http::{Method, StatusCode, header};
use parking_lot::Mutex;
use reqwest::{Client, ClientBuilder, RequestBuilder, Response, redirect::Policy};
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use url::{Host, Url};

use super::Provider;

const CONNECT_DEADLINE: Duration = Duration::from_secs(15);
pub const REQUEST_DEADLINE: Duration = Duration::from_secs(90);
const UPLOAD_DEADLINE: Duration = Duration::from_secs(900);
/// For how long a call is tried again.
pub const PERSISTENCE: Duration = Duration::from_secs(60);
/// A caller is told of a longer wait, and not kept.
const LONGEST_HUSH: Duration = Duration::from_secs(20);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Gives the key of the runtime with that name, each time that it is needed.
pub type Keys = Arc<dyn Fn(String) -> BoxFuture<'static, Result<String>> + Send + Sync>;

/// Pauses that grow, and that many callers do not share.
pub struct Backoff(Duration);

impl Default for Backoff {
    fn default() -> Self {
        Self(FIRST_PAUSE)
    }
}

impl Backoff {
    pub async fn pause(&mut self) {
        sleep(self.0.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        self.0 = self.0.mul_f64(1.6).min(LONGEST_PAUSE);
    }
}

/// A redirect would take the key along.
pub fn client(finish: fn(ClientBuilder) -> ClientBuilder) -> Result<Client> {
    let builder = Client::builder()
        .redirect(Policy::none())
        .connect_timeout(CONNECT_DEADLINE);
    finish(builder.user_agent(format!("deskbox/{}", deskbox_proto::VERSION)))
        .build()
        .map_err(std::io::Error::other)
        .context("cannot make an HTTP client")
}

/// Secrets go to such an address.
pub fn secure_url(address: &str) -> Result<Url> {
    let is_secure = |url: &Url| match (url.scheme(), url.host()) {
        ("https", Some(_)) | ("http", Some(Host::Domain("localhost"))) => url.password().is_none(),
        ("http", Some(Host::Ipv4(address))) => address.is_loopback(),
        _ => false,
    };
    let url = Url::parse(address).ok().filter(is_secure);
    url.ok_or_else(|| {
        Error::invalid("a vendor's address must start with https://, or with http:// on loopback")
    })
}

/// Each part stays one part, whatever is in it.
pub fn below(base: &Url, path: &[&str]) -> Url {
    let mut url = base.clone();
    url.path_segments_mut()
        .expect("it has a host")
        .pop_if_empty()
        .extend(path);
    url
}

pub fn text_at(answer: &Value, pointer: &str) -> Result<String> {
    let found = answer
        .pointer(pointer)
        .and_then(Value::as_str)
        .map(str::to_owned);
    found.ok_or_else(|| Error::internal(format!("the vendor's answer lacks {pointer}")))
}

pub fn items_at<'a>(answer: &'a Value, pointer: &str) -> Result<&'a Vec<Value>> {
    let found = answer.pointer(pointer).and_then(Value::as_array);
    found.ok_or_else(|| Error::internal(format!("the vendor's answer lacks the list {pointer}")))
}

pub fn if_found<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

#[derive(Clone)]
pub struct Api {
    pub provider: &'static Provider,
    pub endpoint: Url,
    pub runtime: String,
    pub settings: BTreeMap<String, String>,
    pub keys: Keys,
    pub client: Arc<std::sync::OnceLock<Result<Client>>>,
    /// One request that is told to wait holds up all the others.
    pub quiet_until: Arc<Mutex<Instant>>,
}

impl Api {
    pub async fn key(&self) -> Result<String> {
        (self.keys)(self.runtime.clone()).await
    }

    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(String::as_str)
    }

    /// It has no key yet.
    pub fn request(&self, method: Method, url: Url) -> Result<RequestBuilder> {
        let client = self
            .client
            .get_or_init(|| client(|builder| builder))
            .clone()?;
        Ok(client.request(method, url).timeout(REQUEST_DEADLINE))
    }

    /// What a vendor says is shown, and may repeat what it was sent.
    pub async fn quote(&self, words: &str) -> String {
        let key = self.key().await.unwrap_or_default();
        let parts = key.split(':').filter(|part| !part.is_empty());
        text::shorten(
            parts
                .fold(words.to_owned(), |words, part| words.replace(part, "[key]"))
                .trim(),
            600,
        )
    }

    pub async fn unreachable(
        &self,
        cause: &(dyn std::error::Error + Send + Sync + 'static),
    ) -> Error {
        let cause = self.quote(&root_cause(cause)).await;
        Error::unavailable(format!("cannot reach {}: {cause}", self.provider.title))
            .with_retry(true)
    }

    /// An error that is `retryable` is one that [`Self::persist`] does not take for an answer.
    pub async fn refusal(
        &self,
        code: ErrorCode,
        words: &str,
        is_passing: bool,
        wait: Option<Duration>,
    ) -> Error {
        let (title, words) = (self.provider.title, self.quote(words).await);
        let error = match code {
            // To our own callers, that code would mean their token.
            ErrorCode::Unauthenticated => Error::precondition(format!(
                "{title} does not take the key: {words}"
            ))
            .with_hint(format!(
                "`deskbox runtime add {} --provider {}` takes another",
                self.runtime, self.provider.name
            )),
            ErrorCode::ResourceExhausted => {
                Error::exhausted(format!("a limit or a quota at {title} is reached: {words}"))
            }
            code => Error::new(code, format!("{title} answered: {words}")),
        };
        match wait.filter(|_| is_passing) {
            Some(wait) if wait > LONGEST_HUSH => {
                error.with_hint(format!("try again in {}", show_duration(wait)))
            }
            wait => {
                let mut quiet_until = self.quiet_until.lock();
                *quiet_until = (Instant::now() + wait.unwrap_or_default()).max(*quiet_until);
                error.with_retry(is_passing)
            }
        }
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = match request.send().await {
            Ok(response) if response.status().is_success() => return Ok(response),
            Ok(response) => response,
            // A link for an upload is a secret.
            Err(error) => return Err(self.unreachable(&error.without_url()).await),
        };
        let (status, headers) = (response.status(), response.headers().clone());
        let body: Value = response.json().await.unwrap_or_default();
        let first = |pointers: [&str; 3]| {
            pointers
                .iter()
                .find_map(|pointer| body.pointer(pointer)?.as_str())
                .unwrap_or_default()
        };
        let (name, words) = (
            first(["/error_code", "/error/code", "/code"]),
            first(["/error/message", "/message", "/error"]),
        );
        let told = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
        let is_passing = match told("should-retry") {
            _ if self.provider.passing_codes.contains(&name) => true,
            _ if self.provider.lasting_codes.contains(&name) => false,
            Some(advice) => advice.eq_ignore_ascii_case("true"),
            None => matches!(status.as_u16(), 408 | 429 | 500 | 502..),
        };
        let wait = body["retry_after_seconds"]
            .as_u64()
            .or_else(|| told(header::RETRY_AFTER.as_str())?.parse().ok());
        let code = match status {
            StatusCode::UNAUTHORIZED => ErrorCode::Unauthenticated,
            StatusCode::PAYMENT_REQUIRED | StatusCode::TOO_MANY_REQUESTS => {
                ErrorCode::ResourceExhausted
            }
            StatusCode::NOT_IMPLEMENTED => ErrorCode::Unsupported,
            _ if self.provider.passing_codes.contains(&name) => ErrorCode::FailedPrecondition,
            _ if is_passing || status.is_server_error() => ErrorCode::Unavailable,
            StatusCode::NOT_FOUND | StatusCode::GONE => ErrorCode::NotFound,
            StatusCode::CONFLICT => ErrorCode::AlreadyExists,
            _ => ErrorCode::FailedPrecondition,
        };
        let words = if words.is_empty() {
            status.to_string()
        } else {
            format!("{words} ({})", status.as_u16())
        };
        Err(self
            .refusal(code, &words, is_passing, wait.map(Duration::from_secs))
            .await)
    }

    pub async fn read(&self, response: Response) -> Result<Value> {
        match response.bytes().await {
            Ok(body) if body.is_empty() => Ok(Value::Null),
            Ok(body) => serde_json::from_slice(&body).map_err(|_| {
                Error::internal(format!("{}'s answer is not JSON", self.provider.title))
            }),
            Err(error) => Err(self.unreachable(&error.without_url()).await),
        }
    }

    pub async fn json(&self, request: RequestBuilder) -> Result<Value> {
        self.read(self.send(request).await?).await
    }

    /// Puts bytes at a link that the vendor has signed.
    pub async fn upload(
        &self,
        link: &str,
        headers: &BTreeMap<String, String>,
        contents: bytes::Bytes,
    ) -> Result<()> {
        self.persist(PERSISTENCE, || async {
            let request = self
                .request(Method::PUT, secure_url(link)?)?
                .timeout(UPLOAD_DEADLINE);
            let request = headers.iter().fold(request, |request, (name, value)| {
                request.header(name, value)
            });
            self.send(request.body(contents.clone())).await.map(drop)
        })
        .await
    }

    /// Tries until the vendor gives an answer that will last, and starts no try after `patience`.
    pub async fn persist<T, Try: Future<Output = Result<T>>>(
        &self,
        patience: Duration,
        attempt: impl Fn() -> Try,
    ) -> Result<T> {
        let (deadline, mut backoff) = (Instant::now() + patience, Backoff::default());
        loop {
            let quiet_until = *self.quiet_until.lock();
            if quiet_until > Instant::now() {
                sleep_until(quiet_until).await;
            }
            match attempt().await {
                Err(error) if error.retryable && Instant::now() < deadline => {
                    tracing::debug!(
                        runtime = self.runtime,
                        error = error.message,
                        "a vendor is asked again"
                    );
                    backoff.pause().await;
                }
                outcome => return outcome,
            }
        }
    }

    /// Asks until there is something, since vendors tell of no events.
    pub async fn poll<T, Try: Future<Output = Result<Option<T>>>>(
        &self,
        what: &str,
        patience: Duration,
        ask: impl Fn() -> Try,
    ) -> Result<T> {
        let asking = async {
            let mut backoff = Backoff::default();
            loop {
                if let Some(found) = self.persist(PERSISTENCE, &ask).await? {
                    return Ok(found);
                }
                backoff.pause().await;
            }
        };
        let late = |_| {
            Error::timeout(format!(
                "{} did not {what} within {}",
                self.provider.title,
                show_duration(patience)
            ))
        };
        timeout(patience, asking).await.map_err(late)?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_only_over_tls_or_loopback_and_names_stay_one_part_of_a_path() {
        for address in [
            "http://example.com",
            "http://10.0.0.1",
            "ftp://localhost",
            "example.com",
            "https://a:b@example.com",
        ] {
            assert!(secure_url(address).is_err(), "{address}");
        }
        for address in [
            "https://example.com/api/",
            "http://localhost:1/api",
            "http://127.0.0.1/api",
        ] {
            assert_eq!(
                below(&secure_url(address).unwrap(), &["a", "../b?c"]).path(),
                "/api/a/..%2Fb%3Fc"
            );
        }
    }
}
