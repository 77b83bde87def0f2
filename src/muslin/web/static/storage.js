// Keep the user's pictures in their own browser, so that a reload or Back loses nothing.

const STORES = ["files", "records"];

const done = (request) =>
  new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }));

const opening = indexedDB.open("muslin", 1);
opening.onupgradeneeded = () => STORES.forEach((name) => opening.result.createObjectStore(name));
let database;

/** Each picture's record as this window last stored it. Those of other windows are left alone. */
let stored = new Map();

/** The lists of pictures, by name. */
export async function loadPictures() {
  database = await done(opening);
  const transaction = database.transaction(STORES);
  const [files, records] = STORES.map((name) => transaction.objectStore(name));
  const rows = (await done(records.getAll())).map((record) => ({ record, ...JSON.parse(record) }));
  const lists = {};
  for (const { record, list, place, ...picture } of rows.sort((a, b) => a.place - b.place)) {
    const file = await done(files.get(picture.id));
    stored.set(picture.id, record);
    if (file) (lists[list] ??= []).push({ ...picture, file });
  }
  return lists;
}

export async function storePictures(lists) {
  const transaction = database.transaction(STORES, "readwrite");
  const [files, records] = STORES.map((name) => transaction.objectStore(name));
  const before = stored;
  stored = new Map();
  for (const [list, pictures] of Object.entries(lists)) {
    pictures.forEach(({ file, ...picture }, place) => {
      const record = JSON.stringify({ list, place, ...picture });
      stored.set(picture.id, record);
      if (!before.has(picture.id)) files.put(file, picture.id);
      if (before.get(picture.id) !== record) records.put(record, picture.id);
    });
  }
  for (const id of before.keys()) if (!stored.has(id)) [files, records].forEach((store) => store.delete(id));
  transaction.commit();
  await new Promise((oncomplete, onabort) => Object.assign(transaction, { oncomplete, onabort }));
}
