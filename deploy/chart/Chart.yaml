apiVersion: v2
name: deskbox
description: Disposable Linux desktops for AI agents
type: application
version: 0.1.0
appVersion: 0.1.0
# For the `sleep` hook.
kubeVersion: ">=1.30.0-0"
