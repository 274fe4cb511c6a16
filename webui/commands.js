import { post } from "./api.js";

/** Enough for an action that needs no target and takes any revision. */
export const ALWAYS = { allowed: true, target_ref: null, expected_revision: 0 };

/** Sign one command and carry it out. It names the target and revision of `offer`, so a stale one is refused. */
export async function command(chat, action, offer, options = {}) {
  // crypto.randomUUID is absent on plain HTTP.
  const idempotency_key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const order = {
    context_id: chat,
    target_ref: offer.target_ref,
    command: { action, expected_revision: offer.expected_revision, idempotency_key, options },
  };
  const { session_nonce } = await post("authority_challenge", { context_id: chat });
  const { authority_envelope } = await post("authority_grant", { ...order, session_nonce });
  return post("operator_command", { ...order, authority_envelope });
}
