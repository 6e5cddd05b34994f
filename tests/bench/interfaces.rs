//! The ways in which users call deskbox, each with a connection that stays open.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use deskbox_sdk::Client;
use deskbox_tests::{Home, Listening, McpClient};
use tokio::runtime::Runtime;

pub const GRPC: &str = "deskbox, gRPC";
pub const HTTP: &str = "deskbox, HTTP";
pub const MCP: &str = "deskbox, MCP";
pub const CLI: &str = "deskbox, CLI";

pub struct Interfaces {
    pub client: Client,
    pub mcp: McpClient,
    runtime: Runtime,
    http: Option<BufReader<TcpStream>>,
    server: Listening,
}

impl Interfaces {
    pub fn start(home: &Home) -> Self {
        let server = home.listen(&[]);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        let client = runtime.block_on(async { Client::socket(home.path.join("server.sock")) });
        Self {
            client,
            mcp: McpClient::spawn(home.command(&["mcp"])),
            runtime,
            http: None,
            server,
        }
    }

    /// For a second server.
    pub fn client_of(&self, home: &Home) -> Client {
        self.runtime
            .block_on(async { Client::socket(home.path.join("server.sock")) })
    }

    pub fn grpc<T>(
        &self,
        call: impl Future<Output = Result<tonic::Response<T>, tonic::Status>>,
    ) -> T {
        self.runtime.block_on(call).unwrap().into_inner()
    }

    pub fn sdk<T>(&self, call: impl IntoFuture<Output = deskbox_sdk::Result<T>>) -> T {
        self.runtime.block_on(call.into_future()).unwrap()
    }

    /// The server closes a connection that has been idle for long, so each section opens its own.
    pub fn reconnect(&mut self) {
        self.http = Some(BufReader::new(
            TcpStream::connect(&self.server.address).unwrap(),
        ));
    }

    /// Returns the length of the response's body.
    pub fn http(&mut self, method: &str, path: &str, body: &str) -> usize {
        let Listening { address, token, .. } = &self.server;
        let stream = self.http.as_mut().unwrap();
        let head = format!(
            "Host: {address}\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\nContent-Length: {}",
            body.len()
        );
        stream
            .get_mut()
            .write_all(format!("{method} {path} HTTP/1.1\r\n{head}\r\n\r\n{body}").as_bytes())
            .unwrap();
        let head: Vec<_> = stream
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect();
        assert!(head[0].contains(" 200 "), "{head:?}");
        let length = head
            .iter()
            .find_map(|line| line.strip_prefix("content-length: "))
            .unwrap()
            .parse()
            .unwrap();
        stream.read_exact(&mut vec![0; length]).unwrap();
        length
    }
}
