// Calls to the API.

import { redraw, state } from "./state.js";

/** No call can succeed until the user acts. The page says so once, and the call is made again afterwards. */
export class Blocked extends Error {}

function block(reason) {
  redraw({ blocked: reason, dialog: null });
  return new Blocked();
}

/** `files` maps each form field to a text, a file or a list of files, and `json` is a body in their place. */
export async function call(verb, { options = {}, files, json, method = files || json ? "POST" : "GET" } = {}) {
  const { token } = sessionStorage;
  const headers = { ...(json && { "content-type": "application/json" }), ...(token && { authorization: `Bearer ${token}` }) };
  const body = files ? await form(files) : JSON.stringify(json);
  const offline = () => Promise.reject(block("offline"));
  const response = await fetch(`api/${verb}?${new URLSearchParams(pairs(options))}`, { method, headers, body }).catch(offline);
  const content = await response.blob().catch(offline);
  const answer = content.type === "application/json" ? JSON.parse(await content.text()) : content;
  if (response.ok) return answer;
  if (response.status === 401 && token === sessionStorage.token) throw block(token ? "wrong token" : "token");
  if ([401, 408, 503].includes(response.status) && answer.error) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * response.headers.get("retry-after")));
    return call(verb, { options, files, json, method });
  }
  // A proxy answers like this for a server that is down.
  if (response.status > 500) throw block("offline");
  throw new Error(answer.error ?? `the server answered with status ${response.status}.`);
}

const pairs = (values) =>
  Object.entries(values).flatMap(([name, value]) => [value].flat().filter((one) => one != null && one !== "").map((one) => [name, one]));

async function form(files) {
  const [body, parts, limit] = [new FormData(), pairs(files), state.status.max_upload_bytes];
  if (parts.reduce((sum, [, file]) => sum + (file.size ?? file.length) + 1000, 0) > limit) {
    throw new Error(`this is over the limit of ${limit / 1e6} MB. Save the pictures at a smaller size.`);
  }
  for (const [name, file] of parts) {
    if (typeof file === "string") {
      body.append(name, file);
      continue;
    }
    // Else a file that has gone would look like a lost connection.
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error("the file has been moved or changed. Remove it here, and add it again.");
    });
    body.append(name, file, file.name || "picture");
  }
  return body.keys().next().done ? undefined : body;
}

export function blobOf(dataUrl) {
  const [, type, content] = dataUrl.split(/[:;]base64,|^data:/);
  return new Blob([Uint8Array.from(atob(content), (sign) => sign.charCodeAt(0))], { type });
}
