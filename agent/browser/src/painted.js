// Resolves once the page has drawn a frame: the second callback runs after the first frame is out.
new Promise((resolve) => {
  requestAnimationFrame(() => requestAnimationFrame(resolve));
});
