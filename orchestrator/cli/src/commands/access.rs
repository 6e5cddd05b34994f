//! `token`, `expose` and `tunnel`.

use std::net::{IpAddr, Ipv4Addr};

use clap::{ArgGroup, Args, Subcommand};
use deskbox_proto::{
    Context as _, Error, Result,
    json::short_form,
    serve::accept_forever,
    v1::{
        BoxChange, BoxRequest, CreateTokenRequest, ExposeBoxRequest, ListBoxesRequest,
        ListTokensRequest, ListenResponse, NameRequest, TokenInfo, TokenScope,
        tunnel_request::Peer,
    },
};
use tokio::{net::TcpListener, task::JoinSet};

use super::{
    Context, Selector,
    boxes::{age, time_until},
};
use crate::{
    output::{headed_table, note},
    values,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Tokens {
    /// Make a token, and print it. It cannot be shown again
    New {
        name: String,
        /// `read` changes nothing. `operate` makes and uses boxes, but gives none a way to the host
        #[arg(long, default_value = "operate", ignore_case = true, value_parser = values::choice(TokenScope::as_str_name))]
        scope: i32,
        /// Limit it to one box
        #[arg(long, value_name = "BOX")]
        r#box: Option<String>,
        /// How long it lasts [default: until it is revoked]
        #[arg(long, value_name = "D", value_parser = values::duration)]
        ttl: Option<prost_types::Duration>,
    },
    /// List the tokens
    Ls,
    /// Revoke a token, and end the calls that it has open
    Rm { name: String },
}

impl Tokens {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (mut access, output) = (context.client.access(), context.output);
        match self {
            Self::New {
                name,
                scope,
                r#box,
                ttl,
            } => {
                let request = CreateTokenRequest {
                    name,
                    scope,
                    r#box: r#box.unwrap_or_default(),
                    ttl,
                };
                output.response(access.create_token(request).await?.get_ref(), |issued| {
                    issued.token.clone()
                })
            }
            Self::Ls => output.response(
                access.list_tokens(ListTokensRequest {}).await?.get_ref(),
                |listed| {
                    let row = |info: &TokenInfo| {
                        [
                            info.name.clone(),
                            short_form::<TokenScope>(info.scope().as_str_name()),
                            info.r#box.clone(),
                            age(info.created_at),
                            time_until(info.expires_at),
                        ]
                    };
                    headed_table(
                        ["NAME", "SCOPE", "BOX", "AGE", "EXPIRES"],
                        listed.tokens.iter().map(row),
                    )
                },
            ),
            Self::Rm { name } => output.response(
                access.revoke_token(NameRequest { name }).await?.get_ref(),
                |_| String::new(),
            ),
        }
    }
}

#[derive(Args)]
pub struct Expose {
    #[command(flatten)]
    selector: Selector,
    /// [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The server's address to listen at
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    address: IpAddr,
    /// Close its port, and revoke its token
    #[arg(long, conflicts_with_all = ["port", "address"])]
    close: bool,
}

impl Expose {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (mut access, r#box) = (context.client.access(), self.selector.r#box);
        if self.close {
            return context.output.response(
                access.unexpose_box(BoxRequest { r#box }).await?.get_ref(),
                |_| String::new(),
            );
        }
        let request = ExposeBoxRequest {
            r#box,
            port: self.port.unwrap_or(0).into(),
            address: self.address.to_string(),
        };
        let exposed = access.expose_box(request).await?;
        context.output.response(exposed.get_ref(), |exposed| {
            format!(
                "DESKBOX_SERVER={}\nDESKBOX_TOKEN={}",
                exposed.url, exposed.token
            )
        })
    }
}

#[derive(Args)]
#[command(group(ArgGroup::new("way").required(true).multiple(true)))]
pub struct Tunnel {
    #[command(flatten)]
    selector: Selector,
    /// Listen on this machine's loopback, and connect to a port in the box
    #[arg(long, value_name = "LISTEN:TARGET", value_parser = values::ports, group = "way")]
    to_box: Vec<(u16, u16)>,
    /// Listen on the box's loopback, and connect to a port on this machine
    #[arg(long, value_name = "LISTEN:TARGET", value_parser = values::ports, group = "way")]
    to_host: Vec<(u16, u16)>,
}

fn warn(error: Error) {
    note(format_args!("warning: {}", error.message));
}

impl Tunnel {
    /// Runs until it is interrupted, or its box or the server goes.
    pub async fn run(self, context: &Context) -> Result<()> {
        let mut events = context
            .client
            .fleet()
            .watch_boxes(ListBoxesRequest::default())
            .await?
            .into_inner();
        let id = context
            .client
            .fleet()
            .get_box(BoxRequest {
                r#box: self.selector.r#box,
            })
            .await?
            .into_inner()
            .id;
        let (tunnels, mut running) = (context.client.tunnels(&id), JoinSet::new());
        let announce = |port: u32, line: String| {
            context.output.response(
                &ListenResponse {
                    port,
                    connection: 0,
                },
                |_| line,
            )
        };
        for (listen, target) in self.to_box {
            let doing = format!("cannot listen on port {listen}");
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, listen))
                .await
                .context(&doing)?;
            let (port, tunnels) = (
                listener.local_addr().context(&doing)?.port(),
                tunnels.clone(),
            );
            announce(
                port.into(),
                format!("localhost:{port} here leads to port {target} in the box"),
            )?;
            running.spawn(async move {
                accept_forever(|| async {
                    let joining = tunnels
                        .clone()
                        .join(listener.accept().await?.0, Peer::Port(target.into()));
                    tokio::spawn(async move { joining.await.map_err(warn) });
                    Ok(())
                })
                .await
            });
        }
        for (listen, target) in self.to_host {
            let listener = tunnels.clone().listen(listen).await?;
            announce(
                listener.port,
                format!(
                    "localhost:{} in the box leads to port {target} here",
                    listener.port
                ),
            )?;
            running.spawn(listener.forward("localhost", target, warn));
        }
        running.spawn(async move {
            loop {
                match events.message().await.map(Option::unwrap_or_default) {
                    Ok(event)
                        if event.change() == BoxChange::Removed
                            && event.r#box.as_ref().is_some_and(|info| info.id == id) =>
                    {
                        return Error::not_found(format!("box {id} has been removed"));
                    }
                    Ok(event) if event.change() == BoxChange::Unspecified => {
                        return Error::unavailable("the server has stopped");
                    }
                    Ok(_) => {}
                    Err(status) => return status.into(),
                }
            }
        });
        Err(running
            .join_next()
            .await
            .expect("there is a task")
            .context("a tunnel broke")?)
    }
}
