const THEME_ITEM = "manx-theme";
export const THEME_CHANGED = "manx-theme-changed";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export const isDark = (): boolean => (localStorage.getItem(THEME_ITEM) ?? (systemIsDark.matches && "dark")) === "dark";

function apply(): void {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  dispatchEvent(new Event(THEME_CHANGED));
}

/** Choosing the system's theme goes back to following it. */
export function switchTheme(): void {
  if (isDark() === systemIsDark.matches) localStorage.setItem(THEME_ITEM, isDark() ? "light" : "dark");
  else localStorage.removeItem(THEME_ITEM);
  apply();
}

export function followTheme(): void {
  systemIsDark.addEventListener("change", apply);
  apply();
}
