//! A request for a box as people write one: in JSON, TOML or YAML, with the short forms of the flags.

use std::path::{self, Path};

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use deskbox_proto::{
    Context, Error, Result, json, text,
    v1::{BoxSpec, CreateBoxRequest, Placement},
};
use serde_json::{Map, Value};

use crate::input::{read_input, read_text};

pub fn read(path: &Path) -> Result<CreateBoxRequest> {
    let text = read_text(path)?;
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let folder = path.parent().unwrap_or(path);
    let shown = if path == Path::new("-") {
        "the spec".to_owned()
    } else {
        path.display().to_string()
    };
    parse(&text, &extension)
        .and_then(|written| interpret(written, folder))
        .map_err(|error| error.within(shown))
}

fn parse(text: &str, extension: &str) -> Result<Value> {
    let first = text
        .lines()
        .map(str::trim)
        .find(|line| !line.is_empty() && !line.starts_with('#'));
    // An empty pipe is more likely a failed command than a wish for the defaults.
    let first = first.ok_or_else(|| Error::invalid("it is empty"))?;
    let format = match extension {
        "json" | "toml" | "yaml" | "yml" => extension,
        _ if first.starts_with('{') => "json",
        _ if first.starts_with('[')
            || first.split(':').next().is_some_and(|key| key.contains('=')) =>
        {
            "toml"
        }
        _ => "yaml",
    };
    let invalid = |name: &str, error: &dyn std::fmt::Display| {
        Error::invalid(format!(
            "not valid {name}: {}",
            error.to_string().trim_end()
        ))
    };
    match format {
        "json" => json::parse(text.as_bytes()),
        "toml" => {
            toml::from_str(&text.replace("\r\n", "\n")).map_err(|error| invalid("TOML", &error))
        }
        // Otherwise Norway's keyboard, `no`, would be false.
        _ => serde_saphyr::from_str_with_options(
            text,
            serde_saphyr::options! { strict_booleans: true },
        )
        .map_err(|error| {
            invalid(
                "YAML",
                &error.render_with_formatter(&serde_saphyr::UserMessageFormatter),
            )
        }),
    }
}

/// Paths in it start at `folder`.
pub fn interpret(written: Value, folder: &Path) -> Result<CreateBoxRequest> {
    let Value::Object(members) = written else {
        return Err(Error::invalid(
            "expected keys with values, such as `size: 1920x1080`",
        ));
    };
    let mut request = sort_into_sections(members)?;
    let absolute = |path: &str| absolute(folder, path);
    for certificate in items(&mut request, "/spec/ca_certificates") {
        if let Some(file) = certificate
            .as_str()
            .filter(|text| !text.contains("-----BEGIN"))
        {
            *certificate = read_certificates(Path::new(&absolute(file)?))?.into();
        }
    }
    for file in items(&mut request, "/spec/files").filter_map(Value::as_object_mut) {
        if let Some(source) = file.shift_remove("source") {
            if file.contains_key("text") || file.contains_key("data") {
                return Err(Error::invalid(
                    "a file has a `source`, or its contents, and not both",
                ));
            }
            let source = source
                .as_str()
                .ok_or_else(|| Error::invalid("a file's `source` is a path"))?;
            file.insert(
                "data".to_owned(),
                BASE64
                    .encode(read_input(Path::new(&absolute(source)?))?)
                    .into(),
            );
        }
    }
    let mut request: CreateBoxRequest = json::decode_typed(&request)?;
    make_absolute(&mut request, folder).map(|()| request)
}

/// A key of the spec or of the placement may also stand at the top.
fn sort_into_sections(members: Map<String, Value>) -> Result<Value> {
    let sections = [
        ("spec", json::descriptor_of::<BoxSpec>()),
        ("placement", json::descriptor_of::<Placement>()),
    ];
    let (whole, mut request) = (json::descriptor_of::<CreateBoxRequest>(), Map::new());
    let (top, loose): (Vec<_>, Vec<_>) = members
        .into_iter()
        .partition(|(key, _)| json::field_named(&whole, key).is_some());
    request.extend(top.into_iter().filter(|(_, value)| !value.is_null()));
    for (key, value) in loose {
        let Some((section, _)) = sections
            .iter()
            .find(|(_, fields)| json::field_named(fields, &key).is_some())
        else {
            let all = [&whole, &sections[0].1, &sections[1].1].map(|message| {
                message
                    .fields()
                    .map(|field| field.name().trim_end_matches("_bytes").to_owned())
                    .collect::<Vec<_>>()
            });
            return Err(
                Error::invalid(format!("unknown key {:?}", text::shorten(&key, 64)))
                    .with_hint(text::suggest(&key, &all.concat())),
            );
        };
        let inner = request
            .entry(*section)
            .or_insert_with(|| Map::new().into())
            .as_object_mut();
        if inner
            .and_then(|inner| inner.insert(key.clone(), value))
            .is_some()
        {
            return Err(Error::invalid(format!(
                "`{key}` is given both at the top and in `{section}`"
            )));
        }
    }
    Ok(request.into())
}

fn items<'a>(
    request: &'a mut Value,
    pointer: &str,
) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    request
        .pointer_mut(pointer)
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
}

fn absolute(folder: &Path, written: &str) -> Result<String> {
    let at_home = written
        .strip_prefix("~/")
        .zip(std::env::home_dir())
        .map(|(rest, home)| home.join(rest));
    Ok(
        path::absolute(at_home.unwrap_or_else(|| folder.join(written)))
            .context(written)?
            .to_string_lossy()
            .into_owned(),
    )
}

pub fn make_absolute(request: &mut CreateBoxRequest, folder: &Path) -> Result<()> {
    let mounts = request
        .placement
        .iter_mut()
        .flat_map(|placement| &mut placement.mounts)
        .map(|mount| &mut mount.source);
    for path in mounts
        .chain(request.spec.iter_mut().map(|spec| &mut spec.image_dir))
        .filter(|path| !path.is_empty())
    {
        *path = absolute(folder, path)?;
    }
    Ok(())
}

/// A binary file is left for the server to explain.
pub fn read_certificates(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&read_input(path)?).into_owned())
}
