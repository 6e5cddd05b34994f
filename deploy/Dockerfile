# The orchestrator's image. Its context is a folder with the two Linux executables:
#
#   docker build -f deploy/Dockerfile -t deskbox-server target/release

ARG BASE=debian:13-slim
FROM ${BASE}
RUN test -s /etc/ssl/certs/ca-certificates.crt || { \
        apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -r /var/lib/apt/lists; }
COPY deskbox /usr/local/bin/
# Pods copy the agent from here.
COPY deskbox-agent /.deskbox/
RUN ln -s /.deskbox/deskbox-agent /usr/local/bin/ && install -d -o 65532 -g 65532 -m 700 /var/lib/deskbox
USER 65532:65532
ENV DESKBOX_HOME=/var/lib/deskbox DESKBOX_CACHE=/var/lib/deskbox/cache
EXPOSE 7000
ENTRYPOINT ["deskbox"]
CMD ["serve", "--listen", "0.0.0.0:7000"]
