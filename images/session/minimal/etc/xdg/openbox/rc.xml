<?xml version="1.0" encoding="UTF-8"?>
<openbox_config xmlns="http://openbox.org/3.4/rc">
  <focus>
    <focusNew>yes</focusNew>
    <followMouse>no</followMouse>
  </focus>

  <placement>
    <policy>Smart</policy>
    <center>yes</center>
  </placement>

  <!-- A drag ends exactly where it was aimed. -->
  <resistance>
    <strength>0</strength>
    <screen_edge_strength>0</screen_edge_strength>
  </resistance>

  <resize>
    <drawContents>yes</drawContents>
    <popupShow>Never</popupShow>
  </resize>

  <theme>
    <name>Deskbox</name>
    <titleLayout>LIMC</titleLayout>
    <keepBorder>no</keepBorder>
    <animateIconify>no</animateIconify>
    <font place="ActiveWindow"><name>Liberation Sans</name><size>10</size><weight>bold</weight></font>
    <font place="InactiveWindow"><name>Liberation Sans</name><size>10</size><weight>bold</weight></font>
    <font place="MenuHeader"><name>Liberation Sans</name><size>10</size><weight>normal</weight></font>
    <font place="MenuItem"><name>Liberation Sans</name><size>10</size><weight>normal</weight></font>
    <font place="ActiveOnScreenDisplay"><name>Liberation Sans</name><size>10</size><weight>normal</weight></font>
    <font place="InactiveOnScreenDisplay"><name>Liberation Sans</name><size>10</size><weight>normal</weight></font>
  </theme>

  <desktops>
    <number>1</number>
    <popupTime>0</popupTime>
  </desktops>

  <menu>
    <file>/etc/xdg/openbox/menu.xml</file>
    <showIcons>no</showIcons>
    <manageDesktops>no</manageDesktops>
  </menu>

  <!-- Every other chord belongs to the applications. -->
  <keyboard>
    <keybind key="A-F4"><action name="Close"/></keybind>
    <keybind key="A-Tab"><action name="NextWindow"/></keybind>
    <keybind key="A-S-Tab"><action name="PreviousWindow"/></keybind>
  </keyboard>

  <mouse>
    <dragThreshold>2</dragThreshold>
    <doubleClickTime>400</doubleClickTime>
    <screenEdgeWarpTime>0</screenEdgeWarpTime>
    <context name="Client">
      <mousebind button="Left" action="Press">
        <action name="Focus"/>
        <action name="Raise"/>
      </mousebind>
      <mousebind button="Middle" action="Press">
        <action name="Focus"/>
        <action name="Raise"/>
      </mousebind>
      <mousebind button="Right" action="Press">
        <action name="Focus"/>
        <action name="Raise"/>
      </mousebind>
    </context>
    <context name="Titlebar Top Bottom Left Right TLCorner TRCorner BLCorner BRCorner">
      <mousebind button="Left" action="Press">
        <action name="Focus"/>
        <action name="Raise"/>
      </mousebind>
    </context>
    <context name="Titlebar">
      <mousebind button="Left" action="Drag"><action name="Move"/></mousebind>
      <mousebind button="Left" action="DoubleClick"><action name="ToggleMaximize"/></mousebind>
      <mousebind button="Right" action="Press">
        <action name="Focus"/>
        <action name="Raise"/>
        <action name="ShowMenu"><menu>client-menu</menu></action>
      </mousebind>
    </context>
    <context name="Top Bottom Left Right TLCorner TRCorner BLCorner BRCorner">
      <mousebind button="Left" action="Drag"><action name="Resize"/></mousebind>
    </context>
    <context name="Iconify">
      <mousebind button="Left" action="Click"><action name="Iconify"/></mousebind>
    </context>
    <context name="Maximize">
      <mousebind button="Left" action="Click">
        <action name="Focus"/>
        <action name="Raise"/>
        <action name="ToggleMaximize"/>
      </mousebind>
    </context>
    <context name="Close">
      <mousebind button="Left" action="Click"><action name="Close"/></mousebind>
    </context>
    <context name="Root">
      <mousebind button="Right" action="Press">
        <action name="ShowMenu"><menu>root-menu</menu></action>
      </mousebind>
    </context>
  </mouse>

  <applications>
    <!-- Overrides focus-stealing prevention: typing goes to the newest window. -->
    <application type="normal">
      <focus>yes</focus>
      <position force="no"><x>center</x><y>center</y></position>
    </application>
    <application type="dialog">
      <focus>yes</focus>
    </application>
  </applications>
</openbox_config>
