let token;

export async function getCsrfToken() {
  token ??= (await (await fetch("/api/csrf_token")).json()).token;
  return token;
}

/** As in Agent Zero, a 403 is tried once more with a fresh token. */
export async function fetchApi(path, request = {}) {
  const url = `/api/${path.replace(/^\/?(api\/)?/, "")}`;
  const send = async () =>
    fetch(url, { ...request, headers: { ...request.headers, "X-CSRF-Token": await getCsrfToken() } });
  const response = await send();
  if (response.status !== 403) return response;
  token = undefined;
  return send();
}

export async function callJsonApi(path, data) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetchApi(path, { method: "POST", headers, body: JSON.stringify(data) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
