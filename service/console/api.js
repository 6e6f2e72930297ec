// Calls to the public API.

import { askForKey, currentKey } from "./key.js";

const PAGE = 100;
/** With less than this left to send, an abort may come too late to stop the call. */
const SURELY_UNSENT = 2 ** 20;

const here = new URL("..", import.meta.url);
/** The service's address, with its path prefix. */
export const ROOT = here.origin + here.pathname;

export class ApiError extends Error {
  constructor(code, detail, status = null, errors = []) {
    super(detail);
    this.code = code;
    this.status = status;
    this.errors = errors;
  }
}

export const path = (...parts) => parts.map(encodeURIComponent).join("/");
export const get = (where) => json("GET", where);
export const post = (where, body, options) => json("POST", where, body, options);
export const put = (where, body) => json("PUT", where, body);
export const remove = (where) => json("DELETE", where);

/** Every item of a paged list, with the rest of its first page. */
export async function getAll(where) {
  const whole = await get(`${where}?limit=${PAGE}`);
  while (whole.items.length < whole.total) {
    const { items } = await get(`${where}?limit=${PAGE}&offset=${whole.items.length}`);
    if (!items.length) break;
    whole.items.push(...items);
  }
  return whole;
}

/** A file and its options as a form. An empty option is left to its default. */
export function upload(file, options) {
  const form = new FormData();
  for (const [name, value] of Object.entries(options)) {
    if (Array.isArray(value)) value.forEach((item) => form.append(name, item));
    else if (value !== "" && value != null) form.append(name, value);
  }
  // A browser takes the type from the file's name, often wrongly. The service looks inside.
  form.append("file", file.slice(0, file.size, "application/octet-stream"), "rows");
  return form;
}

/** The finished request, whose `response` is a Blob. Asks for a key until one is taken. */
export async function request(method, where, body, options = {}) {
  for (;;) {
    const key = currentKey();
    const answer = await send(method, where, body, key, options);
    if (answer.status < 300) return answer;
    const error = await errorOf(answer);
    if (error.code !== "unauthorized") throw error;
    const reason = key ? error.message : "This service needs a key.";
    if (key === currentKey() && !(await askForKey(reason))) throw error;
  }
}

async function json(method, where, body, options) {
  const answer = await request(method, where, body, options);
  const text = await answer.response.text();
  if (!text) return null;
  return /\d{16}[,\]}]/.test(text) ? JSON.parse(text, keepLongIntegers) : JSON.parse(text);
}

/** Labels may be integers that a JavaScript number would round. */
function keepLongIntegers(_, value, { source = "" } = {}) {
  return /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? source : value;
}

// XMLHttpRequest, because fetch does not tell how far an upload has come.
function send(method, where, body, key, { accept = "application/json", onUpload, signal }) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open(method, ROOT + where);
    call.responseType = "blob";
    call.setRequestHeader("Accept", accept);
    if (key) call.setRequestHeader("Authorization", `Bearer ${asHeader(key)}`);
    call.onload = () => resolve(call);
    call.onabort = () => reject(new ApiError("cancelled", "The upload was cancelled."));
    call.onerror = () => reject(unreachable(body instanceof FormData));
    call.upload.onprogress = ({ loaded, total }) => {
      if (signal?.aborted && total - loaded > SURELY_UNSENT) call.abort();
      else onUpload?.(loaded / total);
    };
    const isJson = body?.constructor === Object;
    if (isJson) call.setRequestHeader("Content-Type", "application/json");
    call.send(isJson ? JSON.stringify(body) : body);
  });
}

const asHeader = (text) => String.fromCharCode(...new TextEncoder().encode(text));

function unreachable(withFile) {
  const also = withFile ? " If the file has changed since you chose it, choose it again." : "";
  return new ApiError(
    "unreachable",
    `The service did not answer. Check that it is running.${also}`,
  );
}

async function errorOf(answer) {
  if (!answer.getResponseHeader("Content-Type")?.startsWith("application/problem+json")) {
    const detail = `Something between this page and the service answered ${answer.status}.`;
    return new ApiError("unreachable", detail);
  }
  const { code, detail, errors } = JSON.parse(await answer.response.text());
  return new ApiError(code, detail, answer.status, errors);
}
