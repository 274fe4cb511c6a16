import { toastFrontendError, toastFrontendSuccess } from "/components/notifications/notification-store.js";
import { fetchApi } from "/js/api.js";

const TITLE = "Self-Improvement";

/** The reply of one of the plugin's routes. A refusal is thrown, with its sentence and its `code`. */
export async function post(route, body, signal) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal };
  let response, reply;
  try {
    response = await fetchApi(`/plugins/dspy_rlm/${route}`, request);
    reply = await response.json();
  } catch {
    throw new Error("Agent Zero did not answer.");
  }
  if (!response.ok) throw Object.assign(new Error(reply.message), { code: reply.reason_code });
  return reply;
}

// The host's toasts take HTML.
const escaped = (text) => new Option(text).innerHTML;
export const sayDone = (text) => toastFrontendSuccess(escaped(text), TITLE, 5);
export const sayFailed = (text) => toastFrontendError(escaped(text), TITLE, 10);
