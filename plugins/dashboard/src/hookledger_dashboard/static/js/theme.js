// Light or dark: the system's choice, until the user makes the other one.

const KEY = "hookledger-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const systems = () => (system.matches ? "dark" : "light");

function apply() {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? systems();
  dispatchEvent(new Event("themechange"));
}

export function toggleTheme() {
  const wanted = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  if (wanted === systems()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, wanted);
  apply();
}

system.addEventListener("change", apply);
addEventListener("storage", apply);
apply();
