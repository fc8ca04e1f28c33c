/** @file Audio playback. All recordings are normalized to the same peak amplitude. */

const PLAYBACK_PEAK = 0.7;

let audioContext;
let activeSource = null;

/**
 * Play `clip` from `startTime` to `endTime`, both in seconds of its file.
 * @param {import("api").AudioClip} clip
 * @param {number} startTime
 * @param {number} endTime
 * @param {(time: number | null) => void} onProgress - Receives the playback time at every
 *   animation frame, and null when playback ends.
 */
export function startPlayback(clip, startTime, endTime, onProgress) {
  stopPlayback();
  const toSampleIndex = (time) =>
    Math.max(0, Math.round((time - clip.startTime) * clip.sampleRate));
  const samples = clip.samples.subarray(toSampleIndex(startTime), toSampleIndex(endTime));
  if (!samples.length) return;

  audioContext ??= new AudioContext();
  audioContext.resume();
  const buffer = new AudioBuffer({ length: samples.length, sampleRate: clip.sampleRate });
  buffer.copyToChannel(samples, 0);
  const source = new AudioBufferSourceNode(audioContext, { buffer });
  const gain = new GainNode(audioContext, { gain: PLAYBACK_PEAK / clip.peak });
  source.connect(gain).connect(audioContext.destination);
  source.onended = () => {
    if (activeSource === source) activeSource = null;
  };
  activeSource = source;
  const contextStartTime = audioContext.currentTime;
  source.start();

  function reportProgress() {
    if (activeSource === source) {
      onProgress(startTime + audioContext.currentTime - contextStartTime);
      requestAnimationFrame(reportProgress);
    } else if (activeSource === null) {
      onProgress(null);
    }
  }
  reportProgress();
}

/**
 * Stop playback.
 * @returns {boolean} Whether audio was playing.
 */
export function stopPlayback() {
  const source = activeSource;
  activeSource = null;
  source?.stop();
  return source !== null;
}
