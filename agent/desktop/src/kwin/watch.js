// Runs in KWin, and tells deskbox of the windows whenever they change.

const placed = (rect) => {
  const corner = workspace.virtualScreenGeometry;
  return [rect.x - corner.x, rect.y - corner.y, rect.width, rect.height].map(Math.round);
};

const describe = (window) => {
  const room = workspace.clientArea(KWin.MaximizeArea, window);
  const isElsewhere = !window.onAllDesktops && !window.desktops.includes(workspace.currentDesktop);
  return {
    key: String(window.internalId),
    title: window.caption,
    class: String(window.resourceClass),
    pid: Math.max(window.pid, 0),
    frame: placed(window.frameGeometry),
    client: placed(window.clientGeometry),
    active: window.active,
    minimized: window.minimized || isElsewhere,
    maximized: window.width >= room.width && window.height >= room.height,
    dialog: window.dialog || window.transient,
  };
};

const tell = () => {
  const listed = workspace.stackingOrder.filter((window) => (window.normalWindow || window.dialog) && !window.deleted);
  callDBus(DESKBOX, "/", "org.deskbox.Windows", "Changed", JSON.stringify(listed.reverse().map(describe)));
};

const follow = (window) => {
  for (const name of ["caption", "frameGeometry", "minimized", "stackingOrder"]) {
    window[`${name}Changed`].connect(tell);
  }
};

workspace.stackingOrder.forEach(follow);
workspace.windowAdded.connect(follow);
for (const name of ["windowAdded", "windowRemoved", "windowActivated", "currentDesktopChanged"]) {
  workspace[name].connect(tell);
}
tell();
