// The page of a link for watching or controlling one box.

import { make } from "./elements.js";
import { brand } from "./icons.js";
import { themeButton } from "./theme.js";
import { Viewer } from "./viewer.js";

const viewer = new Viewer({
  leading: brand(),
  trailing: themeButton(),
  changed(status) {
    if (status) document.title = `${status.name || status.id} · deskbox`;
  },
});
document.body.prepend(make("main.whole", {}, viewer.element));
viewer.open(location.origin + location.pathname);
