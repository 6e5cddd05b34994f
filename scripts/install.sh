#!/bin/sh
# Installs deskbox from a release archive, after checking it against its .sha256 file.
#   sh install.sh [SOURCE]
# SOURCE is the archive, or a folder or a URL that holds it. By default it is the release that this script is from.
# The executables go to DESKBOX_INSTALL_DIR, or else to ~/.local/bin.
set -eu
releases=

fail() {
    echo "error: $1" >&2
    exit 1
}

fetch() {
    case $1 in
    http://* | https://*) curl --fail --silent --show-error --location --output "$2" "$1" ;;
    *) cp "$1" "$2" ;;
    esac || fail "cannot get $1"
}

# Nothing runs until the whole script has arrived.
main() {
    source=${1:-${releases:-$(dirname "$0")}}
    case $source in
    *.tar.gz) ;;
    *) source=${source%/}/deskbox-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m).tar.gz ;;
    esac
    folder=${DESKBOX_INSTALL_DIR:-$HOME/.local/bin}
    mkdir -p "$folder"
    # It is beside the executables, so that a rename replaces them, even while they run.
    work=$(mktemp -d "$folder/.deskbox.XXXXXX")
    trap 'rm -rf "$work"' EXIT

    fetch "$source" "$work/archive"
    fetch "$source.sha256" "$work/sum"
    found=$( (sha256sum 2>/dev/null || shasum -a 256) <"$work/archive" | cut -c 1-64)
    [ "$found" = "$(cut -c 1-64 "$work/sum")" ] || fail "$source does not match its checksum"
    tar -xzf "$work/archive" -C "$work" --no-same-owner
    version=$("$work/deskbox/deskbox" --version) || fail "$source does not run on this machine"
    chmod 755 "$work/deskbox/deskbox" "$work/deskbox/deskbox-agent"
    mv -f "$work/deskbox/deskbox-agent" "$work/deskbox/deskbox" "$folder"

    echo "Installed $version in $folder."
    case :$PATH: in
    *:"$folder":*) ;;
    *) echo "Add that folder to your PATH." ;;
    esac
    echo "Run 'deskbox doctor' to see what this machine still needs. After an upgrade, run 'deskbox shutdown' first."
}

main "$@"
