// No prompts, also after a kill.
pref("browser.aboutConfig.showWarning", false);
pref("browser.sessionstore.resume_from_crash", false);
pref("browser.startup.couldRestoreSession.count", -1);
pref("browser.warnOnQuitShortcut", false);
pref("toolkit.startup.max_resumed_crashes", -1);

// The screen is still once the work is done.
pref("general.smoothScroll", false);
pref("ui.prefersReducedMotion", 1);

// Background requests that the policies do not cover.
pref("browser.region.network.url", "");
pref("browser.safebrowsing.downloads.enabled", false);
pref("browser.safebrowsing.malware.enabled", false);
pref("browser.safebrowsing.phishing.enabled", false);
pref("dom.push.connection.enabled", false);
pref("extensions.getAddons.cache.enabled", false);
pref("media.gmp-manager.updateEnabled", false);
pref("network.connectivity-service.enabled", false);
