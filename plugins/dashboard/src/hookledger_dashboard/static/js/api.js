// Asking the server. Addresses are relative, so each carries the page's token.

import { queryOf } from "./address.js";

export class Unreachable extends Error {}

export async function ask(question, params = {}, signal = undefined) {
  let response;
  try {
    response = await fetch(`api/${question}${queryOf(params)}`, { signal });
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new Unreachable(
      "The dashboard has stopped. Run `hookledger web`, and this page will carry on.",
    );
  }
  if (response.ok) return response.json();
  if (response.status === 403) throw new Unreachable(await response.text());
  if (response.status >= 500) throw new Error("The dashboard failed; its terminal says how.");
  throw new Error((await response.json()).error);
}
