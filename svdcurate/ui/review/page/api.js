/** @file HTTP client of the review server. Every request carries the page's access token. */

/**
 * @typedef {object} AudioClip
 * @property {Float32Array} samples
 * @property {number} sampleRate - In Hz.
 * @property {number} peak - Maximum absolute sample value, greater than 0.
 * @property {number} startTime - Time of the first sample in the file, in seconds.
 * @property {number} endTime - Time at which the samples end in the file, in seconds.
 */

const HTTP_NO_CONTENT = 204;
const MIN_PEAK = 1e-6; // prevents a division by zero for silence
const token = new URLSearchParams(location.search).get("token");

/**
 * Send a request and return its response.
 * @throws {Error} If the server is unreachable, or with `status` set if the response is an error.
 */
async function sendRequest(path, query = {}, options = {}) {
  const queryString = new URLSearchParams({ token, ...query });
  let response;
  try {
    response = await fetch(`${path}?${queryString}`, options);
  } catch {
    throw new Error(
      "Cannot connect to the server. Your decisions are saved; run `svdcurate review` again.",
    );
  }
  if (!response.ok) {
    const error = new Error(await response.text());
    error.status = response.status;
    throw error;
  }
  return response;
}

/**
 * Fetch and parse the JSON document at `path`.
 * @param {string} path
 */
export async function fetchJson(path) {
  const response = await sendRequest(path);
  return response.json();
}

/**
 * Post a decision about the recording `key`.
 * @param {string} key
 * @param {object} body - The fields of `_DecisionRequest` in routes.py.
 * @returns {Promise<{undo_token: string}>} The request body that undoes the decision.
 */
export async function postDecision(key, body) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await sendRequest(`recordings/${key}`, {}, options);
  return { undo_token: await response.json() };
}

/**
 * Fetch the voice signal of the recording `key`, or its EGG signal if `egg` is true.
 * @returns {Promise<AudioClip | null>} Null if the signal is missing or unreadable.
 */
export async function fetchAudio(key, { egg = false } = {}) {
  const response = await sendRequest(`recordings/${key}/audio`, egg ? { egg: 1 } : {});
  if (response.status === HTTP_NO_CONTENT) return null;
  const samples = new Float32Array(await response.arrayBuffer());
  const sampleRate = Number(response.headers.get("Sample-Rate"));
  const startTime = Number(response.headers.get("Start-Seconds"));
  const endTime = startTime + samples.length / sampleRate;
  let peak = MIN_PEAK;
  for (let index = 0; index < samples.length; index++) {
    peak = Math.max(peak, Math.abs(samples[index]));
  }
  return { samples, sampleRate, peak, startTime, endTime };
}
