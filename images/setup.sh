#!/bin/sh
# Runs once in the new root, after the packages, for every variant. A change
# here rebuilds the whole image, so plain files belong under session/.
# The shell reads this script from standard input: no command may read it too.
set -eu

groupadd --gid 1000 user
useradd --uid 1000 --gid 1000 --shell /bin/bash --create-home user
install -d -o user -g user /home/user/Documents /home/user/Downloads
install -d -o user -g user -m 700 /home/user/.config /home/user/.cache

# GLib reads this from the home folder only. Desktop points at the home folder
# itself, which is how the format says "none".
cat > /home/user/.config/user-dirs.dirs <<'EOF'
XDG_DESKTOP_DIR="$HOME/"
XDG_DOCUMENTS_DIR="$HOME/Documents"
XDG_DOWNLOAD_DIR="$HOME/Downloads"
EOF
chown user:user /home/user/.config/user-dirs.dirs

# The real script arrives with the session layer, but an alternative can only
# be registered for a file that exists.
browser=/usr/local/bin/deskbox-browser
install -m 755 /dev/null "$browser"
for name in x-www-browser gnome-www-browser; do
    update-alternatives --install "/usr/bin/$name" "$name" "$browser" 500
done
rm "$browser"
update-alternatives --set x-terminal-emulator /usr/bin/lxterminal

cat > /usr/share/glib-2.0/schemas/90_deskbox.gschema.override <<'EOF'
[org.gnome.desktop.interface]
toolkit-accessibility=true
enable-animations=false
cursor-blink=false
font-name='Liberation Sans 10'
monospace-font-name='DejaVu Sans Mono 11'

[org.gnome.desktop.wm.preferences]
button-layout=':minimize,maximize,close'

[org.xfce.mousepad.preferences.file]
session-restore='never'

[org.xfce.mousepad.preferences.window]
statusbar-visible=true

[org.xfce.mousepad.state.window]
width=800
height=520
EOF
glib-compile-schemas /usr/share/glib-2.0/schemas

# Adwaita's pointers, except the spinning ones: they are slow to load and keep
# the X server awake.
cursors=/usr/share/icons/Deskbox/cursors
mkdir -p "$cursors"
ln -s /usr/share/icons/Adwaita/cursors/* "$cursors"
for name in left_ptr_watch progress wait watch; do
    ln -sf default "$cursors/$name"
done

# The X server compiles its keymap there, and must start on a full disk too.
rm -r /var/lib/xkb
ln -s /dev/shm /var/lib/xkb

# Every program parses these rules at start. They are about fonts that are
# absent, or that came along with Ghostscript and have Liberation equivalents.
cd /etc/fonts/conf.d
rm -f ./*-urw-* ./*-dejavu-lgc-* ./*-vera.conf ./*-persian.conf ./*-unifont.conf ./*-delicious.conf

# Fontconfig keys its cache on folder times down to the nanosecond, and a layer
# keeps whole seconds. Without this, every box would rescan its fonts.
# Some of the folders are links, which fontconfig follows.
mkdir -p /usr/local/share/fonts
find -L /usr/share/fonts /usr/local/share/fonts -type d -exec touch -d @1 {} +
fc-cache --really-force --system-only
