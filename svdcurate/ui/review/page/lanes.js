/**
 * @file Draws the three lanes of the signal view: the waveform with its glottal pulses, the
 * spectrogram with its pitch track, and the EGG waveform.
 */

import { computeLinearTicks, formatNumber, resetCanvas } from "dom";
import { renderSpectrogram } from "spectrogram";

/**
 * @typedef {object} Plot
 * @property {CanvasRenderingContext2D} context
 * @property {number} width - In CSS pixels.
 * @property {number} startTime - Time at the left edge, in seconds of the file.
 * @property {number} endTime - Time at the right edge, in seconds of the file.
 * @property {(time: number) => number} timeToX
 */

const TIME_AXIS_HEIGHT = 20;
const TICK_SPACING = 90;
const MIN_PULSE_SPACING = 3; // denser pulses are drawn as short marks
const VOICE_LANE_END = 0.3; // fraction of the height of all lanes
const EGG_LANE_START = 0.82;
const WAVEFORM_AMPLITUDE = 0.46; // of the peak, as a fraction of the lane's height
const MAX_FREQUENCY_HZ = 5000;
const PITCH_AXIS_MARGIN = 1.3; // frequency ratio between the pitch range and the lane's edges
const COLORS = {
  voice: "#1b1f24",
  egg: "#00785a",
  pitch: "#0072b2",
  pitchOutline: "#fff",
  pulse: "#56b4e9",
  mask: "#e9ecefd0",
  separator: "#8c959f",
  axis: "#57606a",
  labelBackground: "#ffffffe0",
};

/**
 * Draw a recording from `startTime` to `endTime`. Without a voice signal, only clear `canvas`.
 * @param {HTMLCanvasElement} canvas
 * @param {Partial<import("main").LoadedRecording>} recording
 * @param {[number, number]} timeRange - In seconds of the file.
 * @param {number} windowDuration - Of the spectrogram, in seconds.
 */
export function drawLanes(canvas, { voice, egg, details }, [startTime, endTime], windowDuration) {
  const { context, width, height } = resetCanvas(canvas);
  if (!voice) return;
  const timeToX = (time) => ((time - startTime) / (endTime - startTime)) * width;
  const plot = { context, width, startTime, endTime, timeToX };
  const lanesBottom = height - TIME_AXIS_HEIGHT;
  const spectrogramTop = VOICE_LANE_END * lanesBottom;
  const spectrogramBottom = egg ? EGG_LANE_START * lanesBottom : lanesBottom;

  if (details.track) drawPulses(plot, details.track.pulses_s, spectrogramTop);
  drawWaveform(plot, voice, 0, spectrogramTop, COLORS.voice);
  const maxFrequencyHz = Math.min(MAX_FREQUENCY_HZ, voice.sampleRate / 2);
  const image = renderSpectrogram(voice, startTime, endTime, maxFrequencyHz, windowDuration);
  context.drawImage(image, 0, spectrogramTop, width, spectrogramBottom - spectrogramTop);
  if (details.track) drawPitchTrack(plot, details, spectrogramTop, spectrogramBottom);
  if (egg) drawWaveform(plot, egg, spectrogramBottom, lanesBottom, COLORS.egg);
  if (details.interval_s) maskOutsideInterval(plot, details.interval_s, lanesBottom);

  drawLabel(context, `Voice and pulses, peak ${formatNumber(voice.peak)}`, 4, 4, COLORS.voice);
  const spectrogramLabel = `Spectrogram, 0–${maxFrequencyHz / 1000} kHz`;
  drawLabel(context, spectrogramLabel, 4, spectrogramTop + 4, COLORS.voice);
  if (egg) {
    const eggLabel = details.swapped ? "EGG, from the voice's file" : "EGG";
    drawLabel(context, eggLabel, 4, spectrogramBottom + 4, COLORS.egg);
  }
  context.fillStyle = COLORS.separator;
  for (const y of [spectrogramTop, spectrogramBottom, lanesBottom]) {
    context.fillRect(0, y, width, 1);
  }
  drawTimeAxis(plot, lanesBottom);
}

/** Draw a vertical line down to `bottom` at each visible one of `pulseTimes`. */
function drawPulses({ context, width, startTime, endTime, timeToX }, pulseTimes, bottom) {
  const visibleTimes = pulseTimes.filter((time) => time >= startTime && time <= endTime);
  const isSparse = visibleTimes.length < width / MIN_PULSE_SPACING;
  context.fillStyle = COLORS.pulse;
  for (const time of visibleTimes) {
    if (isSparse) {
      context.fillRect(timeToX(time), 0, 1, bottom);
    } else {
      context.fillRect(timeToX(time), bottom - 5, 0.6, 5);
    }
  }
}

