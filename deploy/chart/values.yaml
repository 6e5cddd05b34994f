# The image that deploy/Dockerfile builds. Required.
image: ""
# The names of Secrets to pull with. They must be in the boxes' namespace too.
pullSecrets: []

# Without it, the chart only prepares the boxes' namespace and nodes, for a server outside the cluster.
server: true
replicas: 2
resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 2Gi}
nodeSelector: {}
tolerations: []
podAnnotations: {}
# For a cloud's own identity, in place of keys for the bucket.
serviceAccountAnnotations: {}
# How many seconds calls under way may take once a replica is told to stop.
drainSeconds: 20

# postgres://USER:PASSWORD@HOST/NAME, of PostgreSQL 14 or later, with no pooler in between.
database: ""
objects:
  # s3://BUCKET or s3://BUCKET/PREFIX. Required.
  url: ""
  # For a store that is not AWS's.
  endpoint: ""
  region: ""
  accessKeyId: ""
  secretAccessKey: ""
# The owner's token, and the key that seals secrets. Each is made at the first install unless it is given.
# The key has 32 characters or more, and cannot be changed.
token: ""
key: ""
# A Secret of your own, in place of the five secret values above. It has DESKBOX_TOKEN, DESKBOX_KEY and
# DESKBOX_DATABASE, and may have AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
existingSecret: ""

boxes:
  # The repository that box images are pushed to. Required.
  images: ""
  # By default RELEASE-boxes. The server has no rights in any other.
  namespace: ""
  createNamespace: true
  max: 10000
  requests: {cpu: 0.25, memory: 1Gi}
  # Without volumes a box cannot be stopped, and its files end with its pod.
  volumes: true
  volumeSize: 10Gi
  storageClass: ""
  runtimeClass: ""
  nodeSelector: {}
  # The keys of taints.
  tolerate: []
  schedulingTimeout: 2m
  # Without their own firewall, boxes need no NET_ADMIN, and only the NetworkPolicies hold them.
  firewall: true

seccomp:
  # A DaemonSet puts the profile on the boxes' nodes. Without one, Chromium runs without its own sandbox.
  install: true
  kubeletFolder: /var/lib/kubelet
  # The path of a profile that you have put there yourself.
  profile: ""

networkPolicy:
  enabled: true
  # Ranges that boxes must not reach besides the private ones, such as public addresses of nodes.
  blocked: []

service:
  type: ClusterIP
  port: 7000
  annotations: {}

ingress:
  enabled: false
  host: ""
  className: ""
  # The Secret with its certificate.
  tlsSecret: ""
  annotations: {}
# Where users reach the server, if not at the ingress or the Service's own name.
publicUrl: ""

# More of config.toml, such as pools and lifetimes.
config: ""
