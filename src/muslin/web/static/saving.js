// Files that the user saves.

import { call } from "./client.js";

export const stem = (name) => name.replace(/\.[^./]*$/, "");

export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name.split("/").pop() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The server writes the file, since it knows how to keep a spreadsheet from running text. */
export const table = (columns, rows) => call("table", { options: { column: columns }, json: rows });

/** A function that gives each name back, with a number if it has been given before in any case. */
export function freeNames() {
  const taken = new Set();
  return (wanted, suffix) => {
    let name = wanted + suffix;
    for (let number = 2; taken.has(name.toLowerCase()); number++) name = `${wanted}-${number}${suffix}`;
    taken.add(name.toLowerCase());
    return name.replaceAll("\\", "_");
  };
}

const CRC_OF_BYTE = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});
const crc32 = (bytes) => ~bytes.reduce((crc, byte) => CRC_OF_BYTE[(crc ^ byte) & 255] ^ (crc >>> 8), -1);

const u16 = (...values) => values.flatMap((value) => [value & 255, (value >>> 8) & 255]);
const u32 = (...values) => values.flatMap((value) => u16(value, value >>> 16));

/** A ZIP file of [name, blob] pairs, stored as they are (PKWARE's APPNOTE, sections 4.3.7, 4.3.12 and 4.3.16). */
export async function zip(files) {
  const [VERSION, UTF8_NAMES, STORED] = [20, 0x800, 0];
  const now = new Date();
  const time = (now.getHours() << 11) | (now.getMinutes() << 5);
  const date = ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate();
  const [parts, directory] = [[], []];
  let offset = 0;
  for (const [text, blob] of files) {
    const [name, crc] = [new TextEncoder().encode(text), crc32(new Uint8Array(await blob.arrayBuffer()))];
    const facts = [...u16(VERSION, UTF8_NAMES, STORED, time, date), ...u32(crc, blob.size, blob.size), ...u16(name.length, 0)];
    const header = new Uint8Array([...u32(0x04034b50), ...facts, ...name]);
    directory.push(...u32(0x02014b50), ...u16(VERSION), ...facts, ...u16(0, 0, 0), ...u32(0, offset), ...name);
    parts.push(header, blob);
    offset += header.length + blob.size;
  }
  if (offset + directory.length >= 2 ** 32) throw new Error("the pictures come to over 4 GB. Save them in smaller batches.");
  const end = [...u32(0x06054b50), ...u16(0, 0, files.length, files.length), ...u32(directory.length, offset), ...u16(0)];
  return new Blob([...parts, new Uint8Array([...directory, ...end])], { type: "application/zip" });
}
