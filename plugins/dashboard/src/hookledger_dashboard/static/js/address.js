// The part of the address after `#`, which holds all that a bookmark needs.

export const SCOPE = ["since", "until", "project", "adapter", "session"];

export function current() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { view: view || "now", params: Object.fromEntries(new URLSearchParams(query)) };
}

export function queryOf(params) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return query && `?${query}`;
}

export const link = (view, params = {}) => `#/${view}${queryOf(params)}`;

/** This view with other parameters, from its first page. */
export function changed(changes) {
  const { view, params } = current();
  return link(view, { ...params, page: null, ...changes });
}

/** The filters that follow the user from view to view. */
export function scope() {
  const { params } = current();
  return Object.fromEntries(SCOPE.map((name) => [name, params[name]]));
}

export function go(changes) {
  location.hash = changed(changes);
}

/** Like `go`, with no new step in the history. */
export function replace(changes) {
  location.replace(changed(changes));
}

/** Note in the address what the view already shows. */
export function note(changes) {
  history.replaceState(null, "", changed(changes));
}
