<?xml version="1.0" encoding="UTF-8"?>
<channel name="xfwm4" version="1.0">
  <property name="general" type="empty">
    <property name="use_compositing" type="bool" value="false"/>
    <property name="title_font" type="string" value="Liberation Sans Bold 10"/>
    <!-- A stray scroll or drag must not hide a window. -->
    <property name="workspace_count" type="int" value="1"/>
    <property name="mousewheel_rollup" type="bool" value="false"/>
    <!-- A drag ends exactly where it was aimed. -->
    <property name="snap_to_border" type="bool" value="false"/>
    <!-- Alt with a click belongs to the application. -->
    <property name="easy_click" type="string" value="None"/>
  </property>
</channel>
