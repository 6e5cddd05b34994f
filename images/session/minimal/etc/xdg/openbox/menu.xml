<?xml version="1.0" encoding="UTF-8"?>
<openbox_menu xmlns="http://openbox.org/3.4/menu">
  <menu id="root-menu" label="Applications">
    <item label="Browser">
      <action name="Execute"><command>env -u XCOMPOSEFILE deskbox-browser</command></action>
    </item>
    <item label="Terminal">
      <action name="Execute"><command>env -u XCOMPOSEFILE lxterminal</command></action>
    </item>
  </menu>
</openbox_menu>
