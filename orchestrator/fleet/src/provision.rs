//! Carrying out the parts of a spec that are done in a running box.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use deskbox_proto::{
    Error, Result, text,
    transport::Transport,
    units::{show_duration, to_wire},
    v1::{
        BoxSpec, ExecRequest, Limit, Log, processes_client::ProcessesClient, spec_file::Contents,
    },
};
use rustls::pki_types::{CertificateDer, pem::PemObject};

const STEP_DEADLINE: Duration = Duration::from_secs(600);
const WRITE_FILE: &str =
    r#"mkdir -p -- "$(dirname -- "$1")"; base64 -d > "$1"; [ "$2" = false ] || chmod +x -- "$1""#;
const SET_TIMEZONE: &str = r#"[ -f "/usr/share/zoneinfo/$1" ]; ln -sfn "/usr/share/zoneinfo/$1" /etc/localtime; echo "$1" > /etc/timezone"#;
/// The first file survives `update-ca-certificates`, which is too slow to run here.
const TRUST: &str =
    "mkdir -p /usr/local/share/ca-certificates /etc/ssl/certs /etc/chromium/policies/managed
    tee /usr/local/share/ca-certificates/deskbox.crt >> /etc/ssl/certs/ca-certificates.crt
    printf %s \"$1\" > /etc/chromium/policies/managed/deskbox-certificates.json";

/// Each certificate of a spec, in Base64. Anything else in their text, such as a key, is left behind.
pub fn certificates(spec: &BoxSpec) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for (text, position) in spec.ca_certificates.iter().zip(1..) {
        let found: Vec<_> =
            CertificateDer::pem_slice_iter(text.trim_start_matches('\u{feff}').as_bytes())
                .collect::<Result<_, _>>()
                .unwrap_or_default();
        let is_sound = |certificate: &CertificateDer| {
            rustls::RootCertStore::empty()
                .add(certificate.clone())
                .is_ok()
        };
        if found.is_empty() || !found.iter().all(is_sound) {
            return Err(Error::invalid(format!("CA certificate {position} is not a certificate in PEM form"))
                .with_hint("it starts with -----BEGIN CERTIFICATE-----; `openssl x509 -inform der -in FILE` converts a binary one"));
        }
        all.extend(found.iter().map(|certificate| BASE64.encode(certificate)));
    }
    Ok(all)
}

pub fn as_pem(certificate: &str) -> String {
    let lines: Vec<_> = certificate
        .as_bytes()
        .chunks(64)
        .map(String::from_utf8_lossy)
        .collect();
    format!(
        "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
        lines.join("\n")
    )
}

fn script(script: &str, arguments: &[&str], root: bool, stdin: String) -> ExecRequest {
    let argv = ["sh", "-ec", script, "sh"]
        .iter()
        .chain(arguments)
        .map(|word| (*word).to_owned())
        .collect();
    ExecRequest {
        argv,
        root,
        stdin,
        timeout: Some(to_wire(STEP_DEADLINE)),
        ..ExecRequest::default()
    }
}

/// Whether [`apply`] changes any file.
pub fn has_work(spec: &BoxSpec) -> bool {
    !(spec.timezone.is_empty()
        && spec.ca_certificates.is_empty()
        && spec.files.is_empty()
        && spec.setup.is_empty())
}

pub async fn apply(agent: &Transport, spec: &BoxSpec) -> Result<()> {
    if !spec.timezone.is_empty() {
        let unknown = || {
            Error::invalid(format!("the box has no time zone {:?}", spec.timezone))
                .with_hint("write it as the tz database does, such as Europe/Berlin")
        };
        run(
            agent,
            script(SET_TIMEZONE, &[&spec.timezone], true, String::new()),
        )
        .await?
        .map_err(|_| unknown())?;
    }
    if !spec.keyboard.is_empty() {
        // Init has set it already, but has nobody to tell of a slip.
        let unknown = || {
            Error::invalid(format!("there is no keyboard layout {:?}", spec.keyboard))
                .with_hint("give one of XKB's, such as de, gb or us(dvorak)")
        };
        run(
            agent,
            script(
                r#"setxkbmap -layout "$1""#,
                &[&spec.keyboard],
                false,
                String::new(),
            ),
        )
        .await?
        .map_err(|_| unknown())?;
    }
    if !spec.ca_certificates.is_empty() {
        let policy = serde_json::json!({"CACertificates": certificates(spec)?}).to_string();
        let trusted = run(
            agent,
            script(TRUST, &[&policy], true, spec.ca_certificates.concat()),
        )
        .await?;
        trusted.map_err(|error| error.within("cannot install the CA certificates"))?;
    }
    for file in &spec.files {
        let contents = match &file.contents {
            Some(Contents::Text(text)) => BASE64.encode(text),
            Some(Contents::Data(data)) => BASE64.encode(data),
            None => String::new(),
        };
        let path = file.path.strip_prefix("~/").unwrap_or(&file.path);
        let written = run(
            agent,
            script(
                WRITE_FILE,
                &[path, &file.executable.to_string()],
                file.root,
                contents,
            ),
        )
        .await?;
        written.map_err(|error| {
            error
                .within(format_args!("cannot write {}", text::shorten(path, 200)))
                .with_hint(if file.root {
                    ""
                } else {
                    "outside the user's home, a file needs `root: true`"
                })
        })?;
    }
    for (step, position) in spec.setup.iter().zip(1..) {
        let mut request = script(&step.run, &[], step.root, String::new());
        request.timeout = step.timeout.or(request.timeout);
        let shown = text::shorten(step.run.trim().lines().next().unwrap_or_default(), 60);
        run(agent, request)
            .await
            .flatten()
            .map_err(|error| error.within(format_args!("set-up command {position} ({shown})")))?;
    }
    Ok(())
}

/// The inner error is the program's own.
async fn run(agent: &Transport, request: ExecRequest) -> Result<Result<()>> {
    let allowed = request
        .timeout
        .and_then(|timeout| timeout.try_into().ok())
        .unwrap_or_default();
    let ran = ProcessesClient::new(agent.clone())
        .exec(request)
        .await?
        .into_inner();
    let said = Log {
        text: format!("{}\n{}", ran.stdout, ran.stderr),
        omitted_bytes: 0,
    }
    .last_words();
    Ok(match ran.exit_code {
        0 => Ok(()),
        _ if ran.timed_out => Err(Error::timeout(format!(
            "it did not end within {}",
            show_duration(allowed)
        ))),
        _ if ran.limit() == Limit::Memory => {
            Err(Error::exhausted("it reached the box's memory limit"))
        }
        code => Err(Error::precondition(
            format!("it ended with status {code}: {said}").trim_end_matches([':', ' ']),
        )),
    })
}
