// Calls to the API.

import { byId, download } from "./parts.js";

// The server words its remedies for the command line.
const IN_PAGE_WORDS = [
  [/(Give|Pass|Use|Add) --mm-per-pixel.*$/, "Enter the tester's scale."],
  [/--mm-per-pixel/g, "the scale"],
  [/--(specimen|disk|garment)\b/g, "the $1"],
];

export const inPageWords = (text) => text && IN_PAGE_WORDS.reduce((said, swap) => said.replace(...swap), text);

let unlocking = null;

function unlock() {
  unlocking ??= new Promise((resolve) => {
    byId("unlock").onclose = () => {
      sessionStorage.token = byId("token").validity.valid ? byId("token").value.trim() : "";
      byId("token").value = "";
      unlocking = null;
      resolve();
    };
    byId("unlock").showModal();
  });
  return unlocking;
}

async function request(path, options = {}) {
  const headers = { ...options.headers, ...(sessionStorage.token && { authorization: `Bearer ${sessionStorage.token}` }) };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("Muslin does not answer, or the file can no longer be read. Check both, then try again.");
  });
  if (response.status === 401) return unlock().then(() => request(path, options));
  if (!response.ok) {
    const { error } = await response.json().catch(() => ({ error: `the server answered ${response.status}.` }));
    throw new Error(inPageWords(error));
  }
  return response.headers.get("content-type") === "application/json" ? response.json() : response.blob();
}

export const status = await request("status");

export async function send(verb, files, options = {}) {
  if (files.reduce((sum, file) => sum + file.size, 0) > status.max_upload_bytes - 10_000) {
    throw new Error(`this is over the limit of ${status.max_upload_bytes / 1e6} MB. Save it at a smaller size.`);
  }
  const body = new FormData();
  for (const file of files) body.append("picture", file);
  const query = Object.entries(options).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  return request(`${verb}?${new URLSearchParams(query.filter(([, value]) => value))}`, { method: "POST", body });
}

/** The server writes the file, since it knows how to keep a spreadsheet from running text. */
export async function downloadTable(name, rows) {
  const headers = { "content-type": "application/json" };
  download(name, await request("table", { method: "POST", headers, body: JSON.stringify(rows) }));
}
