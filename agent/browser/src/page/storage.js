// Moves an origin's storage in and out, in Playwright's storage-state format.

const TYPED_ARRAYS = {
  i8: Int8Array,
  ui8: Uint8Array,
  ui8c: Uint8ClampedArray,
  i16: Int16Array,
  ui16: Uint16Array,
  i32: Int32Array,
  ui32: Uint32Array,
  f32: Float32Array,
  f64: Float64Array,
  bi64: BigInt64Array,
  bui64: BigUint64Array,
};
const CONSTANTS = { undefined: undefined, null: null, NaN: Number.NaN, Infinity: 1 / 0, "-Infinity": -1 / 0, "-0": -0 };

const done = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = request.oncomplete = () => resolve(request.result);
    request.onerror = request.onabort = () => reject(request.error);
    request.onblocked = () => reject(new Error("a tab is using its IndexedDB; close that tab first"));
  });

const isRecord = (value) => Object.getPrototypeOf(value) === Object.prototype;

function isJson(value, depth = 0) {
  if (typeof value !== "object") return ["string", "boolean"].includes(typeof value) || Number.isFinite(value);
  if (value === null) return depth > 0;
  return (
    depth < 50 &&
    (Array.isArray(value) || isRecord(value)) &&
    Object.values(value).every((item) => isJson(item, depth + 1))
  );
}

function encode(value, seen = new Map()) {
  const constant = Object.keys(CONSTANTS).find((name) => Object.is(CONSTANTS[name], value));
  if (constant) return { v: constant };
  if (typeof value === "bigint") return { bi: String(value) };
  if (typeof value !== "object") return value;
  if (value instanceof Date) return { d: value.toJSON() };
  if (value instanceof RegExp) return { r: { p: value.source, f: value.flags } };
  if (value instanceof ArrayBuffer) return { ab: { b: new Uint8Array(value).toBase64() } };
  const kind = Object.keys(TYPED_ARRAYS).find((name) => value instanceof TYPED_ARRAYS[name]);
  if (kind) return { ta: { b: new Uint8Array(value.buffer, value.byteOffset, value.byteLength).toBase64(), k: kind } };
  if (seen.has(value)) return { ref: seen.get(value) };
  const id = seen.set(value, seen.size + 1).size;
  if (Array.isArray(value)) return { a: value.map((item) => encode(item, seen)), id };
  if (!isRecord(value))
    throw new Error(`its IndexedDB holds a ${value.constructor.name}, which the format cannot carry`);
  return { o: Object.entries(value).map(([k, item]) => ({ k, v: encode(item, seen) })), id };
}

/** Later versions of Playwright write a collection as a list with its kind in front, and number them as they come. */
function decodeTagged([kind, ...written], seen) {
  const whole = { a: [], o: {}, m: new Map(), s: new Set() }[kind];
  seen.set(seen.size + 1, whole);
  const items = written.map((item) => decode(item, seen));
  for (let at = 0; at < items.length; at += kind === "a" || kind === "s" ? 1 : 2) {
    if (kind === "a") whole.push(items[at]);
    else if (kind === "s") whole.add(items[at]);
    else if (kind === "m") whole.set(items[at], items[at + 1]);
    else whole[items[at]] = items[at + 1];
  }
  return whole;
}

function decode(value, seen = new Map()) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return decodeTagged(value, seen);
  if ("v" in value) return CONSTANTS[value.v];
  if ("ref" in value) return seen.get(value.ref);
  if ("bi" in value) return BigInt(value.bi);
  if ("d" in value) return new Date(value.d);
  if ("r" in value) return new RegExp(value.r.p, value.r.f);
  if ("ab" in value) return Uint8Array.fromBase64(value.ab.b).buffer;
  if ("ta" in value) return new TYPED_ARRAYS[value.ta.k](Uint8Array.fromBase64(value.ta.b).buffer);
  if (!value.a && !value.o) throw new Error("it has an IndexedDB value of an unknown kind");
  const whole = value.a ? [] : {};
  seen.set(value.id, whole);
  for (const item of value.a ?? []) whole.push(decode(item, seen));
  for (const { k, v } of value.o ?? []) whole[k] = decode(v, seen);
  return whole;
}

const field = (name, value) => (isJson(value) ? { [name]: value } : { [`${name}Encoded`]: encode(value) });
const fieldValue = (record, name) => (name in record ? record[name] : decode(record[`${name}Encoded`]));
const pathField = ({ keyPath }) =>
  Array.isArray(keyPath) ? { keyPathArray: keyPath } : { keyPath: keyPath ?? undefined };
const pathOf = ({ keyPath, keyPathArray }) => keyPathArray ?? keyPath;

async function readDatabase({ name, version }) {
  const database = await done(indexedDB.open(name));
  const readStore = async (storeName) => {
    const store = database.transaction(storeName).objectStore(storeName);
    const indexes = [...store.indexNames].map((indexName) => {
      const index = store.index(indexName);
      return { name: indexName, ...pathField(index), multiEntry: index.multiEntry, unique: index.unique };
    });
    const [keys, values] = await Promise.all([done(store.getAllKeys()), done(store.getAll())]);
    const records = values.map((value, at) => ({
      ...(store.keyPath === null && field("key", keys[at])),
      ...field("value", value),
    }));
    return { name: storeName, records, indexes, autoIncrement: store.autoIncrement, ...pathField(store) };
  };
  return { name, version, stores: await Promise.all([...database.objectStoreNames].map(readStore)) };
}

async function writeDatabase({ name, version, stores }) {
  const decoded = stores.map(({ records }) =>
    records.map((record) => [fieldValue(record, "value"), fieldValue(record, "key")]),
  );
  const opening = indexedDB.open(name, version);
  opening.onupgradeneeded = () => {
    for (const written of stores.filter((store) => !opening.result.objectStoreNames.contains(store.name))) {
      const store = opening.result.createObjectStore(written.name, {
        autoIncrement: written.autoIncrement,
        keyPath: pathOf(written),
      });
      for (const index of written.indexes) store.createIndex(index.name, pathOf(index), index);
    }
  };
  const database = await done(opening);
  for (const [at, store] of stores.entries()) {
    const transaction = database.transaction(store.name, "readwrite");
    for (const record of decoded[at]) transaction.objectStore(store.name).put(...record);
    await done(transaction);
  }
}

function itemsOf(storage) {
  return Array.from({ length: storage.length }, (_, at) => ({
    name: storage.key(at),
    value: storage.getItem(storage.key(at)),
  }));
}

export const entry = {
  async read(withDatabases) {
    const databases = withDatabases ? await Promise.all((await indexedDB.databases()).map(readDatabase)) : undefined;
    return JSON.stringify({ localStorage: itemsOf(localStorage), indexedDB: databases });
  },
  async write(saved, replaces) {
    if (replaces) localStorage.clear();
    for (const { name, value } of saved.localStorage ?? []) localStorage.setItem(name, value);
    for (const database of saved.indexedDB ?? []) await writeDatabase(database);
  },
  readSession: (origin) => JSON.stringify(location.origin === origin ? itemsOf(sessionStorage) : []),
  writeSession(origin, items) {
    if (location.origin === origin) for (const { name, value } of items) sessionStorage.setItem(name, value);
  },
};
