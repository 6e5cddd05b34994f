#!/bin/sh
# Gathers what a microVM boots from, out of the unpacked kernel package in $1,
# into the folder $2. Each module is numbered after those that it needs.
set -eu

root=$1
output=$2
count=100
mkdir -p "$output/modules"
cp "$root"/boot/vmlinuz-* "$output/kernel"

gather() {
    local file needed
    file=$(find "$root/usr/lib/modules" -name "$(echo "$1" | sed 's/[-_]/[-_]/g').ko.xz")
    # One without a file is built in.
    [ -n "$file" ] && ! ls "$output/modules/"???"-$1.ko" >/dev/null 2>&1 || return 0
    for needed in $(xz -dc "$file" | grep -az '^depends=' | tr -d '\0' | cut -d= -f2 | tr ,- ' _'); do
        gather "$needed"
    done
    count=$((count + 1))
    xz -dc "$file" > "$output/modules/$count-$1.ko"
}

# The machine's own devices and disks.
for module in crc32c_generic virtio_mmio virtio_blk virtio_net virtio_console ext4 overlay 9pnet_virtio 9p; do
    gather "$module"
done
# Nothing loads a module later, so these are for what a box's root may want: input devices, containers and firewalls.
for module in evdev uinput loop tun veth bridge nf_tables nft_reject_inet nft_chain_nat nft_redir nft_masq nft_ct; do
    gather "$module"
done
chmod -R a+rX "$output"
