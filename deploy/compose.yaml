# Boxes that run alone, without a server, on consecutive ports from 7001.
#
#   deskbox image export - | docker load
#   DESKBOX_TOKEN=$(openssl rand -hex 32) docker compose up -d
#
# For another box, add a service with the next port.

x-box: &box
  image: ${DESKBOX_IMAGE:-deskbox:latest}
  pull_policy: never
  hostname: deskbox
  environment:
    DESKBOX_TOKEN: ${DESKBOX_TOKEN:?set it to the secret that callers must send}
    DESKBOX_SIZE: ${DESKBOX_SIZE:-1280x800}
    DESKBOX_ALLOW_DOMAINS: ${DESKBOX_ALLOW_DOMAINS:-}
  # A domain list cannot hold beside the name server of a network of Compose's own.
  network_mode: bridge
  cap_drop: [ALL]
  # The last two install the firewall, and are given up before any program starts.
  cap_add: [CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, NET_ADMIN, SETPCAP]
  security_opt:
    - no-new-privileges
    # It lets Chromium keep its own sandbox.
    - seccomp=./seccomp.json
  tmpfs: /run:mode=755
  shm_size: 4g
  mem_limit: 4g
  pids_limit: 4096

services:
  box1:
    <<: *box
    ports: ["127.0.0.1:7001:7000"]
  box2:
    <<: *box
    ports: ["127.0.0.1:7002:7000"]
  box3:
    <<: *box
    ports: ["127.0.0.1:7003:7000"]