/** Draw `clip` between `top` and `bottom`, as its minimum and maximum per half pixel. */
function drawWaveform({ context, width, startTime, endTime, timeToX }, clip, top, bottom, color) {
  const { samples, sampleRate, peak } = clip;
  const centerY = (top + bottom) / 2;
  const valueToY = (value) => centerY - (WAVEFORM_AMPLITUDE * (bottom - top) * value) / peak;
  const startIndex = Math.max(0, Math.floor((startTime - clip.startTime) * sampleRate));
  const endIndex = Math.min(samples.length, Math.ceil((endTime - clip.startTime) * sampleRate) + 1);
  const blockSize = Math.max(1, Math.floor((endIndex - startIndex) / width / 2));

  context.beginPath();
  for (let blockStart = startIndex; blockStart < endIndex; blockStart += blockSize) {
    const blockEnd = Math.min(blockStart + blockSize, endIndex);
    let min = samples[blockStart];
    let max = min;
    for (let index = blockStart + 1; index < blockEnd; index++) {
      min = Math.min(min, samples[index]);
      max = Math.max(max, samples[index]);
    }
    const x = timeToX(clip.startTime + blockStart / sampleRate);
    context.lineTo(x, valueToY(min));
    context.lineTo(x, valueToY(max));
  }
  context.strokeStyle = color;
  context.lineWidth = 0.8;
  context.stroke();
}

/** Draw the pitch track on a separate logarithmic axis that spans the pitch range. */
function drawPitchTrack(plot, { track, values }, top, bottom) {
  const { context, timeToX } = plot;
  const floorHz = values.find((measure) => measure.name === "pitch_floor_hz").value;
  const ceilingHz = values.find((measure) => measure.name === "pitch_ceiling_hz").value;
  const logMin = Math.log(floorHz / PITCH_AXIS_MARGIN);
  const logMax = Math.log(ceilingHz * PITCH_AXIS_MARGIN);
  const frequencyToY = (frequencyHz) =>
    bottom - ((Math.log(frequencyHz) - logMin) / (logMax - logMin)) * (bottom - top);

  function drawMarkers(color, radius) {
    context.fillStyle = color;
    track.times_s.forEach((time, frame) => {
      const y = frequencyToY(track.f0_hz[frame]);
      context.fillRect(timeToX(time) - radius, y - radius, 2 * radius, 2 * radius);
    });
  }
  drawMarkers(COLORS.pitchOutline, 3.2);
  drawMarkers(COLORS.pitch, 2);
  drawPitchLimit(plot, `pitch floor ${formatNumber(floorHz)} Hz`, frequencyToY(floorHz));
  drawPitchLimit(plot, `pitch ceiling ${formatNumber(ceilingHz)} Hz`, frequencyToY(ceilingHz));
}

/** Draw a dashed horizontal line at `y`, with `label` at its right end. */
function drawPitchLimit({ context, width }, label, y) {
  context.fillStyle = COLORS.pitch;
  for (let x = 0; x < width; x += 10) {
    context.fillRect(x, y, 5, 1);
  }
  drawLabel(context, label, width - context.measureText(label).width - 6, y - 7, COLORS.pitch);
}

/** Dim the lanes before and after `interval`, which is in seconds of the file. */
function maskOutsideInterval({ context, width, timeToX }, interval, bottom) {
  const [startX, endX] = interval.map(timeToX);
  context.fillStyle = COLORS.mask;
  context.fillRect(0, 0, Math.max(startX, 0), bottom);
  context.fillRect(endX, 0, Math.max(width - endX, 0), bottom);
}

function drawTimeAxis({ context, width, startTime, endTime, timeToX }, top) {
  context.fillStyle = COLORS.axis;
  for (const time of computeLinearTicks(startTime, endTime, width / TICK_SPACING)) {
    context.fillRect(timeToX(time), top, 1, 6);
    context.fillText(`${time} s`, timeToX(time) + 4, top + 5);
  }
}

/** Draw `text` on a translucent background, with its top left corner at `left` and `top`. */
function drawLabel(context, text, left, top, color) {
  context.fillStyle = COLORS.labelBackground;
  context.fillRect(left - 2, top - 1, context.measureText(text).width + 4, 15);
  context.fillStyle = color;
  context.textBaseline = "top";
  context.fillText(text, left, top);
}
